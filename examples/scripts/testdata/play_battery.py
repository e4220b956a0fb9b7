"""Print the return of an exported policy in battery.py, for the week that starts on each of some days."""

import json
import sys

import gymnasium
import onnxruntime  # type: ignore[import-untyped]

model, first, last = sys.argv[1:]
policy = onnxruntime.InferenceSession(model)
returns = []
for day in range(int(first), int(last)):
    env = gymnasium.make("battery:Battery-v0", days=[day, day + 1])
    observation = env.reset()[0]
    total, truncated = 0.0, False
    while not truncated:
        (actions,) = policy.run(["action"], {"observation": observation[None]})
        observation, reward, _, truncated = env.step(actions[0])[:4]
        total += float(reward)
    returns.append(total)
print(json.dumps(returns))
