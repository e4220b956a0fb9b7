"""Give Stable-Baselines3 the random numbers that rltrain draws, and change nothing else of it."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

import numpy as np
import torch
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFreq

# The purposes of kernels/random.
ACTIONS, RESETS, REPLAYS, UPDATE_NOISE = 2, 3, 8, 12
WORD = 0xFFFFFFFF


@dataclass(frozen=True)
class Key:
    """A stream of Threefry-2x32 with 20 rounds. A seed's is Key(seed, 0)."""

    low: int
    high: int

    def at(self, i: int, j: int) -> "Key":
        """Give the 64 bits at a position."""
        words = [self.low, self.high, self.low ^ self.high ^ 0x1BD11BDA]
        x, y = (i + words[0]) & WORD, (j + words[1]) & WORD
        for turn in range(1, 6):
            for bits in (13, 15, 26, 6) if turn % 2 else (17, 29, 16, 24):
                x = (x + y) & WORD
                y = (y << bits | y >> 32 - bits) & WORD ^ x
            x, y = (x + words[turn % 3]) & WORD, (y + words[(turn + 1) % 3] + turn) & WORD
        return Key(x, y)

    def uniforms(self, i: int, j: int) -> list[float]:
        """Give the two numbers in (0, 1) at a position."""
        words = self.at(i, j)
        return [((word >> 9) + 0.5) / 2**23 for word in (words.low, words.high)]

    def normal(self, i: int, j: int) -> float:
        """Give the standard normal number at a position."""
        radius, angle = self.uniforms(i, j)
        return math.sqrt(-2 * math.log(radius)) * math.cos(2 * math.pi * angle)


@dataclass
class Draws:
    """Stands in for each source of randomness. A draw's place follows from the model's steps, and the calls since."""

    model: OffPolicyAlgorithm
    seed: int
    iteration_steps: int
    hosted: bool
    calls: Counter[tuple[str, int]] = field(default_factory=Counter)
    drawn_envs: list[int] = field(default_factory=list)

    def turn(self, source: str) -> int:
        """Count a source's calls since the latest step."""
        self.calls[source, self.model.num_timesteps] += 1
        return self.calls[source, self.model.num_timesteps] - 1

    def acting(self, env: int) -> tuple[Key, int]:
        """Give the key and the position of an environment's next action."""
        seed, done = Key(self.seed, 0), self.model.num_timesteps
        if self.hosted:
            return seed.at(ACTIONS, done // self.model.n_envs), env
        return seed.at(ACTIONS, done // self.iteration_steps), done % self.iteration_steps + env

    def uniform(self, env: int, column: int) -> float:
        """Give a uniform number of that action."""
        key, position = self.acting(env)
        return key.uniforms(position, column)[0]

    def normals(self, env: int, width: int) -> list[float]:
        """Give its normal numbers."""
        key, position = self.acting(env)
        return [key.normal(position, i) for i in range(width)]

    def updating(self, purpose: int, update: int) -> Key:
        """Give the key of an update after the latest round."""
        iteration, step = divmod(self.model.num_timesteps - 1, self.iteration_steps)
        assert isinstance(self.model.train_freq, TrainFreq)
        round_steps = self.model.n_envs * self.model.train_freq.frequency
        return Key(self.seed, 0).at(purpose, iteration).at(step // round_steps, update)

    def update_noise(self, shape: torch.Size, update: int, first_column: int) -> torch.Tensor:
        """Give a batch's normal numbers."""
        key = self.updating(UPDATE_NOISE, update)
        return torch.tensor([[key.normal(row, first_column + i) for i in range(shape[1])] for row in range(shape[0])])

    def random_action(self) -> NDArray[np.float32]:
        """Replace Box.sample."""
        space, env = self.model.action_space, self.turn("random action")
        assert isinstance(space, Box)
        shares = np.array([self.uniform(env, len(space.low) + i) for i in range(len(space.low))], dtype=np.float32)
        return np.array(space.low + shares * (space.high - space.low), dtype=np.float32)

    def action_noise(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, **_: object) -> NDArray[np.float64]:
        """Replace numpy.random.normal, for TD3's exploration."""
        assert isinstance(self.model.action_space, Box)
        normals = self.normals(self.turn("action noise"), len(self.model.action_space.low))
        return np.array(np.add(loc, np.multiply(scale, normals)), dtype=np.float64)

    def target_noise(self, like: torch.Tensor, mean: float, deviation: float) -> torch.Tensor:
        """Replace Tensor.normal_, for TD3's smoothing."""
        return mean + deviation * self.update_noise(like.shape, self.turn("target noise"), 0)

    def policy_noise(self, shape: torch.Size, **_: object) -> torch.Tensor:
        """Replace the noise in Normal.rsample. An update of SAC samples for its observations, and then for the next."""
        if not self.model.policy.training:
            return torch.tensor([self.normals(env, shape[1]) for env in range(shape[0])])
        update, second = divmod(self.turn("policy noise"), 2)
        return self.update_noise(shape, update, second * shape[1])

    def indices(self, low: int, high: int, size: int) -> NDArray[np.int64]:
        """Replace numpy.random.randint. A buffer asks for rows among those that it holds, and then for environments."""
        update, second = divmod(self.turn("indices"), 2)
        if second:
            return np.array(self.drawn_envs)
        assert self.model.replay_buffer is not None
        envs, key = self.model.n_envs, self.updating(REPLAYS, update)
        words = [key.at(row, 0) for row in range(size)]
        ages = np.array([(word.low >> 1) + (word.high >> 1) for word in words]) % ((high - low) * envs)
        steps = self.model.num_timesteps - 1 - ages
        self.drawn_envs = list(steps % envs)
        return np.array(steps // envs % self.model.replay_buffer.buffer_size)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Patch the sources."""
        with (
            patch("numpy.random.randint", self.indices),
            patch("numpy.random.normal", self.action_noise),
            patch("torch.distributions.normal._standard_normal", self.policy_noise),
            patch.object(torch.Tensor, "normal_", lambda *arguments: self.target_noise(*arguments)),
            patch.object(Box, "sample", lambda _: self.random_action()),
        ):
            yield
