"""Add up the numbers that steps report in info."""

from __future__ import annotations

import math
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


class Total:
    """The numbers under one name. `last` is the open episode's, and is nan if it has none."""

    __slots__ = ("count", "final_count", "final_sum", "last", "sum")

    def __init__(self) -> None:
        self.sum, self.count, self.final_sum, self.final_count, self.last = 0.0, 0, 0.0, 0, math.nan


class Totals:
    """The total under each name, for one environment."""

    def __init__(self) -> None:
        self.by_name: dict[str, Total] = {}

    def add(self, info: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> None:
        by_name = self.by_name
        for key, value in info.items():
            if type(value) not in SCALARS:
                if isinstance(value, dict):
                    if depth == MAX_DEPTH:
                        raise Fault(f"info/{prefix[:80]} is nested past the limit of {MAX_DEPTH} keys")
                    if key == "episode" and value.keys() >= {"r", "l", "t"}:
                        # Monitor and RecordEpisodeStatistics put the wall clock in "t", which no run would repeat.
                        value = {name: item for name, item in value.items() if name != "t"}
                    if key != masks.KEY:
                        self.add(value, f"{prefix}{key}/", depth + 1)
                    continue
                if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biuf":
                    value = value.item()
                elif value is None:
                    value = math.nan
                elif not isinstance(value, (int, float)):
                    continue
            try:
                number = float(value)
            except OverflowError:
                number = math.nan
            if number - number:  # nan, for a number that is not finite
                if total := by_name.get(f"{prefix}{key}"):
                    total.last = math.nan
                continue
            total = by_name.get(f"{prefix}{key}" if prefix else key) or self.begin(f"{prefix}{key}")
            total.sum += number
            total.count += 1
            total.last = number

    def end_episode(self, counted: bool) -> None:
        """Take in each name's last value, or forget it if the episode was abandoned."""
        for total in self.by_name.values():
            if counted and not math.isnan(total.last):
                total.final_sum += total.last
                total.final_count += 1
            total.last = math.nan

    def begin(self, name: str) -> Total:
        """Return the total for a name, which is a throwaway if the name is not to be kept."""
        if name == masks.KEY:
            return Total()
        if len(name) > MAX_NAME:
            raise Fault(f"the name that begins info/{name[:80]} is past the limit of {MAX_NAME} characters")
        if name not in self.by_name and len(self.by_name) == MAX_NAMES:
            raise Fault(
                f"info/{name[:80]} is past the limit of {MAX_NAMES} names; report each number under the same name every"
                " time, and put what is not to be logged in a list"
            )
        return self.by_name.setdefault(name, Total())

    def take(self, env: int) -> list[dict[str, object]]:
        """Return the totals as host.Info has them, and start again."""
        taken: list[dict[str, object]] = []
        for name, total in self.by_name.items():
            if total.count or total.final_count:
                sums = {"Sum": finite(total.sum), "FinalSum": finite(total.final_sum)}
                taken.append({"Env": env, "Name": name, "Count": total.count, "FinalCount": total.final_count, **sums})
                total.sum, total.count, total.final_sum, total.final_count = 0.0, 0, 0.0, 0
        return taken


def finite(number: float) -> float:
    """JSON has no infinity, which a sum may reach."""
    return max(-sys.float_info.max, min(number, sys.float_info.max))
