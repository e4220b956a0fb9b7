"""Tell the time limits that count the policy's steps from those under a wrapper that may count otherwise."""

from __future__ import annotations

from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from .faults import Refusal
from .layers import wrappers

LONGEST = 2**31 - 1  # that a config holds
SKIPPING = ("AtariPreprocessing", "MaxAndSkipObservation", "RepeatAction")
TELLING = 8  # steps, after which an inner limit that has kept pace is taken to count them all


def passes_steps_on(wrapper: object) -> bool:
    """Whether a step of the wrapper is known to be one step of what it wraps."""
    step = type(wrapper).step  # type: ignore[attr-defined]
    return step.__module__.startswith("gymnasium.") and not step.__qualname__.startswith(SKIPPING)


class Limits:
    """The limit in `outer` is in the policy's steps, and 0 if there is none."""

    def __init__(self, env: gymnasium.Env[Any, Any], wanted: int, registered: int | None) -> None:
        self.wanted, self.outer = wanted, 0
        self.suspects: list[TimeLimit[Any, Any]] = []
        in_step = True
        limits = [wrapper._max_episode_steps for wrapper in wrappers(env) if isinstance(wrapper, TimeLimit)]
        self.least = int(min((limit for limit in limits if limit <= LONGEST), default=0))
        chosen = wanted != registered and limits.count(wanted) == 1  # or else it only repeats one of its own
        for wrapper in wrappers(env):
            if isinstance(wrapper, TimeLimit) and (limit := wrapper._max_episode_steps) <= LONGEST:
                if in_step:
                    self.outer = int(min(self.outer or limit, limit))
                elif chosen and limit < wanted:
                    self.suspects.append(wrapper)
            in_step = in_step and passes_steps_on(wrapper)
        if 0 < self.outer < wanted:
            raise self.refusal(self.outer)

    def check(self, steps: int) -> None:
        """After an episode of so many steps, refuse a chosen limit that an inner one keeps out of reach."""
        for inner in self.suspects:
            elapsed = inner._elapsed_steps or 0
            if steps < self.wanted and (elapsed >= inner._max_episode_steps or elapsed >= steps >= TELLING):
                raise self.refusal(inner._max_episode_steps)

    def refusal(self, inner: int) -> Refusal:
        return Refusal(
            f"env.max_episode_steps is {self.wanted}, and cannot lift the time limit of {inner} that its entry point"
            " applies; if that calls gymnasium.make, pass it max_episode_steps=-1"
        )
