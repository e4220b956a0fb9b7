// Matrix products, c(m, n) = start(n) + the sum over k of a(m, k) * b(k, n), in square tiles of two sizes.
//
// In float32 each result is one chain of fused multiply-adds in the order of k. In bfloat16 it is one chain of the tensor
// cores' steps, a slice each. So a result's bytes depend neither on the size of its tile nor on its place there.
// A product P supplies:
//
//   Args, and shape(args): its largest sizes, by which the launch was laid out
//   P(seed, args, shard)
//   int height, width, first, end: its sizes, and the range of k
//   Matrix a, b; kAlongA, kAlongB: which way they lie
//   bool wants_any(top, rows), which a whole block calls
//   Quad start(n), prior(m, n); void store(m, n, sums, prior): each for four columns from n on
//   void store_column(n, sum), which gets the sum over k of b(k, n), unrounded, if kSumsColumns
#pragma once

#include "slice.cuh"
#include "tensor_core.cuh"

namespace rl {

struct Shape {
  int64_t height, width;
};

// Results is what a thread adds up, in both precisions. A tile has two warps down, and one across for every 32 columns. In each
// 32x32 results of its warp, a thread has a quad of rows, and two quads of columns that lie 16 apart.
template <int side>
struct Results {
  static constexpr int kDown = side / 64, kAcross = 2, kWarpQuads = 32 / kQuad;

  Quad sums[kDown * kQuad][kAcross];

  // These count quads from the tile's corner.
  __device__ static int warp_top() { return threadIdx.x / kWarp % 2 * kDown * kWarpQuads; }
  __device__ static int warp_left() { return threadIdx.x / kWarp / 2 * kWarpQuads; }
  __device__ static int row_quad(int i) { return warp_top() + i * kWarpQuads + group(); }
  __device__ static int column_quad(int j) { return warp_left() + j * kWarpQuads / kAcross + member(); }

  // Lanes come in groups of four. Those that read shared memory together get groups that lie 4 apart, and so different banks.
  __device__ static int group() { return threadIdx.x % kWarp / 8 + (threadIdx.x & 4); }
  __device__ static int member() { return threadIdx.x % 4; }

  template <class A, class B>
  __device__ void add_in_float32(const A& a, const B& b) {
#pragma unroll(side == kLargeTile && B::kAlong ? 1 : kSlice / kQuad)  // whichever spills fewer registers
    for (int q = 0; q < kSlice / kQuad; q++) {
      Square as[kDown];
#pragma unroll
      for (int i = 0; i < kDown; i++) as[i] = a.square(row_quad(i), q);
#pragma unroll
      for (int j = 0; j < kAcross; j++) {
        const Square bs = b.square(column_quad(j), q);
#pragma unroll
        for (int step = 0; step < kQuad * kQuad; step++) {
          // One loaded quad of b is used up before the next, which spares registers.
          const int k = B::kAlong ? step % kQuad : step / kQuad, n = B::kAlong ? step / kQuad : step % kQuad;
#pragma unroll
          for (int m = 0; m < kDown * kQuad; m++) sums[m][j].at[n] = fmaf(as[m / kQuad].at[m % kQuad][k], bs.at[n][k], sums[m][j].at[n]);
        }
      }
    }
  }

  // The tensor cores do not mind which lines they get, nor the order of k as long as a and b agree. So a lane gives them whole
  // squares: its group's lines, at its own quad of k. It gets the columns of groups 2t and 2t + 1, which are its column_quads.
  template <class A, class B>
  __device__ void add_in_bfloat16(const A& a, const B& b) {
    const auto pair = [](const Square& s, int line, int half) { return bfloat16_pair(s.at[line][2 * half], s.at[line][2 * half + 1]); };
    const Square bs = b.square(warp_left() + group(), member());
    uint32_t columns[kQuad][2];
#pragma unroll
    for (int n = 0; n < kQuad; n++) columns[n][0] = pair(bs, n, 0), columns[n][1] = pair(bs, n, 1);
#pragma unroll
    for (int i = 0; i < kDown; i++) {
      const Square as = a.square(row_quad(i), member());
#pragma unroll
      for (int m = 0; m < kQuad; m += 2) {
        const uint32_t rows[] = {pair(as, m, 0), pair(as, m + 1, 0), pair(as, m, 1), pair(as, m + 1, 1)};
        Quad *upper = sums[i * kQuad + m], *lower = sums[i * kQuad + m + 1];
#pragma unroll
        for (int n = 0; n < kQuad; n++) warp_product(upper[0].at[n], upper[1].at[n], lower[0].at[n], lower[1].at[n], rows, columns[n]);
      }
    }
  }

  // each visits the i-th quad of rows, as far as it is inside the product.
  template <class P, class Visit>
  __device__ void each(const P& p, int top, int left, int i, Visit visit) {
#pragma unroll
    for (int r = 0; r < kQuad; r++) {
#pragma unroll
      for (int j = 0; j < kAcross; j++) {
        const int m = top + row_quad(i) * kQuad + r, n = left + column_quad(j) * kQuad;
        if (m < p.height && n < p.width) visit(m, n, sums[i * kQuad + r][j], r * kAcross + j);
      }
    }
  }

  template <class P>
  __device__ void start(const P& p, int left) {
#pragma unroll
    for (int j = 0; j < kAcross; j++) {
      const int n = left + column_quad(j) * kQuad;
      const Quad first = n < p.width ? p.start(n) : Quad{};
#pragma unroll
      for (int m = 0; m < kDown * kQuad; m++) sums[m][j] = first;
    }
  }

  template <class P>
  __device__ void store(const P& p, int top, int left) {
#pragma unroll
    for (int i = 0; i < kDown; i++) {
      // The reads come before the writes, so that they wait for memory together.
      Quad priors[kQuad * kAcross] = {};
      each(p, top, left, i, [&](int m, int n, const Quad&, int number) { priors[number] = p.prior(m, n); });
      each(p, top, left, i, [&](int m, int n, const Quad& quad, int number) { p.store(m, n, quad, priors[number]); });
    }
  }
};

// product needs a block of 2 * side threads for each tile of each shard, and shared memory for its ring of slices.
template <class P, int side, bool bfloat16>
__device__ void product(const Seed& seed, const typename P::Args& args) {
  const Shape shape = P::shape(args);
  const unsigned across = (unsigned(shape.width) + side - 1) / side, down = (unsigned(shape.height) + side - 1) / side;
  const unsigned tile = unsigned(seed.index);
  const int left = tile % across * side, top = tile / across % down * side;
  const P p(seed, args, tile / across / down);
  if (top >= p.height || !p.wants_any(top, side)) return;

  struct Slices {
    Slice<side, P::kAlongA> a;
    Slice<side, P::kAlongB> b;
  };
  static_assert(sizeof(Slices) == side * kSliceLineBytes);
  constexpr int kRing = side == kLargeTile ? kLargeRing : kSmallRing;
  RL_LAUNCH_SHARED(Quad, memory);
  Slices* const ring = reinterpret_cast<Slices*>(memory);
  Courier<side, P::kAlongA> a(p.a, top, p.height, p.first, p.end);
  Courier<side, P::kAlongB> b(p.b, left, p.width, p.first, p.end);
  // The padding's product is -0, the one number whose addition changes no bit of any sum.
  const auto fetch = [&](Slices& to, int k) {
    if (k < p.end) a.fetch(to.a, k, p.end, -0.0f), b.fetch(to.b, k, p.end, 0.0f);
  };
#pragma unroll 1
  for (int i = 0; i < kRing - 1; i++) fetch(ring[i], p.first + i * kSlice), commit_copies();

  Results<side> results;
  results.start(p, left);
  // The tensor cores need a whole warp or none of it.
  const bool busy = top + (bfloat16 ? results.warp_top() : results.row_quad(0)) * kQuad < p.height &&
                    left + (bfloat16 ? results.warp_left() : results.column_quad(0)) * kQuad < p.width;
  const bool summing = P::kSumsColumns && top == 0 && threadIdx.x < side && left + int(threadIdx.x) < p.width;
  float column = 0;
  int k = p.first, ready = 0, spent = kRing - 1;
  const auto turn = [&](auto refill) {
    await_copies<kRing - 2>();
    __syncthreads();
    refill(ring[spent]), commit_copies();
    const Slices& slices = ring[ready];
    if (busy) {
      if constexpr (bfloat16) {
        results.add_in_bfloat16(slices.a, slices.b);
      } else {
        results.add_in_float32(slices.a, slices.b);
      }
    }
    if (summing) {
#pragma unroll 1
      for (int first = 0; first < kSlice; first += kQuad) {
        const float* own = reinterpret_cast<const float*>(slices.b.quads + slices.b.index(first, 0)) + threadIdx.x;
#pragma unroll
        for (int i = 0; i < kQuad; i++) column += own[i * side];
      }
    }
    k += kSlice, spent = ready, ready = ready + 1 < kRing ? ready + 1 : 0;
  };
  // Most slices take the first loop, which has nothing to check.
  if (a.plain() && b.plain()) {
#pragma unroll 1
    while (k <= p.end - kRing * kSlice) turn([&](Slices& to) { a.fetch_whole(to.a), b.fetch_whole(to.b); });
  }
#pragma unroll 1
  while (k < p.end) turn([&](Slices& to) { fetch(to, k + (kRing - 1) * kSlice); });

  // Finding the results' addresses anew is cheaper than the registers that would keep them through the loops.
  const P ending(seed, args, tile / across / down);
  if (busy) results.store(ending, top, left);
  if constexpr (P::kSumsColumns) {
    if (summing) ending.store_column(left + threadIdx.x, column);
  }
}

}  // namespace rl

// Either size has 16 warps on a multiprocessor, with 128 registers for each thread.
#define RL_TILE_KERNEL(name, P, side, bfloat16)                                                                   \
  RL_BOUNDED_ENTRY(name, P::Args, 2 * side, 256 / side) {                                                         \
    rl::as_seed(frame, blockIdx.x, [&](const rl::Seed& seed) { rl::product<P, side, bfloat16>(seed, args); }); \
  }

// RL_PRODUCT defines a kernel for each size and precision.
#define RL_PRODUCT(name, P)                                  \
  RL_TILE_KERNEL(name##_small, P, rl::kSmallTile, false)     \
  RL_TILE_KERNEL(name##_large, P, rl::kLargeTile, false)     \
  RL_TILE_KERNEL(name##_small_bf16, P, rl::kSmallTile, true) \
  RL_TILE_KERNEL(name##_large_bf16, P, rl::kLargeTile, true)
