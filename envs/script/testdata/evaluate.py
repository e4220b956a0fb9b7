"""Runs a script's functions as Python with NumPy. Standard input and output are JSON."""

import builtins
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def either(python: Callable[..., Any], numpy: Callable[..., Any]) -> Callable[..., Any]:
    """A script's min and max are NumPy's for an array, and otherwise Python's."""
    return lambda first, *more, **named: (numpy if isinstance(first, np.ndarray) else python)(first, *more, **named)


def flatten(value: ArrayLike) -> list[float]:
    if isinstance(value, (list, tuple)):
        return [number for item in value for number in flatten(item)]
    return [float(number) for number in np.ravel(value)]


def main() -> None:
    request = json.load(sys.stdin)
    names = {name: getattr(np, name) for name in dir(np) if name not in ("bool", "divmod") and not name.startswith("_")}
    names |= {"norm": np.linalg.norm, "solve": np.linalg.solve, "inv": np.linalg.inv, "pow": np.float_power}
    names |= {
        "min": either(builtins.min, np.min),
        "max": either(builtins.max, np.max),
        "one_hot": lambda i, n: np.eye(n)[i],
    }
    names |= {"argsort": lambda a: np.argsort(a, kind="stable")}
    exec(request["source"], names)  # noqa: S102 (the test's own functions)
    inputs = np.array(request["inputs"], dtype=np.float32).astype(np.float64)
    json.dump({name: [flatten(names[name](x.copy())) for x in inputs] for name in request["functions"]}, sys.stdout)


main()
