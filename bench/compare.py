"""Run rltrain and its peers by turns, on the same work and the same core, and print the ratios of their medians."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

BENCH = Path(__file__).parent
WORKLOADS = BENCH.parent / "engine/internal/bench/workloads"
# Stable-Baselines3 trains seeds one after another, so its speed is the same for any number.
COMPARISONS = [
    ("narrow", 1, "sb3"),
    ("wide", 1, "sb3"),
    ("pendulum", 1, "sb3"),
    ("cheetah", 1, "sb3"),
    ("cheetah", 16, "sb3"),
    ("narrow", 1, "jax"),
    ("wide", 1, "jax"),
]


def result(*command: str | Path, given: object = None) -> dict[str, Any]:
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return dict(json.loads(done.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rltrain", help="the built command")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--peer", choices=["sb3", "jax"], help="only this one")
    args = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["JAX_PLATFORMS"] = "cpu"

    print(f"{'workload':12}{'seeds':>6}{'rltrain':>10}{'peer':>6}{'its speed':>11}{'ratio':>8}")
    for workload, seeds, peer in COMPARISONS:
        if args.peer not in (None, peer):
            continue
        flags = [f"--seeds={seeds}", "--backend=cpu", "--threads=1", "--json"]
        config = result(args.rltrain, "config", WORKLOADS / f"{workload}.toml", *flags)
        speeds = []
        for _ in range(args.turns):
            own = result(args.rltrain, "bench", workload, *flags)["workloads"][0]
            other = result(sys.executable, BENCH / f"peer_{peer}.py", given=config)
            first, last = other.get("episode_lengths", (0, 1))
            if last < 2 * first:
                sys.exit(f"{peer} did not learn {workload}: its episodes went from {first:.0f} steps to {last:.0f}")
            speeds.append((own["steps_per_second"], other["steps_per_second"]))
        ours, theirs = (statistics.median(column) for column in zip(*speeds, strict=True))
        print(f"{workload:12}{seeds:6}{ours:10,.0f}{peer:>6}{theirs:11,.0f}{ours / theirs:8.1f}", flush=True)


if __name__ == "__main__":
    main()
