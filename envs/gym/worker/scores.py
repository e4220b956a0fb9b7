"""Read a game's own score, from info["episode"], and tell the end of a game from the loss of a life."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from .layers import layers

MOST_LIVES = 16  # after which a layer that has never reported is taken to have that turned off


def number(value: Any) -> float:  # noqa: ANN401
    """Return nan for anything but one number, which may be in an array, as Gymnasium 0.29 has it."""
    if isinstance(value, float):
        return value
    if value is None:
        return math.nan
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        return math.nan
    return float(array.item()) if array.size == 1 and array.dtype.kind in "biuf" else math.nan


def reported(info: Mapping[Any, Any]) -> Tally | None:
    """Return the score and the length, if an episode's last info has them."""
    episode = info.get("episode")
    if episode is None or not isinstance(episode, Mapping) or math.isnan(score := number(episode.get("r"))):
        return None
    return Tally(score, number(episode.get("l")))


def keeps_score(layer: object) -> bool:
    """Stable-Baselines3's Monitor and its many copies have no class in common, only the keys that their step writes."""
    if isinstance(layer, gymnasium.wrappers.RecordEpisodeStatistics):
        return bool(getattr(layer, "_stats_key", "episode") == "episode")
    words: list[object] = []
    for kind in type(layer).__mro__:
        if code := getattr(vars(kind).get("step"), "__code__", None):
            for constant in code.co_consts:
                words += constant if isinstance(constant, tuple) else [constant]
    return {"episode", "r", "l"} <= {word for word in words if isinstance(word, str)}


@dataclass
class Tally:
    score: float = 0.0
    length: float = 0

    def add(self, reward: float) -> None:
        self.score += reward
        self.length += 1


class GameOver(BaseException):
    """Stops a reset on its way to a game that is not to be played again."""


class Scorer:
    """Stands in the calls to the layer that keeps the score, for the episodes that end with no report from it.

    If a wrapper outside it has ended one, either the next reset reaches it, and the game was over, or only a life was
    lost. If it has terminated one itself, that too was a life.
    """

    def __init__(self, layer: Any) -> None:  # noqa: ANN401
        self.layer = layer
        self.game, self.life = Tally(), Tally()
        self.between_lives = False
        self.lives_left: float = MOST_LIVES
        self.is_last = False
        self.ended: Tally | None = None  # the first game that a reset has ended, since this was cleared
        layer.step, layer.reset = self.step, self.reset

    @staticmethod
    def of(env: gymnasium.Env[Any, Any]) -> Scorer | None:
        return next(map(Scorer, filter(keeps_score, layers(env))), None)

    def step(self, action: object) -> object:
        result = type(self.layer).step(self.layer, action)
        if isinstance(result, tuple) and len(result) == 5 and isinstance(result[4], (dict, Mapping)):
            reward = number(result[1])
            self.game.add(reward)
            self.life.add(reward)
            if "episode" in result[4]:
                self.lives_left = math.inf
            elif result[2] and self.lives_left:
                self.between_lives, self.lives_left = True, self.lives_left - 1
            elif result[2]:
                self.game = self.life
        return result

    def reset(self, *arguments: object, **keywords: object) -> object:
        if not self.between_lives:
            self.ended = self.ended or self.game
            if self.is_last:
                raise GameOver
            self.game = Tally()
        self.life, self.between_lives = Tally(), False
        return type(self.layer).reset(self.layer, *arguments, **keywords)
