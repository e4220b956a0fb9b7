"""Flatten observations as gymnasium.spaces.flatten does, into float32, but refuse what does not fit the space.

The result is bytes, which an environment that reuses its buffer cannot change afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from .faults import Fault, show

Flatten = Callable[[Any], bytes]
FLOAT32 = np.dtype(np.float32)
ZERO, ONE = np.float32(0).tobytes(), np.float32(1).tobytes()


def flattener(space: spaces.Space[Any], path: str = "observation") -> Flatten:
    if isinstance(space, spaces.Discrete):
        return discrete(space, path)
    if isinstance(space, spaces.MultiDiscrete):
        return multi_discrete(space, path)
    if isinstance(space, spaces.Dict):
        return keyed(space, path)
    if isinstance(space, spaces.Tuple):
        return ordered(space, path)
    return box(space, path)


def numbers(value: object, shape: tuple[int, ...] | None, path: str, kinds: str) -> np.ndarray[Any, Any]:
    """Return a value as an array, if it has that shape and one of those kinds of dtype."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and "f" in kinds:
            array = np.array([item + 0.0 for item in array.flat], np.float64).reshape(array.shape)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in kinds:
        raise Fault(f"{path} is {show(value)}, where its space has {'numbers' if 'f' in kinds else 'integers'}")
    if array.shape != shape:
        raise Fault(f"{path} has the shape {array.shape}, where its space has {shape}")
    return array


def box(space: spaces.Space[Any], path: str) -> Flatten:
    shape, dtype, ndarray = space.shape, np.dtype(space.dtype), np.ndarray

    def convert(value: object) -> np.ndarray[Any, Any]:
        array = numbers(value, shape, path, "biuf")
        if array.dtype.kind == "f" and dtype.kind != "f" and not np.isfinite(array).all():
            return array  # a cast to integers would hide what the trainer must see
        return array.astype(dtype)

    def flatten(value: Any) -> bytes:  # noqa: ANN401
        if type(value) is not ndarray or value.dtype is not dtype or value.shape != shape:
            value = convert(value)
        flat: bytes = value.tobytes() if value.dtype is FLOAT32 else value.astype(FLOAT32).tobytes()
        return flat

    return flatten


def discrete(space: spaces.Discrete[Any], path: str) -> Flatten:
    start, count = int(space.start), int(space.n)

    def flatten(value: Any) -> bytes:  # noqa: ANN401
        number = int(value if isinstance(value, (int, np.integer)) else numbers(value, (), path, "biu"))
        if not start <= number < start + count:
            raise Fault(f"{path} is {number}, where its space goes from {start} to {start + count - 1}")
        return ZERO * (number - start) + ONE + ZERO * (start + count - 1 - number)

    return flatten


def multi_discrete(space: spaces.MultiDiscrete, path: str) -> Flatten:
    counts, starts = space.nvec.ravel().astype(np.int64), space.start.ravel().astype(np.int64)
    offsets, width = np.cumsum(counts) - counts, int(counts.sum())

    def flatten(value: object) -> bytes:
        indices = numbers(value, space.shape, path, "biu").ravel().astype(np.int64) - starts
        outside = (indices < 0) | (indices >= counts)
        if outside.any():
            i = outside.argmax()
            place = "".join(f"[{n}]" for n in np.unravel_index(i, space.shape))
            first, last = starts[i], starts[i] + counts[i] - 1
            raise Fault(f"{path}{place} is {indices[i] + first}, where its space goes from {first} to {last}")
        flat = np.zeros(width, FLOAT32)
        flat[offsets + indices] = 1
        return flat.tobytes()

    return flatten


def label(key: object) -> str:
    return f'["{key}"]' if isinstance(key, str) else f"[{key}]"


def keyed(space: spaces.Dict, path: str) -> Flatten:
    parts = {key: flattener(part, path + label(key)) for key, part in space.spaces.items()}

    def flatten(value: object) -> bytes:
        if not isinstance(value, (dict, Mapping)):
            raise Fault(f"{path} is {show(value)}, where its space is a Dict")
        try:
            return b"".join([part(value[key]) for key, part in parts.items()])
        except KeyError as error:
            raise Fault(f"{path}{label(error.args[0])} is missing, and its space has that key") from None

    return flatten


def ordered(space: spaces.Tuple, path: str) -> Flatten:
    parts = [flattener(part, path + label(i)) for i, part in enumerate(space.spaces)]

    def flatten(value: Any) -> bytes:  # noqa: ANN401
        if not (isinstance(value, (tuple, list)) or isinstance(value, np.ndarray) and value.ndim):
            raise Fault(f"{path} is {show(value)}, where its space is a Tuple")
        if len(value) != len(parts):
            raise Fault(f"{path} has {len(value)} parts, where its space has {len(parts)}")
        return b"".join([part(value[i]) for i, part in enumerate(parts)])

    return flatten
