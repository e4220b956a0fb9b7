"""A room with an electric heater, for docs/tutorial.md. An episode is one day, in steps of half an hour."""

from __future__ import annotations

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Numbers = NDArray[np.float32]
Observation = dict[str, Numbers]

STEPS_A_DAY = 48
HOURS_A_STEP = 0.5
HEAT_CAPACITY = 0.5  # kWh to warm the room by 1 °C


class Heater(gymnasium.Env[Observation, Numbers]):
    """`climate` is the usual temperature outside, in °C. `leak` is the room's loss in kW for each °C of difference."""

    def __init__(self, climate: float = 5.0, leak: float = 0.1) -> None:
        self.climate, self.leak = climate, leak
        temperature = spaces.Box(-60.0, 120.0, (1,))
        self.observation_space = spaces.Dict({"outside": temperature, "room": temperature, "target": temperature})
        self.action_space = spaces.Box(0.0, 6.0, (1,))  # kW

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.weather = self.climate + self.np_random.uniform(-5, 5)
        self.room = self.np_random.uniform(16, 20)
        self.hour = self.kwh = 0.0
        return self.observe(), {}

    def step(self, action: Numbers) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        power = float(action[0])
        loss = self.leak * (self.room - self.outside())
        self.room += (power - loss) * HOURS_A_STEP / HEAT_CAPACITY + self.np_random.normal(0, 0.1)
        miss = abs(self.room - self.target())
        self.kwh += power * HOURS_A_STEP
        self.hour += HOURS_A_STEP
        info = {"comfortable": miss < 0.5, "kwh": self.kwh}
        return self.observe(), -miss - 0.1 * power, False, False, info

    def outside(self) -> float:
        return self.weather - 3 * math.cos(2 * math.pi * (self.hour - 3) / 24)

    def target(self) -> float:
        return 21.0 if 7 <= self.hour < 22 else 18.0

    def observe(self) -> Observation:
        values = {"outside": self.outside(), "room": self.room, "target": self.target()}
        return {name: np.array([value], np.float32) for name, value in values.items()}


gymnasium.register("Heater-v0", entry_point="heater:Heater", max_episode_steps=STEPS_A_DAY)
