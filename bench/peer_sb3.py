"""Time Stable-Baselines3 on a config from `rltrain config --json`, given on stdin, and print the result as JSON."""

import argparse
import json
import sys
import time
import warnings
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecNormalize

SECONDS = 3.0
WARM_ROUNDS = 20
OFF_POLICY = "learning_rate buffer_size learning_starts batch_size tau gamma train_freq gradient_steps n_steps"
# Each learner's class, and its keys that have the same names there.
LEARNERS: dict[str, tuple[Any, str]] = {
    "ppo": (
        PPO,
        "n_steps batch_size n_epochs learning_rate gamma gae_lambda clip_range ent_coef vf_coef max_grad_norm",
    ),
    "sac": (SAC, f"{OFF_POLICY} ent_coef target_entropy target_update_interval"),
    "td3": (TD3, f"{OFF_POLICY} policy_delay target_policy_noise target_noise_clip"),
    "dqn": (DQN, f"{OFF_POLICY} target_update_interval exploration_final_eps max_grad_norm"),
}
NOISES: dict[str, Any] = {"normal": NormalActionNoise, "ornstein-uhlenbeck": OrnsteinUhlenbeckActionNoise}


class Stopwatch(BaseCallback):
    """Times whole rounds of collecting and training from a given step on, and then ends the training."""

    def __init__(self, first_step: int) -> None:
        super().__init__()
        self.first_step = first_step
        self.start = 0.0
        self.steps_per_second = 0.0

    def _on_rollout_start(self) -> None:
        now, step = time.perf_counter(), self.model.num_timesteps
        if not self.start and step >= self.first_step:
            self.start, self.first_step = now, step
        elif self.start and now - self.start >= SECONDS:
            self.steps_per_second = (step - self.first_step) / (now - self.start)

    def _on_step(self) -> bool:
        return not self.steps_per_second


def build(config: dict[str, Any], env: VecEnv) -> tuple[BaseAlgorithm, int]:
    """The model, and how many steps warm it up."""
    name, network = config["algorithm"], config["network"]
    (learner, names), keys = LEARNERS[name], config[name]
    settings = {key: keys[key] for key in names.split()}
    policy = {
        "net_arch": network["hidden"],
        "activation_fn": {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[network["activation"]],
    }
    if learner is PPO:
        policy["log_std_init"] = network["log_std_init"]
        warm_up = keys["n_steps"] * env.num_envs
    else:
        warm_up = keys["learning_starts"] + WARM_ROUNDS * keys["train_freq"] * env.num_envs
    if learner is DQN:
        # A random action skips the network. A few seconds would see little else, but most of a run has the final rate.
        settings["exploration_initial_eps"] = keys["exploration_final_eps"]
    if noise := NOISES.get(keys.get("action_noise", "")):
        zeros = np.zeros(env.action_space.shape or ())
        settings["action_noise"] = noise(zeros, zeros + keys["action_noise_sigma"])
    return learner("MlpPolicy", env, policy_kwargs=policy, seed=config["seed"], device="cpu", **settings), warm_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", action="store_true", help="step each environment in a process of its own")
    vector = SubprocVecEnv if parser.parse_args().processes else DummyVecEnv
    config = json.load(sys.stdin)
    task = config["env"]
    torch.set_num_threads(config["threads"])
    with warnings.catch_warnings(action="ignore"):  # that v4 is out of date
        env = make_vec_env(task["id"].removeprefix("gym:"), task["n_envs"], seed=config["seed"], vec_env_cls=vector)
    if task["normalize_obs"] or task["normalize_reward"]:
        env = VecNormalize(env, norm_obs=task["normalize_obs"], norm_reward=task["normalize_reward"])

    model, warm_up = build(config, env)
    stopwatch = Stopwatch(warm_up)
    model.learn(sys.maxsize, callback=stopwatch)
    print(json.dumps({"steps_per_second": stopwatch.steps_per_second}))


if __name__ == "__main__":
    main()
