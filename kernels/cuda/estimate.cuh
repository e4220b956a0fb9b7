// The operations of backend/ops_estimate.go.
#pragma once

#include "head.cuh"

namespace rl {

// transitions has a thread for each number of an observation. The first of a row's also describes its action.
__device__ void transitions(const Seed& seed, const TransitionsArgs& a) {
  const int64_t samples = a.continues.len, width = a.next.len / samples, row = seed.index / width, column = seed.index % width;
  float* features = seed.floats(a.features) + row * (a.features.len / samples);
  const float before = seed.floats(a.observation)[seed.index];
  features[column] = before, features[width + column] = seed.floats(a.next)[seed.index] - before;
  if (column > 0) return;

  seed.floats(a.continues)[row] = float(1 - seed.ints(a.terminated)[row]);
  const float *action = seed.floats(a.action) + row * a.head.actions, *low = seed.floats(a.low), *high = seed.floats(a.high);
  features += 2 * width;
  for (const Segment& s : segments_of(seed, a.head)) {
    for (int64_t c = 0; c < s.size; c++) {
      if (s.gaussian) {
        const float x = clip(action[s.action + c], low[s.action + c], high[s.action + c]);
        features[c] = x, features[s.size + c] = x * x;
      } else {
        features[c] = float(action[s.action] == float(c));
      }
    }
    features += s.gaussian ? 2 * s.size : s.size;
  }
}

__device__ void gather(const Seed& seed, const Gather& a) {
  seed.floats(a.out)[seed.index] = seed.floats(a.values)[seed.ints(a.rows)[seed.index]];
}

__device__ void replace(const Seed& seed, const Replace& a) {
  const bool replaced = *seed.ints(a.if_) && seed.floats(a.only)[seed.index] != 0;
  seed.floats(a.out)[seed.index] = seed.floats(replaced ? a.with : a.values)[seed.index];
}

}  // namespace rl

RL_THREAD_KERNEL(transitions, rl::TransitionsArgs, rl::transitions)
RL_THREAD_KERNEL(gather, rl::Gather, rl::gather)
RL_THREAD_KERNEL(replace, rl::Replace, rl::replace)
