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

__device__ inline void sample(const Seed& seed, const SampleArgs& a) {
  const int64_t row = seed.index;
  const float* output = seed.floats(a.output) + row * a.head.outputs;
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
    } else if (a.greedy) {
      action[s.action] = float(likeliest(own, s.size));
    } else {
      action[s.action] = float(Softmax(own, s.size).choose(key.uniform(position, uint32_t(s.action))));
    }
  }

  seed.floats(a.log_prob)[row] = a.head.log_prob(seed, output, action);
  float* control = seed.floats(a.control) + row * a.head.actions;
  for (int64_t c = 0; c < a.head.actions; c++) control[c] = clip(action[c], seed.floats(a.low)[c], seed.floats(a.high)[c]);
}

}  // namespace rl
