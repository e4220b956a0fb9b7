"""One environment, with its side of the replies to resets and steps."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping
from typing import Any

import gymnasium

from . import loading, scores
from .channel import FIGURES, LOST_LIFE, OUTCOME, TERMINATED
from .infos import Totals
from .limits import Limits
from .masks import Masks
from .observations import Flatten
from .outcomes import ending_of, reward_of


class Instance:
    def __init__(self, env: gymnasium.Env[Any, Any], limits: Limits, source: str, flatten: Flatten) -> None:
        self.env, self.limits, self.flatten = env, limits, flatten
        self.masks = Masks(env, source)
        self.scorer = scores.Scorer.of(env)
        self.totals = Totals()
        self.steps = 0
        self.progress: float | None = None  # of a curriculum, for the next episode
        self.success: object = None  # the game's latest is_success
        self.blank = b""  # zeros for an observation

    def begin(self, seed: int | None) -> bytes:
        observation, info = loading.reset(self.env, seed, self.progress)
        flat = self.flatten(observation)
        self.steps, self.blank = 0, self.blank or bytes(len(flat))
        return flat + self.masks.read(observation, info, "reset")

    def step(self, action: object, last: bool, last_mask: bool) -> bytes:
        """The hot path: a value of the usual type costs one comparison, and any other goes through a function."""
        observation, reward, terminated, truncated, info = loading.step(self.env, action)
        self.steps += 1
        if info:
            self.totals.add(info)
            self.success = info.get("is_success", self.success)
        if (terminated is False and truncated is False) or not (ending := ending_of(terminated, truncated)):
            reply = outcome(reward, 0) + self.flatten(observation)
            return reply + self.masks.read(observation, info, "step") if info or self.masks.width else reply
        wanted = last_mask and ending != TERMINATED
        mask = self.masks.read_last(observation, info) if wanted else bytes(self.masks.width)
        return self.end(observation, mask, reward_of(reward), ending, info, last)

    def end(
        self, observation: object, mask: bytes, reward: float, ending: int, info: Mapping[Any, Any], last: bool
    ) -> bytes:
        self.limits.check(self.steps)
        final = self.blank
        # No learner reads the observation that comes with a termination, so it may be anything.
        try:
            final = self.flatten(observation)
        except Exception:
            if ending != TERMINATED:
                raise
        success = scores.number(self.success)
        score, view = scores.reported(info), None
        if score is None and self.scorer:
            score = self.scorer.game
            if ending == TERMINATED:
                view = self.begin_life(self.scorer, last)
                score, ending = (self.scorer.ended, ending) if self.scorer.ended else (None, LOST_LIFE)
        if view is None:
            view = self.blank + bytes(self.masks.width) if last else self.begin(None)
        if ending != LOST_LIFE:
            self.end_game(counted=True)
        score = score or scores.Tally(math.nan, math.nan)
        figures = FIGURES.pack(score.score, score.length, success if math.isnan(success) else success != 0)
        return outcome(reward, ending) + figures + final + mask + view

    def end_game(self, counted: bool) -> None:
        self.success = None
        self.totals.end_episode(counted)

    def begin_life(self, scorer: scores.Scorer, last: bool) -> bytes | None:
        """Reset, which shows whether the game goes on. Return None if it was the last one, and is over."""
        scorer.ended, scorer.is_last = None, last
        try:
            return self.begin(None)
        except scores.GameOver:
            return None
        finally:
            scorer.is_last = False


def outcome(reward: object, ending: int) -> bytes:
    number = reward if isinstance(reward, float) else reward_of(reward)
    try:
        return OUTCOME.pack(number, ending)
    except (OverflowError, struct.error):  # the reward is past float32
        return OUTCOME.pack(number * math.inf, ending)
