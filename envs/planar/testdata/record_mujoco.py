"""Record steps of Gymnasium's HalfCheetah, Hopper and Walker2d in real MuJoCo, for the tests of package planar."""

import argparse
import gzip
import inspect
import json
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium
import mujoco  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Array = NDArray[Any]
Policy = Callable[[Array], Array]
Starts = Iterator[tuple[Array, Array]]  # states, each with the action to take from it

ROBOTS = ["HalfCheetah", "Hopper", "Walker2d"]
OTHER_OPTIONS = {"forward_reward_weight": 2.5, "ctrl_cost_weight": 0.3}
OTHER_HEALTH_OPTIONS = {"healthy_reward": 0.7, "terminate_when_unhealthy": False}


def make(task: str, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # that v4 is out of date
        return gymnasium.make(task, **options)


def load_policy(path: Path) -> Policy:
    """Read the deterministic policy of a file from `rltrain export`."""
    with safe_open(path, "np") as file:
        meta, tensors = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118

    def act(x: Array) -> Array:
        if meta["normalize_obs"] == "true":
            x = (x - tensors["observation.mean"]) / np.sqrt(tensors["observation.var"] + 1e-8)
            x = x.clip(-float(meta["clip_obs"]), float(meta["clip_obs"]))
        for layer in range(len(json.loads(meta["hidden"])) + 1):
            if layer > 0:
                x = np.tanh(x) if meta["activation"] == "tanh" else np.maximum(x, 0)
            x = tensors[f"actor.{layer}.weight"] @ x + tensors[f"actor.{layer}.bias"]
        return x.clip(-1, 1)

    return act


def play(env: Any, rng: np.random.Generator, policy: Policy, steps: int, stop: bool) -> Starts:
    """Play episodes of at most so many steps, to their termination if stop is set, and sample a tenth of them."""
    while True:
        observation, _ = env.reset(seed=int(rng.integers(1 << 31)))
        for _ in range(steps):
            state, action = env.state_vector(), policy(observation)
            observation, _, terminated, _, _ = env.step(action)
            if rng.random() < 0.1 or (terminated and stop):
                reached = env.state_vector()
                yield state, action
                env.set_state(*np.split(reached, 2))
            if terminated and stop:
                break


def thrashing(rng: np.random.Generator, motors: int) -> Policy:
    """Hold extreme actions, some out of range, for long enough to fold the robot up and throw it over."""
    held = np.zeros(motors)

    def act(_: Array) -> Array:
        changed = rng.random(motors) < 0.08
        held[changed] = rng.choice([-1.5, -1, 1, 1.5], motors)[changed]
        return held.copy()

    return act


def having(env: Any, starts: Starts, constraint: Callable[[Any], bool]) -> Starts:
    for state, action in starts:
        env.set_state(*np.split(state, 2))
        if constraint(env.data):
            yield state, action


def at_a_limit(data: Any) -> bool:
    return bool(data.nl > 0)


def touching_itself(data: Any) -> bool:
    return bool(np.any(data.contact.geom1 > 0))


def fallen(data: Any) -> bool:
    """Whether the torso, whose capsule comes after the floor, lies on the floor."""
    return bool(np.any((data.contact.geom1 == 0) & (data.contact.geom2 == 1)))


def far_away(rng: np.random.Generator, starts: Starts) -> Starts:
    for state, action in starts:
        yield np.concatenate([[state[0] + rng.choice([-1000, 1000])], state[1:]]), action


def digits(values: Array, count: int) -> list[float]:
    return [float(f"{value:.{count}g}") for value in values]


def transition(env: Any, state: Array, action: Array) -> dict[str, Any]:
    """Step from numbers that float32 holds exactly, so that both precisions start alike."""
    state, action = state.astype(np.float32), action.astype(np.float32)
    mujoco.mj_resetData(env.model, env.data)
    env.set_state(*np.split(state.astype(np.float64), 2))
    observation, reward, terminated, _, _ = env.step(action.astype(np.float64))
    return {
        "state": digits(state, 9),
        "action": digits(action, 9),
        "next": digits(env.state_vector(), 13),
        "observation": digits(observation, 8),
        "reward": reward,
        "terminated": bool(terminated),
    }


def mean_return(task: str, policy: Policy, episodes: int) -> float:
    env, total = make(task), 0.0
    for episode in range(episodes):
        observation, ended = env.reset(seed=episode)[0], False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, ended = total + reward, terminated or truncated
    return total / episodes


def record(task: str, trained: Policy, count: int, rng: np.random.Generator) -> dict[str, Any]:
    wrapped = make(task)
    env, motors = wrapped.unwrapped, wrapped.action_space.shape[0]
    keywords = {name: p.default for name, p in inspect.signature(type(env)).parameters.items()}
    others = OTHER_OPTIONS | (OTHER_HEALTH_OPTIONS if "healthy_reward" in keywords else {})

    def wild() -> Starts:
        return play(env, rng, thrashing(rng, motors), 400, stop=False)

    groups: list[tuple[str, dict[str, Any], Starts]] = [
        ("random play", {}, play(env, rng, lambda _: rng.uniform(-1, 1, motors), 1000, stop=True)),
        ("falls", {}, having(env, wild(), fallen)),
        ("joint limits", {}, having(env, wild(), at_a_limit)),
        ("trained gait", {}, play(env, rng, trained, 1000, stop=True)),
        ("1,000 m away", {}, far_away(rng, play(env, rng, trained, 1000, stop=True))),
        ("other options", others, play(env, rng, thrashing(rng, motors), 60, stop=False)),
    ]
    if task.startswith("Hopper"):
        groups.append(("self-contact", {}, having(env, wild(), touching_itself)))

    recorded = []
    for name, options, starts in groups:
        stepper = make(task, **options).unwrapped
        transitions = [transition(stepper, *start) for start in islice(starts, count)]
        recorded.append({"name": name, "options": options, "transitions": transitions})

    firsts = []
    for _ in range(4000):
        env.reset()
        firsts.append(env.state_vector())
    return {
        "groups": recorded,
        "low": wrapped.action_space.low.tolist(),
        "high": wrapped.action_space.high.tolist(),
        "max_episode_steps": wrapped.spec.max_episode_steps,
        "keywords": {name: value for name, value in keywords.items() if isinstance(value, bool | float)},
        "first_state_quantiles": [digits(row, 6) for row in np.quantile(firsts, [0.02, 0.25, 0.5, 0.75, 0.98], axis=0)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", type=Path, help="a folder with an exported policy for each robot, as Hopper.safetensors")
    parser.add_argument("out", type=Path, help="the .json.gz to write")
    parser.add_argument("--transitions", type=int, default=25, help="of each kind, for each task")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng, tasks = np.random.default_rng(args.seed), {}
    for robot in ROBOTS:
        policy = load_policy(args.policies / f"{robot}.safetensors")
        print(f"{robot}-v4: the policy returns {mean_return(f'{robot}-v4', policy, 10):.0f} in MuJoCo")
        for version in ["v4", "v5"]:
            tasks[f"{robot}-{version}"] = record(f"{robot}-{version}", policy, args.transitions, rng)
    recording = {"mujoco": mujoco.__version__, "gymnasium": gymnasium.__version__, "tasks": tasks}
    args.out.write_bytes(gzip.compress(json.dumps(recording, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main()
