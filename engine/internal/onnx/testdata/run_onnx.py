"""Checks exported policies with onnx and runs them with onnxruntime, for runtime_test.go. It prints JSON."""

import argparse
import json
import sys
from typing import Any

import gymnasium
import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray


class Policy:
    def __init__(self, path: str) -> None:
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.runtime = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self.runtime.get_modelmeta().custom_metadata_map

    def __call__(self, observations: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.runtime.run(["action"], {"observation": observations.astype(np.float32)})[0])


def act(policy: Policy, observations: NDArray[Any]) -> dict[str, object]:
    """Acts on the rows both at once and one by one, which take different kernels."""
    values = policy.runtime.get_inputs() + policy.runtime.get_outputs()
    batched = policy(observations)
    space = gymnasium.make(policy.metadata["env"]).action_space
    assert all(space.contains(action) for action in batched), f"an action is not in {space}"
    return {
        "signature": [f"{value.name} {value.type} {value.shape}" for value in values],
        "metadata": policy.metadata,
        "batched": batched.ravel().tolist(),
        "singles": np.concatenate([policy(row[None]) for row in observations]).ravel().tolist(),
    }


def play(policy: Policy, episodes: int) -> list[float]:
    env = gymnasium.make(policy.metadata["env"])
    returns = []
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        total, terminated, truncated = 0.0, False, False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(policy(observation[None])[0])
            total += float(reward)
        returns.append(total)
    return returns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("act", help="act on the observations that stdin lists under each model's path")
    playing = commands.add_parser("play", help="play episodes of the environment that the model names")
    playing.add_argument("model")
    playing.add_argument("episodes", type=int)
    arguments = parser.parse_args()
    if arguments.command == "act":
        print(json.dumps({path: act(Policy(path), np.array(rows)) for path, rows in json.load(sys.stdin).items()}))
    else:
        print(json.dumps(play(Policy(arguments.model), arguments.episodes)))


if __name__ == "__main__":
    main()
