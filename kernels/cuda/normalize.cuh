// backend.Normalize for one number.
#pragma once

#include "common.cuh"

namespace rl {

// normalize_at also returns what it writes.
__device__ inline float normalize_at(const Seed& seed, const Normalize& a, int64_t i, int64_t column) {
  const float *shifts = seed.floats(a.scaling), *factors = shifts + a.scaling.len / 2, bound = *seed.floats(a.clip);
  return seed.floats(a.out)[i] = clip((seed.floats(a.in)[i] - shifts[column]) * factors[column], -bound, bound);
}

__device__ inline void normalize(const Seed& seed, const Normalize& a) {
  normalize_at(seed, a, seed.index, seed.index % (a.scaling.len / 2));
}

}  // namespace rl
