"""Add up the numbers that steps report in info."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import masks
from .faults import Fault

MAX_NAMES = 4096  # host.MaxInfos
MAX_NAME = 1000  # host.MaxInfoName
MAX_DEPTH = 32  # keys in a name, as in "a/b/c/d"

# The trainer takes these for numbers without a closer look.
SCALARS = frozenset(
    {bool, int, float, np.bool_} | {np.dtype(code).type for code in np.typecodes["AllInteger"] + np.typecodes["Float"]}
)


class Totals:
    """The sum and the count under each name, for one environment."""

    def __init__(self) -> None:
        self.by_name: dict[str, list[float]] = {}

    def add(self, info: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> None:
        by_name = self.by_name
        for key, value in info.items():
            if type(value) not in SCALARS:
                if isinstance(value, dict):
                    if depth == MAX_DEPTH:
                        raise Fault(f"info/{prefix[:80]} is nested past the limit of {MAX_DEPTH} keys")
                    if key != masks.KEY:
                        self.add(value, f"{prefix}{key}/", depth + 1)
                    continue
                if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biuf":
                    value = value.item()
                elif not isinstance(value, (int, float)):
                    continue
            try:
                number = float(value)
            except OverflowError:
                continue
            if number - number:  # nan, for a number that is not finite
                continue
            total = by_name.get(f"{prefix}{key}" if prefix else key) or self.begin(f"{prefix}{key}")
            total[0] += number
            total[1] += 1

    def begin(self, name: str) -> list[float]:
        """Return the total for a name, which is a throwaway if the name is not to be kept."""
        if name == masks.KEY:
            return [0.0, 0]
        if len(name) > MAX_NAME:
            raise Fault(f"the name that begins info/{name[:80]} is past the limit of {MAX_NAME} characters")
        if name not in self.by_name and len(self.by_name) == MAX_NAMES:
            raise Fault(
                f"info/{name[:80]} is past the limit of {MAX_NAMES} names; report each number under the same name every"
                " time, and put what is not to be logged in a list"
            )
        return self.by_name.setdefault(name, [0.0, 0])

    def take(self, env: int) -> list[dict[str, object]]:
        """Return the totals as host.Info has them, and start again."""
        largest = sys.float_info.max
        taken: list[dict[str, object]] = []
        for name, total in self.by_name.items():
            if total[1]:
                taken.append(
                    {"Env": env, "Name": name, "Sum": max(-largest, min(total[0], largest)), "Count": total[1]}
                )
                total[:] = 0.0, 0
        return taken
