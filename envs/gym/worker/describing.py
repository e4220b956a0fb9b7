"""Describe spaces in the JSON of host.Space, which also decides whether they can be trained on."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

from .faults import Fault, show

LARGEST = float(np.finfo(np.float32).max)


def describe(space: object, role: str) -> dict[str, Any]:
    """The role is "observation" or "action"."""
    if isinstance(space, spaces.Box):
        box: dict[str, Any] = {"type": "Box", "shape": [int(n) for n in space.shape]}
        if role == "action":
            box["low"], box["high"] = bounds(space)
            box["integer"] = space.low.dtype.kind != "f"
        return box
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "shape": [int(n) for n in space.shape]}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "counts": [int(space.n)], "starts": starts(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        counts = space.nvec.ravel().tolist()
        return {"type": "MultiDiscrete", "shape": space.shape, "counts": counts, "starts": starts(space.start)}
    if isinstance(space, spaces.Dict):
        parts = [describe(part, role) for part in space.spaces.values()]
        return {"type": "Dict", "keys": [str(key) for key in space.spaces], "parts": parts}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "parts": [describe(part, role) for part in space.spaces]}
    if isinstance(space, spaces.Space):
        name = type(space).__name__
        raise Fault(f"the {role} space {'is' if role == 'action' else 'holds'} a {name}; use {SUPPORTED[role]}")
    raise Fault(f"its {role}_space must be made of spaces from gymnasium.spaces, and has {show(space)}")


SUPPORTED = {
    "observation": "Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple",
    "action": "Box, Discrete, MultiDiscrete or MultiBinary",
}


def bounds(space: spaces.Box) -> tuple[list[float], list[float]]:
    """Round them inwards, so that an export's action, which is a float32, is in the space too."""
    exact = np.clip(np.stack([space.low.ravel(), space.high.ravel()]).astype(np.float64), -LARGEST, LARGEST)
    low, high = exact.astype(np.float32)
    low = np.where(low < exact[0], np.nextafter(low, high), low)
    high = np.where(high > exact[1], np.nextafter(high, low), high)
    return low.tolist(), high.tolist()


def starts(start: Any) -> list[int]:  # noqa: ANN401
    return [int(first) for first in np.ravel(start)] if np.any(start) else []
