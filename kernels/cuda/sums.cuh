// Sums over a block, in a fixed order.
#pragma once

#include "common.cuh"

namespace rl {

constexpr int kWarps = kThreads / kWarp;

static __device__ double* warp_results() {
  __shared__ double results[kWarps];
  return results;
}

// block_reduce combines a number from every thread, in a fixed tree, and gives all of them the result.
template <class Combine>
__device__ double block_reduce(double x, Combine combine) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) x = combine(x, __shfl_down_sync(~0u, x, distance));
  double* results = warp_results();
  if (threadIdx.x % kWarp == 0) results[threadIdx.x / kWarp] = x;
  __syncthreads();
  x = results[0];
  for (int warp = 1; warp < kWarps; warp++) x = combine(x, results[warp]);
  __syncthreads();  // before the next call overwrites the results
  return x;
}

__device__ inline double block_sum(double x) {
  return block_reduce(x, [](double a, double b) { return a + b; });
}

// sum_over adds up term(i) over a range. Every thread of the block must call it.
template <class Term>
__device__ double sum_over(Range range, Term term) {
  double sum = 0;
#pragma unroll 4
  for (int64_t i = range.first + threadIdx.x; i < range.end(); i += kThreads) sum += term(i);
  return block_sum(sum);
}

}  // namespace rl
