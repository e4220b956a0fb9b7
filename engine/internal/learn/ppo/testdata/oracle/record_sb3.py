"""Record rollouts and full-batch PPO updates of Stable-Baselines3, for TestOracleSB3.

    python record_sb3.py DIR [--seed N]
    RLTRAIN_SB3_RECORDINGS=DIR go test ./engine/internal/learn/ppo -run TestOracleSB3

DIR must be absolute in the second command. The recordings beside this script were made with the default seed; each
names the versions that made it. Needs stable-baselines3 and safetensors.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3
import torch
from numpy.typing import ArrayLike, NDArray
from safetensors.numpy import save_file
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

Arrays = dict[str, NDArray[np.float32]]

FORMAT_VERSION = "1"
N_ENVS = 3
N_STEPS = 25
MAX_EPISODE_STEPS = 15
HIDDEN = [19, 10]

# Both programs are given these same names and values. The first epoch's ratios are all 1, so it takes more for the
# clips to bind.
SETTINGS: dict[str, Any] = {
    "n_steps": N_STEPS,
    "batch_size": N_ENVS * N_STEPS,
    "n_epochs": 6,
    "learning_rate": 5e-3,
    "gamma": 0.9,
    "gae_lambda": 0.8,
    "clip_range": 0.03,
    "clip_range_vf": 0.3,
    "ent_coef": 0.1,
    "vf_coef": 0.7,
    "max_grad_norm": 0.5,
}


@dataclass
class Case:
    """One recording."""

    name: str
    env: str
    activation: str
    settings: dict[str, Any] = field(default_factory=dict)


CASES = [
    Case("categorical", "CartPole-v1", "tanh"),
    Case("gaussian", "Pendulum-v1", "relu"),
    # The KL grows slowly here, so that another threshold would end the update at another step.
    Case(
        "target-kl", "Acrobot-v1", "tanh", {"n_epochs": 60, "learning_rate": 1e-3, "target_kl": 1e-3, "clip_range": 0.2}
    ),
]


def float32(values: ArrayLike) -> NDArray[np.float32]:
    """Copy values, since Stable-Baselines3 goes on to change its own."""
    return np.array(values, dtype=np.float32)


def by_name(model: PPO, pick: Callable[[torch.Tensor], torch.Tensor], prefix: str) -> Arrays:
    """Pick a tensor for each parameter, under the name that it has in rltrain's policy files."""
    policy = model.policy
    parameters: dict[str, torch.Tensor] = {}
    for network, body, head in [
        ("actor", policy.mlp_extractor.policy_net, policy.action_net),
        ("critic", policy.mlp_extractor.value_net, policy.value_net),
    ]:
        layers = [layer for layer in [*body, head] if isinstance(layer, torch.nn.Linear)]
        for i, layer in enumerate(layers):
            parameters[f"{network}.{i}.weight"] = layer.weight
            parameters[f"{network}.{i}.bias"] = layer.bias
    if hasattr(policy, "log_std"):
        parameters["log_std"] = policy.log_std
    return {f"{prefix}/{name}": float32(pick(parameter).detach().numpy()) for name, parameter in parameters.items()}


class Recorder(BaseCallback):
    """Keeps the rollout as it happened. The buffer's own rewards have the value at a time limit added in."""

    def __init__(self) -> None:
        super().__init__()
        self.steps: dict[str, list[NDArray[np.float32]]] = {}
        self.arrays: Arrays = {}

    def value(self, observations: ArrayLike) -> NDArray[np.float32]:
        """Apply the critic."""
        assert isinstance(self.model, PPO)
        with torch.no_grad():
            return float32(self.model.policy.predict_values(torch.as_tensor(np.array(observations))).numpy()).ravel()

    def _on_step(self) -> bool:
        infos = self.locals["infos"]
        truncated = float32([info["TimeLimit.truncated"] for info in infos])
        final = [info.get("terminal_observation", new) for info, new in zip(infos, self.locals["new_obs"], strict=True)]
        for name, values in {
            "reward": float32(self.locals["rewards"]),
            "terminated": float32(self.locals["dones"]) - truncated,
            "truncated": truncated,
            "final_value": self.value(final),
        }.items():
            self.steps.setdefault(name, []).append(values)
        return True

    def _on_rollout_end(self) -> None:
        assert isinstance(self.model, PPO)
        buffer = self.model.rollout_buffer
        rollout: dict[str, ArrayLike] = {
            **self.steps,
            "input": buffer.observations,
            "action": buffer.actions,
            "log_prob": buffer.log_probs,
            "value": np.vstack([buffer.values, self.value(self.locals["new_obs"])]),
        }
        self.arrays = {f"rollout/{name}": float32(values) for name, values in rollout.items()}
        self.arrays["estimates/advantage"] = float32(buffer.advantages)
        self.arrays["estimates/target"] = float32(buffer.returns)


def record(case: Case, seed: int, folder: Path) -> None:
    """Run one iteration and save it."""
    settings = SETTINGS | case.settings
    env = make_vec_env(lambda: gymnasium.make(case.env, max_episode_steps=MAX_EPISODE_STEPS), n_envs=N_ENVS)
    activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[case.activation]
    network = {"net_arch": HIDDEN, "activation_fn": activation}
    model = PPO("MlpPolicy", env, seed=seed, device="cpu", policy_kwargs=network, **settings)

    arrays = by_name(model, lambda parameter: parameter, "before")
    recorder = Recorder()
    model.learn(N_ENVS * N_STEPS, callback=recorder)
    adam, logged = model.policy.optimizer.state, model.logger.name_to_value
    arrays |= recorder.arrays
    arrays |= by_name(model, lambda parameter: parameter, "after")
    arrays |= by_name(model, lambda parameter: adam[parameter]["exp_avg"], "mean")
    arrays |= by_name(model, lambda parameter: adam[parameter]["exp_avg_sq"], "square")
    arrays["optimizer/steps"] = float32([next(iter(adam.values()))["step"].item()])
    for name, value in {
        "policy_loss": logged["train/policy_gradient_loss"],
        "value_loss": logged["train/value_loss"],
        "entropy": -logged["train/entropy_loss"],
        "approx_kl": logged["train/approx_kl"],
        "clip_fraction": logged["train/clip_fraction"],
        "explained_variance": logged["train/explained_variance"],
    }.items():
        arrays[f"metrics/{name}"] = float32([value])

    config = {
        "env.id": case.env,
        "env.n_envs": N_ENVS,
        "network.hidden": HIDDEN,
        "network.activation": case.activation,
        **{f"ppo.{key}": value for key, value in settings.items()},
    }
    metadata = {
        "format_version": FORMAT_VERSION,
        "config": "".join(f"{key} = {json.dumps(value)}\n" for key, value in config.items()),
        "made_by": f"Stable-Baselines3 {stable_baselines3.__version__}, PyTorch {torch.__version__}, seed {seed}",
    }
    save_file(arrays, folder / f"sb3-{case.name}.safetensors", metadata)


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
