"""Run rltrain and its peers on the same work and the same core, and print the ratios of their speeds."""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BENCH = Path(__file__).parent
WORKLOADS = BENCH.parent / "engine/internal/inspect/bench/workloads"
# Stable-Baselines3 trains seeds one after another, so its speed is the same for any number.
COMPARISONS = [
    ("narrow", 1, "sb3"),
    ("wide", 1, "sb3"),
    ("pendulum", 1, "sb3"),
    ("cheetah", 1, "sb3"),
    ("cheetah", 16, "sb3"),
    ("sac-small", 1, "sb3"),
    ("sac", 1, "sb3"),
    ("dqn", 1, "sb3"),
    ("narrow", 1, "jax"),
    ("wide", 1, "jax"),
]


def result(*command: str | Path, given: object = None) -> dict[str, Any]:
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return dict(json.loads(done.stdout))


def by_turns(rltrain: str, work: list[str], peer: Path) -> tuple[float, float]:
    """Steps a second."""
    own = result(rltrain, "bench", *work)["workloads"][0]
    other = result(sys.executable, peer, given=result(rltrain, "config", *work))
    return own["steps_per_second"], other["steps_per_second"]


def at_once(rltrain: str, work: list[str], peer: Path) -> tuple[float, float]:
    """Steps a second of processor time, while the two share the core, so that any drift of its speed hits both alike."""
    command = [sys.executable, str(peer), "--announce", "--seconds=10"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as config:
        json.dump(result(rltrain, "config", *work), config)
        config.seek(0)
        with subprocess.Popen(command, stdin=config, stdout=subprocess.PIPE, text=True) as other:
            if not (other.stdout and other.stdout.readline()):
                sys.exit(f"{peer} failed")
            endless = [rltrain, *work, "--steps=1e9", "--quiet", f"--out={folder}/run"]
            with subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as own:
                try:
                    report = other.stdout.readline()
                finally:
                    own.send_signal(signal.SIGINT)
                before = os.times()  # the peer has not been waited for, so only rltrain is added
                summary, errors = own.communicate()
                after = os.times()
    if not report or not summary:
        sys.exit(f"rltrain failed:\n{errors}" if report else f"{peer} failed")
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return json.loads(summary)["total_steps"] / seconds, json.loads(report)["steps_per_processor_second"]


def summary(speeds: list[tuple[float, float]]) -> tuple[float, float, str]:
    """Each side's median speed, and the median of the turns' ratios with their range."""
    ours, theirs = (statistics.median(column) for column in zip(*speeds, strict=True))
    ratios = sorted(own / other for own, other in speeds)
    return ours, theirs, f"{statistics.median(ratios):8.2f}  {ratios[0]:.2f} to {ratios[-1]:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rltrain", help="the built command")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--peer", choices=["sb3", "jax"], help="only this one")
    names = list(dict.fromkeys(workload for workload, _, _ in COMPARISONS))
    parser.add_argument("--workloads", nargs="+", choices=names, default=names, help="only these")
    args = parser.parse_args()
    chosen = [c for c in COMPARISONS if c[0] in args.workloads and args.peer in (None, c[2])]
    if not chosen:
        parser.error(f"{args.peer} runs none of these workloads")
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["JAX_PLATFORMS"] = "cpu"

    print(f"{'workload':12}{'seeds':>6}{'rltrain':>10}{'peer':>6}{'its speed':>11}{'ratio':>8}  range")
    for workload, seeds, peer in chosen:
        work = [str(WORKLOADS / f"{workload}.toml"), f"--seeds={seeds}", "--backend=cpu", "--threads=1", "--json"]
        # Only JAX is close enough for the machine's drift to matter.
        measure = at_once if peer == "jax" else by_turns
        speeds = [measure(args.rltrain, work, BENCH / f"peer_{peer}.py") for _ in range(args.turns)]
        ours, theirs, ratio = summary(speeds)
        print(f"{workload:12}{seeds:6}{ours:10,.0f}{peer:>6}{theirs:11,.0f}{ratio}", flush=True)


if __name__ == "__main__":
    main()
