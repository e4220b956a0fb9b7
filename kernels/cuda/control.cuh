// The operations of backend/ops.go.
#pragma once

#include "sums.cuh"

namespace rl {

__device__ void copy_word(const Seed& seed, const Copy& a) {
  seed.ints(a.to)[seed.index] = seed.ints(a.from)[seed.index];
}

__device__ void clear_word(const Seed& seed, const Clear& a) { seed.ints(a.tensor)[seed.index] = 0; }

__device__ void accumulate(const Seed& seed, const Accumulate& a) {
  seed.doubles(a.totals)[seed.index] += seed.index < a.values.len ? seed.floats(a.values)[seed.index] : 1;
}

__device__ void stop_above(const Seed& seed, const StopAbove& a) {
  const float limit = *seed.floats(a.limit);
  if (limit > 0 && *seed.floats(a.value) > limit) seed.active() = 0;
}

__device__ inline double block_min(double x) {
  return block_reduce(x, [](double a, double b) { return a < b ? a : b; });
}

// Only a seed's one block may call report_fault, after a barrier: others could see the mask change under them.
__device__ inline void report_fault(const Seed& seed, const CheckFiniteArgs& a, double first) {
  if (threadIdx.x != 0 || first == a.values.len) return;
  seed.active() = 0;
  seed.ints(a.fault)[0] = int32_t(a.code);
  seed.ints(a.fault)[1] = int32_t(int64_t(first));
}

__device__ void check_finite(const Seed& seed, const CheckFiniteArgs& a) {
  constexpr int32_t kExponent = 0x7f800000;
  const int32_t* bits = seed.ints(a.values);
  const Range range = own_part(seed, a.values.len);
  int64_t own = a.values.len;
  for (int64_t i = range.first + threadIdx.x; i < range.end(); i += kThreads) {
    if ((bits[i] & kExponent) == kExponent) own = smaller(own, i);
  }
  const double first = block_min(double(own));
  if (!a.firsts.len) {
    report_fault(seed, a, first);
  } else if (threadIdx.x == 0) {
    seed.doubles(a.firsts)[seed.index] = first;
  }
}

__device__ void check_finite_merge(const Seed& seed, const CheckFiniteArgs& a) {
  double own = double(a.values.len);
  for (int64_t i = threadIdx.x; i < a.firsts.len; i += kThreads) own = fmin(own, seed.doubles(a.firsts)[i]);
  report_fault(seed, a, block_min(own));
}

__device__ void shuffle(const Seed& seed, const Shuffle& a) {
  seed.at<uint32_t>(a.order)[seed.index] =
      permute(seed.key(a.stream), uint32_t(seed.table()[a.epoch]), uint32_t(a.order.len), uint32_t(seed.index));
}

}  // namespace rl

RL_THREAD_KERNEL(copy_words, rl::Copy, rl::copy_word)
RL_THREAD_KERNEL(clear_words, rl::Clear, rl::clear_word)
RL_THREAD_KERNEL(accumulate, rl::Accumulate, rl::accumulate)
RL_THREAD_KERNEL(stop_above, rl::StopAbove, rl::stop_above)
RL_BLOCK_KERNEL(check_finite, rl::CheckFiniteArgs, rl::check_finite)
RL_BLOCK_KERNEL(check_finite_merge, rl::CheckFiniteArgs, rl::check_finite_merge)
RL_THREAD_KERNEL(shuffle, rl::Shuffle, rl::shuffle)
