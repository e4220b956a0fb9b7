"""Record what Gymnasium's and Stable-Baselines3's reward normalisers make of some episodes, for TestOracleRewards.

    python record_rewards.py > FILE
    RLTRAIN_REWARD_RECORDING=FILE go test ./engine/internal/learn/ppo -run TestOracleRewards

FILE must be absolute in the second command. rewards.json names the versions that made it. Needs stable-baselines3.
"""

import json
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

GAMMA = 0.8
CLIP = 10.0
# Each environment's steps, in three rollouts of eight: X terminates and T meets a time limit.
ENDS = ["..X...T.X..T...X.X..T...", "X...T..T...XX...X......X", "...T....T..............."]
REWARDS = np.random.default_rng(1).integers(-8, 24, (len(ENDS[0]), len(ENDS))) / 4


class Scripted(gymnasium.Env[Any, Any]):
    """Pays a column of REWARDS, whatever is done."""

    def __init__(self, number: int) -> None:
        self.observation_space, self.action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(1)
        self.steps = zip(REWARDS[:, number], ENDS[number], strict=True)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed, options=options)
        return 0, {}

    def step(self, _: object) -> tuple[int, float, bool, bool, dict[str, Any]]:
        reward, end = next(self.steps)
        return 0, float(reward), end == "X", end == "T", {}


def as_cleanrl(number: int) -> list[float]:
    """The rewards of one environment, wrapped as in ppo_continuous_action.py."""
    env: gymnasium.Env[Any, Any] = gymnasium.wrappers.NormalizeReward(Scripted(number), gamma=GAMMA)
    env = gymnasium.wrappers.TransformReward(env, lambda reward: np.clip(float(reward), -CLIP, CLIP))
    env.reset()
    rewards = []
    for _ in REWARDS:
        _, reward, terminated, truncated, _ = env.step(0)
        rewards.append(round(float(reward), 7))
        if terminated or truncated:
            env.reset()
    return rewards


def sb3_variances() -> list[float]:
    """The variance that VecNormalize divides by, after each step."""
    envs = VecNormalize(DummyVecEnv([partial(Scripted, i) for i in range(len(ENDS))]), norm_obs=False, gamma=GAMMA)
    envs.reset()
    variances = []
    for _ in REWARDS:
        envs.step(np.zeros(len(ENDS), int))
        variances.append(round(float(envs.ret_rms.var), 7))
    return variances


if __name__ == "__main__":
    recording = {
        "format_version": 1,
        "made_by": f"gymnasium {gymnasium.__version__}, stable-baselines3 {stable_baselines3.__version__}",
        "gamma": GAMMA,
        "ends": ENDS,
        "rewards": REWARDS.tolist(),
        "gymnasium": np.transpose([as_cleanrl(i) for i in range(len(ENDS))]).tolist(),
        "sb3_variances": sb3_variances(),
    }
    print(json.dumps(recording))
