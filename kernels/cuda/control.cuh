// backend.Copy, backend.Clear and backend.Shuffle.
#pragma once

#include "tensor.cuh"

namespace rl {

__device__ inline void copy_word(const Seed& seed, const Copy& a) {
  seed.ints(a.to)[seed.index] = seed.ints(a.from)[seed.index];
}

__device__ inline void clear_word(const Seed& seed, const Clear& a) { seed.ints(a.tensor)[seed.index] = 0; }

__device__ inline void shuffle(const Seed& seed, const Shuffle& a) {
  seed.at<uint32_t>(a.order)[seed.index] =
      permute(seed.key(a.stream), uint32_t(seed.table()[a.epoch]), uint32_t(a.order.len), uint32_t(seed.index));
}

}  // namespace rl
