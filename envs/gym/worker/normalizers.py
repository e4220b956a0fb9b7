"""Find running statistics in an environment, which no checkpoint or export would hold.

Names only make them suspects. An environment that has one plays the same few steps twice, and the statistics are a
normaliser's if they outlast an episode, and the second play differs from the first.
"""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from . import observations
from .layers import namespace
from .outcomes import reward_of
from .playing import RandomPlay
from .scores import number
from .seeding import seed_globals

OBSERVATIONS, REWARDS = "env.normalize_obs", "env.normalize_reward"
STEPS = 8  # of each play
MOST_OBJECTS, MOST_ITEMS = 5000, 64  # that are searched, and in a list or a dict that is
ROLES = {
    **dict.fromkeys(("mean", "means", "mu", "avg", "m"), "mean"),
    **dict.fromkeys(("var", "vars", "variance", "std", "stds", "sigma", "m2", "s"), "spread"),
    **dict.fromkeys(("count", "n"), "count"),
}


@dataclass
class Moments:
    layer: object  # the nearest wrapper or environment that holds them
    mean: bytes
    count: float  # nan if they have none, as a moving average does not


def held(holder: object) -> Iterator[tuple[object, object]]:
    """Yield what an object refers to, by name or index."""
    kind = type(holder)
    if issubclass(kind, (dict, list, tuple)):
        items: Any = holder
        if len(items) <= MOST_ITEMS:
            yield from dict.items(items) if issubclass(kind, dict) else enumerate(items)
    elif isinstance(holder, FunctionType):
        for name, cell in zip(holder.__code__.co_freevars, holder.__closure__ or ()):  # noqa: B905
            try:
                yield name, cell.cell_contents
            except ValueError:  # it is not set
                continue
    elif isinstance(holder, MethodType):
        yield "self", holder.__self__
    elif isinstance(holder, partial):
        yield from enumerate((holder.func, holder.args, holder.keywords))
    elif not issubclass(kind, (type, ModuleType, gymnasium.Space)):
        yield from namespace(holder).items()


def find(env: gymnasium.Env[Any, Any]) -> dict[str, Moments]:
    """Return each mean that has a spread of the same name beside it, by the names that lead to them."""
    found = {}
    seen: dict[int, object] = {id(env): env}
    pending: deque[tuple[object, object, str]] = deque([(env, env, "")])
    while pending and len(seen) < MOST_OBJECTS:
        holder, layer, path = pending.popleft()
        if issubclass(type(holder), gymnasium.Env):
            layer, path = holder, f"{path}/{type(holder).__name__}"
        groups: dict[str, dict[str, object]] = {}
        for name, value in held(holder):
            if value is None or isinstance(value, (int, float, np.number, np.ndarray)) or hasattr(type(value), "dtype"):
                words = str(name).lower().strip("_").split("_")
                for role in {ROLES[word] for word in words if word in ROLES}:
                    groups.setdefault("_".join(word for word in words if word not in ROLES), {})[role] = value
            elif id(value) not in seen:
                seen[id(value)] = value
                pending.append((value, layer, f"{path}.{name}"))
        for name, group in groups.items():
            if "mean" in group and "spread" in group:
                found[f"{path}.{name}"] = Moments(layer, pickle.dumps(group["mean"]), number(group.get("count")))
    return found


def carry_over(before: Moments, start: Moments, end: Moments) -> bool:
    """Take them as they were at the end of the first play, and at the start and the end of the second."""
    if np.isnan(end.count):
        # A simulator's own mean and spread are as likely to be those of its noise, or of its prices.
        return isinstance(end.layer, gymnasium.Wrapper) and end.mean not in (before.mean, start.mean)
    return before.count <= start.count and before.count < end.count


@dataclass
class Replay:
    start: dict[str, Moments]
    end: dict[str, Moments]
    seen: list[bytes]
    paid: list[float]


def replay(play: RandomPlay) -> Generator[None, None, Replay]:
    flatten = observations.flattener(play.env.observation_space)
    yield
    seed_globals(0)
    play.seed(0)
    seen, paid = [flatten(play.reset(0))], []
    start = find(play.env)
    with suppress(Exception):  # it may not bear random actions, and the resets still tell
        for _ in range(STEPS):
            yield
            observation, reward, terminated, truncated = play.step()
            paid.append(reward_of(reward))
            if terminated or truncated:
                break
            seen.append(flatten(observation))
    return Replay(start, find(play.env), seen, paid)


def key_of(layer: object, name: str, first: Replay, second: Replay) -> str:
    """Return the key that does the job of a layer's running statistics, or "" if they are only kept for the record."""
    of_rewards = ("rew" in name or "ret" in name) and "obs" not in name
    # Clipping can hide what they do in so few steps, and no scale changes a reward of 0. A wrapper's name then tells.
    declared = isinstance(layer, gymnasium.Wrapper) and (
        any("normali" in kind.__name__.lower() for kind in type(layer).__mro__) or of_rewards and not any(first.paid)
    )
    if not of_rewards and first.seen != second.seen:
        return OBSERVATIONS
    if first.paid != second.paid:
        return REWARDS
    return (REWARDS if of_rewards else OBSERVATIONS) if declared else ""


def running(play: RandomPlay) -> Generator[None, None, list[dict[str, str]]]:
    """Yield before each reset and step, and return the normalisers as host.Normalizer has them."""
    if not find(play.env):
        return []
    first = yield from replay(play)
    second = yield from replay(play)
    found = [
        (type(end.layer).__name__, key)
        for path, end in second.end.items()
        if path in first.end and path in second.start and carry_over(first.end[path], second.start[path], end)
        if (key := key_of(end.layer, path.rpartition("/")[2].lower(), first, second))
    ]
    return [{"Wrapper": wrapper, "Key": key} for wrapper, key in dict.fromkeys(found)]
