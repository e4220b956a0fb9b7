import gymnasium


def make(**_: object) -> gymnasium.Env[object, object]:
    """Pendulum's own time limit stays inside the wrapper."""
    return gymnasium.wrappers.TransformReward(gymnasium.make("Pendulum-v1"), lambda reward: float(reward) / 10)


gymnasium.register("Swing-v0", entry_point=make)
