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
        self.spaces = json.loads(self.metadata["spaces"])

    def __call__(self, observation: NDArray[Any], action_mask: NDArray[Any] | None = None) -> NDArray[Any]:
        inputs: dict[str, NDArray[Any]] = {"observation": observation.astype(np.float32)}
        if action_mask is not None:
            inputs["action_mask"] = action_mask.astype(np.int8)
        return np.asarray(self.runtime.run(["action"], inputs)[0])


def make_space(description: dict[str, Any]) -> gymnasium.Space[Any]:
    shape = tuple(description.get("shape", ()))
    parts = [make_space(part) for part in description.get("parts", ())]

    def array(key: str, default: int, dtype: type) -> NDArray[Any]:
        return np.array(description.get(key, np.full(shape, default)), dtype).reshape(shape)

    match description["type"]:
        case "Box":
            return gymnasium.spaces.Box(array("low", -9, np.float32), array("high", 9, np.float32))
        case "Discrete":
            return gymnasium.spaces.Discrete(int(array("counts", 1, np.int64)), start=int(array("starts", 0, np.int64)))
        case "MultiDiscrete":
            return gymnasium.spaces.MultiDiscrete(array("counts", 1, np.int64), start=array("starts", 0, np.int64))
        case "MultiBinary":
            return gymnasium.spaces.MultiBinary(shape)
        case "Dict":
            return gymnasium.spaces.Dict(list(zip(description["keys"], parts, strict=True)))
        case _:
            return gymnasium.spaces.Tuple(parts)


def act(policy: Policy, rows: dict[str, list[list[float]]]) -> dict[str, object]:
    """Acts on the rows both at once and one by one, which take different kernels."""
    values = policy.runtime.get_inputs() + policy.runtime.get_outputs()
    inputs = {name: np.array(batch) for name, batch in rows.items()}
    batched = policy(**inputs)
    singles = [policy(**{name: batch[i : i + 1] for name, batch in inputs.items()}) for i in range(len(batched))]
    name = policy.metadata.get("env")
    space = gymnasium.make(name).action_space if name else make_space(policy.spaces["action"])
    assert all(space.contains(np.asarray(action)) for action in batched), f"an action is not in {space}"
    return {
        "signature": [f"{value.name} {value.type} {value.shape}" for value in values],
        "metadata": policy.metadata,
        "batched": batched.ravel().tolist(),
        "singles": np.concatenate(singles).ravel().tolist(),
    }


def refusal(policy: Policy, rows: dict[str, list[list[str]]]) -> str:
    """Returns onnxruntime's error for the rows, whose numbers are text because JSON has no NaN."""
    try:
        return f"no error, and the actions {policy(**{name: np.array(batch, float) for name, batch in rows.items()})}"
    except onnxruntime.capi.onnxruntime_pybind11_state.InvalidArgument as error:
        return str(error)


def flatten(policy: Policy) -> dict[str, list[Any]]:
    """Flattens random observations by the model's layout alone, and as Gymnasium does."""
    space = make_space(policy.spaces["observation"])
    space.seed(1)
    observations = [space.sample() for _ in range(20)]
    rows = np.zeros((len(observations), policy.runtime.get_inputs()[0].shape[1]), np.float32)
    for row, observation in zip(rows, observations, strict=True):
        for leaf in json.loads(policy.metadata["observation_layout"]):
            value = observation
            for step in leaf["path"]:
                value = value[step]
            own = row[leaf["offset"] :][: leaf["width"]]
            if leaf["encoding"] == "one-hot":
                own[np.cumsum([0, *leaf["counts"][:-1]]) + np.ravel(value) - leaf["starts"]] = 1
            else:
                own[:] = np.ravel(value)
    flattened = [gymnasium.spaces.flatten(space, observation) for observation in observations]
    return {"layout": rows.tolist(), "gymnasium": np.array(flattened, np.float32).tolist()}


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
    commands.add_parser("act", help="act on the inputs that stdin lists under each model's path")
    commands.add_parser("refuse", help="the same, for inputs that the models should fail on")
    commands.add_parser("flatten", help="flatten observations of the model's space").add_argument("model")
    playing = commands.add_parser("play", help="play episodes of the environment that the model names")
    playing.add_argument("model")
    playing.add_argument("episodes", type=int)
    arguments = parser.parse_args()
    if arguments.command == "act":
        print(json.dumps({path: act(Policy(path), rows) for path, rows in json.load(sys.stdin).items()}))
    elif arguments.command == "refuse":
        print(json.dumps({path: refusal(Policy(path), rows) for path, rows in json.load(sys.stdin).items()}))
    elif arguments.command == "flatten":
        print(json.dumps(flatten(Policy(arguments.model))))
    else:
        print(json.dumps(play(Policy(arguments.model), arguments.episodes)))


if __name__ == "__main__":
    main()
