"""Time rltrain's planar robots and MuJoCo's C library by turns, on one core, under uniformly random actions.

MuJoCo computes in float64, and rltrain in float32.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from typing import Any

import gymnasium
import mujoco  # type: ignore[import-untyped]
import numpy as np

TASKS = ["HalfCheetah-v5", "Hopper-v5", "Walker2d-v5"]
SECONDS = 2.0


def mujoco_speed(task: str) -> float:
    """Environment steps a second. Only mj_step is timed, which makes all of an action's time steps in one C call."""
    env: Any = gymnasium.make(task).unwrapped
    env.reset(seed=1)
    rng, seconds, steps, elapsed = np.random.default_rng(1), 0.0, 0, 0
    while seconds < SECONDS:
        env.data.ctrl[:] = rng.uniform(-1, 1, env.model.nu)
        start = time.perf_counter()
        mujoco.mj_step(env.model, env.data, env.frame_skip)
        seconds, steps, elapsed = (seconds + time.perf_counter() - start, steps + 1, elapsed + 1)
        if elapsed == 1000 or not getattr(env, "is_healthy", True):
            env.reset()
            elapsed = 0
    return steps / seconds


def rltrain_speed(rltrain: str, task: str) -> float:
    """Environment steps a second, with observations, rewards and resets."""
    command = [rltrain, "env", "bench", task, "--backend", "cpu", "--threads", "1", "--json"]
    return float(json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["steps_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rltrain", help="the built command")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

    print(f"{'task':16}{'rltrain':>10}{'MuJoCo ' + mujoco.__version__:>16}{'ratio':>8}")
    for task in TASKS:
        turns = [(rltrain_speed(args.rltrain, task), mujoco_speed(task)) for _ in range(args.turns)]
        ours, theirs = (statistics.median(speeds) for speeds in zip(*turns, strict=True))
        print(f"{task:16}{ours:10,.0f}{theirs:16,.0f}{ours / theirs:8.1f}", flush=True)


if __name__ == "__main__":
    main()
