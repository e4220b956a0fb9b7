"""Record whole runs of Stable-Baselines3's SAC, TD3 and DQN on rltrain's random numbers, for TestOracleSB3.

    python record_runs.py DIR [--seed N]
    RLTRAIN_SB3_RECORDINGS=DIR go test ./engine/internal/learn/offpolicy -run TestOracleSB3

DIR must be absolute in the second command. The recordings beside this script were made with the default seed; each
names the versions that made it. Needs stable-baselines3 and safetensors.
"""

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import keyed_envs
import numpy as np
import stable_baselines3
import torch
from keyed_draws import Draws
from numpy.typing import ArrayLike, NDArray
from safetensors.numpy import save_file
from stable_baselines3 import DQN, SAC, TD3
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv

Arrays = dict[str, NDArray[np.float32]]
Settings = dict[str, Any]
Model = SAC | TD3 | DQN

FORMAT_VERSION = "1"
ITERATIONS, ITERATION_STEPS = 5, 24
HIDDEN = [9, 6]

# A case's name begins with its learner. Keys without a dot belong to that learner's table, and both programs are given
# them. Every buffer wraps, and learning starts within a round.
COMMON: Settings = {
    "env.id": "Drift",
    "env.n_envs": 3,
    "env.max_episode_steps": 5,
    "network.activation": "relu",
    "learning_rate": 3e-3,
    "buffer_size": 50,
    "learning_starts": 31,
    "batch_size": 20,
    "tau": 0.1,
    "gamma": 0.9,
    "train_freq": 2,
    "gradient_steps": 3,
}
PENDULUM: Settings = {"env.id": "Pendulum-v1", "env.n_envs": 2, "env.max_episode_steps": 7, "gradient_steps": 1}
SINGLE: Settings = {"env.n_envs": 1, "train_freq": 1, "gradient_steps": 1, "learning_starts": 70}
SMOOTHING: Settings = {"target_policy_noise": 0.8, "target_noise_clip": 0.9, "action_noise_sigma": 0.5}
EPSILON: Settings = {"exploration_fraction": 0.71, "exploration_initial_eps": 0.9, "exploration_final_eps": 0.2}
CASES: dict[str, Settings] = {
    "sac-auto": {"n_steps": 3, "target_update_interval": 2},
    "sac-fixed": SINGLE | {"ent_coef": 0.3, "lr_schedule": "linear", "network.activation": "tanh"},
    "sac-pendulum": PENDULUM | {"gradient_steps": -1, "learning_starts": 72, "target_entropy": -0.4},
    "td3-normal": SMOOTHING | {"action_noise": "normal", "policy_delay": 2},
    "td3-ou": SMOOTHING | {"action_noise": "ornstein-uhlenbeck", "policy_delay": 5, "n_steps": 2},
    "td3-pendulum": PENDULUM | SMOOTHING | {"action_noise": "ornstein-uhlenbeck", "train_freq": 3, "n_steps": 4},
    "dqn-hard": SINGLE | EPSILON | {"learning_starts": 9, "train_freq": 4, "target_update_interval": 7, "tau": 1.0},
    "dqn-soft": EPSILON | {"train_freq": 4, "target_update_interval": 10, "max_grad_norm": 0.4, "n_steps": 3},
    "dqn-cartpole": EPSILON | {"env.id": "CartPole-v1", "env.max_episode_steps": 13, "target_update_interval": 17},
    "dqn-masked": EPSILON | {"env.options.masked": True, "target_update_interval": 17, "n_steps": 2},
    "dqn-double": EPSILON
    | {"env.options.masked": True, "double": True, "target_update_interval": 50, "learning_rate": 0.02},
}


def float32(values: ArrayLike) -> NDArray[np.float32]:
    """Copy values, since Stable-Baselines3 goes on to change its own."""
    return np.array(values, dtype=np.float32, order="C")


def build(learner: str, settings: Settings, seed: int) -> Model:
    """Make the model, with the keys that Stable-Baselines3 takes in another form."""
    make = partial(keyed_envs.make, settings["env.id"], learner == "dqn", settings["env.max_episode_steps"], seed)
    env: Any = DummyVecEnv([partial(make, number) for number in range(settings["env.n_envs"])])
    keys = {key: value for key, value in settings.items() if "." not in key and key != "double"}
    if kind := keys.pop("action_noise", None):
        noise = {"normal": NormalActionNoise, "ornstein-uhlenbeck": OrnsteinUhlenbeckActionNoise}[kind]
        zeros = np.zeros(env.action_space.shape)
        keys["action_noise"] = noise(zeros, zeros + keys.pop("action_noise_sigma"))
    if keys.pop("lr_schedule", None):  # rltrain's moves after each iteration
        first = keys["learning_rate"]
        keys["learning_rate"] = lambda left: first * (math.floor(left * ITERATIONS + 1e-9) + 1) / ITERATIONS
    activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[settings["network.activation"]]
    network = {"net_arch": HIDDEN, "activation_fn": activation}
    algorithms: dict[str, type[Model]] = {"sac": SAC, "td3": TD3, "dqn": DQN}
    return algorithms[learner]("MlpPolicy", env, seed=seed, device="cpu", policy_kwargs=network, **keys)


def extend_dqn(model: DQN, draws: Draws, masked: bool, double: bool) -> None:
    """Let each environment explore for itself, and add masks and the double form in plain PyTorch."""
    predict, actions = model.predict, int(model.q_net.action_space.n)

    def any_action(env: int) -> int:
        choices = np.flatnonzero(keyed_envs.allowed(np.array(model._last_obs))[env] if masked else np.ones(actions))
        return int(choices[int(draws.uniform(env, 0) * len(choices))])

    def predict_one(env: int) -> object:
        with (
            patch("numpy.random.rand", lambda: draws.uniform(env, 1)),
            patch.object(model.action_space, "sample", lambda: any_action(env)),
        ):
            return predict(np.array(model._last_obs)[env])[0]

    def best(values: torch.Tensor, observations: torch.Tensor) -> torch.Tensor:
        forbidden = torch.as_tensor(~keyed_envs.allowed(observations.numpy()))
        return values.masked_fill(forbidden, -math.inf).argmax(dim=1, keepdim=True)

    def judged(_: torch.nn.Module, inputs: tuple[torch.Tensor], values: torch.Tensor) -> torch.Tensor:
        return values.gather(1, best(model.q_net(*inputs) if double else values, *inputs))

    vars(model.action_space)["sample"] = lambda: any_action(draws.turn("random action"))
    vars(model)["predict"] = lambda *_, **__: (np.array([predict_one(env) for env in range(model.n_envs)]), None)
    if masked:
        vars(model.q_net)["_predict"] = lambda seen, **_: best(model.q_net(seen), seen).ravel()
        model.q_net_target.register_forward_hook(judged)


def by_name(model: Model, pick: Callable[[torch.Tensor], torch.Tensor], group: str) -> Arrays:
    """Pick a tensor for each parameter, or for each target's, under the name that it has in rltrain's policy files."""
    suffix = "_target" if group == "target" else ""
    networks = {"actor": getattr(model, "actor" + suffix, None) or getattr(model, "q_net" + suffix, None)}
    if critics := getattr(model, "critic" + suffix, None):
        networks["critic"], networks["second_critic"] = critics.q_networks
    parts: dict[str, list[torch.Tensor]] = defaultdict(list)
    for name, network in networks.items():
        layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)] if network else []
        for i, layer in enumerate(layers):  # SAC's two heads are one layer in rltrain
            parts[f"{name}.{min(i, len(HIDDEN))}.weight"].append(layer.weight)
            parts[f"{name}.{min(i, len(HIDDEN))}.bias"].append(layer.bias)
    if isinstance(model, SAC) and model.log_ent_coef is not None and not suffix:
        parts["log_ent_coef"].append(model.log_ent_coef)
    return {f"{group}/{name}": float32(torch.cat([*map(pick, part)]).detach().numpy()) for name, part in parts.items()}


def learn(model: Model, draws: Draws) -> Arrays:
    """Run Stable-Baselines3's own loop, and return each iteration's figures as rltrain defines them."""
    seen: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in range(ITERATIONS)])
    clip, is_dqn = torch.nn.utils.clip_grad_norm_, isinstance(model, DQN)
    endings: set[bool] = set()
    loss_name = "smooth_l1_loss" if is_dqn else "mse_loss"
    loss = getattr(torch.nn.functional, loss_name)

    def note(name: str, *values: float) -> None:
        seen[name][(model.num_timesteps - 1) // ITERATION_STEPS].extend(values)

    def log(_: object, key: str, value: float, **__: object) -> None:
        weight = 1
        if key == "train/actor_loss" and isinstance(model, TD3):  # rounds differ in the actor's updates
            weight = sum((model._n_updates - i) % model.policy_delay == 0 for i in range(model.gradient_steps))
        note(key, *[value] * weight)

    def watch_loss(values: torch.Tensor, targets: torch.Tensor) -> object:
        if is_dqn or draws.turn("loss") % 2 == 0:
            note("train/q_value", *values.ravel().tolist())
            note("td_mean", *(targets - values).ravel().tolist())
        return loss(values, targets)

    def watch_step(step: dict[str, Any], _: object) -> bool:
        endings.update(info["TimeLimit.truncated"] for info in step["infos"] if "terminal_observation" in info)
        return True

    with (
        draws.in_place(),
        patch("stable_baselines3.common.logger.Logger.record", log),
        patch.object(torch.nn.functional, loss_name, watch_loss),
        patch("torch.nn.utils.clip_grad_norm_", lambda *given: note("train/grad_norm", clip(*given).item())),
    ):
        model.learn(ITERATIONS * ITERATION_STEPS, watch_step, log_interval=10**9)

    assert True in endings and (False in endings or not draws.hosted), "episodes must end in both ways"
    if isinstance(model, DQN) and model.max_grad_norm < 10:
        norms = np.concatenate(seen["train/grad_norm"])
        assert min(norms) < model.max_grad_norm < max(norms), "the clip must bind in some updates only"
    seen["td_variance"] = [[float(np.var(errors))] if errors else [] for errors in seen["td_mean"]]
    seen["train/n_updates"] = [counts[-1:] or [0] for counts in seen["train/n_updates"]]
    for name in {"rollout/exploration_rate", "train/learning_rate"} & seen.keys():
        seen[name] = [values[-1:] for values in seen[name]]
    return {f"log/{name}": float32([np.mean(v) if v else np.nan for v in lists]) for name, lists in seen.items()}


def buffer_of(model: Model) -> Arrays:
    """Give the buffer, oldest step first. Nothing is learnt from what follows a termination, so that is left at 0."""
    buffer = model.replay_buffer
    assert buffer is not None and buffer.full
    terminated = buffer.dones * (1 - buffer.timeouts)
    fields = {
        "observation": buffer.observations,
        "action": buffer.actions,
        "reward": buffer.rewards,
        "next": buffer.next_observations * (1 - terminated[..., None]),
    }
    return {f"buffer/{name}": float32(np.roll(values, -buffer.pos, axis=0)) for name, values in fields.items()}


def record(case: str, seed: int, folder: Path) -> None:
    """Run one case and save it."""
    learner, settings = case.partition("-")[0], COMMON | CASES[case]
    model, hosted = build(learner, settings, seed), settings["env.id"] == "Drift"
    draws = Draws(model, seed, ITERATION_STEPS, hosted)
    if isinstance(model, DQN):
        extend_dqn(model, draws, "env.options.masked" in settings, "double" in settings)
        optimizers = [model.policy.optimizer]
    else:
        optimizers = [model.actor.optimizer, model.critic.optimizer]
    if isinstance(model, SAC) and model.ent_coef_optimizer:
        optimizers.append(model.ent_coef_optimizer)

    arrays = by_name(model, lambda parameter: parameter, "before") | learn(model, draws) | buffer_of(model)
    adam = {parameter: state for optimizer in optimizers for parameter, state in optimizer.state.items()}
    arrays |= by_name(model, lambda parameter: parameter, "after")
    arrays |= by_name(model, lambda parameter: parameter, "target")
    arrays |= by_name(model, lambda parameter: adam[parameter]["exp_avg"], "mean")
    arrays |= by_name(model, lambda parameter: adam[parameter]["exp_avg_sq"], "square")

    config = {"algorithm": learner, "seed": seed, "steps": ITERATIONS * ITERATION_STEPS, "network.hidden": HIDDEN}
    if hosted:
        config |= {"env.options.scripted": True, "env.options.discrete": learner == "dqn"}
    for key, value in (settings | {"iteration_steps": ITERATION_STEPS}).items():
        config[key if "." in key else f"{learner}.{key}"] = value
    metadata = {
        "format_version": FORMAT_VERSION,
        "config": "".join(f"{key} = {json.dumps(value)}\n" for key, value in config.items()),
        "made_by": f"Stable-Baselines3 {stable_baselines3.__version__}, PyTorch {torch.__version__}, seed {seed}",
    }
    save_file(arrays, folder / f"{case}.safetensors", metadata)


def main() -> None:
    """Record every case."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    arguments.dir.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for case in CASES:
        record(case, arguments.seed, arguments.dir)


if __name__ == "__main__":
    main()
