"""Look for the faults that training bears with, and that vanish once values are flattened for the trainer."""

from __future__ import annotations

import pickle
import random
from typing import Any

import numpy as np
from gymnasium import spaces

from . import observations
from .faults import show
from .playing import RandomPlay

MAX_FINDINGS = 50


class Inspection:
    def __init__(self, play: RandomPlay) -> None:
        self.play = play
        self.env = play.env
        self.flatten = observations.flattener(self.env.observation_space)
        self.begun = False
        self.topics: set[str] = set()
        self.findings: list[str] = []

    def note(self, topic: str, sentence: str) -> None:
        """Keep the first sentence on each topic."""
        if topic not in self.topics and len(self.topics) < MAX_FINDINGS:
            self.topics.add(topic)
            self.findings.append(sentence)

    def advance(self) -> list[str]:
        """Reset the first time, and then take a step. Return what is new."""
        before = global_random_states()
        if self.begun:
            self.step()
        else:
            self.begun = True
            self.check_observation(self.play.reset(0))
        for name, state in global_random_states().items():
            if state != before[name]:
                self.note(
                    name,
                    f"It uses the global generator of {name}, which the environments of a process share, so a run"
                    " repeats only with the same threads and seeds. Draw from self.np_random, after super().reset(seed=seed).",
                )
        findings, self.findings = self.findings, []
        return findings

    def step(self) -> None:
        observation, reward, terminated, truncated = self.play.step()
        if not terminated:
            self.check_observation(observation)
        if isinstance(reward, bool) or not isinstance(reward, (int, float, np.integer, np.floating)):
            self.note("reward", f"The reward is {show(reward)}, and should be a float.")
        for name, flag in ("terminated", terminated), ("truncated", truncated):
            if not isinstance(flag, (bool, np.bool_)):
                self.note(name, f"The {name} flag is {show(flag)}, and should be a bool.")
        if terminated or truncated:
            self.check_observation(self.play.reset(None))

    def check_observation(self, observation: object) -> None:
        self.flatten(observation)  # from here on it is known to have the space's structure
        self.check_part(self.env.observation_space, observation, "observation")

    def check_part(self, space: spaces.Space[Any], value: Any, path: str) -> None:  # noqa: ANN401
        if isinstance(space, spaces.Dict):
            for key in value:
                inner = path + observations.label(key)
                if key in space.spaces:
                    self.check_part(space[key], value[key], inner)
                else:
                    self.note(inner, f"The {inner} is not in the space, so the policy does not see it.")
        elif isinstance(space, spaces.Tuple):
            for i, part in enumerate(space.spaces):
                self.check_part(part, value[i], path + observations.label(i))
        elif not isinstance(space, spaces.Discrete):
            self.check_array(space, value, path)

    def check_array(self, space: spaces.Space[Any], value: object, path: str) -> None:
        if not isinstance(value, (np.ndarray, np.generic)):
            self.note(
                f"type {path}", f"The {path} is a {type(value).__name__}, and should be an array of {space.dtype}."
            )
        elif value.dtype != space.dtype:
            self.note(f"type {path}", f"The {path} has the dtype {value.dtype}, where its space has {space.dtype}.")
        if isinstance(space, spaces.MultiDiscrete):
            return
        array = observations.numbers(value, space.shape, path, "biuf")
        if np.dtype(space.dtype).kind == "f":
            array = array.astype(space.dtype)  # as the bounds were rounded
        low, high = (
            (space.low, space.high) if isinstance(space, spaces.Box) else (np.zeros_like(array), np.ones_like(array))
        )
        # The trainer sees for itself what is not finite.
        for index in map(tuple, np.argwhere(((array < low) | (array > high)) & np.isfinite(array))[:1]):
            place = "".join(f"[{n}]" for n in index)
            self.note(
                f"bounds {path}",
                f"The {path}{place} was {array[index]!s}, outside its space, which goes from {low[index]!s} to {high[index]!s}.",
            )


def global_random_states() -> dict[str, bytes]:
    return {"numpy.random": pickle.dumps(np.random.get_state()), "random": pickle.dumps(random.getstate())}
