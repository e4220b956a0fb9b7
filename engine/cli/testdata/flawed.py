"""An environment with the mistakes that people make, one for each value of its option, for env check to find."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = dict[str, NDArray[np.floating[Any]]]


class Flawed(gymnasium.Env[Observation, np.int64]):
    shared_position = np.zeros(1, np.float32)

    def __init__(self, flaw: str = "none") -> None:
        if flaw == "constructor":
            raise FileNotFoundError("there is no map")
        self.flaw = flaw
        self.observation_space = gymnasium.spaces.Dict({"position": gymnasium.spaces.Box(-50, 50, (1,))})
        self.action_space = gymnasium.spaces.Discrete(2)
        self.position = self.shared_position if flaw == "shared" else np.zeros(1, np.float32)
        self.steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed, options=options)
        self.position[0] = np.random.default_rng().random() if self.flaw == "unseeded" else self.np_random.random()
        if self.flaw != "leak":
            self.steps = 0
        return self.observe(), {"action_mask": np.ones(2, np.int8)}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.steps += 1
        self.position[0] += action - 0.5
        late = self.flaw if self.steps == 7 else None
        if late == "exception":
            raise KeyError("shelf")
        if late == "nan":
            self.position[0] = np.nan
        mask = np.full(2, late != "mask", np.int8)
        return self.observe(), 1 / self.steps, False, False, {"action_mask": mask}

    def observe(self) -> Observation:
        return {"position": self.position.astype(np.float64 if self.flaw == "dtype" else np.float32)}


gymnasium.register("Flawed-v0", entry_point=f"{__name__}:Flawed", max_episode_steps=20)
