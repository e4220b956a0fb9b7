// backend.Sample for one row.
#pragma once

#include "head.cuh"

namespace rl {

// sample_from takes the row's outputs with any mask already applied.
template <bool masked>
__device__ inline void sample_from(const Seed& seed, const SampleArgs& a, const float* output) {
  const int64_t row = seed.index;
  float* action = seed.floats(a.action) + row * a.head.actions;
  const Key key = seed.key(a.stream);
  const uint32_t position = uint32_t(seed.turn(a.step) * a.log_prob.len + row);

  for (const Segment& s : segments_of(seed, a.head)) {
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
      action[s.action] = float(masked ? confine(chosen, allowed_in(seed, a.head, row) + s.output, s.size) : chosen);
    }
  }

  seed.floats(a.log_prob)[row] = log_prob_of(seed, a.head, output, action);
  float* control = seed.floats(a.control) + row * a.head.actions;
  for (int64_t c = 0; c < a.head.actions; c++) control[c] = clip(action[c], seed.floats(a.low)[c], seed.floats(a.high)[c]);
}

// sample is for a head with no mask.
__device__ inline void sample(const Seed& seed, const SampleArgs& a) {
  sample_from<false>(seed, a, seed.floats(a.output) + seed.index * a.head.outputs);
}

__device__ inline void sample_masked(const Seed& seed, const SampleMaskedArgs& a) {
  const int64_t start = seed.index * a.head.outputs;
  float* masked = seed.floats(a.masked) + start;
  apply_mask(seed, a.head, masked, seed.floats(a.output) + start, seed.index);
  sample_from<true>(seed, a, masked);
}

}  // namespace rl
