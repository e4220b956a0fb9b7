"""Record SciPy's statistics of random pairs of arms, for the tests named TestSciPy*.

    python record_scipy.py FILE [--seed N]
    RLTRAIN_SCIPY_RECORDING=FILE go test ./engine/internal/lab/stats -run TestSciPy

FILE must be absolute in the second command. scipy.json, beside this script, was made with the default seed, and names
the version of SciPy that made it.
"""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import scipy  # type: ignore[import-untyped]
from numpy.typing import NDArray

Returns = NDArray[np.float64]


def draw(random: np.random.Generator, shape: str, n: int) -> Returns:
    noise = random.normal(size=n)
    shapes = {
        "normal": 1000 + 300 * noise,
        "skewed": 1000 - random.exponential(300, size=n),
        "bimodal": 1000 * (random.random(n) < 0.7) + 100 * noise,
        "tied": np.round(2 * noise),
    }
    return np.asarray(np.round(shapes[shape], 2), dtype=np.float64)


def record(random: np.random.Generator, shape: str, n: int) -> dict[str, Any]:
    ours, theirs = draw(random, shape, n), draw(random, shape, n)
    stats = scipy.stats
    case = {
        "name": f"{shape}/{n}",
        "ours": ours.tolist(),
        "theirs": theirs.tolist(),
        "mean": stats.tmean(ours),
        "std": stats.tstd(ours),
        "iqm": stats.trim_mean(ours, 0.25),
        "cvar20": stats.tmean(np.sort(ours)[: math.ceil(n / 5)]),
        "p": stats.ttest_rel(ours, theirs).pvalue,
        "improvement": stats.mannwhitneyu(ours, theirs).statistic / n**2,
        "student": list(stats.ttest_1samp(ours, 0).confidence_interval()),
    }
    if n >= 100:
        case["bootstrap"] = list(stats.bootstrap((ours,), np.mean, rng=random).confidence_interval)
    return case


def main() -> None:
    parser = argparse.ArgumentParser(description="Record SciPy's statistics.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    cases = [record(random, shape, n) for shape in ("normal", "skewed", "bimodal", "tied") for n in (4, 5, 11, 100)]
    lines = ",\n".join(json.dumps(case, separators=(",", ":"), allow_nan=False) for case in cases)
    arguments.file.write_text(f'{{"scipy":"{scipy.__version__}","cases":[\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
