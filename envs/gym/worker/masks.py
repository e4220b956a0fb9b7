"""Read info["action_mask"], in any of its customary forms, into a byte for each choice."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

from .faults import Fault, show

KEY = "action_mask"
NAME = f'info["{KEY}"]'
# Gymnasium's mask of a MultiBinary has 0 where the action must be 0, 1 where it must be 1, and 2 where it is free.
BINARY_CHOICES = (b"\1\0", b"\0\1", b"\1\1")


class MaskReader:
    def __init__(self, space: spaces.Space[Any]) -> None:
        self.space = space
        if isinstance(space, spaces.Discrete):
            self.counts = np.array(space.n)
        elif isinstance(space, spaces.MultiDiscrete):
            self.counts = space.nvec
        else:
            self.counts = np.full(space.shape or (), 2)
        self.width = int(self.counts.sum())

    def read(self, info: object, source: str) -> bytes:
        """The source is the method that returned the info."""
        mask = info.get(KEY) if isinstance(info, dict) else None
        if mask is None:
            raise Fault(f"{NAME} is missing after {source}; once a reset has given a mask, each reset and step must")
        array = as_array(mask)
        if array is not None and array.shape == (self.width,):
            return as_bytes(array, b"\0\1")
        binary = isinstance(self.space, spaces.MultiBinary)
        if binary and array is not None and array.shape in (self.counts.shape, (self.counts.size,)):
            return b"".join([BINARY_CHOICES[value] for value in as_bytes(array, b"\0\1\2")])
        if (flags := nested(mask, self.counts)) is not None:
            return flags
        raise Fault(f"{NAME} is {show(mask)} after {source}, where {self.space} needs {self.forms()}")

    def forms(self) -> str:
        flat = f"{self.width} flags in one dimension"
        if isinstance(self.space, spaces.MultiDiscrete):
            return f"{flat}, or a tuple with an array of flags for each number"
        if isinstance(self.space, spaces.MultiBinary):
            return f"{flat}, or {self.counts.size} values that are 0, 1, or 2 for either"
        return flat


def nested(mask: object, counts: np.ndarray[Any, Any]) -> bytes | None:
    """Read flags that are nested as the counts are, or return None if they are not."""
    if counts.ndim == 0:
        array = as_array(mask)
        return as_bytes(array, b"\0\1") if array is not None and array.shape == (counts,) else None
    if not (isinstance(mask, (tuple, list)) or isinstance(mask, np.ndarray) and mask.ndim) or len(mask) != len(counts):
        return None
    flags = b""
    for i, count in enumerate(counts):
        if (more := nested(mask[i], count)) is None:
            return None
        flags += more
    return flags


def as_array(mask: object) -> np.ndarray[Any, Any] | None:
    try:
        array = np.asarray(mask)
    except ValueError:  # it is ragged
        return None
    return array if array.dtype.kind in "biuf" else None


def as_bytes(array: np.ndarray[Any, Any], allowed: bytes) -> bytes:
    if array.itemsize == 1:
        values = array.tobytes()
        if not values.translate(None, allowed):
            return values
    flat = array.ravel().tolist()
    if not set(flat).issubset(allowed):
        stray = next(value for value in flat if value not in tuple(allowed))
        raise Fault(f"{NAME} holds {stray}, and may hold only {', '.join(map(str, allowed[:-1]))} and {allowed[-1]}")
    return array.astype(np.uint8).tobytes()
