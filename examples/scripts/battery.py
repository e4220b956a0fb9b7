"""battery.star as a Gymnasium class, without its heuristic."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Info = dict[str, Any]

PRICES = np.loadtxt(Path(__file__).with_name("prices.csv"), delimiter=",", skiprows=1, usecols=1)
CAPACITY = 4
EFFICIENCY = 0.95
WEAR = 5
AHEAD = 12


class Battery(gymnasium.Env[Array, int]):
    def __init__(self, days: Sequence[int] = (0, 120)) -> None:
        self.days = days
        self.action_space = gymnasium.spaces.Discrete(3)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (AHEAD + 1,))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.hour = 24 * int(self.np_random.integers(self.days[0], self.days[1]))
        self.energy = 0.0
        return self.observe(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, Info]:
        power = min(max(action - 1, (self.energy - CAPACITY) / EFFICIENCY), self.energy * EFFICIENCY)
        price, worth = PRICES[self.hour], self.energy * PRICES[self.hour]
        self.energy -= power / EFFICIENCY if power > 0 else power * EFFICIENCY
        self.hour += 1
        reward = power * price + self.energy * PRICES[self.hour] - worth - WEAR * abs(power)
        return self.observe(), reward, False, False, {}

    def observe(self) -> Array:
        coming = PRICES[self.hour : self.hour + AHEAD]
        return np.concatenate([[self.energy / CAPACITY, coming[0] / 100], (coming[1:] - coming[0]) / 50], dtype="f4")


gymnasium.register("Battery-v0", entry_point="battery:Battery", max_episode_steps=7 * 24)
