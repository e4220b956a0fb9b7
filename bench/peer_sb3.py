"""Time Stable-Baselines3 on a config from `rltrain config --json`, given on stdin, and print the result as JSON."""

import argparse
import json
import sys
import time
import warnings

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

SECONDS = 3.0
SAME_NAMES = "n_steps batch_size n_epochs learning_rate gamma gae_lambda clip_range ent_coef vf_coef max_grad_norm"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", action="store_true", help="step each environment in a process of its own")
    vector = SubprocVecEnv if parser.parse_args().processes else DummyVecEnv
    config = json.load(sys.stdin)
    task, network = config["env"], config["network"]
    torch.set_num_threads(config["threads"])
    with warnings.catch_warnings(action="ignore"):  # that v4 is out of date
        env = make_vec_env(task["id"].removeprefix("gym:"), task["n_envs"], seed=config["seed"], vec_env_cls=vector)
    if task["normalize_obs"] or task["normalize_reward"]:
        env = VecNormalize(env, norm_obs=task["normalize_obs"], norm_reward=task["normalize_reward"])
    policy = {
        "net_arch": network["hidden"],
        "activation_fn": {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[network["activation"]],
        "log_std_init": network["log_std_init"],
    }
    settings = {name: config["ppo"][name] for name in SAME_NAMES.split()}
    model = PPO("MlpPolicy", env, policy_kwargs=policy, seed=config["seed"], device="cpu", **settings)

    model.learn(1)  # a whole iteration, to warm up
    before, start = model.num_timesteps, time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        model.learn(1, reset_num_timesteps=False)
    print(json.dumps({"steps_per_second": (model.num_timesteps - before) / (time.perf_counter() - start)}))


if __name__ == "__main__":
    main()
