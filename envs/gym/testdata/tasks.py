"""Small environments that PPO learns within a few thousand steps, one for each kind of space.

Each shows a cue, and pays up to 1 for the action that matches it. An episode has 10 steps, so the best return is 10.
They raise on an action that is not of their space's own dtype and shape.
"""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Match(gymnasium.Env[Any, Any]):
    """The cue is the right action itself, unless a subclass says otherwise. Steps report "hit" and "clock/step"."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.action_space = space
        self.observation_space = space
        self.cue: Any = None
        self.steps = 0

    def draw(self) -> object:
        raise NotImplementedError

    def observe(self) -> object:
        return self.cue

    def info(self) -> dict[str, Any]:
        return {}

    def pay(self, action: np.ndarray[Any, Any]) -> float:
        return float(np.mean(action == self.cue))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.cue, self.steps = self.draw(), 0
        return self.observe(), self.info()

    def step(self, action: np.ndarray[Any, Any]) -> Step:
        space = self.action_space
        if action.dtype != space.dtype or action.shape != space.shape or not space.contains(action):
            raise ValueError(f"{action!r} is not in {space}")
        reward = self.pay(action)
        self.cue = self.draw()
        self.steps += 1
        info = {**self.info(), "hit": reward == 1, "clock": {"step": self.steps}}
        return self.observe(), reward, self.steps == 10, False, info


class Start(Match):
    """A random policy earns 3.3."""

    def __init__(self) -> None:
        super().__init__(spaces.Discrete(3, start=-1))

    def draw(self) -> object:
        return self.np_random.integers(-1, 2)


class Dials(Match):
    """A random policy earns 2.9."""

    def __init__(self) -> None:
        super().__init__(spaces.MultiDiscrete([3, 4], start=[0, 5]))

    def draw(self) -> object:
        return self.np_random.integers([0, 5], [3, 9])


class Switches(Match):
    """A random policy earns 5."""

    def __init__(self) -> None:
        super().__init__(spaces.MultiBinary(3))

    def draw(self) -> object:
        return self.np_random.integers(2, size=3, dtype=np.int8)


class Masked(Match):
    """Two wrong actions of the five are illegal, and only the mask says which. A random legal policy earns 3.3."""

    def __init__(self) -> None:
        super().__init__(spaces.Discrete(5))
        self.mask = np.ones(5, np.int8)

    def draw(self) -> object:
        order = self.np_random.permutation(5)
        self.mask = np.ones(5, np.int8)
        self.mask[order[1:3]] = 0
        return order[0]

    def info(self) -> dict[str, Any]:
        return {"action_mask": self.mask}

    def pay(self, action: np.ndarray[Any, Any]) -> float:
        if not self.mask[action]:
            raise ValueError(f"the action {action} is illegal")
        return super().pay(action)


class MaskedDials(Dials):
    """One wrong value of each dial is illegal, in Gymnasium's tuple of masks. A random legal policy earns 4.2."""

    def draw(self) -> object:
        orders = [self.np_random.permutation(count) for count in (3, 4)]
        self.mask = tuple((np.arange(len(order)) != order[1]).astype(np.int8) for order in orders)
        return np.array([orders[0][0], orders[1][0] + 5])

    def info(self) -> dict[str, Any]:
        return {"action_mask": self.mask}

    def pay(self, action: np.ndarray[Any, Any]) -> float:
        if not (self.mask[0][action[0]] and self.mask[1][action[1] - 5]):
            raise ValueError(f"the action {action} is illegal")
        return super().pay(action)


class Parts(Match):
    """The right action is whether the lamp agrees with the sign of the level. A random policy earns 5."""

    def __init__(self) -> None:
        super().__init__(spaces.Discrete(2))
        pair = spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)])
        self.observation_space = spaces.Dict({"level": spaces.Box(-1, 1, (1,)), "panel": pair})

    def draw(self) -> object:
        self.lamp, sign = self.np_random.integers(2, size=2)
        self.level = np.array([(2 * sign - 1) * self.np_random.uniform(0.5, 1)], np.float32)
        return int(self.lamp == sign)

    def observe(self) -> object:
        return {"level": self.level, "panel": (self.lamp, self.np_random.integers(2, size=2, dtype=np.int8))}


class Aim(Match):
    """Continuous actions in float64, paid 1 less the distance to the cue. Always 0 earns 7.5."""

    def __init__(self) -> None:
        super().__init__(spaces.Box(-0.7, 0.7, (2,), np.float64))

    def draw(self) -> object:
        return self.np_random.uniform(-0.5, 0.5, 2)

    def pay(self, action: np.ndarray[Any, Any]) -> float:
        return 1 - float(np.abs(action - self.cue).mean())


for task in Start, Dials, Switches, Masked, MaskedDials, Parts, Aim:
    gymnasium.register(f"{task.__name__}-v0", entry_point=f"{__name__}:{task.__name__}")
