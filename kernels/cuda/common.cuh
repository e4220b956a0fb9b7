// What several kernels share: pieces of a long operation, random streams, and sums over a block.
#pragma once

#include "tensor.cuh"

namespace rl {

__device__ inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

__device__ inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// clip leaves a NaN as it is, which fminf and fmaxf would not.
__device__ inline float clip(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

// Range is [first, first + count).
struct Range {
  int64_t first, count;

  __device__ int64_t end() const { return first + count; }
};

// piece is one of the runs of the given size that make up [0, total). The last is shorter, and any after it are empty.
__device__ inline Range piece(int64_t number, int64_t size, int64_t total) {
  const int64_t first = smaller(number * size, total);
  return {first, smaller(size, total - first)};
}

// part is one of the even shares of [0, total).
__device__ inline Range part(int64_t number, int64_t parts, int64_t total) {
  return piece(number, divide_up(total, parts), total);
}

// Chunks takes an operation's rows or steps a piece a launch, which bounds its scratch memory and each launch's time.
struct Chunks {
  int64_t counter, size, total;

  __device__ Range current(const Seed& seed) const { return piece(seed.frame.table[counter], size, total); }
};

// Stream is a backend.Stream.
struct Stream {
  int64_t purpose;
  Tensor round;

  __device__ Key key(const Seed& seed) const { return seed.key().stream(uint32_t(purpose), *seed.at<uint32_t>(round)); }
};

constexpr int kWarp = 32, kWarps = kThreads / kWarp;

__device__ double* warp_results() {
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
  for (int64_t i = range.first + threadIdx.x; i < range.end(); i += kThreads) sum += term(i);
  return block_sum(sum);
}

// sum_of adds up a Float64 tensor, such as the results of an earlier launch's blocks.
__device__ inline double sum_of(const Seed& seed, const Tensor& t) {
  const double* values = seed.doubles(t);
  return sum_over({0, t.len}, [&](int64_t i) { return values[i]; });
}

// own_part is this block's share of a seed's elements.
__device__ inline Range own_part(const Seed& seed, int64_t total) { return part(seed.index, seed.frame.share, total); }

}  // namespace rl
