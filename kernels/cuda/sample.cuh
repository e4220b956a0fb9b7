// backend.Sample for one row.
#pragma once

#include "head.cuh"

namespace rl {

struct SampleArgs {
  Head head;
  Tensor output;
  int64_t greedy;
  Stream stream;
  int64_t step;
  Tensor low, high, action, log_prob, control;
};

// sample_from takes the row's outputs with any mask already applied.
template <bool masked>
__device__ inline void sample_from(const Seed& seed, const SampleArgs& a, const float* output) {
  const int64_t row = seed.index;
  float* action = seed.floats(a.action) + row * a.head.actions;
  const Key key = a.stream.key(seed);
  const uint32_t position = uint32_t(seed.turn(a.step) * a.log_prob.len + row);

  for (const Segment& s : a.head.segments(seed)) {
    const float* own = output + s.output;
    if (s.gaussian) {
      const float* log_std = seed.floats(a.head.log_std) + s.log_std;
      for (int64_t c = 0; c < s.size; c++) {
        action[s.action + c] =
            a.greedy ? own[c] : own[c] + exp_or_zero(log_std[c]) * key.normal(position, uint32_t(s.action + c));
      }
    } else {
      const int64_t chosen =
          a.greedy ? likeliest(own, s.size) : Softmax(own, s.size).choose(key.uniform(position, uint32_t(s.action)));
      action[s.action] = float(masked ? confine(chosen, a.head.allowed(seed, row) + s.output, s.size) : chosen);
    }
  }

  seed.floats(a.log_prob)[row] = a.head.log_prob(seed, output, action);
  float* control = seed.floats(a.control) + row * a.head.actions;
  for (int64_t c = 0; c < a.head.actions; c++) control[c] = clip(action[c], seed.floats(a.low)[c], seed.floats(a.high)[c]);
}

// sample is for a head with no mask.
__device__ inline void sample(const Seed& seed, const SampleArgs& a) {
  sample_from<false>(seed, a, seed.floats(a.output) + seed.index * a.head.outputs);
}

struct SampleMaskedArgs {
  SampleArgs sample;
  Tensor masked;  // scratch for the outputs, which are not the operation's to change
};

__device__ inline void sample_masked(const Seed& seed, const SampleMaskedArgs& a) {
  const int64_t start = seed.index * a.sample.head.outputs;
  float* masked = seed.floats(a.masked) + start;
  a.sample.head.apply_mask(seed, masked, seed.floats(a.sample.output) + start, seed.index);
  sample_from<true>(seed, a.sample, masked);
}

}  // namespace rl
