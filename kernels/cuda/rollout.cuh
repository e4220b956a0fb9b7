// backend.Corrupt, backend.Discount and backend.Advantages. The last two walk through time with a thread for each
// environment, so neighbouring threads read neighbouring numbers.
#pragma once

#include "common.cuh"

namespace rl {

// Ends tells whether an episode ended at a sample.
struct Ends {
  const int32_t *terminated, *truncated;

  __device__ Ends(const Seed& seed, const Rollout& r) : terminated(seed.ints(r.terminated)), truncated(seed.ints(r.truncated)) {}
  __device__ bool operator()(int64_t i) const { return terminated[i] | truncated[i]; }
};

// Corruption is a backend.CorruptionSettings.
struct Corruption {
  enum Kind { kUniform, kGaussian, kFlip, kDrop, kSpike };
  float kind, probability, slope, scale, from, to;

  __device__ float spoil(float reward, Key key, uint32_t sample) const {
    if (kind == kUniform) return reward + scale * (2 * key.uniform(sample, 1) - 1);
    if (kind == kGaussian) return reward + scale * key.normal(sample, 1);
    if (kind == kFlip) return -reward;
    if (kind == kSpike) return key.uniform(sample, 1) < 0.5f ? -scale : scale;
    return 0;
  }
};

__device__ void corrupt(const Seed& seed, const Corrupt& a) {
  const Corruption s = *seed.at<Corruption>(a.settings);
  const Key key = seed.key(a.stream);
  const uint32_t sample = uint32_t(seed.index);
  const float t = float(seed.index / a.envs), reward = seed.floats(a.clean)[seed.index];
  const bool spoilt = t >= s.from && t < s.to && key.uniform(sample, 0) < s.probability + s.slope * t;
  seed.floats(a.reported)[seed.index] = spoilt ? s.spoil(reward, key, sample) : reward;
}

__device__ void discount(const Seed& seed, const DiscountArgs& a) {
  const Range steps = current(seed, a.steps);
  const Ends ends(seed, a.rollout);
  const float gamma = *seed.floats(a.gamma), *reward = seed.floats(a.reward);
  float *returns = seed.floats(a.returns), running = seed.floats(a.running)[seed.index];
  for (int64_t t = steps.first; t < steps.end(); t++) {
    const int64_t i = t * a.rollout.envs + seed.index;
    const bool ended = ends(i);
    returns[i] = running = running * gamma + reward[i];
    if (ended) running = 0;
  }
  seed.floats(a.running)[seed.index] = running;
}

// advantages counts its chunks from the rollout's end.
__device__ void advantages(const Seed& seed, const AdvantagesArgs& a) {
  const Range back = current(seed, a.steps);
  const int64_t envs = a.rollout.envs;
  const Ends ends(seed, a.rollout);
  const float gamma = *seed.floats(a.gamma), decay = gamma * *seed.floats(a.lambda);
  const float *rewards = seed.floats(a.reward), *values = seed.floats(a.value), *finals = seed.floats(a.final_value);
  float *deltas = seed.floats(a.delta), *advantages = seed.floats(a.advantage), *targets = seed.floats(a.target);

  int64_t i = (a.steps.total - back.first) * envs + seed.index;
  float next = values[i], trace = back.first > 0 ? advantages[i] : 0;
  for (int64_t left = back.count; left > 0; left--) {
    i -= envs;
    const float value = values[i], reward = rewards[i];
    if (ends(i)) next = ends.terminated[i] ? 0 : finals[i], trace = 0;
    const float delta = reward + gamma * next - value;
    trace = delta + decay * trace, next = value;
    deltas[i] = delta, advantages[i] = trace, targets[i] = trace + value;
  }
}

}  // namespace rl

RL_THREAD_KERNEL(corrupt, rl::Corrupt, rl::corrupt)
RL_THREAD_KERNEL(discount, rl::DiscountArgs, rl::discount)
RL_THREAD_KERNEL(advantages, rl::AdvantagesArgs, rl::advantages)
