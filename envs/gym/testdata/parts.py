"""A game and some wrappers, which a test puts together in a module of its own."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, Any, bool, bool, dict[str, Any]]


class Game(gymnasium.Env[Any, Any]):
    """Pays 7 at each of `length` steps, and observes its resets and steps. `infos` has the info of each step's number."""

    def __init__(self, length: int = 6, infos: dict[int, dict[str, Any]] | None = None) -> None:
        self.observation_space, self.action_space = spaces.Box(0, 1000, (2,)), spaces.Discrete(3)
        self.length, self.infos, self.resets, self.steps = length, infos or {}, 0, 0

    def observe(self) -> object:
        return np.array([self.resets, self.steps], np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.resets, self.steps = self.resets + 1, 0
        return self.observe(), dict(self.infos.get(0, {}))

    def step(self, action: object) -> Step:
        self.steps += 1
        return self.observe(), 7.0, self.steps == self.length, False, dict(self.infos.get(self.steps, {}))


class Layer(gymnasium.Wrapper[Any, Any, Any, Any]):
    pass


class Tally(Layer):
    """Keeps the score as Stable-Baselines3's Monitor does."""

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:  # noqa: ANN401
        self.rewards: list[Any] = []
        return self.env.reset(**keywords)

    def step(self, action: object) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.rewards.append(reward)
        if terminated or truncated:
            info["episode"] = {"r": sum(self.rewards), "l": len(self.rewards)}
        return observation, reward, terminated, truncated, info


class Falls(Layer):
    """Pays 1 a step, and terminates at every second one."""

    steps = 0

    def step(self, action: object) -> Step:
        observation, _, terminated, truncated, info = self.env.step(action)
        self.over, self.seen, self.steps = terminated or truncated, observation, self.steps + 1
        return observation, 1.0, terminated or self.steps % 2 == 0, truncated, info


class Lives(Falls):
    """After a fall the game goes on."""

    over = True

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:  # noqa: ANN401
        return self.env.reset(**keywords) if self.over else (self.seen, {})


class Paced(Layer):
    """Takes so many inner steps at each of its own, in turn."""

    def __init__(self, env: gymnasium.Env[Any, Any], *paces: int) -> None:
        super().__init__(env)
        self.paces, self.steps = paces, 0

    def step(self, action: object) -> Step:
        result: Step = np.zeros(2, np.float32), 0.0, False, False, {}
        for _ in range(self.paces[self.steps % len(self.paces)]):
            result = self.env.step(action)
        self.steps += 1
        return result
