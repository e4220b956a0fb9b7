"""Make an environment so that it can be drawn, and turn what it draws into pixels."""

from __future__ import annotations

import math
import os
import random
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import gymnasium
import numpy as np

from .channel import PICTURE
from .faults import Fault, Refusal, show
from .layers import layers, namespace
from .loading import Recipe
from .scores import number

MODE = "rgb_array"
MAX_SIDE = 4096  # host.MaxPictureSide
NEEDED = "an array of height x width x 3"


def make(recipe: Recipe, seed: int) -> gymnasium.Env[Any, Any]:
    """Ask for the mode, whatever the options say. One that is not told its mode may draw all the same."""
    check_modes(recipe.creator())
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*not in the possible render_modes")
            env = recipe.make(seed, render_mode=MODE)
    except Exception as error:  # noqa: BLE001
        if not re.search(r"unexpected keyword argument 'render_mode'|\(\) takes no arguments", str(error)):
            fail(error, f"as it was made with render_mode={MODE!r}")
        env = recipe.make(seed)
    if getattr(inner := env.unwrapped, "render_mode", MODE) is None:
        inner.render_mode = MODE
    if is_mujoco_without_display():
        os.environ.setdefault("MUJOCO_GL", "egl")  # Gymnasium reads it at the first picture, and would try a window
    return env


def is_mujoco_without_display() -> bool:
    return sys.platform == "linux" and "mujoco" in sys.modules and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)


def check(env: gymnasium.Env[Any, Any]) -> None:
    check_modes(env)
    if all(type(layer).render in (gymnasium.Env.render, gymnasium.Wrapper.render) for layer in layers(env)):
        raise Refusal(f"it cannot be drawn, since it has no method render(), which would return {NEEDED}")


def stated(owner: object, key: str) -> Any:  # noqa: ANN401
    metadata = getattr(owner, "metadata", None)
    return metadata.get(key) if isinstance(metadata, Mapping) else None


def check_modes(owner: object) -> None:
    """One that lists no mode may only have left the list out."""
    if (modes := stated(owner, "render_modes")) and MODE not in modes:
        raise Refusal(f'it cannot be drawn, since its metadata["render_modes"] is {modes!r}, which lacks {MODE!r}')


def fail(error: Exception, when: str) -> NoReturn:
    if isinstance(error, (gymnasium.error.DependencyNotInstalled, ImportError)):
        raise Refusal(f"it cannot be drawn with the packages of {sys.executable}: {error}") from None
    text = f"it cannot be drawn, since it raised {type(error).__name__} {when}"
    if is_mujoco_without_display():
        text += "; with no display, MuJoCo needs the library EGL, or OSMesa and MUJOCO_GL=osmesa"
    raise Fault(text) from error


def draw(env: gymnasium.Env[Any, Any]) -> bytes:
    with generators_kept(env):
        try:
            drawn: object = env.render()
        except Exception as error:  # noqa: BLE001
            fail(error, "in render()")
    rgb, rate = pixels(drawn), number(stated(env, "render_fps"))
    return PICTURE.pack(rgb.shape[1], rgb.shape[0], rate if 0 < rate < math.inf else 0) + rgb.tobytes()


@contextmanager
def generators_kept(env: gymnasium.Env[Any, Any]) -> Iterator[None]:
    """Put back the random generators that an episode may rest on, in case render() draws from them."""
    held: list[Any] = [random, np.random]
    for layer in layers(env):
        for value in namespace(layer).values():
            held.append(getattr(value, "_np_random", None) if isinstance(value, gymnasium.Space) else value)
    with ExitStack() as undo:
        for each in held:
            if isinstance(each, np.random.Generator):
                undo.callback(setattr, each.bit_generator, "state", each.bit_generator.state)
            elif each is np.random or isinstance(each, np.random.RandomState):
                undo.callback(each.set_state, each.get_state())
            elif each is random or type(each) is random.Random:
                undo.callback(each.setstate, each.getstate())
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def pixels(drawn: object) -> np.ndarray[Any, Any]:
    """Return rows of red, green and blue bytes. Grey is widened, and what is transparent is laid over white."""
    try:
        array = np.asarray(drawn)
    except (TypeError, ValueError, RuntimeError):
        array = np.empty(0)
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or not array.size or array.dtype.kind not in "biuf":
        raise Refusal(f"it cannot be drawn, since its render() returned {show(drawn)}, and not {NEEDED}")
    height, width, channels = array.shape
    if max(height, width) > MAX_SIDE:
        raise Refusal(f"its picture is {width} x {height} pixels, past the limit of {MAX_SIDE} a side")
    if array.dtype != np.uint8:
        array = levels(array)
    if channels == 4 and (alpha := array[..., 3:]).any():  # or else the fourth is padding
        array = (255 - (255 - array[..., :3].astype(np.uint16)) * alpha // 255).astype(np.uint8)
    return np.broadcast_to(array[..., :3], (height, width, 3))


def levels(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Floats go up to 1, which they may overshoot, or else to 255 as integers do."""
    values = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
    if (most := values.max()) >= 2 * 255:
        raise Refusal(f"its picture has the value {most:g}, and a colour goes from 0 to 255, or from 0.0 to 1.0")
    scale = 255 if array.dtype.kind in "bf" and most < 2 else 1
    return np.asarray(np.clip(np.rint(values * scale), 0, 255), np.uint8)
