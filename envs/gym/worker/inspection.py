"""Look for the faults that training bears with, and that vanish once values are flattened for the trainer."""

from __future__ import annotations

import pickle
import random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from . import actions, loading, masks, observations
from .faults import Fault, show
from .outcomes import ending_of, reward_of

MAX_FINDINGS = 50


class Inspection:
    def __init__(self, env: gymnasium.Env[Any, Any], masked: bool) -> None:
        self.env = env
        self.flatten = observations.flattener(env.observation_space)
        self.decode = actions.decoder(env.action_space)
        self.masks = masks.MaskReader(env.action_space) if masked else None
        self.flags = b""
        self.random = np.random.default_rng(0)
        self.begun = False
        self.topics: set[str] = set()
        self.findings: list[str] = []
        env.action_space.seed(0)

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
            self.reset(0)
            self.check_mask_method()
        for name, state in global_random_states().items():
            if state != before[name]:
                self.note(
                    name,
                    f"It uses the global generator of {name}, which the environments of a process share, so a seed"
                    " will not repeat a run. Draw from self.np_random, after super().reset(seed=seed).",
                )
        findings, self.findings = self.findings, []
        return findings

    def reset(self, seed: int | None) -> None:
        observation, info = loading.reset(self.env, seed)
        self.check_observation(observation)
        if self.masks:
            self.flags = self.masks.read(info, "reset")
        else:
            self.check_unused_mask(info)

    def step(self) -> None:
        try:
            result: Any = self.env.step(self.choose())
        except ValueError as error:
            loading.check_wrapped_step(error)
            raise
        try:
            observation, reward, terminated, truncated, info = result
        except (TypeError, ValueError):
            raise loading.explain_step(result) from None
        ending = ending_of(terminated, truncated)
        reward_of(reward)
        self.check_observation(observation)
        if isinstance(reward, bool) or not isinstance(reward, (int, float, np.integer, np.floating)):
            self.note("reward", f"The reward is {show(reward)}, and should be a float.")
        for name, flag in ("terminated", terminated), ("truncated", truncated):
            if not isinstance(flag, (bool, np.bool_)):
                self.note(name, f"The {name} flag is {show(flag)}, and should be a bool.")
        if not isinstance(info, dict):
            self.note("info", f"A step's info is {show(info)}, and should be a dict.")
        elif not self.masks:
            self.check_unused_mask(info)
        if ending:
            self.reset(None)
        elif self.masks:
            self.flags = self.masks.read(info, "step")

    def choose(self) -> object:
        if not self.masks:
            return self.env.action_space.sample()
        allowed = np.split(np.frombuffer(self.flags, np.uint8), np.cumsum(self.masks.counts.ravel())[:-1])
        if not all(flags.any() for flags in allowed):
            raise Fault(f"{masks.NAME} allows no action, in an episode that has not ended")
        controls = np.array([self.random.choice(np.flatnonzero(flags)) for flags in allowed], np.float32)
        return next(iter(self.decode(controls.tobytes())))

    def check_mask_method(self) -> None:
        layers = [*loading.wrappers(self.env), self.env.unwrapped]
        if not self.masks and any(callable(getattr(type(layer), "action_masks", None)) for layer in layers):
            self.note(
                "action_masks",
                f"It has an action_masks() method, which rltrain does not call. Return the mask as {masks.NAME} from"
                " reset and step, or illegal actions will be taken.",
            )

    def check_unused_mask(self, info: dict[str, Any]) -> None:
        if info.get(masks.KEY) is None:
            return
        if isinstance(self.env.action_space, spaces.Box):
            self.note("mask", f"{masks.NAME} is ignored, since the action space is a Box.")
        else:
            self.note("mask", f"{masks.NAME} is ignored, since the first reset did not give one.")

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
