"""Step environments with Gymnasium alone: the reference for the bridge. Reads a plan, and prints frames, in JSON."""

import json
import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


def main() -> None:
    plan = json.load(sys.stdin)
    envs = [gymnasium.make(plan["id"], max_episode_steps=plan["limit"], **plan["options"]) for _ in plan["seeds"]]
    space = envs[0].action_space

    def flat(observation: object) -> list[float]:
        return [float(x) for x in np.asarray(spaces.flatten(envs[0].observation_space, observation), np.float32)]

    for env, seed in zip(envs, plan["seeds"]):  # noqa: B905
        env.reset(seed=seed)
    frames = []
    for controls in plan["controls"]:
        frame: dict[str, list[Any]] = {
            k: [] for k in ("Reward", "Terminated", "Truncated", "Next", "Observation", "Mask")
        }
        for env, control in zip(envs, np.array(controls, np.float32).reshape(len(envs), -1)):  # noqa: B905
            action = control if isinstance(space, spaces.Box) else int(control[0])
            observation, reward, terminated, truncated, info = env.step(action)
            frame["Reward"].append(float(np.float32(float(reward))))
            frame["Terminated"].append(int(terminated))
            frame["Truncated"].append(int(truncated and not terminated))
            frame["Next"] += flat(observation)
            if terminated or truncated:
                observation, info = env.reset()
            frame["Observation"] += flat(observation)
            frame["Mask"] += [int(flag) for flag in info.get("action_mask", [])]
        frames.append(frame)
    json.dump(frames, sys.stdout)


if __name__ == "__main__":
    main()
