"""Print the tables of docs/results.md on guard from a finished study: tables.py DIR."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

Arm = dict[str, Any]
RATES = ("plain", "rate 1e-4", "rate 1e-3")
RESAMPLES = 10_000


def corruption(arm: Arm) -> str:
    c = arm["cell"]["env.corruption"]
    if c["kind"] == "none":
        return "none"
    words = f"{c['kind']} {c['probability']:g}"
    if "final_probability" in c:
        words += f" to {c['final_probability']:g}"
    if "scale" in c:
        words += f", scale {c['scale']:g}"
    return words + (", middle third" if "window" in c else "")


def hurts(clean: Arm, plain: Arm) -> bool:
    """Whether the paired 95% bootstrap interval of what corruption takes lies above zero."""
    taken = np.subtract(clean["returns"], plain["returns"])
    return bool(np.quantile(np.random.default_rng(0).choice(taken, (RESAMPLES, len(taken))).mean(axis=1), 0.025) > 0)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |")


def mean(arm: Arm, seeds: int | None = None) -> float:
    return float(np.mean(arm["returns"][:seeds]))


def shares(cells: dict[tuple[str, str], dict[str, Arm]]) -> None:
    found: list[float] = []
    for (task, noise), arms in cells.items():
        clean, plain, guard = cells[task, "none"]["plain"], arms["plain"], arms["guard"]
        gain, share = guard["vs_baseline"], ""
        if hurts(clean, plain):
            found.append((mean(guard) - mean(plain)) / (mean(clean) - mean(plain)))
            share = f"{found[-1]:.0%}"
        verdict = "" if gain["verdict"] == "no evidence" else f", **{gain['verdict']}**"
        interval = "{:+.0f} [{:.0f}, {:.0f}]".format(gain["difference"], *gain["ci95"])
        row(task, noise, f"{mean(plain):.0f}", f"{mean(guard):.0f}", interval + verdict, share)
    print(f"\nThe median share of {len(found)} cells is {np.median(found):.0%}.\n")


def rivals(cells: dict[tuple[str, str], dict[str, Arm]]) -> None:
    """Every arm on the seeds that all of them have."""
    names = [name for name in next(iter(cells.values())) if name not in RATES[1:]]
    row("Task", "Corruption", *names, "best rate")
    for (task, noise), arms in cells.items():
        seeds = min(arm["n"] for arm in arms.values())
        best = max(mean(arms[rate], seeds) for rate in RATES)
        row(task, noise, *(f"{mean(arms[name], seeds):.0f}" for name in names), f"{best:.0f}")


def alarms(study: Path, arm: Arm) -> None:
    """How many seeds had an alarm, and the ranges of their first and last iterations under one."""
    spells: dict[int, list[int]] = {}
    for log in (study / arm["dir"]).glob("*/metrics.jsonl"):
        for line in map(json.loads, log.read_text().splitlines()):
            if line["guard/alarm"]:
                spells.setdefault(line["seed"], []).append(line["iteration"])
    ends = [[spell[end] for spell in spells.values()] for end in (0, -1)]
    row(json.dumps(arm["cell"]), f"{len(spells)} of {arm['n']}", *(f"{min(end)} to {max(end)}" for end in ends if end))


def main(study: Path) -> None:
    arms: list[Arm] = json.loads((study / "results.json").read_text())["arms"]
    cells: dict[tuple[str, str], dict[str, Arm]] = {}
    for arm in arms:
        if "env.corruption" in arm["cell"]:
            cells.setdefault((arm["env"].rsplit("-", 1)[0], corruption(arm)), {})[arm["name"]] = arm
    cells = dict(sorted(cells.items(), key=lambda cell: cell[0][0]))
    if cells:
        shares(cells)
    if any(arm["name"] == RATES[1] for arm in arms):
        rivals(cells)
    print()
    for arm in arms:
        if arm["name"] == "guard":
            alarms(study, arm)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
