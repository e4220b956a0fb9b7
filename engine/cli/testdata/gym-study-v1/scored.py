"""An environment that keeps a score of 7 beside a reward of 1."""

from typing import Any

import gymnasium as gym


class Scored(gym.Env[Any, Any]):
    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        return 0, 1.0, True, False, {"episode": {"r": 7.0, "l": 1}}


gym.register("Scored-v0", entry_point="scored:Scored")
