// backend.Reset and backend.Step for any environment. A family's .cu file describes one environment:
//
//   #include "kernels/cuda/environment.cuh"
//
//   struct CartPole {
//     static constexpr int kState = 4, kObservation = 4, kControl = 1;
//     __device__ static void reset(float* state, const float* options, rl::Key key);
//     // step returns whether the episode terminated.
//     __device__ static bool step(float* state, const float* control, const float* options, float& reward);
//     __device__ static void observe(float* observation, const float* state, const float* options);
//   };
//   RL_ENVIRONMENT(cartpole, CartPole)
//
// and gets the kernels cartpole_reset and cartpole_step. Names must differ across families. Products and sums are
// never fused unless the source calls fmaf, so the same formulas round as they do in Go.
#pragma once

#include "tensor.cuh"

namespace rl {

struct Envs {
  Tensor options, limit, state, elapsed, episodes;
  int64_t purpose;
};

struct ResetArgs {
  Envs envs;
  Tensor observation;
};

struct StepArgs {
  Envs envs;
  Tensor control, reward, terminated, truncated, next, observation;
  int64_t no_reset;
};

template <int n>
__device__ inline void copy_row(float* to, const float* from) {
  for (int i = 0; i < n; i++) to[i] = from[i];
}

template <class Env>
__device__ void begin_episode(const Seed& seed, const Envs& envs, float* state) {
  const int64_t e = seed.index;
  const uint32_t episode = seed.at<uint32_t>(envs.episodes)[e]++;
  Env::reset(state, seed.floats(envs.options), seed.key().stream(uint32_t(envs.purpose), uint32_t(e)).at(episode, 0));
  seed.ints(envs.elapsed)[e] = 0;
}

template <class Env>
__device__ void reset(const Seed& seed, const ResetArgs& a) {
  const int64_t e = seed.index;
  float state[Env::kState] = {};
  begin_episode<Env>(seed, a.envs, state);
  copy_row<Env::kState>(seed.floats(a.envs.state) + e * Env::kState, state);
  Env::observe(seed.floats(a.observation) + e * Env::kObservation, state, seed.floats(a.envs.options));
}

template <class Env>
__device__ void step(const Seed& seed, const StepArgs& a) {
  const int64_t e = seed.index;
  const float* options = seed.floats(a.envs.options);
  float* stored = seed.floats(a.envs.state) + e * Env::kState;
  float state[Env::kState], observation[Env::kObservation], reward = 0;
  copy_row<Env::kState>(state, stored);

  const bool terminated = Env::step(state, seed.floats(a.control) + e * Env::kControl, options, reward);
  const int32_t elapsed = ++seed.ints(a.envs.elapsed)[e];
  const bool truncated = !terminated && elapsed >= *seed.ints(a.envs.limit);
  seed.floats(a.reward)[e] = reward;
  seed.ints(a.terminated)[e] = terminated;
  seed.ints(a.truncated)[e] = truncated;
  Env::observe(observation, state, options);
  copy_row<Env::kObservation>(seed.floats(a.next) + e * Env::kObservation, observation);

  if ((terminated || truncated) && !a.no_reset) {
    begin_episode<Env>(seed, a.envs, state);
    Env::observe(observation, state, options);
  }
  copy_row<Env::kObservation>(seed.floats(a.observation) + e * Env::kObservation, observation);
  copy_row<Env::kState>(stored, state);
}

}  // namespace rl

#define RL_ENVIRONMENT(name, Env)                               \
  RL_THREAD_KERNEL(name##_reset, rl::ResetArgs, rl::reset<Env>) \
  RL_THREAD_KERNEL(name##_step, rl::StepArgs, rl::step<Env>)
