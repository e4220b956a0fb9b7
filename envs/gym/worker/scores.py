"""Read a game's own score, from info["episode"], and tell the end of a game from the loss of a life."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from .layers import layers

UNKNOWN = (math.nan, math.nan)


def number(value: Any) -> float:  # noqa: ANN401
    """Return nan for anything but one number, which may be in an array, as Gymnasium 0.29 has it."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        return math.nan
    return float(array.item()) if array.size == 1 and array.dtype.kind in "biuf" else math.nan


def reported(info: Mapping[Any, Any]) -> tuple[float, float] | None:
    """Return the score and the length, if an episode's last info has them."""
    episode = info.get("episode")
    if not isinstance(episode, Mapping) or math.isnan(score := number(episode.get("r"))):
        return None
    return score, number(episode.get("l"))


def keeps_score(layer: object) -> bool:
    """Stable-Baselines3's Monitor and its many copies have no class in common, only the keys that their step writes."""
    if isinstance(layer, gymnasium.wrappers.RecordEpisodeStatistics):
        return bool(vars(layer).get("_stats_key", "episode") == "episode")
    words: list[object] = []
    for kind in type(layer).__mro__:
        if code := getattr(vars(kind).get("step"), "__code__", None):
            for constant in code.co_consts:
                words += constant if isinstance(constant, tuple) else [constant]
    return {"episode", "r"} <= {word for word in words if isinstance(word, str)}


class GameOver(BaseException):
    """Stops a reset on its way to a game that is not to be played again."""


class Scorer:
    """Stands in the calls to the layer that keeps the score, for the episodes that a wrapper outside it ends.

    That layer then reports nothing. Either the next reset reaches it, and the game was over, or only a life was lost.
    """

    def __init__(self, layer: Any) -> None:  # noqa: ANN401
        self.layer = layer
        self.score, self.length = 0.0, 0
        self.was_reset = self.is_last = False
        self.final = UNKNOWN  # the tally that the first reset since was_reset was cleared has ended
        layer.step, layer.reset = self.step, self.reset

    @staticmethod
    def of(env: gymnasium.Env[Any, Any]) -> Scorer | None:
        keeper = next(filter(keeps_score, layers(env)), None)
        return None if keeper is None or keeper is env else Scorer(keeper)

    def tally(self) -> tuple[float, float]:
        return self.score, self.length

    def step(self, action: object) -> object:
        result = type(self.layer).step(self.layer, action)
        if isinstance(result, tuple) and len(result) == 5:
            self.score += number(result[1])
            self.length += 1
        return result

    def reset(self, *arguments: object, **keywords: object) -> object:
        if not self.was_reset:
            self.was_reset, self.final = True, self.tally()
        if self.is_last:
            raise GameOver
        self.score, self.length = 0.0, 0
        return type(self.layer).reset(self.layer, *arguments, **keywords)
