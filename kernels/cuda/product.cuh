// Matrix products, c(m, n) = start(n) + the sum over k of a(m, k) * b(k, n).
//
// There are two ways to compute one: in tiles, or with a thread for each result, which suits a thin matrix. Both run
// the same chain of fused multiply-adds in the order of k, so they give the same bytes. A product P supplies:
//
//   Args, and shape(args): its largest sizes, by which the launch was laid out
//   P(seed, args, shard)
//   int64_t height, width; Range depth
//   float a(m, k), b(k, n), start(n); kAlongA, kAlongB: whether k is the index that is contiguous in memory
//   bool wanted(m); void store(m, n, sum)
//   void store_column(n, sum), which gets the sum over k of b(k, n), if kSumsColumns
#pragma once

#include "common.cuh"

namespace rl {

struct Shape {
  int64_t height, width;
};

// thin_product needs a thread for each result of each shard.
template <class P>
__device__ void thin_product(const Seed& seed, const typename P::Args& args) {
  const Shape shape = P::shape(args);
  const int64_t n = seed.index % shape.width, line = seed.index / shape.width, m = line % shape.height;
  const P p(seed, args, line / shape.height);
  if (m >= p.height || !p.wanted(m)) return;

  float sum = p.start(n), column = 0;
#pragma unroll 8
  for (int64_t k = p.depth.first; k < p.depth.end(); k++) {
    const float b = p.b(k, n);
    sum = fmaf(p.a(m, k), b, sum);
    column += b;
  }
  p.store(m, n, sum);
  if constexpr (P::kSumsColumns) {
    if (m == 0) p.store_column(n, column);
  }
}

// A block computes kTile x kTile results, kSlice values of k at a time. Each thread keeps kQuad x kQuad in registers.
constexpr int kSlice = 16, kQuads = kTile / kQuad;
static_assert(kQuads * kQuads == kThreads && kTile * kSlice == kQuad * kThreads);

// A Slice is one operand's numbers for a tile. The spare Quad spreads a column over the banks.
struct Slice {
  Quad line[kSlice][kQuads + 1];
};

__device__ Slice* shared_slices() {
  __shared__ Slice slices[2];
  return slices;
}

// Courier carries a thread's four numbers of a slice from global to shared memory. Neighbouring threads take
// neighbouring addresses, whichever way the operand lies.
template <bool along>
struct Courier {
  float held[kQuad];

  __device__ static int k(int j) { return along ? threadIdx.x % kSlice : threadIdx.x / kTile + j * (kThreads / kTile); }
  __device__ static int i(int j) { return along ? threadIdx.x / kSlice + j * (kThreads / kSlice) : threadIdx.x % kTile; }

  template <class Read>
  __device__ void fetch(Read read) {
#pragma unroll
    for (int j = 0; j < kQuad; j++) held[j] = read(i(j), k(j));
  }

  __device__ void deliver(Slice& slice) const {
#pragma unroll
    for (int j = 0; j < kQuad; j++) slice.line[k(j)][i(j) / kQuad].at[i(j) % kQuad] = held[j];
  }
};

// tiled_product needs a block for each tile of each shard.
template <class P>
__device__ void tiled_product(const Seed& seed, const typename P::Args& args) {
  const Shape shape = P::shape(args);
  const int64_t across = divide_up(shape.width, kTile), down = divide_up(shape.height, kTile);
  const int64_t left = seed.index % across * kTile, top = seed.index / across % down * kTile;
  const P p(seed, args, seed.index / across / down);
  const int64_t probe = top + threadIdx.x % kTile;
  if (!__syncthreads_or(probe < p.height && p.wanted(probe))) return;

  const int x = threadIdx.x % kQuads, y = threadIdx.x / kQuads;
  float sums[kQuad][kQuad], columns[kQuad] = {};
#pragma unroll
  for (int j = 0; j < kQuad; j++) {
    const int64_t n = left + x * kQuad + j;
    const float start = n < p.width ? p.start(n) : 0;
#pragma unroll
    for (int i = 0; i < kQuad; i++) sums[i][j] = start;
  }

  Courier<P::kAlongA> a;
  Courier<P::kAlongB> b;
  // The padding's product is -0, the one number whose addition changes no bit of any sum.
  const auto fetch = [&](int64_t k0) {
    a.fetch([&](int i, int k) { return top + i < p.height && k0 + k < p.depth.end() ? p.a(top + i, k0 + k) : -0.0f; });
    b.fetch([&](int i, int k) { return left + i < p.width && k0 + k < p.depth.end() ? p.b(k0 + k, left + i) : 0.0f; });
  };
  Slice* slices = shared_slices();
  fetch(p.depth.first);
  for (int64_t k0 = p.depth.first; k0 < p.depth.end(); k0 += kSlice) {
    a.deliver(slices[0]);
    b.deliver(slices[1]);
    __syncthreads();
    fetch(k0 + kSlice);  // in flight during the arithmetic
#pragma unroll
    for (int k = 0; k < kSlice; k++) {
      const Quad as = slices[0].line[k][y], bs = slices[1].line[k][x];
#pragma unroll
      for (int i = 0; i < kQuad; i++) {
#pragma unroll
        for (int j = 0; j < kQuad; j++) sums[i][j] = fmaf(as.at[i], bs.at[j], sums[i][j]);
        columns[i] += bs.at[i];
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kQuad; i++) {
    const int64_t m = top + y * kQuad + i;
    if (m >= p.height || !p.wanted(m)) continue;
#pragma unroll
    for (int j = 0; j < kQuad; j++) {
      const int64_t n = left + x * kQuad + j;
      if (n >= p.width) continue;
      p.store(m, n, sums[i][j]);
      if constexpr (P::kSumsColumns) {
        if (m == 0) p.store_column(n, columns[j]);
      }
    }
  }
}

}  // namespace rl

// RL_PRODUCT defines the kernels name_thin and name_tiled.
#define RL_PRODUCT(name, P)                                    \
  RL_THREAD_KERNEL(name##_thin, P::Args, rl::thin_product<P>) \
  RL_BLOCK_KERNEL(name##_tiled, P::Args, rl::tiled_product<P>)
