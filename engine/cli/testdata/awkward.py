"""Environments whose masks and actions take the forms that need converting around an ONNX model."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


def flags(*values: int) -> np.ndarray[Any, Any]:
    return np.array(values, np.int8)


# Each has a space, a mask, and the one action that the mask allows.
CASES: dict[str, tuple[spaces.Space[Any], object, object]] = {
    "Choice": (spaces.Discrete(3, start=5), [0, 0, 1], 7),
    "Dials": (spaces.MultiDiscrete(np.array([[2], [3]])), ((flags(0, 1),), (flags(0, 0, 1),)), [[1], [2]]),
    "Bits": (spaces.MultiBinary((2, 2)), flags(1, 0, 0, 1).reshape(2, 2), [[1, 0], [0, 1]]),
    "BitPairs": (spaces.MultiBinary(2), flags(0, 1, 1, 0), [1, 0]),
    "Whole": (spaces.Box(-3, 3, (2,), np.int32), None, None),
}


class Awkward(gymnasium.Env[Any, Any]):
    def __init__(self, case: str) -> None:
        self.observation_space = spaces.Dict({"gear": spaces.Discrete(2)})
        self.action_space, mask, self.allowed = CASES[case]
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return {"gear": 0}, dict(self.info)

    def step(self, action: np.ndarray[Any, Any]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action) or self.allowed not in (None, action.tolist()):
            raise ValueError(f"{action!r} is not allowed")
        return {"gear": 1}, 0.0, True, False, dict(self.info)


for name in CASES:
    gymnasium.register(f"{name}-v0", entry_point=f"{__name__}:Awkward", kwargs={"case": name})
