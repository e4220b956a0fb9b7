"""The oracle's environments, which start their episodes where rltrain's do."""

import math
from typing import Any

import gymnasium
import numpy as np
from keyed_draws import RESETS, Key
from numpy.typing import NDArray

Observation = NDArray[np.float32]


class Drift(gymnasium.Env[Observation, Any]):
    """The scripted form of the environment in drift_test.go."""

    def __init__(self, discrete: bool) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))
        low, high = np.array([[-1, 2], [3, 2.5]], dtype=np.float32)
        self.action_space = gymnasium.spaces.Discrete(3) if discrete else gymnasium.spaces.Box(low, high)
        self.discrete, self.episodes = discrete, 0
        self.x = self.y = self.age = 0.0

    def observe(self) -> Observation:
        """Show the whole state."""
        return np.array([self.x, self.y, self.age / 4], dtype=np.float32)

    def reset(self, **_: object) -> tuple[Observation, dict[str, Any]]:
        """Start from a place that the episode's number gives."""
        self.episodes += 1
        self.x, self.y, self.age = 0.6 * math.sin(1.7 * self.episodes), 0.6 * math.cos(2.3 * self.episodes), 0
        return self.observe(), {}

    def step(self, action: NDArray[Any]) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Move, and end at either side."""
        push, lift = [(-0.5, 2), (1.1, 2.4), (2.5, 2.2)][int(action)] if self.discrete else map(float, action)
        self.x += 0.2 * (push - 0.8)
        self.y += lift - 2.25 + 0.1 * self.x
        self.age += 1
        return self.observe(), 0.5 + 2 * self.x - self.y**2, abs(self.x) > 0.9, False, {}


def allowed(observations: Observation) -> NDArray[np.bool_]:
    """Give Drift's mask for each row."""
    x, y = observations[:, 0], observations[:, 1]
    return np.stack([x > -0.2, y < 0.2, (x < 0.2) | (y >= 0.2)], axis=1)


class KeyedStarts(gymnasium.Wrapper[Observation, Any, Observation, Any]):
    """Gymnasium's own CartPole or Pendulum, with the first states of one of rltrain's environments."""

    def __init__(self, env: gymnasium.Env[Observation, Any], seed: int, number: int) -> None:
        super().__init__(env)
        self.key, self.episodes = Key(seed, 0).at(RESETS, number), 0

    def reset(self, **_: object) -> tuple[Observation, dict[str, Any]]:
        """Replace the state that Gymnasium drew."""
        self.env.reset()
        inner: Any = self.unwrapped
        pendulum, key = len(inner.state) == 2, self.key.at(self.episodes, 0)
        radii = [math.pi, 1] if pendulum else [0.05] * 4
        inner.state = np.array([radius * (2 * key.uniforms(i, 0)[0] - 1) for i, radius in enumerate(radii)])
        self.episodes += 1
        return np.array(inner._get_obs() if pendulum else inner.state, dtype=np.float32), {}


def make(name: str, discrete: bool, limit: int, seed: int, number: int) -> gymnasium.Env[Observation, Any]:
    """Make one of a seed's environments."""
    if name == "Drift":
        return gymnasium.wrappers.TimeLimit(Drift(discrete), limit)
    return KeyedStarts(gymnasium.make(name, max_episode_steps=limit), seed, number)
