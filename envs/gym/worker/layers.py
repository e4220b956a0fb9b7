"""Walk through an environment's wrappers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gymnasium


def wrappers(env: gymnasium.Env[Any, Any]) -> Iterator[gymnasium.Wrapper[Any, Any, Any, Any]]:
    """From the outermost inwards."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def layers(env: gymnasium.Env[Any, Any]) -> list[gymnasium.Env[Any, Any]]:
    """The wrappers, and then what they wrap."""
    outer = list(wrappers(env))
    return [*outer, outer[-1].env if outer else env]


def own_attribute(layer: object, name: str) -> object:
    """Return None for one that it lacks, where a wrapper of Gymnasium 0.29 would warn, and ask the next layer."""
    return getattr(layer, name) if name in vars(layer) or hasattr(type(layer), name) else None
