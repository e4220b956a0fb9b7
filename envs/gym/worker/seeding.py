"""Seed the generators that reset(seed=...) does not reach."""

from __future__ import annotations

import random
import sys
from typing import Any

import gymnasium
import numpy as np

from .layers import layers


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


class StepSeeds:
    """Give an episode's steps global generators of their own. Saving and restoring those takes ten times as long."""

    def __init__(self) -> None:
        """It goes by the generators as a reset left them, so an environment that seeds them itself still decides."""
        self.python, self.numpy = random.getrandbits(32), int(np.random.randint(1 << 31))
        self.torch = getattr(sys.modules.get("torch"), "default_generator", None)
        self.first_of_torch = self.torch.initial_seed() if self.torch else 0
        self.offset = 0

    def advance(self) -> None:
        self.offset += 0x9E3779B9  # odd, and far from the seeds of other episodes' steps
        random.seed(self.python + self.offset)
        np.random.seed((self.numpy + self.offset) & 0xFFFFFFFF)
        if self.torch:
            self.torch.manual_seed((self.first_of_torch + self.offset) & 0xFFFFFFFF)


def is_unseeded(owner: object) -> bool:
    """It avoids vars(), after which CPython is slower at each of the object's attributes."""
    return getattr(owner, "_np_random", None) is None


def seed_spaces(env: gymnasium.Env[Any, Any], seed: int) -> None:
    """An environment may call sample() on its spaces. One that has seeded them itself keeps its seed."""
    for layer in layers(env):
        for offset, role in enumerate(("action_space", "observation_space")):
            space = getattr(layer, role, None)
            if isinstance(space, gymnasium.Space) and is_unseeded(space):
                space.seed(seed ^ offset)


class StandIn(np.random.Generator):
    """A generator that the worker gave, and so may replace."""


def seed_unseeded(env: gymnasium.Env[Any, Any], seed: int) -> None:
    """Stand in for super().reset(seed=seed), which an environment that draws on self.np_random may have left out."""
    if is_unseeded(inner := layers(env)[-1]) or isinstance(inner._np_random, StandIn):
        inner.np_random = StandIn(np.random.PCG64(seed))
