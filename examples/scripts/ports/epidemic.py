"""epidemic.star as a Gymnasium class."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Info = dict[str, Any]

PEOPLE = np.array([20000, 60000, 20000])
HOME = np.array([[2, 2, 0.5], [0.7, 3, 0.5], [0.5, 1.5, 2]])
SCHOOL = np.array([[8, 1, 0], [0.3, 0, 0], [0, 0, 0]])
WORK = np.array([[0, 0, 0], [0, 5, 0.3], [0, 0.9, 0]])
SEVERE = np.array([0.002, 0.02, 0.15])
BEDS = 150


class Epidemic(gymnasium.Env[Array, Array]):
    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.MultiBinary(2)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (7,))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.exposed = self.np_random.binomial(PEOPLE, 0.0005)
        self.susceptible = PEOPLE - self.exposed
        self.infectious = np.zeros(3, int)
        self.patients = 0
        return self.observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        contacts = HOME + (1 - action[0]) * SCHOOL + (1 - action[1]) * WORK
        overflow, binomial = 0, self.np_random.binomial
        for _ in range(7):
            infected = binomial(self.susceptible, -np.expm1(-0.04 * contacts @ (self.infectious / PEOPLE)))
            fallen_ill = binomial(self.exposed, 1 / 3)
            removed = binomial(self.infectious, 1 / 5)
            self.susceptible -= infected
            self.exposed += infected - fallen_ill
            self.infectious += fallen_ill - removed
            self.patients += binomial(removed, SEVERE).sum() - binomial(self.patients, 1 / 10)
            overflow += max(self.patients - BEDS, 0)
        over = bool(np.sum(self.exposed + self.infectious) < 1)
        return self.observe(), -overflow / 500 - 0.3 * action[0] - action[1], over, False, {}

    def observe(self) -> Array:
        return np.hstack([self.susceptible / PEOPLE, np.log1p(self.infectious) / 10, self.patients / BEDS], dtype="f4")


gymnasium.register("Epidemic-v0", entry_point="epidemic:Epidemic", max_episode_steps=52)
