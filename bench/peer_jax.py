"""Time a fully jitted PPO on CartPole, on a config from `rltrain config --json`, given on stdin, and print JSON.

It is written to be fast: one compiled program for a whole iteration, `vmap` over the seeds, all parameters in one vector
so that Adam is one fused loop, random numbers drawn a rollout at a time, the critic run once over the whole rollout,
and one gather for each epoch. It also takes a time limit for a termination, which spares it a pass of the critic.
"""

import itertools
import json
import sys
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

SECONDS = 3.0
OBSERVATIONS, ACTIONS = 4, 2


class Learner(NamedTuple):
    parameters: Array
    mean: Array
    square: Array
    updates: Array
    states: Array
    elapsed: Array
    key: Array


class Samples(NamedTuple):
    observations: Array
    actions: Array
    log_probs: Array
    advantages: Array
    targets: Array


def cartpole(states: Array, actions: Array) -> tuple[Array, Array]:
    x, speed, angle, spin = states.T
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    push = (20.0 * actions - 10.0 + 0.05 * spin**2 * sin) / 1.1
    turning = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
    states = states + 0.02 * jnp.stack([speed, push - 0.05 * turning * cos / 1.1, spin, turning], axis=1)
    return states, (jnp.abs(x + 0.02 * speed) > 2.4) | (jnp.abs(angle + 0.02 * spin) > 12 * jnp.pi / 180)


class Trainer:
    def __init__(self, config: dict[str, Any]) -> None:
        self.ppo, self.envs, self.limit = config["ppo"], config["env"]["n_envs"], config["env"]["max_episode_steps"]
        self.activation = {"tanh": jnp.tanh, "relu": jax.nn.relu}[config["network"]["activation"]]
        widths = [OBSERVATIONS, *config["network"]["hidden"]]
        self.actor, self.critic = (list(itertools.pairwise([*widths, out])) for out in (ACTIONS, 1))

    def start(self, key: Array) -> Learner:
        keys = iter(jax.random.split(key, 2 * len(self.actor) + 2))
        parts = []
        for layers, last_gain in (self.actor, 0.01), (self.critic, 1.0):
            for i, shape in enumerate(layers):
                gain = last_gain if i == len(layers) - 1 else 2**0.5
                parts += [jax.nn.initializers.orthogonal(gain)(next(keys), shape).ravel(), jnp.zeros(shape[1])]
        parameters = jnp.concatenate(parts)
        states = jax.random.uniform(next(keys), (self.envs, OBSERVATIONS), minval=-0.05, maxval=0.05)
        zeros = jnp.zeros_like(parameters)
        return Learner(parameters, zeros, zeros, jnp.zeros(()), states, jnp.zeros(self.envs), next(keys))

    def networks(self, parameters: Array) -> tuple[list[Array], list[Array]]:
        shapes = [shape for i, o in self.actor + self.critic for shape in ((i, o), (1, o))]
        parts = jnp.split(parameters, list(itertools.accumulate(i * o for i, o in shapes))[:-1])
        parts = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return parts[: len(parts) // 2], parts[len(parts) // 2 :]

    def forward(self, network: list[Array], x: Array) -> Array:
        for i in range(0, len(network), 2):
            x = (self.activation(x) if i else x) @ network[i] + network[i + 1]
        return x

    def rollout(self, learner: Learner, key: Array) -> tuple[Learner, Samples, Array]:
        actor, critic = self.networks(learner.parameters)
        shape, (action_key, reset_key) = (self.ppo["n_steps"], self.envs), jax.random.split(key)
        noise = jax.random.logistic(action_key, shape)
        firsts = jax.random.uniform(reset_key, (*shape, OBSERVATIONS), minval=-0.05, maxval=0.05)

        def step(carry: tuple[Array, Array], drawn: tuple[Array, Array]) -> tuple[tuple[Array, Array], list[Array]]:
            states, elapsed = carry
            logits = self.forward(actor, states)
            margin = logits[:, 1] - logits[:, 0]
            actions = margin + drawn[0] > 0
            after, fell = cartpole(states, actions)
            ended = fell | (elapsed + 1 >= self.limit)
            carry = jnp.where(ended[:, None], drawn[1], after), jnp.where(ended, 0, elapsed + 1)
            return carry, [states, actions, margin, ended]

        carry = learner.states, learner.elapsed
        (states, elapsed), (seen, actions, margins, ended) = lax.scan(step, carry, (noise, firsts))
        values = self.forward(critic, jnp.concatenate([seen, states[None]]))[..., 0]
        discounts = self.ppo["gamma"] * ~ended

        def trace(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            advantage = now[0] + now[1] * self.ppo["gae_lambda"] * later
            return advantage, advantage

        deltas = 1 + discounts * values[1:] - values[:-1]
        _, advantages = lax.scan(trace, jnp.zeros(self.envs), (deltas, discounts), reverse=True)
        log_probs = jax.nn.log_sigmoid(jnp.where(actions, margins, -margins))
        samples = Samples(seen, actions, log_probs, advantages, advantages + values[:-1])
        return learner._replace(states=states, elapsed=elapsed), samples, ended.sum()

    def loss(self, parameters: Array, batch: Samples) -> Array:
        actor, critic = self.networks(parameters)
        logits = self.forward(actor, batch.observations)
        margins = logits[:, 1] - logits[:, 0]
        ratio = jnp.exp(jax.nn.log_sigmoid(jnp.where(batch.actions, margins, -margins)) - batch.log_probs)
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std(ddof=1) + 1e-8)
        clipped = ratio.clip(1 - self.ppo["clip_range"], 1 + self.ppo["clip_range"])
        errors = self.forward(critic, batch.observations)[:, 0] - batch.targets
        loss: Array = self.ppo["vf_coef"] * errors**2 - jnp.minimum(ratio * advantages, clipped * advantages)
        return loss.mean()

    def optimize(self, learner: Learner, batch: Samples) -> tuple[Learner, None]:
        gradient = jax.grad(self.loss)(learner.parameters, batch)
        gradient *= jnp.minimum(1, self.ppo["max_grad_norm"] / (jnp.linalg.norm(gradient) + 1e-6))
        mean, square = 0.9 * learner.mean + 0.1 * gradient, 0.999 * learner.square + 0.001 * gradient**2
        updates = learner.updates + 1
        direction = mean / (1 - 0.9**updates) / (jnp.sqrt(square / (1 - 0.999**updates)) + 1e-5)
        parameters = learner.parameters - self.ppo["learning_rate"] * direction
        return learner._replace(parameters=parameters, mean=mean, square=square, updates=updates), None

    def iterate(self, learner: Learner) -> tuple[Learner, Array]:
        key, rollout_key, order_key = jax.random.split(learner.key, 3)
        learner, samples, episodes = self.rollout(learner._replace(key=key), rollout_key)
        size = self.ppo["n_steps"] * self.envs
        flat = [x.reshape(size, *x.shape[2:]) for x in samples]

        def epoch(learner: Learner, key: Array) -> tuple[Learner, None]:
            order = jax.random.permutation(key, size).reshape(-1, self.ppo["batch_size"])
            return lax.scan(self.optimize, learner, Samples(*(x[order] for x in flat)))

        learner, _ = lax.scan(epoch, learner, jax.random.split(order_key, self.ppo["n_epochs"]))
        return learner, episodes


def main() -> None:
    config = json.load(sys.stdin)
    if config["env"]["id"] != "CartPole-v1":
        sys.exit("this peer has only CartPole-v1")
    jax.config.update("jax_default_matmul_precision", "float32")  # type: ignore[no-untyped-call]
    trainer, seeds, key = Trainer(config), config["seeds"], jax.random.key(config["seed"])
    if seeds == 1:
        learner, iterate = trainer.start(key), jax.jit(trainer.iterate)
    else:
        learner, iterate = jax.vmap(trainer.start)(jax.random.split(key, seeds)), jax.jit(jax.vmap(trainer.iterate))

    learner, episodes = iterate(learner)  # which compiles
    first, iterations, start = float(episodes.sum()), 0, time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        learner, episodes = iterate(learner)
        episodes.block_until_ready()
        iterations += 1
    seconds, steps = time.perf_counter() - start, seeds * trainer.envs * trainer.ppo["n_steps"]
    lengths = [steps / max(count, 1) for count in (first, float(episodes.sum()))]
    device = jax.devices()[0].device_kind
    print(json.dumps({"steps_per_second": iterations * steps / seconds, "device": device, "episode_lengths": lengths}))


if __name__ == "__main__":
    main()
