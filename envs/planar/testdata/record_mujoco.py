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
from gymnasium.envs.mujoco.mujoco_env import MujocoEnv
from numpy.typing import NDArray
from safetensors import safe_open

Array = NDArray[Any]
Policy = Callable[[Array], Array]
Starts = Iterator[tuple[Array, Array]]  # states, each with the action to take from it

FORMAT_VERSION = 1
SHIPPED_TOLERANCE = 1e-8
ROBOTS = ["HalfCheetah", "Hopper", "Walker2d"]
OFFERED = [
    "forward_reward_weight",
    "ctrl_cost_weight",
    "reset_noise_scale",
    "healthy_reward",
    "terminate_when_unhealthy",
]
OTHER_OPTIONS = {"forward_reward_weight": 2.5, "ctrl_cost_weight": 0.3}
OTHER_HEALTH_OPTIONS = {"healthy_reward": 0.7, "terminate_when_unhealthy": False}


def make(task: str, options: dict[str, Any] | None = None) -> MujocoEnv:
    with warnings.catch_warnings(action="ignore"):  # that v4 is out of date
        env = gymnasium.make(task, **(options or {})).unwrapped
    assert isinstance(env, MujocoEnv)
    return env


def place(env: MujocoEnv, state: Array) -> None:
    env.set_state(state[: env.model.nq], state[env.model.nq :])  # type: ignore[no-untyped-call]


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


def play(
    env: MujocoEnv, rng: np.random.Generator, policy: Policy, steps: int, stop: bool, share: float = 0.1
) -> Starts:
    """Play episodes of at most so many steps, to their termination if stop is set, and sample a share of them."""
    while True:
        observation, _ = env.reset(seed=int(rng.integers(1 << 31)))
        for _ in range(steps):
            state, action = env.state_vector(), policy(observation)
            observation, _, terminated, _, _ = env.step(action)
            if rng.random() < share or (terminated and stop):
                reached = env.state_vector()
                yield state, action
                place(env, reached)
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


def having(env: MujocoEnv, starts: Starts, constraint: Callable[[mujoco.MjData], bool]) -> Starts:
    for state, action in starts:
        place(env, state)
        if constraint(env.data):
            yield state, action


def at_a_limit(data: mujoco.MjData) -> bool:
    return bool(data.nl > 0)


def touching_itself(data: mujoco.MjData) -> bool:
    return bool(np.any(data.contact.geom1 > 0))


def fallen(data: mujoco.MjData) -> bool:
    """Whether the torso, whose capsule comes after the floor, lies on the floor."""
    return bool(np.any((data.contact.geom1 == 0) & (data.contact.geom2 == 1)))


def far_away(rng: np.random.Generator, starts: Starts) -> Starts:
    for state, action in starts:
        yield np.concatenate([[state[0] + rng.choice([-1000, 1000])], state[1:]]), action


def around_the_healthy_bounds(env: MujocoEnv) -> Starts:
    """Yield states whose step ends just inside and just outside each bound."""
    rest, nothing = np.concatenate([env.init_qpos, env.init_qvel]), np.zeros(env.model.nu)
    rest[1] = 1.6  # in the air
    for name, index in [("z", 1), ("angle", 2), ("state", env.model.nq)]:
        for bound in filter(np.isfinite, getattr(env, f"_healthy_{name}_range", [])):
            for target in [0.999 * bound, 1.001 * bound]:
                state = rest.copy()
                state[index] = target
                for _ in range(4):
                    state[index] += target - transition(env, state, nothing)["next"][index]
                yield state, nothing


def well_defined(env: MujocoEnv, starts: Starts) -> Starts:
    """Leave out steps in which two capsules' cores cross and MuJoCo's normal, left to rounding, lies in the plane."""
    arbitrary: list[bool] = []

    def look(model: mujoco.MjModel, data: mujoco.MjData) -> None:
        for contact in data.contact:
            gap = contact.dist + model.geom_size[contact.geom, 0].sum()
            arbitrary.append(contact.geom1 > 0 and gap < 1e-12 and abs(contact.frame[1]) < 0.5)

    for start in starts:
        arbitrary.clear()
        mujoco.set_mjcb_control(look)
        transition(env, *start)
        mujoco.set_mjcb_control(None)
        if not any(arbitrary):
            yield start


def digits(values: Array, count: int) -> list[float]:
    return [float(f"{value:.{count}g}") for value in values]


def transition(env: MujocoEnv, state: Array, action: Array) -> dict[str, Any]:
    """Step from numbers that float32 holds exactly, so that both precisions start alike."""
    state, action = state.astype(np.float32), action.astype(np.float32)

    def step(tolerance: float) -> tuple[Any, ...]:
        env.model.opt.tolerance = tolerance
        mujoco.mj_resetData(env.model, env.data)
        place(env, state.astype(np.float64))
        return env.step(action.astype(np.float64))

    # The observation and reward are Gymnasium's as it ships. There MuJoCo's solver stops early, which can leave an error
    # of 5e-6, so the state, which float64 is held to, comes from letting it converge.
    observation, reward, terminated, _, _ = step(SHIPPED_TOLERANCE)
    step(0)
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
        observation, _ = env.reset(seed=episode)
        for _ in range(1000):
            observation, reward, terminated, _, _ = env.step(policy(observation))
            total += float(reward)
            if terminated:
                break
    return total / episodes


def record(task: str, trained: Policy, count: int, rng: np.random.Generator) -> dict[str, Any]:
    env = make(task)
    space: Any = env.action_space
    motors = len(space.low)
    keywords = {name: p.default for name, p in inspect.signature(type(env)).parameters.items()}
    others = OTHER_OPTIONS | (OTHER_HEALTH_OPTIONS if "healthy_reward" in keywords else {})

    def wild(share: float = 0.1) -> Starts:
        return play(env, rng, thrashing(rng, motors), 400, stop=False, share=share)

    groups: list[tuple[str, dict[str, Any], Starts]] = [
        ("random play", {}, play(env, rng, lambda _: rng.uniform(-1, 1, motors), 1000, stop=True)),
        ("falls", {}, having(env, wild(0.5), fallen)),
        ("joint limits", {}, having(env, wild(), at_a_limit)),
        ("trained gait", {}, play(env, rng, trained, 1000, stop=True)),
        ("1,000 m away", {}, far_away(rng, play(env, rng, trained, 1000, stop=True))),
        ("other options", others, play(env, rng, thrashing(rng, motors), 60, stop=False)),
    ]
    if "healthy_reward" in keywords:
        groups.append(("healthy bounds", {}, around_the_healthy_bounds(env)))
    if task.startswith("Hopper"):
        groups.append(("self-contact", {}, having(env, wild(0.5), touching_itself)))

    recorded = []
    for name, options, starts in groups:
        stepper = make(task, options)
        kept = well_defined(stepper, starts) if task.startswith("Hopper") else starts
        transitions = [transition(stepper, *start) for start in islice(kept, count)]
        recorded.append({"name": name, "options": options, "transitions": transitions})

    firsts = []
    for _ in range(20_000):
        env.reset_model()
        firsts.append(env.state_vector())
    return {
        "id": task,
        "observations": len(env.reset()[0]),
        "low": space.low.tolist(),
        "high": space.high.tolist(),
        "limit": gymnasium.spec(task).max_episode_steps,
        "keywords": {name: value for name, value in keywords.items() if name in OFFERED},
        "resets": [digits(row, 8) for row in np.quantile(firsts, np.linspace(0, 1, 11), axis=0).T],
        "runs": recorded,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "policies", type=Path, help="a folder with an exported policy for each robot, as Hopper.safetensors"
    )
    parser.add_argument("out", type=Path, help="the .json.gz to write")
    parser.add_argument("--transitions", type=int, default=25, help="of each kind, for each task")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng, tasks = np.random.default_rng(args.seed), []
    for robot in ROBOTS:
        policy = load_policy(args.policies / f"{robot}.safetensors")
        print(f"{robot}-v4: the policy returns {mean_return(f'{robot}-v4', policy, 10):.0f} in MuJoCo")
        tasks += [record(f"{robot}-{version}", policy, args.transitions, rng) for version in ["v4", "v5"]]
    recording = {
        "version": FORMAT_VERSION,
        "mujoco": mujoco.__version__,
        "gymnasium": gymnasium.__version__,
        "tasks": tasks,
    }
    args.out.write_bytes(gzip.compress(json.dumps(recording, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main()
