"""Time scripts on one core: the classic ones against the built-in tasks, and the battery against Stable-Baselines3."""

import argparse
import hashlib
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from compare import BENCH, WORKLOADS, result, summary

SCRIPTS = (BENCH.parent / "examples/scripts").resolve()
CLASSIC = {"cartpole": "CartPole-v1", "pendulum": "Pendulum-v1", "acrobot": "Acrobot-v1"}
Speed = Callable[[], float]


def work(workload: str, env: str | Path) -> list[str]:
    flags = ["--backend=cpu", "--threads=1", f"--python={sys.executable}", "--json"]
    return [str(WORKLOADS / f"{workload}.toml"), f"--set=env.id={json.dumps(str(env))}", *flags]


def own(rltrain: str, workload: str, env: str | Path) -> float:
    return float(result(rltrain, "bench", *work(workload, env), "--time=1s")["workloads"][0]["steps_per_second"])


def sb3(rltrain: str, workload: str, env: str) -> float:
    config = result(rltrain, "config", *work(workload, env))
    return float(result(sys.executable, BENCH / "peer_sb3.py", given=config)["steps_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rltrain", help="the built command")
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--keep", type=Path, help="save the turns in this file, and go on from those that it has")
    args = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["PYTHONPATH"] = str(SCRIPTS)

    pairs: dict[str, tuple[Speed, Speed]] = {}
    for workload in ("narrow", "wide"):
        speed = partial(own, args.rltrain, workload)
        for name, builtin in CLASSIC.items():
            script = SCRIPTS / "ports" / f"{name}.star"
            pairs[f"{name}.star, {workload}: built-in"] = partial(speed, script), partial(speed, builtin)
    twin = partial(sb3, args.rltrain, "narrow", "gym:battery:Battery-v0")
    pairs["battery.star, narrow: sb3"] = partial(own, args.rltrain, "narrow", SCRIPTS / "battery.star"), twin

    kept = json.loads(args.keep.read_text()) if args.keep and args.keep.exists() else {}
    build = hashlib.sha256(Path(args.rltrain).read_bytes()).hexdigest()  # the turns of another build do not count
    print(f"{'work: peer':34}{'script':>10}{'peer':>10}{'ratio':>8}  range")
    for name, (script_speed, peer_speed) in pairs.items():
        speeds = kept.setdefault(build, {}).setdefault(name, [])
        while len(speeds) < args.turns:
            speeds.append((script_speed(), peer_speed()))
            if args.keep:
                draft = args.keep.with_name(args.keep.name + ".tmp")
                draft.write_text(json.dumps(kept))
                draft.replace(args.keep)
        ours, theirs, ratio = summary(speeds)
        print(f"{name:34}{ours:10,.0f}{theirs:10,.0f}{ratio}", flush=True)


if __name__ == "__main__":
    main()
