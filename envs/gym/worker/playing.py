"""Play an environment with random legal actions, and see its values as it gives them."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np

from . import actions, loading
from .faults import Fault
from .masks import Masks
from .outcomes import ending_of, reward_of


class RandomPlay:
    def __init__(self, env: gymnasium.Env[Any, Any], source: str, progress: float | None) -> None:
        self.env, self.progress = env, progress
        self.masks = Masks(env, source)
        self.decode = actions.decoder(env.action_space)
        self.flags = b""
        self.random = np.random.default_rng(0)

    def seed(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.env.action_space.seed(seed)

    def reset(self, seed: int | None) -> object:
        observation, info = loading.reset(self.env, seed, self.progress)
        self.flags = self.masks.read(observation, info, "reset")
        return observation

    def step(self) -> tuple[object, object, object, object]:
        """Return the observation, the reward and the two flags."""
        observation, reward, terminated, truncated, info = loading.step(self.env, self.choose())
        reward_of(reward)
        if not ending_of(terminated, truncated):
            self.flags = self.masks.read(observation, info, "step")
        return observation, reward, terminated, truncated

    def choose(self) -> object:
        if not self.masks.width:
            return self.env.action_space.sample()
        allowed = np.split(np.frombuffer(self.flags, np.uint8), np.cumsum(self.masks.counts.ravel())[:-1])
        if not all(flags.any() for flags in allowed):
            raise Fault(f"{self.masks.name} allows no action, in an episode that has not ended")
        controls = np.array([self.random.choice(np.flatnonzero(flags)) for flags in allowed], np.float32)
        return next(iter(self.decode(controls.tobytes())))
