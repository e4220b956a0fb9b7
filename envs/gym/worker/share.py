"""One worker's share of a batch, with a method for each request."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable
from itertools import compress
from typing import Any

import gymnasium

from . import actions, channel, loading, masks, observations
from .describing import describe
from .faults import Fault, format_exception
from .infos import Totals
from .inspection import Inspection
from .outcomes import ending_of, reward_of


class Share:
    recipe: loading.Recipe
    # The trainer refuses environments whose descriptions differ, so the first one's spaces serve for all.
    flatten: observations.Flatten
    decode: actions.Decode
    masks: masks.MaskReader | None

    def __init__(self) -> None:
        self.envs: list[gymnasium.Env[Any, Any]] = []
        self.totals: list[Totals] = []
        self.masked = False
        self.prepared = False
        self.inspection: Inspection | None = None

    def handlers(self) -> dict[int, Callable[[bytes], bytes]]:
        return {
            channel.IMPORT: self.load,
            channel.MAKE: self.make,
            channel.RESET: self.reset,
            channel.STEP: self.step,
            channel.INFOS: self.infos,
            channel.INSPECT: self.inspect,
        }

    def load(self, payload: bytes) -> bytes:
        self.recipe = loading.Recipe(payload)
        return b""

    def make(self, _: bytes) -> bytes:
        env = self.recipe.make()
        self.envs.append(env)
        self.totals.append(Totals())
        # Only a reset shows whether there is a mask. Each environment gets one, so that none differs by its place.
        info = loading.reset(env, 0)[1]
        self.masked = info.get(masks.KEY) is not None and not isinstance(env.action_space, gymnasium.spaces.Box)
        spaces = {role: describe(getattr(env, f"{role}_space", None), role) for role in ("observation", "action")}
        description = {"Spaces": {**spaces, "masked": self.masked}, "MaxEpisodeSteps": loading.time_limit(env)}
        text = json.dumps(description, separators=(",", ":")).encode()
        if len(text) > channel.MAX_JSON:
            raise Fault(
                "its spaces are too large to describe: the action has too many numbers, or the observation has too many"
                " parts or too large a MultiDiscrete"
            )
        return text

    def prepare(self) -> None:
        """Not part of make, since the trainer may yet refuse the spaces for their type or size."""
        env = self.envs[0]
        self.flatten = observations.flattener(env.observation_space)
        self.decode = actions.decoder(env.action_space)
        self.masks = masks.MaskReader(env.action_space) if self.masked else None
        self.prepared = True

    def begin(self, env: gymnasium.Env[Any, Any], seed: int | None) -> bytes:
        observation, info = loading.reset(env, seed)
        return self.flatten(observation) + (self.masks.read(info, "reset") if self.masks else b"")

    def reset(self, payload: bytes) -> bytes:
        if not self.prepared:
            self.prepare()
        count = len(self.envs)
        seeds = iter(memoryview(payload[:-count]).cast("I"))
        return b"".join([self.begin(env, next(seeds)) for env in compress(self.envs, payload[-count:])])

    def step(self, payload: bytes) -> bytes:
        """The hot loop: a value of the usual type costs one comparison, and any other goes through a function."""
        if not self.prepared:
            self.prepare()
        envs, flatten, mask_reader, outcome = self.envs, self.flatten, self.masks, channel.OUTCOME.pack
        count = len(envs)
        parts: list[bytes] = []
        for i, action in zip(compress(range(count), payload[-count:]), self.decode(payload[:-count])):  # noqa: B905
            try:
                result: Any = envs[i].step(action)
            except ValueError as error:
                loading.check_wrapped_step(error)
                raise
            try:
                observation, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise loading.explain_step(result) from None
            ending = 0 if terminated is False and truncated is False else ending_of(terminated, truncated)
            try:
                parts.append(outcome(reward if isinstance(reward, float) else reward_of(reward), ending))
            except OverflowError:  # the reward is past float32
                parts.append(outcome(reward_of(reward) * math.inf, ending))
            parts.append(flatten(observation))
            if isinstance(info, dict) and info:
                self.totals[i].add(info)
            if ending:
                parts.append(self.begin(envs[i], None))
            elif mask_reader:
                parts.append(mask_reader.read(info, "step"))
        return b"".join(parts)

    def infos(self, _: bytes) -> bytes:
        return json.dumps([info for i, totals in enumerate(self.totals) for info in totals.take(i)]).encode()

    def inspect(self, _: bytes) -> bytes:
        if self.inspection is None:
            self.inspection = Inspection(self.envs[0], self.masked)
        return json.dumps(self.inspection.advance()).encode()

    def close(self) -> None:
        for env in self.envs:
            try:
                env.close()
            except Exception as error:  # noqa: BLE001
                print(f"rltrain: {self.recipe.name} failed to close\n{format_exception(error)}", file=sys.stderr)
