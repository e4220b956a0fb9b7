// What several kernels share: pieces of a long operation, and activations.
#pragma once

#include "tensor.cuh"

namespace rl {

__device__ inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

__device__ inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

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

// current is the chunk that this launch takes.
__device__ inline Range current(const Seed& seed, const Chunks& k) { return piece(seed.table()[k.counter], k.size, k.total); }

// rational_tanh is the ratio of polynomials that package kernels uses on the CPU. tanhf branches on the size of x, so a
// warp would nearly always run both of its halves. A NaN stays NaN.
__device__ inline float rational_tanh(float x) {
  const float s = fminf(x * x, 8.75f * 8.75f);
  const float top = fmaf(fmaf(fmaf(fmaf(1.3870443e-08f, s, 2.0979867e-05f), s, 0.0035181306f), s, 0.13400029f), s, 1);
  const float bottom = fmaf(fmaf(fmaf(fmaf(7.9870944e-07f, s, 0.00033224805f), s, 0.025962802f), s, 0.46733353f), s, 1);
  const float y = x * top * quick_reciprocal(bottom);
  return fabsf(y) > 1 ? copysignf(1, y) : y;
}

// activate chooses the function once for all of a thread's sums, so that their instructions can overlap. Like
// back_through, it leaves ELU and SiLU to finish.cuh, which keeps the products' kernels short.
template <int n>
__device__ void activate(int64_t f, float (&sums)[n]) {
  if (f == kTanh) {
#pragma unroll
    for (float& sum : sums) sum = rational_tanh(sum);
  } else if (f == kReLU) {
#pragma unroll
    for (float& sum : sums) sum = sum < 0 ? 0 : sum;
  }
}

__device__ inline float activate(int64_t f, float sum) {
  float one[] = {sum};
  activate(f, one);
  return one[0];
}

// back_through takes a gradient back through the activation that gave the value.
__device__ inline float back_through(int64_t f, float value, float gradient) {
  return f == kTanh ? gradient * fmaf(-value, value, 1) : f == kReLU && value <= 0 ? 0 : gradient;
}

// entries_of is how many parameters a stage has.
__device__ inline int64_t entries_of(const Stage& s) { return (s.in + 1) * s.out + 2 * s.norm.width; }

// A Quad is one 128-bit load from shared memory.
struct alignas(16) Quad {
  float at[kQuad];
};

// own_part is this block's share of a seed's elements.
__device__ inline Range own_part(const Seed& seed, int64_t total) { return part(seed.index, seed.frame.share, total); }

}  // namespace rl
