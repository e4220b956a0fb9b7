"""Time rltrain on Gymnasium's own environments, against Stable-Baselines3 and a bare loop on the same cores."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np
from compare import BENCH, WORKLOADS, result

CARTPOLES = [str(WORKLOADS / "wide.toml"), "--env=gym:CartPole-v1", "--steps=262144"]
ANT = ["--env=gym:Ant-v5", "--preset=sb3", "--steps=12288"]
ANTS = [*ANT, "--set=env.n_envs=8", "--set=ppo.n_steps=256"]


def train(rltrain: str, work: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return float(result(rltrain, *work, "--set=eval.episodes=0", f"--out={folder}/run")["steps_per_second"])


def step(rltrain: str, flags: list[str]) -> float:
    return float(result(rltrain, "env", "bench", "gym:CartPole-v1", "--set=env.n_envs=64", *flags)["steps_per_second"])


def sb3(rltrain: str, work: list[str], *flags: str) -> float:
    config = result(rltrain, "config", *work)
    return float(result(sys.executable, BENCH / "peer_sb3.py", *flags, given=config)["steps_per_second"])


def bare_loop() -> float:
    """Steps and resets alone: the actions are drawn beforehand, and nothing is kept."""
    envs = [gymnasium.make("CartPole-v1") for _ in range(64)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    actions = np.random.default_rng(0).integers(2, size=(4096, len(envs))).tolist()
    start = time.perf_counter()
    for row in actions:
        for env, action in zip(envs, row, strict=True):
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
    return len(actions) * len(envs) / (time.perf_counter() - start)


def compare(name: str, turns: int, own: Callable[[], float], *peers: Callable[[], float]) -> None:
    """Each turn counts the fastest of the peers."""
    speeds = [(own(), max(peer() for peer in peers)) for _ in range(turns)]
    ours, theirs = (statistics.median(column) for column in zip(*speeds, strict=True))
    ratios = sorted(a / b for a, b in speeds)
    ratio = f"{statistics.median(ratios):8.2f}  {ratios[0]:.2f} to {ratios[-1]:.2f}"
    print(f"{name:32}{ours:10,.0f}{theirs:10,.0f}{ratio}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rltrain", help="the built command")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()

    print(f"{'work':32}{'rltrain':>10}{'peer':>10}{'ratio':>8}  range")
    usable = sorted(os.sched_getaffinity(0))
    for cores in range(1, min(len(usable), 2) + 1):
        os.sched_setaffinity(0, usable[-cores:])
        flags = ["--backend=cpu", f"--threads={cores}", f"--python={sys.executable}", "--json"]
        own, peer = partial(train, args.rltrain), partial(sb3, args.rltrain)
        compare(f"64 CartPoles stepped, cores: {cores}", args.turns, partial(step, args.rltrain, flags[1:]), bare_loop)
        compare(f"64 CartPoles trained, cores: {cores}", args.turns, partial(own, CARTPOLES + flags), bare_loop)
        ants = ANTS + flags
        peers = [partial(peer, ants)]
        if cores == 1:
            compare("1 Ant, cores: 1", args.turns, partial(own, ANT + flags), partial(peer, ANT + flags))
        else:
            # Stable-Baselines3 may be faster with one thread for torch, or with a process for each environment.
            peers += [partial(peer, [*ants, "--threads=1"]), partial(peer, [*ants, "--threads=1"], "--processes")]
        compare(f"8 Ants, cores: {cores}", args.turns, partial(own, ants), *peers)


if __name__ == "__main__":
    main()
