"""A task with a sparse reward, and a curriculum that makes it learnable. study.toml compares the two."""

from __future__ import annotations

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Vector = NDArray[np.float32]

DOCK_RADIUS = 0.25  # m
DOCK_SPEED = 0.5  # m/s
NEAREST, FARTHEST = 0.3, 6.0  # m from the dock, at the start
DT = 0.2  # s


class Docking(gymnasium.Env[Vector, Vector]):
    """A craft drifts in a plane, and is paid 1 for reaching the dock slowly. Nothing else is paid.

    It observes its position and its velocity, and acts by its thrust. From 6 m away, random thrust all but never docks.
    """

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float32)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self.position = self.velocity = 0j

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        # This is the whole curriculum. Without one the task is as it is at a progress of 1.
        progress = (options or {}).get("progress", 1.0)
        distance = NEAREST + progress**2 * (FARTHEST - NEAREST)  # which lingers near the dock
        angle = self.np_random.uniform(0, math.tau)
        self.position, self.velocity = distance * complex(math.cos(angle), math.sin(angle)), 0j
        return self.observe(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        self.velocity += DT * complex(*action.tolist())
        self.position += DT * self.velocity
        docked = abs(self.position) < DOCK_RADIUS and abs(self.velocity) < DOCK_SPEED
        return self.observe(), float(docked), docked, False, {"is_success": docked, "distance": abs(self.position)}

    def observe(self) -> Vector:
        return np.array([self.position.real, self.position.imag, self.velocity.real, self.velocity.imag], np.float32)


gymnasium.register(id="Docking-v0", entry_point=f"{__name__}:Docking", max_episode_steps=60)
