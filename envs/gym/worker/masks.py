"""Find an environment's action mask, and read it, in any of its customary forms, into a byte for each choice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .faults import Fault, Refusal, show
from .layers import layers, own_attribute

KEY = "action_mask"
METHOD = "action_masks"
# By the values of env.action_mask, in the order that "auto" tries them.
NAMES = {"info": f'info["{KEY}"]', "method": f"{METHOD}()", "observation": f'observation["{KEY}"]'}
WITHOUT = 'to train without a mask, set env.action_mask = "none"'
# Gymnasium's mask of a MultiBinary has 0 where the action must be 0, 1 where it must be 1, and 2 where it is free.
BINARY_CHOICES = (b"\1\0", b"\0\1", b"\1\1")


def find(env: gymnasium.Env[Any, Any], wanted: str, info: Mapping[Any, Any]) -> str:
    """Return where the mask is, given env.action_mask and a reset's info. That is "auto" if none has shown yet."""
    if wanted == "none":
        return wanted
    holds = {"info": info.get(KEY) is not None, "method": method_owner(env) is not None, "observation": observes(env)}
    found = [source for source in NAMES if holds[source]]
    if wanted != "auto" and wanted not in found:
        advice = f'it has {NAMES[found[0]]}, so set it to "{found[0]}"' if found else WITHOUT
        raise Fault(f'env.action_mask is "{wanted}", and there is no {NAMES[wanted]} after reset; {advice}')
    if not found:
        if any(map(observes, layers(env))):
            raise Fault(
                f"a wrapper hides {NAMES['observation']}; leave the observation a Dict, which rltrain flattens, or give"
                f" the mask as {NAMES['method']}; {WITHOUT}"
            )
        if not isinstance(env.action_space, spaces.Box) and (stray := next(strays(env, info), "")):
            raise Fault(f"it has {stray}, and a mask must be one of {', '.join(NAMES.values())}; {WITHOUT}")
        return wanted
    source = found[0] if wanted == "auto" else wanted
    if isinstance(env.action_space, spaces.Box):
        raise Fault(f"it has {NAMES[source]}, and the actions of a Box cannot be masked; {WITHOUT}")
    return source


def strays(env: gymnasium.Env[Any, Any], info: Mapping[Any, Any]) -> Iterator[str]:
    """Name what is surely meant as a mask, but has the name that belongs to another of the places."""
    if info.get(METHOD) is not None:
        yield f'info["{METHOD}"]'
    if observes(env, METHOD):
        yield f'observation["{METHOD}"]'
    for layer in layers(env):
        for name in (KEY, METHOD):
            if callable(value := own_attribute(layer, name)) or isinstance(value, (list, np.ndarray)):
                yield f"the {'method' if callable(value) else 'attribute'} {name}"


def method_owner(env: gymnasium.Env[Any, Any]) -> object:
    return next((layer for layer in layers(env) if callable(own_attribute(layer, METHOD))), None)


def observes(env: gymnasium.Env[Any, Any], key: str = KEY) -> bool:
    space = getattr(env, "observation_space", None)
    return isinstance(space, spaces.Dict) and key in space.spaces


class Masks:
    """One environment's masks. It reads no bytes if the source is "none", or "auto", which refuses one that turns up."""

    def __init__(self, env: gymnasium.Env[Any, Any], source: str) -> None:
        self.space, self.source, self.name = env.action_space, source, NAMES.get(source, "")
        self.owner = method_owner(env) if source == "method" else None
        if isinstance(self.space, spaces.Discrete):
            self.counts = np.array(self.space.n)
        elif isinstance(self.space, spaces.MultiDiscrete):
            self.counts = self.space.nvec
        else:
            self.counts = np.full(self.space.shape or (), 2)
        self.width = int(self.counts.sum()) if self.name else 0
        # Anywhere but in info, a 1 for each bit would more likely mean "allowed" than "forced".
        self.forcing = isinstance(self.space, spaces.MultiBinary) and source == "info"

    def read(self, observation: Any, info: Mapping[Any, Any], after: str) -> bytes:  # noqa: ANN401
        """Take what the method that `after` names has returned."""
        if not self.name:
            if self.source == "auto" and info.get(KEY) is not None:
                raise Refusal(
                    f"{NAMES['info']} came after a {after}, and not after the first reset; give it after every reset and"
                    f" step, or illegal actions would be taken; {WITHOUT}"
                )
            return b""
        if self.source == "info":
            mask = info.get(KEY)
        else:
            mask = observation[KEY] if self.source == "observation" else getattr(self.owner, METHOD)()
        if mask is None:
            raise Refusal(f"{self.name} is missing after {after}, and each reset and step must give it; {WITHOUT}")
        try:
            flags = self.flags(mask)
        except Fault as fault:
            raise Fault(f"{self.name} {fault}; {WITHOUT}") from None
        if flags is None:
            raise Fault(
                f"{self.name} is {show(mask)} after {after}, where {self.space} needs {self.forms()}; {WITHOUT}"
            )
        return flags

    def read_last(self, observation: object, info: Mapping[Any, Any]) -> bytes:
        """Read the mask of a truncated episode's last step. An environment need not have one there: it is then empty."""
        try:
            return self.read(observation, info, "step")
        except Exception:  # noqa: BLE001
            return bytes(self.width)

    def flags(self, mask: object) -> bytes | None:
        array = as_array(mask)
        # As in sb3-contrib, a Discrete's flags may have the shape of a board, and any flags that of a batch of one.
        if array is not None and array.size == self.width and (self.counts.ndim == 0 or self.width in array.shape):
            return as_bytes(array, b"\0\1")
        if self.forcing and array is not None and array.shape in (self.counts.shape, (self.counts.size,)):
            return b"".join([BINARY_CHOICES[value] for value in as_bytes(array, b"\0\1\2")])
        return nested(mask, self.counts)

    def forms(self) -> str:
        flat = f"{self.width} flags in one dimension" if self.counts.ndim else f"{self.width} flags"
        if isinstance(self.space, spaces.MultiDiscrete):
            return f"{flat}, or a tuple with an array of flags for each number"
        if self.forcing:
            return f"{flat}, or {self.counts.size} values that are 0, 1, or 2 for either"
        return flat


def nested(mask: object, counts: np.ndarray[Any, Any]) -> bytes | None:
    """Read flags that are nested as the counts are, or return None if they are not."""
    if counts.ndim == 0:
        array = as_array(mask)
        return as_bytes(array, b"\0\1") if array is not None and array.shape == (counts,) else None
    if not (isinstance(mask, (tuple, list)) or isinstance(mask, np.ndarray) and mask.ndim) or len(mask) != len(counts):
        return None
    flags = b""
    for i, count in enumerate(counts):
        if (more := nested(mask[i], count)) is None:
            return None
        flags += more
    return flags


def as_array(mask: object) -> np.ndarray[Any, Any] | None:
    try:
        array = np.asarray(mask)
    except ValueError:  # it is ragged
        return None
    return array if array.dtype.kind in "biuf" else None


def as_bytes(array: np.ndarray[Any, Any], allowed: bytes) -> bytes:
    if array.itemsize == 1:
        values = array.tobytes()
        if not values.translate(None, allowed):
            return values
    flat = array.ravel().tolist()
    if not set(flat).issubset(allowed):
        stray = next(value for value in flat if value not in tuple(allowed))
        raise Fault(f"holds {stray}, and may hold only {', '.join(map(str, allowed[:-1]))} and {allowed[-1]}")
    return array.astype(np.uint8).tobytes()
