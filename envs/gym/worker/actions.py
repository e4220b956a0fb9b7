"""Turn the trainer's float32 controls into actions of the space's own dtype and shape.

Each step's arrays are new, so an environment may keep them or change them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

Decode = Callable[[bytes], Iterable[Any]]


def decoder(space: spaces.Space[Any]) -> Decode:
    dtype, shape = np.dtype(space.dtype), (-1, *(space.shape or ()))
    if isinstance(space, spaces.Discrete):
        # Scalars cannot change, so one of each will do.
        choices = {float(i): dtype.type(int(space.start) + i) for i in range(int(space.n))}
        return lambda controls: map(choices.__getitem__, memoryview(controls).cast("f"))
    convert = converter(space, dtype)

    def decode(controls: bytes) -> Iterable[Any]:
        block = convert(np.frombuffer(controls, np.float32).reshape(shape))
        return [block[row, ...] for row in range(len(block))]  # with the dots, a single number is an array too

    return decode


def converter(space: spaces.Space[Any], dtype: np.dtype[Any]) -> Callable[[np.ndarray[Any, Any]], np.ndarray[Any, Any]]:
    if isinstance(space, spaces.MultiDiscrete):
        starts = space.start.astype(np.int64)
        return lambda block: (block.astype(np.int64) + starts).astype(dtype, copy=False)
    if not isinstance(space, spaces.Box) or dtype == np.float32:
        return lambda block: block.astype(dtype)
    # A stored run's bounds may be rounded to a float32 that lies just outside the space.
    low, high = space.low.astype(np.float64), space.high.astype(np.float64)
    if dtype.kind == "f":
        return lambda block: np.minimum(np.maximum(block, low), high).astype(dtype, copy=False)
    if dtype.itemsize == 8:
        high = np.minimum(high, np.nextafter(float(np.iinfo(dtype).max), 0))  # as a float, the largest is out of range
    return lambda block: np.minimum(np.maximum(np.rint(block), low), high).astype(dtype)
