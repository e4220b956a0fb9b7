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
// and gets the kernels cartpole_reset, cartpole_step and cartpole_play. Names must differ across families. Products
// and sums are never fused unless the source calls fmaf, so the same formulas round as they do in Go.
#pragma once

#include "play.cuh"

namespace rl {

// kAnyWidth stands for a kState or a kObservation that depends on the options.
constexpr int kAnyWidth = 0;

template <int n>
__device__ inline void copy_row(float* to, const float* from) {
  for (int i = 0; i < n; i++) to[i] = from[i];
}

// own_row is where the thread's environment has its numbers in a tensor.
__device__ inline float* own_row(const Seed& seed, const Envs& envs, const Tensor& t, int width) {
  return seed.floats(t) + seed.index * (width == kAnyWidth ? t.len / envs.elapsed.len : width);
}

// Row holds a state in registers. One of kAnyWidth is worked on where it lies.
template <int width>
struct Row {
  float *stored, values[width];

  __device__ Row(const Seed& seed, const Envs& envs, const Tensor& t) : stored(own_row(seed, envs, t, width)) {
    copy_row<width>(values, stored);
  }
  __device__ void store() const { copy_row<width>(stored, values); }
};

template <>
struct Row<kAnyWidth> {
  float* values;

  __device__ Row(const Seed& seed, const Envs& envs, const Tensor& t) : values(own_row(seed, envs, t, kAnyWidth)) {}
  __device__ void store() const {}
};

template <class Env>
__device__ void observe(const Seed& seed, const Envs& envs, const Tensor& to, float* state) {
  Env::observe(own_row(seed, envs, to, Env::kObservation), state, seed.floats(envs.options));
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
  Row<Env::kState> state(seed, a.envs, a.envs.state);
  begin_episode<Env>(seed, a.envs, state.values);
  state.store();
  observe<Env>(seed, a.envs, a.observation, state.values);
}

template <class Env>
__device__ void step(const Seed& seed, const StepArgs& a) {
  const int64_t e = seed.index;
  Row<Env::kState> state(seed, a.envs, a.envs.state);
  float reward = 0;
  const bool terminated = Env::step(state.values, seed.floats(a.control) + e * Env::kControl, seed.floats(a.envs.options), reward);
  const int32_t elapsed = ++seed.ints(a.envs.elapsed)[e];
  const bool truncated = !terminated && elapsed >= *seed.ints(a.envs.limit);
  seed.floats(a.reward)[e] = reward;
  seed.ints(a.terminated)[e] = terminated;
  seed.ints(a.truncated)[e] = truncated;
  if (a.readout.len) seed.floats(a.readout)[e] = state.values[0];
  observe<Env>(seed, a.envs, a.next, state.values);

  if ((terminated || truncated) && !a.no_reset) begin_episode<Env>(seed, a.envs, state.values);
  observe<Env>(seed, a.envs, a.observation, state.values);
  state.store();
}

template <class Env>
__device__ void play(const Seed& seed, const PlayArgs& a) {
  play_steps(seed, a, [&](const Seed& own) { step<Env>(own, a.step); });
}

}  // namespace rl

#define RL_ENVIRONMENT(name, Env)                               \
  RL_THREAD_KERNEL(name##_reset, rl::ResetArgs, rl::reset<Env>) \
  RL_THREAD_KERNEL(name##_step, rl::StepArgs, rl::step<Env>)    \
  RL_BLOCK_KERNEL(name##_play, rl::PlayArgs, rl::play<Env>, 1)
