"""quadrotor.star as a Gymnasium class."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Info = dict[str, Any]

MASS, GRAVITY, DRAG, DT = 0.5, 9.81, 0.1, 0.01
INERTIA = np.array([0.0023, 0.0023, 0.004])
ARM, TWIST, LAG = 0.12, 0.016, 0.03
TORQUES = np.array([[ARM, ARM, -ARM, -ARM], [-ARM, ARM, ARM, -ARM], [TWIST, -TWIST, TWIST, -TWIST]])
HOVER = MASS * GRAVITY / 4


def rotate(q: Array, v: Array) -> Array:
    return np.asarray(v + 2 * np.cross(q[1:], np.cross(q[1:], v) + q[0] * v))


class Quadrotor(gymnasium.Env[Array, Array]):
    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (4,))
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (22,))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-1, 1, 3)
        self.velocity = self.np_random.uniform(-0.5, 0.5, 3)
        q = np.append(1, self.np_random.uniform(-0.2, 0.2, 3))
        self.attitude = q / np.linalg.norm(q)
        self.spin = self.np_random.uniform(-1, 1, 3)
        self.thrusts = np.full(4, HOVER)
        return self.observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        gust = self.np_random.normal(0, 0.2, 3)
        for _ in range(2):
            self.thrusts += DT / LAG * (HOVER * (1 + action) - self.thrusts)
            force = rotate(self.attitude, np.array([0, 0, self.thrusts.sum()])) + gust - DRAG * self.velocity
            self.velocity += DT * (force / MASS - np.array([0, 0, GRAVITY]))
            self.position += DT * self.velocity
            self.spin += DT * (TORQUES @ self.thrusts - np.cross(self.spin, INERTIA * self.spin)) / INERTIA
            w, v = self.attitude[0], self.attitude[1:]
            q = self.attitude + DT / 2 * np.append(-v @ self.spin, w * self.spin + np.cross(v, self.spin))
            self.attitude = q / np.linalg.norm(q)
        distance = float(np.linalg.norm(self.position))
        return self.observe(), 1 - distance / 3 - 0.02 * float(np.linalg.norm(self.spin)), distance > 3, False, {}

    def observe(self) -> Array:
        axes = [rotate(self.attitude, axis) for axis in np.eye(3)]
        return np.concatenate([self.position, self.velocity, self.spin / 10, self.thrusts / HOVER, *axes], dtype="f4")


gymnasium.register("Quadrotor-v0", entry_point="quadrotor:Quadrotor", max_episode_steps=250)
