"""Scripted-v0 does what its options say in Python, so that a test's table can hold the values that it is about.

`observations` and `actions` are the spaces. `reset`, and each of `steps` in turn, is statements that may read `action`,
and may change `observation`, `reward`, `terminated`, `truncated` and `info`, or set the whole `result`.
"""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Scripted(gymnasium.Env[Any, Any]):
    def __init__(self, observations: str, actions: str, reset: str, steps: list[str], **more: object) -> None:
        self.names = {name: getattr(spaces, name) for name in spaces.__all__} | {"np": np, "more": more}
        self.observation_space = eval(observations or "Box(-1, 1, (3,))", self.names)
        self.action_space = eval(actions or "Discrete(3)", self.names)
        self.on_reset, self.steps = reset, iter(steps)

    def run(self, statements: str, *returned: str) -> Any:  # noqa: ANN401
        names = dict(self.names, reward=0.0, terminated=False, truncated=False, info={})
        names["observation"] = self.observation_space.sample()
        exec(statements, names)  # noqa: S102
        return names.get("result", tuple(names[name] for name in returned))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:  # noqa: ANN401
        if seed is not None:
            self.observation_space.seed(seed)
        return self.run(self.on_reset, "observation", "info")

    def step(self, action: object) -> Any:  # noqa: ANN401
        self.names["action"] = action
        return self.run(next(self.steps, ""), "observation", "reward", "terminated", "truncated", "info")


gymnasium.register("Scripted-v0", entry_point=f"{__name__}:Scripted")
