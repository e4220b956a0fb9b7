"""Environments with a key for the critic alone, which lies between two that the actor sees."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Veiled(gymnasium.Env[Any, Any]):
    def __init__(self, masked: bool) -> None:
        self.parts: dict[str, spaces.Space[Any]] = {
            "place": spaces.Box(-1, 3, (2,)),
            "secret": spaces.Box(50, 90, (3,)),
            "current": spaces.Box(-1e-7, 1e-7, (1,)),  # so small that its scale is folded into the first layers
        }
        self.action_space = spaces.Box(np.array([0, -3], np.float32), np.array([5, -1], np.float32))
        if masked:
            self.parts["action_mask"], self.action_space = spaces.MultiBinary(4), spaces.Discrete(4)
        self.observation_space = spaces.Dict(list(self.parts.items()))

    def observe(self) -> dict[str, Any]:
        seen: dict[str, Any] = self.observation_space.sample()
        if "action_mask" in seen:
            seen["action_mask"][self.np_random.integers(4)] = 1
        self.target = seen["place"][0]
        return seen

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observe(), {}

    def step(self, action: np.ndarray[Any, Any]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward = -abs(float(np.ravel(action)[0] - self.target))
        return self.observe(), reward, False, False, {}


gymnasium.register("Veiled-v0", entry_point=f"{__name__}:Veiled", kwargs={"masked": False}, max_episode_steps=9)
gymnasium.register("VeiledChoice-v0", entry_point=f"{__name__}:Veiled", kwargs={"masked": True}, max_episode_steps=9)
