"""Print transitions of a script's Python twin as JSON, for twins_test.go.

The states come from random episodes. Each recorded step is taken by a copy whose random numbers follow a formula.
"""

import argparse
import copy
import importlib
import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

# No small whole numbers have these ratios, so rounding decides no choice.
LUCKS = [0.0731, 0.4142, 0.9273]
TRANSITIONS = 300  # for each


class LoadedDice:
    """The formulas of loadedDice in twins_test.go, under the names of NumPy's generator."""

    def __init__(self, luck: float) -> None:
        self.luck = luck

    def random(self) -> float:
        return self.luck

    def uniform(self, low: float, high: float, n: int | tuple[()] = ()) -> object:
        return np.full(n, low + self.luck * (high - low))

    def integers(self, low: int, high: int, n: int | tuple[()] = ()) -> object:
        return np.full(n, low + int(self.luck * (high - low)))

    def normal(self, mean: float, std: float, n: int | tuple[()] = ()) -> object:
        return self.uniform(mean - std, mean + std, n)

    def exponential(self, scale: float) -> float:
        return self.luck * scale

    def binomial(self, trials: float, p: float) -> float:
        return self.luck * trials * p

    def choice(self, among: int | list[int], p: list[float] | None = None) -> int:
        values = np.arange(among) if isinstance(among, int) else np.array(among)
        chances = np.full(len(values), 1 / len(values)) if p is None else p
        return int(values[np.argmax(np.cumsum(chances) > self.luck)])


class Recorder:
    def __init__(self, twin: Path, names: list[str]) -> None:
        sys.path.insert(0, str(twin.parent))
        importlib.import_module(twin.stem)
        self.env = gymnasium.make(list(gymnasium.registry)[-1])
        self.env.reset(seed=0)
        self.env.action_space.seed(0)
        self.names = names

    def state(self, env: object) -> list[float]:
        return [float(x) for name in self.names for x in np.ravel(getattr(env, name))]

    def loaded(self, luck: float) -> gymnasium.Env[Any, Any]:
        """A copy whose state float32 holds exactly."""
        env = copy.copy(self.env.unwrapped)
        vars(env)["_np_random"] = LoadedDice(luck)
        for name in self.names:
            value = getattr(env, name)
            if not isinstance(value, int):  # which may be an index
                setattr(env, name, np.float32(value).astype(float))
        return env

    def actions(self) -> Iterator[Any]:
        """Plays random episodes, and gives each action before it is taken."""
        space: Any = self.env.action_space
        while True:
            mask = mask_of(self.env.unwrapped)
            if mask and isinstance(space, gymnasium.spaces.MultiDiscrete):
                action = space.sample(tuple(np.split(np.array(mask, np.int8), np.cumsum(space.nvec)[:-1])))
            else:
                action = space.sample(np.array(mask, np.int8) if mask else None)
            yield action
            _, _, terminated, truncated, _ = self.env.step(action)
            if terminated or truncated:
                self.env.reset()

    def run(self, luck: float) -> dict[str, object]:
        first = self.loaded(luck)
        first.reset()
        transitions, masks = [], []
        for action in islice(self.actions(), TRANSITIONS):
            env = self.loaded(luck)
            state = self.state(env)
            observation, reward, terminated, _, _ = env.step(action)
            transitions.append(
                {
                    "state": state,
                    "action": np.ravel(action).tolist(),
                    "next": self.state(env),
                    "observation": observation.tolist(),
                    "reward": float(reward),
                    "terminated": bool(terminated),
                }
            )
            masks += [] if terminated else mask_of(env)
        return {"luck": luck, "first": self.state(first), "transitions": transitions, "masks": masks}


def mask_of(env: object) -> list[int]:
    return [int(allowed) for allowed in getattr(env, "action_masks", list)()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twin", type=Path, help="a module that registers one environment")
    parser.add_argument("names", nargs="+", help="the attributes that hold its state, in the script's order")
    arguments = parser.parse_args()
    recorder = Recorder(arguments.twin, arguments.names)
    print(json.dumps([recorder.run(luck) for luck in LUCKS]))


if __name__ == "__main__":
    main()
