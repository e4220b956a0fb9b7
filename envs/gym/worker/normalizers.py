"""Find running statistics in an environment's layers, which no checkpoint or export would hold."""

from __future__ import annotations

from typing import Any

import gymnasium

from .layers import layers
from .scores import number

Counts = dict[tuple[int, str], float]


def counts(env: gymnasium.Env[Any, Any]) -> Counts:
    """How many values each set of moments has taken in, by its layer's depth and its name there."""
    return {
        (depth, name): number(vars(value)["count"])
        for depth, layer in enumerate(layers(env))
        for name, value in [("", layer), *vars(layer).items()]
        if name != "env" and is_moments(value)
    }


def is_moments(value: object) -> bool:
    """Gymnasium's RunningMeanStd, Stable-Baselines3's, and the like."""
    names = getattr(value, "__dict__", ())
    return "count" in names and "mean" in names and any(name in names for name in ("var", "std", "m2", "M2"))


def running(env: gymnasium.Env[Any, Any], before_reset: Counts) -> list[dict[str, str]]:
    """List them as host.Normalizer has them. Those of observations have moved in a reset, unless they are frozen."""
    found = []
    for (depth, name), count in counts(env).items():
        layer = layers(env)[depth]
        wrapper = type(layer).__name__
        if count > before_reset.get((depth, name), 0):
            found.append({"Wrapper": wrapper, "Key": "env.normalize_obs"})
        elif any(word in (name or wrapper).lower() for word in ("rew", "ret")) and not is_frozen(layer):
            found.append({"Wrapper": wrapper, "Key": "env.normalize_reward"})
    return found


def is_frozen(layer: object) -> bool:
    return not all(vars(layer).get(flag, True) for flag in ("_update_running_mean", "update_running_mean", "training"))
