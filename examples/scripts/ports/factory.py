"""factory.star as a Gymnasium class."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Info = dict[str, Any]

ARRIVALS = 0.14
RATES = np.array([1, 0.3, 0.25, 0.6, 0.8, 0.9])


class Factory(gymnasium.Env[Array, Array]):
    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.MultiDiscrete([3, 3])
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (6,))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.queues = self.np_random.integers(0, 3, 6)
        return self.observe(), {}

    def action_masks(self) -> Array:
        waiting = self.queues.reshape(3, 2).T > 0
        return np.concatenate([row | (not row.any()) for row in waiting])

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        stages = 2 * action + np.arange(2)
        rates = np.append(RATES[stages] * (self.queues[stages] > 0), ARRIVALS)
        cost = self.queues.sum() * self.np_random.exponential(1 / rates.sum())
        event = self.np_random.choice(3, p=rates / rates.sum())
        if event == 2:
            self.queues[0] += 1
        else:
            stage = stages[event]
            self.queues[stage] -= 1
            if stage < 5:
                self.queues[stage + 1] += 1
        return self.observe(), -cost / 10, False, False, {}

    def observe(self) -> Array:
        return (self.queues / 10).astype(np.float32)


gymnasium.register("Factory-v0", entry_point="factory:Factory", max_episode_steps=500)
