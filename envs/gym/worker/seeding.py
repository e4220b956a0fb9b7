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


def seed_spaces(env: gymnasium.Env[Any, Any], seed: int) -> None:
    """An environment may call sample() on its spaces. One that has seeded them itself keeps its seed."""
    for layer in layers(env):
        for offset, role in enumerate(("action_space", "observation_space")):
            space = getattr(layer, role, None)
            if isinstance(space, gymnasium.Space) and vars(space).get("_np_random") is None:
                space.seed(seed ^ offset)
