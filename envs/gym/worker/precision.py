"""Find a number of the observation that is so far from 0 that float32 loses its changes."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from itertools import count
from typing import Any

import numpy as np
from gymnasium import spaces

from .observations import label
from .playing import RandomPlay

FEWEST_LEVELS = 8  # values of float32 within a number's range
# A smaller range, or one of a few roundings of float64, is taken for a solver's noise about a constant.
NOISE, RELATIVE_NOISE = 0.01, 1e-14
LARGE = 8192  # below this, any range above the noise has enough levels
MOST_STEPS, FEWEST_STEPS, SECONDS = 1000, 16, 3


def wide_parts(space: spaces.Space[Any], value: Any, path: str) -> Iterator[tuple[str, np.ndarray[Any, Any]]]:  # noqa: ANN401
    """Yield the arrays that hold more digits than float32, by their paths."""
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from wide_parts(part, value[key], path + label(key))
    elif isinstance(space, spaces.Tuple):
        for i, part in enumerate(space.spaces):
            yield from wide_parts(part, value[i], path + label(i))
    elif isinstance(space, spaces.Box) and not np.can_cast((array := np.asarray(value)).dtype, np.float32):
        yield path, array.astype(np.float64)


class Range:
    """The least and the most of each number of an array, and whether float32 has ever changed it."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.low, self.high, self.rounded = array, array, np.zeros(array.shape, bool)

    def add(self, array: np.ndarray[Any, Any]) -> None:
        self.low, self.high = np.minimum(self.low, array), np.maximum(self.high, array)
        self.rounded |= array.astype(np.float32) != array

    def spacing(self) -> np.ndarray[Any, Any]:
        return np.asarray(np.spacing(np.abs(self.high).astype(np.float32)))

    def coarse(self) -> np.ndarray[Any, Any]:
        return np.asarray((np.abs(self.high) >= LARGE) & (self.high - self.low < FEWEST_LEVELS * self.spacing()))

    def lost(self) -> np.ndarray[Any, Any]:
        noise = np.maximum(NOISE, RELATIVE_NOISE * np.abs(self.high))
        return np.asarray(self.coarse() & self.rounded & (self.high - self.low >= noise))


def refusal(play: RandomPlay, observation: object) -> Generator[None, None, str]:
    """Yield before each step, and return "" if nothing is lost.

    It plays only while some large number has not yet been seen to change enough, so most environments take no step.
    """
    ranges: dict[str, Range] = {}
    deadline = time.monotonic() + SECONDS
    for steps in count():
        with np.errstate(all="ignore"):
            for path, array in wide_parts(play.env.observation_space, observation, "observation"):
                ranges.setdefault(path, Range(array)).add(array)
            if not any(each.coarse().any() for each in ranges.values()):
                break
            if steps == MOST_STEPS or steps >= FEWEST_STEPS and time.monotonic() > deadline:
                return verdict(ranges, steps)
        yield
        observation, _, terminated, truncated = play.step()
        if terminated or truncated:
            observation = play.reset(None)
    return ""


def verdict(ranges: dict[str, Range], steps: int) -> str:
    for path, each in ranges.items():
        for index in map(tuple, np.argwhere(each.lost())[:1]):
            low, high = each.low[index], each.high[index]
            return (
                f"{path}{''.join(f'[{n}]' for n in index)} went from {low:.12g} to {high:.12g} in {steps} random"
                f" steps, where float32, which the policy takes, tells only differences of {each.spacing()[index]:g};"
                f" subtract an offset such as {(low + high) / 2:.9g} in the environment, or cast it to float32 there"
                " if its changes do not matter"
            )
    return ""
