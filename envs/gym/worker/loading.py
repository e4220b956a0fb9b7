"""Find and make the environment that an ID names."""

from __future__ import annotations

import importlib
import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator

from .faults import Fault, Refusal, show
from .layers import wrappers
from .seeding import seed_globals, seed_spaces

OLD_API = (
    "That is the old Gym API. In Gymnasium's, reset(self, *, seed=None, options=None) returns (observation, info), and"
    " step returns (observation, reward, terminated, truncated, info)"
)
OLD_STEP = f"its step returned 4 values. {OLD_API}"
NO_OPTIONS = (
    'env.curriculum calls reset(options={"progress": p}), and its reset takes no options; declare it as'
    " reset(self, *, seed=None, options=None)"
)


class Recipe:
    """An environment's name and keywords. Reading one imports the module that it names."""

    def __init__(self, payload: bytes) -> None:
        fields = json.loads(payload)
        self.name: str = fields["name"]
        self.keywords = fields["keywords"]
        self.probe: bool = fields["probe"]
        self.mask: str = fields["mask"]
        self.curriculum: bool = fields["curriculum"]
        self.full_progress = 1.0 if self.curriculum else None
        self.common: bool = fields["common"]
        self.seed_bits: int = fields["seed_bits"]
        self.limit: int = self.keywords["table"].get("max_episode_steps", 0)
        # What a module draws as it is imported is part of the task, and must be the same in every process.
        seed_globals(0)
        before = set(gymnasium.registry)
        module = import_named(fields["module"]) if fields["module"] else None
        specs = [spec for spec in gymnasium.registry.values() if self.name in (spec.id, spec.id.rpartition("-v")[0])]
        if not specs:
            raise Fault(explain_unknown(self.name, module, sorted(set(gymnasium.registry) - before)))
        self.spec = max(specs, key=lambda spec: spec.version or 0)
        if isinstance(self.spec.entry_point, str):
            importlib.import_module(self.spec.entry_point.partition(":")[0])

    def make(self, seed: int, **overrides: object) -> gymnasium.Env[Any, Any]:
        seed_globals(seed)
        env = gymnasium.make(self.name, **{"disable_env_checker": True, **untag(self.keywords), **overrides})
        while is_needless(env):
            env = env.env  # type: ignore[attr-defined]
        for wrapper in wrappers(env):
            while is_needless(wrapper.env):
                wrapper.env = wrapper.env.env  # type: ignore[attr-defined]
        seed_spaces(env, seed)
        return env

    def creator(self) -> Any:  # noqa: ANN401
        """Return the class or the function that is registered."""
        maker = self.spec.entry_point
        return load_env_creator(maker) if isinstance(maker, str) else maker

    def at_default(self) -> list[str]:
        """List the keywords whose values it would have without them."""
        try:
            parameters = inspect.signature(self.creator()).parameters
        except (TypeError, ValueError):
            return []
        defaults = {name: parameter.default for name, parameter in parameters.items()} | self.spec.kwargs
        return [
            name
            for name, value in untag(self.keywords).items()
            if isinstance(default := defaults.get(name), (int, float, str)) and default == value
        ]


def untag(value: Any) -> Any:  # noqa: ANN401
    """Undo tag in recipe.go. Each environment gets lists and dicts of its own."""
    if isinstance(value, list):
        return [untag(item) for item in value]
    if not isinstance(value, dict):
        return value
    return float(value["float"]) if "float" in value else {key: untag(item) for key, item in value["table"].items()}


def is_needless(env: object) -> bool:
    """The worker always resets first, and Gymnasium 0.29's autoreset would hide an episode's final observation."""
    if isinstance(env, gymnasium.wrappers.TimeLimit):
        return env._max_episode_steps == -1  # which 0.29 takes for a limit, and later versions for none
    kind = type(env)
    return kind.__module__.startswith("gymnasium.") and kind.__name__ in ("OrderEnforcing", "AutoResetWrapper")


def reset(
    env: gymnasium.Env[Any, Any], seed: int | None, progress: float | None, options: Callable[..., object] = dict
) -> tuple[Any, dict[str, Any]]:
    """Pass on only what is not None."""
    keywords: dict[str, Any] = {} if seed is None else {"seed": seed}
    if progress is not None:
        keywords["options"] = options(progress=progress)
    try:
        result: Any = env.reset(**keywords)
    except TypeError as error:
        if progress is not None and "reset() got an unexpected keyword argument 'options'" in str(error):
            raise Refusal(NO_OPTIONS) from error
        if any(f"reset() got an unexpected keyword argument '{key}'" in str(error) for key in ("seed", "options")):
            raise Fault(f"its reset does not take both seed and options. {OLD_API}") from error
        raise
    if result is None or isinstance(result, tuple) and len(result) > 2 and isinstance(result[-1], dict):
        raise Fault(f"its reset returned {show(result)}, and must return (observation, info)")
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        raise Fault(f"its reset returned {show(result)}, and not an observation with a dict. {OLD_API}")
    if not isinstance(result[1], dict):
        raise Fault(f"its reset returned (observation, info) with {show(result[1])} as info, which must be a dict")
    return result[0], result[1]


def step(env: gymnasium.Env[Any, Any], action: object) -> tuple[Any, Any, Any, Any, Mapping[Any, Any]]:
    try:
        result: Any = env.step(action)
    except ValueError as error:
        check_wrapped_step(error)
        raise
    try:
        observation, reward, terminated, truncated, info = result
    except (TypeError, ValueError):
        raise explain_step(result) from None
    if type(info) is not dict and not isinstance(info, Mapping):
        raise Fault(f"its step returned {show(info)} as info, which must be a dict")
    return observation, reward, terminated, truncated, info


def check_wrapped_step(error: ValueError) -> None:
    """Explain a step of four values that a wrapper, such as the time limit, met before the worker could."""
    innermost = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1]
    if "(expected 5, got 4)" in str(error) and innermost.f_globals.get("__name__", "").startswith("gymnasium."):
        raise Fault(OLD_STEP) from None


def explain_step(result: object) -> Fault:
    """Explain a step that did not return five values."""
    if isinstance(result, (tuple, list)) and len(result) == 4 and not isinstance(result[3], (bool, np.bool_)):
        return Fault(OLD_STEP)
    return Fault(f"its step returned {show(result)}, and not (observation, reward, terminated, truncated, info)")


def import_named(name: str) -> ModuleType:
    folder = os.getcwd()
    sys.path.insert(0, folder)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and lacks something that it imports
        raise Fault(
            f"there is no module {error.name} in the current folder, {folder}, or among the packages of {sys.executable};"
            " run rltrain in the folder that holds it, install it, or name another interpreter with --python"
        ) from None


def explain_unknown(name: str, module: ModuleType | None, registered: list[str]) -> str:
    if module is None:
        try:
            gymnasium.spec(name)
        except gymnasium.error.Error as error:
            looks_like_module = all(part.isidentifier() for part in name.split(".")) and name.islower()
            example = f"{name}:NAME-v0" if looks_like_module else f"my_module:{name}"
            return (
                f"Gymnasium {gymnasium.__version__} does not know it: {str(error).rstrip('.')}\n"
                f"If a module or a package registers it, name that too, as in gym:{example}"
            )
        return "Gymnasium does not know it"
    where = module.__name__
    if registered:
        listed = ", ".join(f"gym:{where}:{other}" for other in registered[:10])
        more = f" and {len(registered) - 10} more" if len(registered) > 10 else ""
        text = f"the module {where} does not register {name}; it registers {listed}{more}"
    else:
        text = f"the module {where} ({getattr(module, '__file__', None) or 'a folder'}) registers no environment"
    classes = [key for key, value in vars(module).items() if is_env_class(value)]
    stem, _, version = name.rpartition("-v")
    stem, full = (stem, name) if version.isdigit() else (name, f"{name}-v0")
    named = [key for key in classes if key.lower() in (stem.lower(), stem.lower() + "env")]
    if named and full not in registered or classes and not registered:
        return (
            f"{text}\nTo register its class {(named or classes)[0]}, add this line to the module, and use gym:{where}:{full}\n"
            f'    gymnasium.register(id="{full}", entry_point={(named or classes)[0]})'
        )
    if not registered and "gym" in sys.modules:
        return f"{text}\nIt imports the old gym package: it must subclass gymnasium.Env, and call gymnasium.register"
    return text


def is_env_class(value: object) -> bool:
    """Gymnasium's own, such as MujocoEnv or a wrapper, are in a module only because it imports them."""
    return (
        isinstance(value, type) and issubclass(value, gymnasium.Env) and not value.__module__.startswith("gymnasium.")
    )
