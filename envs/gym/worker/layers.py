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
    if not isinstance(layer, gymnasium.Wrapper) and not hasattr(type(layer), name):
        try:
            return getattr(layer, name)
        except Exception:  # noqa: BLE001
            return None  # a __getattr__ that passes names on to a simulator may raise anything
    return getattr(layer, name) if name in vars(layer) or hasattr(type(layer), name) else None


def namespace(value: object) -> dict[str, Any]:
    """Its attributes, without running any of its code."""
    try:
        return object.__getattribute__(value, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}
