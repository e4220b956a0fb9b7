// What several kernels share: pieces of a long operation, random streams, and activations.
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

// The values of backend.Activation, and one for a network's last layer.
enum Activation : int64_t { kIdentity = -1, kTanh, kReLU };

__device__ inline float activate(Activation f, float sum) { return f == kTanh ? tanhf(sum) : f == kReLU && sum < 0 ? 0 : sum; }

// back_through takes a gradient back through the activation that gave the value.
__device__ inline float back_through(Activation f, float value, float gradient) {
  return f == kTanh ? gradient * fmaf(-value, value, 1) : value <= 0 ? 0 : gradient;
}

constexpr int kQuad = 4;

// A Quad is one 128-bit load from shared memory.
struct alignas(16) Quad {
  float at[kQuad];
};

// own_part is this block's share of a seed's elements.
__device__ inline Range own_part(const Seed& seed, int64_t total) { return part(seed.index, seed.frame.share, total); }

}  // namespace rl
