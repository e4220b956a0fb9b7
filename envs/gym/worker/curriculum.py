"""See what becomes of a curriculum's progress in a reset."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium

from . import loading
from .faults import Refusal
from .layers import layers


def probe(env: gymnasium.Env[Any, Any]) -> tuple[tuple[Any, dict[str, Any]], bool]:
    """Return the result of a reset, and whether it ignored the progress. Refuse a wrapper that drops it unread."""
    read = False
    alive: list[weakref.ref[Options]] = []

    class Options(dict):  # type: ignore[type-arg]
        """Its own __iter__ also makes copies go through __getitem__."""

        def __init__(self, progress: float) -> None:
            super().__init__(progress=progress)
            alive.append(weakref.ref(self))

        def __iter__(self) -> Iterator[str]:
            return super().__iter__()

    def noting(method: Callable[..., object]) -> Callable[..., object]:
        def noted(self: Options, *args: object) -> object:
            nonlocal read
            read = read or not args or args[0] == "progress"
            return method(self, *args)

        return noted

    for name in ("__getitem__", "get", "pop", "setdefault", "items", "values", "copy", "__repr__"):
        setattr(Options, name, noting(getattr(dict, name)))

    outer, *inner = layers(env)
    reached = [outer]

    def watch(layer: gymnasium.Env[Any, Any]) -> None:
        own = layer.reset

        def reset(*args: Any, **keywords: Any) -> Any:  # noqa: ANN401
            if any(isinstance(value, Options) for value in (*args, *keywords.values())):
                reached.append(layer)
            return own(*args, **keywords)

        layer.reset = reset  # type: ignore[method-assign]

    for layer in inner:
        watch(layer)  # for good, since this instance only describes itself
    result = loading.reset(env, 0, 1.0, Options)
    ignored = not read and alive[0]() is None  # options that are kept may be read later
    if ignored and inner and reached[-1] is not inner[-1]:
        raise Refusal(
            f"its wrapper {type(reached[-1]).__name__} drops the options by which env.curriculum passes the progress;"
            " have it call self.env.reset(seed=seed, options=options)"
        )
    return result, ignored
