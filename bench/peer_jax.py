"""Time a fully jitted PPO on CartPole, on a config from `rltrain config --json`, given on stdin, and print JSON.

It is written to be fast: one compiled program for a whole iteration, `vmap` over the seeds, all parameters in one vector
so that Adam is one fused loop, random numbers drawn a rollout at a time, unrolled loops over the steps, the critic run
once over the whole rollout, a shuffle that does not sort, and one gather for each epoch. It also takes a time limit for a
termination, which spares it a pass of the critic. It fails unless it learns.
"""

import argparse
import itertools
import json
import sys
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

OBSERVATIONS, ACTIONS = 4, 2
TILE_ROWS = 512  # on a CPU, so that activations stay in cache
LEAST_ITERATIONS = 10  # to learn in, however slow the machine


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


def shuffled(key: Array, minibatches: int, size: int) -> Array:
    """The samples of each minibatch, from a Feistel network on the two indices. `jax.random.permutation` would sort."""
    row, column = jnp.indices((minibatches, size), jnp.uint32)

    def mix(x: Array) -> Array:
        x *= jnp.uint32(0x9E3779B1)
        x = (x ^ x >> 15) * jnp.uint32(0x85EBCA6B)
        return x >> 8

    for first, second in jax.random.bits(key, (2, 2)):
        row = (row + mix(column ^ first)) % minibatches
        column = (column + mix(row ^ second)) % size
    order: Array = row * size + column
    return order


def pieces(vector: Array, sizes: list[int]) -> list[Array]:
    return jnp.split(vector, list(itertools.accumulate(sizes))[:-1])


class Trainer:
    def __init__(self, config: dict[str, Any]) -> None:
        self.ppo, self.envs, self.limit = (config["ppo"], config["env"]["n_envs"], config["env"]["max_episode_steps"])
        self.activation = {"tanh": jnp.tanh, "relu": jax.nn.relu}[config["network"]["activation"]]
        widths = [OBSERVATIONS, *config["network"]["hidden"]]
        # Each layer's inputs, outputs and initial gain. A hidden one holds the actor's weights and then the critic's.
        self.hidden = [(i, o, 2**0.5) for i, o in itertools.pairwise(widths)]
        self.heads = [(widths[-1], ACTIONS, 0.01), (widths[-1], 1, 1.0)]
        # With few rows, one product for both networks with the features first is faster. With many it is slower.
        self.stacked = self.ppo["batch_size"] <= 64

    def start(self, key: Array) -> Learner:
        keys = iter(jax.random.split(key, 2 * len(self.hidden) + 4))
        parts = []
        for copies, layers in (2, self.hidden), (1, self.heads):
            for i, o, gain in layers:
                shape, draw = ((o, i) if self.stacked else (i, o), jax.nn.initializers.orthogonal(gain))
                parts += [*(draw(next(keys), shape).ravel() for _ in range(copies)), jnp.zeros(copies * o)]
        parameters = jnp.concatenate(parts)
        states = jax.random.uniform(next(keys), (self.envs, OBSERVATIONS), minval=-0.05, maxval=0.05)
        zeros = jnp.zeros_like(parameters)
        return Learner(parameters, zeros, zeros, jnp.zeros(()), states, jnp.zeros(self.envs), next(keys))

    def networks(self, parameters: Array) -> tuple[list[Array], list[Array]]:
        """The actor's and the critic's weights and biases, with the inputs first."""
        shapes = [shape for i, o, _ in self.hidden for shape in ((i, o), (i, o), (1, o), (1, o))]
        shapes += [shape for i, o, _ in self.heads for shape in ((i, o), (1, o))]
        parts = [
            part.reshape(o, i).T if self.stacked else part.reshape(i, o)
            for part, (i, o) in zip(pieces(parameters, [i * o for i, o in shapes]), shapes, strict=True)
        ]
        return parts[0:-4:2] + parts[-4:-2], parts[1:-4:2] + parts[-2:]

    def logits_and_values(self, parameters: Array, observations: Array) -> tuple[Array, Array]:
        if not self.stacked:
            actor, critic = self.networks(parameters)
            return self.forward(actor, observations), self.forward(critic, observations)[:, 0]
        sizes = [n for i, o, _ in self.hidden for n in (2 * i * o, 2 * o)]
        parts = iter(pieces(parameters, sizes + [n for i, o, _ in self.heads for n in (i * o, o)]))
        x = observations.T
        for i, o, _ in self.hidden:
            weights = next(parts).reshape((2 * o, i) if x.ndim == 2 else (2, o, i))  # the first shares its input
            x = self.activation((weights @ x).reshape(2, o, -1) + next(parts).reshape(2, o, 1))
        actor_weights, actor_bias, critic_weights, critic_bias = parts
        return (actor_weights.reshape(ACTIONS, -1) @ x[0]).T + actor_bias, critic_weights @ x[1] + critic_bias

    def forward(self, network: list[Array], x: Array) -> Array:
        for i in range(0, len(network), 2):
            x = (self.activation(x) if i else x) @ network[i] + network[i + 1]
        return x

    def rollout(self, learner: Learner, key: Array) -> tuple[Learner, Samples, Array]:
        actor, critic = self.networks(learner.parameters)
        shape, (action_key, reset_key) = ((self.ppo["n_steps"], self.envs), jax.random.split(key))
        noise = jax.random.logistic(action_key, shape)
        firsts = jax.random.uniform(reset_key, (*shape, OBSERVATIONS), minval=-0.05, maxval=0.05)

        def step(carry: tuple[Array, Array], drawn: tuple[Array, Array]) -> tuple[tuple[Array, Array], list[Array]]:
            states, elapsed = carry
            logits = self.forward(actor, states)
            margin = logits[:, 1] - logits[:, 0]
            actions = margin + drawn[0] > 0
            after, fell = cartpole(states, actions)
            ended = fell | (elapsed + 1 >= self.limit)
            carry = (jnp.where(ended[:, None], drawn[1], after), jnp.where(ended, 0, elapsed + 1))
            return carry, [states, actions, margin, ended]

        carry = learner.states, learner.elapsed
        (states, elapsed), (seen, actions, margins, ended) = lax.scan(step, carry, (noise, firsts), unroll=4)
        values = self.forward(critic, jnp.concatenate([seen, states[None]]))[..., 0]
        discounts = self.ppo["gamma"] * ~ended

        def trace(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            advantage = now[0] + now[1] * self.ppo["gae_lambda"] * later
            return advantage, advantage

        deltas = 1 + discounts * values[1:] - values[:-1]
        _, advantages = lax.scan(trace, jnp.zeros(self.envs), (deltas, discounts), reverse=True, unroll=8)
        log_probs = jax.nn.log_sigmoid(jnp.where(actions, margins, -margins))
        samples = Samples(seen, actions, log_probs, advantages, advantages + values[:-1])
        return learner._replace(states=states, elapsed=elapsed), samples, ended.sum()

    def loss(self, parameters: Array, batch: Samples) -> Array:
        logits, values = self.logits_and_values(parameters, batch.observations)
        margins = logits[:, 1] - logits[:, 0]
        ratio = jnp.exp(jax.nn.log_sigmoid(jnp.where(batch.actions, margins, -margins)) - batch.log_probs)
        clipped = ratio.clip(1 - self.ppo["clip_range"], 1 + self.ppo["clip_range"])
        errors = values - batch.targets
        loss: Array = self.ppo["vf_coef"] * errors**2 - jnp.minimum(
            ratio * batch.advantages, clipped * batch.advantages
        )
        return loss.mean()

    def gradient(self, parameters: Array, batch: Samples) -> Array:
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std(ddof=1) + 1e-8)
        batch, (tiles, rest) = batch._replace(advantages=advantages), divmod(len(advantages), TILE_ROWS)

        def add(total: Array, tile: Samples) -> tuple[Array, None]:
            return total + jax.grad(self.loss)(parameters, tile) / tiles, None

        if tiles < 2 or rest or jax.default_backend() != "cpu":
            whole: Array = jax.grad(self.loss)(parameters, batch)
            return whole
        tiled = Samples(*(x.reshape(tiles, TILE_ROWS, *x.shape[1:]) for x in batch))
        return lax.scan(add, jnp.zeros_like(parameters), tiled)[0]

    def optimize(self, learner: Learner, batch: Samples) -> tuple[Learner, None]:
        gradient = self.gradient(learner.parameters, batch)
        gradient *= jnp.minimum(1, self.ppo["max_grad_norm"] / (jnp.linalg.norm(gradient) + 1e-6))
        mean, square = (0.9 * learner.mean + 0.1 * gradient, 0.999 * learner.square + 0.001 * gradient**2)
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
            order = shuffled(key, size // self.ppo["batch_size"], self.ppo["batch_size"])
            return lax.scan(self.optimize, learner, Samples(*(x[order] for x in flat)))

        learner, _ = lax.scan(epoch, learner, jax.random.split(order_key, self.ppo["n_epochs"]))
        return learner, episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--announce", action="store_true", help="print an empty line when the timing starts")
    args, config = parser.parse_args(), json.load(sys.stdin)
    if config["env"]["id"] != "CartPole-v1":
        sys.exit("this peer has only CartPole-v1")
    # JAX's own "bfloat16" would mean TF32 on a GPU.
    precision = "BF16_BF16_F32" if config["network"].get("precision") == "bf16" else "float32"
    jax.config.update("jax_default_matmul_precision", precision)  # type: ignore[no-untyped-call]
    trainer, seeds, key = (Trainer(config), config["seeds"], jax.random.key(config["seed"]))
    options = {"xla_cpu_prefer_vector_width": 512}  # XLA otherwise leaves half of AVX-512 unused
    if seeds == 1:
        learner, iterate = trainer.start(key), trainer.iterate
    else:
        learner, iterate = (jax.vmap(trainer.start)(jax.random.split(key, seeds)), jax.vmap(trainer.iterate))
    iterate = jax.jit(iterate, compiler_options=options if jax.default_backend() == "cpu" else None)

    learner, episodes = iterate(learner)  # which compiles
    steps = seeds * trainer.envs * trainer.ppo["n_steps"]
    first = steps / max(float(episodes.sum()), 1)
    if args.announce:
        print(flush=True)
    iterations, start, processor_start = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() - start < args.seconds or iterations < LEAST_ITERATIONS:
        learner, episodes = iterate(learner)
        episodes.block_until_ready()
        iterations += 1
    seconds, processor_seconds = (time.perf_counter() - start, time.process_time() - processor_start)
    last = steps / max(float(episodes.sum()), 1)
    if last < 2 * first:
        sys.exit(f"the JAX peer did not learn: its episodes went from {first:.0f} steps to {last:.0f}")
    result = {
        "steps_per_second": iterations * steps / seconds,
        "steps_per_processor_second": iterations * steps / processor_seconds,
        "device": jax.devices()[0].device_kind,
        "episode_lengths": [first, last],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
