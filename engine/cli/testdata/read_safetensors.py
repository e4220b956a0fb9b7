"""Prints the safetensors files that the arguments name, as one JSON list."""

import json
import sys

from safetensors import safe_open


def read(path: str) -> dict[str, object]:
    with safe_open(path, "np") as file:
        names = file.keys()
        arrays = {name: file.get_tensor(name) for name in names}
        tensors = {n: {"type": str(a.dtype), "shape": a.shape, "values": a.ravel().tolist()} for n, a in arrays.items()}
        return {"metadata": file.metadata(), "tensors": tensors}


if __name__ == "__main__":
    print(json.dumps([read(path) for path in sys.argv[1:]]))
