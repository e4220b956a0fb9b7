"""One worker's share of a batch, with a method for each request."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import compress
from typing import Any

import gymnasium

from . import actions, channel, curriculum, drawing, loading, masks, normalizers, observations, precision
from .describing import describe
from .faults import Fault, format_exception
from .inspection import Inspection
from .instance import Instance
from .limits import Limits
from .playing import RandomPlay
from .seeding import StepSeeds, seed_globals, seed_unseeded
from .sources import Sources


class Share:
    recipe: loading.Recipe
    source: str  # of the masks, as masks.find returns it
    # These are set only in a probe, which has one environment.
    sources: Sources
    first: tuple[object, dict[str, Any]]  # what its reset returned

    def __init__(self) -> None:
        self.envs: list[gymnasium.Env[Any, Any]] = []  # those that are still open
        self.limits: list[Limits] = []
        self.step_seeds: dict[Instance, StepSeeds] = {}  # if the recipe's episodes are common
        self.surveyor = self.surveying()

    def handlers(self) -> dict[int, Callable[[bytes], bytes]]:
        return {
            channel.IMPORT: self.load,
            channel.MAKE: self.make,
            channel.RESET: self.reset,
            channel.STEP: self.step,
            channel.INFOS: self.infos,
            channel.RENDER: self.render,
            channel.INSPECT: self.inspect,
            channel.SURVEY: self.survey,
            channel.CLOSE: self.close_one,
        }

    def load(self, payload: bytes) -> bytes:
        if json.loads(payload)["probe"]:
            self.sources = Sources()
        self.recipe = loading.Recipe(payload)
        self.source = self.recipe.mask
        return b""

    def make(self, payload: bytes) -> bytes:
        seed, drawn = channel.ORDER.unpack(payload)
        env = drawing.make(self.recipe, seed) if drawn else self.recipe.make(seed)
        self.envs.append(env)
        if drawn:
            drawing.check(env)
        self.limits.append(Limits(env, self.recipe.limit, self.recipe.spec.max_episode_steps))
        if self.recipe.probe:
            probed = curriculum.probe(env) if self.recipe.curriculum else (loading.reset(env, 0, None), False)
            self.first, self.ignores_progress = probed
        spaces: dict[str, object] = {
            role: describe(getattr(env, f"{role}_space", None), role) for role in ("observation", "action")
        }
        if self.recipe.probe:
            self.source = masks.find(env, self.source, self.first[1])
        if self.source in masks.NAMES:
            spaces |= {"masked": True, "mask_from": "" if self.source == "info" else self.source}
        text = json.dumps({"Spaces": spaces, "MaxEpisodeSteps": self.limits[-1].outer}, separators=(",", ":")).encode()
        if len(text) > channel.MAX_JSON:
            raise Fault(
                "its spaces are too large to describe: the action has too many numbers, or the observation has too many"
                " parts or too large a MultiDiscrete"
            )
        return text

    # What follows is not part of make, since the trainer may yet refuse the spaces for their type or size. It refuses
    # environments whose descriptions differ, so the first one's spaces serve for all.

    @cached_property
    def instances(self) -> list[Instance]:
        flatten = observations.flattener(self.envs[0].observation_space)
        return [Instance(env, self.limits[i], self.source, flatten) for i, env in enumerate(self.envs)]

    @cached_property
    def decode(self) -> actions.Decode:
        return actions.decoder(self.envs[0].action_space)

    @cached_property
    def play(self) -> RandomPlay:
        return RandomPlay(self.envs[0], self.source, self.recipe.full_progress)

    @cached_property
    def inspection(self) -> Inspection:
        return Inspection(self.play)

    def take_progress(self, payload: bytes) -> bytes:
        """Return the rest of the payload."""
        size = 8 * len(self.envs)
        for instance, progress in zip(self.instances, memoryview(payload[:size]).cast("d")):  # noqa: B905
            instance.progress = progress
        return payload[size:]

    def reset(self, payload: bytes) -> bytes:
        if self.recipe.curriculum:
            payload = self.take_progress(payload)
        count = len(self.envs)
        seeds = memoryview(payload[:-count]).cast("I")
        views = []
        for instance, seed in zip(compress(self.instances, payload[-count:]), seeds):  # noqa: B905
            seed_globals(seed)
            seed_unseeded(instance.env, seed)
            instance.end_game(counted=False)
            views.append(instance.begin(seed % (1 << self.recipe.seed_bits)))
            if self.recipe.common:
                self.step_seeds[instance] = StepSeeds()
        return b"".join(views)

    def step(self, payload: bytes) -> bytes:
        if self.recipe.curriculum:
            payload = self.take_progress(payload)
        count, last, last_mask = len(self.envs), payload[0] == 1, payload[1] == 1
        pairs = zip(compress(self.instances, payload[-count:]), self.decode(payload[2:-count]))  # noqa: B905
        if not self.step_seeds:
            return b"".join([instance.step(action, last, last_mask) for instance, action in pairs])
        replies = []
        for instance, action in pairs:
            self.step_seeds[instance].advance()
            replies.append(instance.step(action, last, last_mask))
        return b"".join(replies)

    def infos(self, _: bytes) -> bytes:
        return json.dumps([info for i, each in enumerate(self.instances) for info in each.totals.take(i)]).encode()

    def render(self, _: bytes) -> bytes:
        return drawing.draw(self.envs[0])

    def inspect(self, _: bytes) -> bytes:
        return json.dumps(self.inspection.advance()).encode()

    def survey(self, _: bytes) -> bytes:
        return next(self.surveyor) or b""

    def surveying(self) -> Iterator[bytes | None]:
        """Yield None before each step that it takes, and at last the rest of the description."""
        found = self.sources.describe(self.envs[0], loading.untag(self.recipe.keywords))
        found |= {"AtDefault": self.recipe.at_default(), "LeastLimit": self.limits[0].least}
        found["IgnoresProgress"] = self.ignores_progress
        if self.source in masks.NAMES:
            observations.flattener(self.envs[0].observation_space)(self.first[0])
            self.play.flags = self.play.masks.read(*self.first, "reset")
        # Training names a fault if it meets it too, and random actions may be all that causes it.
        with suppress(Exception):
            found["Imprecise"] = yield from precision.refusal(self.play, self.first[0])
        with suppress(Exception):
            found["Normalizers"] = yield from normalizers.running(self.play)
        yield json.dumps(found).encode()

    def close_one(self, _: bytes = b"") -> bytes:
        try:
            self.envs.pop(0).close()
        except Exception as error:  # noqa: BLE001
            print(f"rltrain: {self.recipe.name} failed to close\n{format_exception(error)}", file=sys.stderr)
        return b""

    def close(self) -> None:
        while self.envs:
            self.close_one()
