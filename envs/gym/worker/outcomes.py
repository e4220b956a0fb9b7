"""Read the reward and the flags of a step, whatever their types."""

from __future__ import annotations

from typing import Any

import numpy as np

from .channel import CONTINUED, TERMINATED, TRUNCATED
from .faults import Fault, show


def reward_of(reward: Any) -> float:  # noqa: ANN401
    try:
        if not isinstance(reward, (str, bytes, np.complexfloating)):
            return float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError, OverflowError):
        pass
    raise Fault(f"its reward is {show(reward)}, and must be one number")


def ending_of(terminated: object, truncated: object) -> int:
    if is_set(terminated, "terminated"):
        return TERMINATED
    return TRUNCATED if is_set(truncated, "truncated") else CONTINUED


def is_set(flag: object, name: str) -> bool:
    try:
        if not isinstance(flag, (str, dict, list, tuple)):  # [False] and "False" are true to Python
            return bool(flag)
    except ValueError:
        pass
    raise Fault(f"its {name} flag is {show(flag)}, and must be one bool")
