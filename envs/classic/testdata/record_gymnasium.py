"""Record Gymnasium's classic control tasks, for the tests named TestGymnasium*.

    python record_gymnasium.py FILE [--seed N] [--transitions N]
    RLTRAIN_GYMNASIUM_RECORDING=FILE go test ./envs/classic -run TestGymnasium

FILE must be absolute in the second command. gymnasium.json.gz, beside this script, was made with the defaults, and
names the version of Gymnasium that made it.
"""

import argparse
import gzip
import inspect
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike, NDArray

FORMAT_VERSION = 1
RESETS = 20_000
QUANTILES = 20

Env = gymnasium.Env[Any, Any]
State = NDArray[np.float64]
Action = int | NDArray[np.float32]
Transition = dict[str, Any]


@dataclass
class Task:
    id: str
    # Corners of boxes that states are drawn from in turn: the whole space, then the places where something happens.
    regions: list[tuple[list[float], list[float]]]
    # Keywords to record besides the defaults.
    variants: list[dict[str, Any]]


PI = math.pi
VALLEY = [
    ([-1.2, -0.07], [0.6, 0.07]),
    ([-1.2, -0.07], [-1.13, 0.01]),  # the left wall
    ([0.4, -0.02], [0.6, 0.07]),  # the goal and the right wall
    ([-1.2, 0.068], [0.0, 0.07]),  # the speed limits
    ([-0.5, -0.07], [0.5, -0.068]),
]
TASKS = [
    Task(
        "CartPole-v1",
        [
            ([-2.4, -3, -0.21, -3.5], [2.4, 3, 0.21, 3.5]),
            ([2.35, -1, -0.1, -1], [2.41, 3, 0.1, 1]),  # the ends of the track
            ([-2.41, -3, -0.1, -1], [-2.35, 1, 0.1, 1]),
            ([-4.8, -10, -PI, -10], [4.8, 10, PI, 10]),  # far past the end of an episode
        ],
        [{"sutton_barto_reward": True}],
    ),
    Task(
        "Acrobot-v1",
        [
            ([-PI, -PI, -4 * PI, -9 * PI], [PI, PI, 4 * PI, 9 * PI]),
            ([-PI, -PI, -4, -8], [PI, PI, 4, 8]),
        ],
        [],
    ),
    Task("MountainCar-v0", VALLEY, [{"goal_velocity": 0.03}]),
    Task("MountainCarContinuous-v0", VALLEY, [{"goal_velocity": 0.03}]),
    Task(
        "Pendulum-v1",
        [
            ([-PI, -8], [PI, 8]),
            ([-85, -8], [85, 8]),  # the angle is never wrapped, and an episode can turn it this far
            ([-PI, 7.5], [PI, 8]),  # the speed limits
            ([-PI, -8], [PI, -7.5]),
        ],
        [{"g": 3.71}],
    ),
]


def numbers(values: ArrayLike) -> list[float]:
    """Round to float32, and keep only the digits that it takes to say which."""
    return [float(str(x)) for x in np.asarray(values, dtype=np.float32).ravel()]


def state_of(env: Env) -> State:
    return np.array(vars(env.unwrapped)["state"], dtype=np.float64)


def draw_action(env: Env, rng: np.random.Generator) -> Action:
    """A third of continuous actions are out of range. Gymnasium refuses discrete ones that are."""
    space: Any = env.action_space
    if isinstance(space, Discrete):
        return int(rng.integers(int(space.n)))
    return np.asarray(1.5 * rng.uniform(space.low, space.high), dtype=np.float32)


def step_from(env: Env, state: State, action: Action) -> Transition:
    # Both programs start from the same float32 numbers. The reset clears CartPole's memory of an earlier end.
    start = state.astype(np.float32).astype(np.float64)
    env.reset()
    vars(env.unwrapped)["state"] = start.copy()
    observation, reward, terminated, _, _ = env.unwrapped.step(action)
    return {
        "state": numbers(start),
        "action": numbers(action),
        "next": numbers(state_of(env)),
        "observation": numbers(observation),
        "reward": numbers(float(reward))[0],
        "terminated": bool(terminated),
    }


def played(env: Env, rng: np.random.Generator) -> Iterator[Transition]:
    """Every fifth step of random episodes."""
    while True:
        env.reset()
        for step in range(200):
            transition = step_from(env, state_of(env), draw_action(env, rng))
            if step % 5 == 0 or transition["terminated"]:
                yield transition
            if transition["terminated"]:
                break


def scattered(env: Env, task: Task, rng: np.random.Generator) -> Iterator[Transition]:
    while True:
        for low, high in task.regions:
            yield step_from(env, rng.uniform(low, high), draw_action(env, rng))


def record_run(task: Task, options: dict[str, Any], count: int, rng: np.random.Generator) -> dict[str, Any]:
    env = gymnasium.make(task.id, **options)
    env.reset(seed=int(rng.integers(2**31)))
    transitions = [*islice(played(env, rng), count // 4), *islice(scattered(env, task, rng), count - count // 4)]
    return {"options": options, "transitions": transitions}


def reset_quantiles(env: Env) -> list[list[float]]:
    """For each number of the first state, its quantiles from the least to the greatest."""
    states = []
    for _ in range(RESETS):
        env.reset()
        states.append(state_of(env))
    return [numbers(column) for column in np.quantile(states, np.linspace(0, 1, QUANTILES + 1), axis=0).T]


def record_task(task: Task, count: int, rng: np.random.Generator) -> dict[str, Any]:
    env = gymnasium.make(task.id)
    observation, _ = env.reset(seed=int(rng.integers(2**31)))
    space: Any = env.action_space
    keywords = inspect.signature(type(env.unwrapped)).parameters
    return {
        "id": task.id,
        "observations": len(observation),
        **(
            {"choices": int(space.n)}
            if isinstance(space, Discrete)
            else {"low": numbers(space.low), "high": numbers(space.high)}
        ),
        "limit": gymnasium.spec(task.id).max_episode_steps,
        "keywords": {name: keyword.default for name, keyword in keywords.items() if name != "render_mode"},
        "resets": reset_quantiles(env),
        "runs": [
            record_run(task, {}, count, rng),
            *(record_run(task, options, count // 2, rng) for options in task.variants),
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--transitions", type=int, default=400, help="for each task, and half as many for each variant")
    arguments = parser.parse_args()

    rng = np.random.default_rng(arguments.seed)
    recording = {
        "version": FORMAT_VERSION,
        "gymnasium": gymnasium.__version__,
        "tasks": [record_task(task, arguments.transitions, rng) for task in TASKS],
    }
    arguments.file.write_bytes(gzip.compress(json.dumps(recording, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main()
