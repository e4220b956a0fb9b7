// A dense layer and its two gradients, as matrix products over a chunk of rows.
#pragma once

#include "product.cuh"

namespace rl {

// Matrix is the rows of the current chunk.
struct Matrix {
  float* values;
  const int32_t* order;
  bool ordered;
  int64_t width;

  __device__ float& operator()(int64_t row, int64_t column) const {
    return values[(ordered ? order[row] : row) * width + column];
  }
};

__device__ inline Matrix matrix_of(const Seed& seed, const Rows& rows, Range chunk) {
  float* values = seed.floats(rows.values) + (rows.order.len || rows.scratch ? 0 : chunk.first * rows.width);
  return {values, seed.ints(rows.order) + chunk.first, rows.order.len > 0, rows.width};
}

// LayerOutput is y = activation(x W + b).
struct LayerOutput {
  using Args = LayerArgs;
  __device__ static Shape shape(const Args& args) { return {args.chunks.size, args.y.width}; }
  static constexpr bool kAlongA = true, kAlongB = false, kSumsColumns = false;

  int64_t height, width;
  Range depth;
  Matrix x, y;
  const float *weights, *biases;
  const int32_t* only;
  bool all;
  int64_t activation;

  __device__ LayerOutput(const Seed& seed, const Args& args, int64_t) {
    const Range chunk = current(seed, args.chunks);
    height = chunk.count, width = args.y.width, depth = {0, args.x.width};
    x = matrix_of(seed, args.x, chunk), y = matrix_of(seed, args.y, chunk);
    weights = seed.floats(args.weights), biases = seed.floats(args.biases);
    only = seed.ints(args.only) + chunk.first, all = !args.only.len;
    activation = args.activation;
  }
  __device__ float a(int64_t row, int64_t in) const { return x(row, in); }
  __device__ float b(int64_t in, int64_t out) const { return weights[in * width + out]; }
  __device__ float start(int64_t out) const { return biases[out]; }
  __device__ bool wanted(int64_t row) const { return all || only[row]; }
  __device__ void store(int64_t row, int64_t out, float sum) const { y(row, out) = activate(activation, sum); }
};

// InputGradient takes dy back through a layer, and through the activation that made the layer's input x. The result
// replaces x, which nothing needs afterwards.
struct InputGradient {
  using Args = InputGradientArgs;
  __device__ static Shape shape(const Args& args) { return {args.chunks.size, args.x.width}; }
  static constexpr bool kAlongA = true, kAlongB = true, kSumsColumns = false;

  int64_t height, width;
  Range depth;
  Matrix x, dy;
  const float* weights;
  int64_t activation;
  bool adding;

  __device__ InputGradient(const Seed& seed, const Args& args, int64_t) {
    const Range chunk = current(seed, args.chunks);
    height = chunk.count, width = args.x.width, depth = {0, args.dy.width};
    x = matrix_of(seed, args.x, chunk), dy = matrix_of(seed, args.dy, chunk);
    weights = seed.floats(args.weights), activation = args.activation, adding = args.add;
  }
  __device__ float a(int64_t row, int64_t out) const { return dy(row, out); }
  __device__ float b(int64_t out, int64_t in) const { return weights[in * depth.count + out]; }
  __device__ float start(int64_t) const { return 0; }
  __device__ bool wanted(int64_t) const { return true; }
  __device__ void store(int64_t row, int64_t in, float sum) const {
    float& value = x(row, in);
    value = adding ? value + sum : back_through(activation, value, sum);
  }
};

// WeightGradient is dW = x' dy, with db as the sums of dy's columns.
struct WeightGradient {
  using Args = WeightGradientArgs;
  __device__ static Shape shape(const Args& args) { return {args.x.width, args.dy.width}; }
  static constexpr bool kAlongA = false, kAlongB = false, kSumsColumns = true;

  int64_t height, width;
  Range depth;
  Matrix x, dy;
  float *d_weights, *d_biases;
  bool adding;  // to the earlier chunks' gradient, or to another pass's

  __device__ WeightGradient(const Seed& seed, const Args& args, int64_t shard) {
    const Range chunk = current(seed, args.chunks);
    height = args.x.width, width = args.dy.width, depth = part(shard, args.shards, chunk.count);
    x = matrix_of(seed, args.x, chunk), dy = matrix_of(seed, args.dy, chunk);
    if (args.partials.len) {
      d_weights = seed.floats(args.partials) + shard * (height + 1) * width, d_biases = d_weights + height * width;
      adding = false;
    } else {
      d_weights = seed.floats(args.d_weights), d_biases = seed.floats(args.d_biases);
      adding = args.add || chunk.first > 0;
    }
  }
  __device__ float a(int64_t in, int64_t row) const { return x(row, in); }
  __device__ float b(int64_t row, int64_t out) const { return dy(row, out); }
  __device__ float start(int64_t) const { return 0; }
  __device__ bool wanted(int64_t) const { return true; }
  __device__ void store(int64_t in, int64_t out, float sum) const { put(d_weights[in * width + out], sum); }
  __device__ void store_column(int64_t out, float sum) const { put(d_biases[out], sum); }
  __device__ void put(float& entry, float sum) const { entry = adding ? entry + sum : sum; }
};

// merge_shards adds up one weight's or bias's partial gradients.
__device__ void merge_shards(const Seed& seed, const WeightGradientArgs& a) {
  const int64_t i = seed.index, weights = a.d_weights.len;
  const float* partials = seed.floats(a.partials) + i;
  float& entry = i < weights ? seed.floats(a.d_weights)[i] : seed.floats(a.d_biases)[i - weights];
  double sum = a.add || current(seed, a.chunks).first > 0 ? entry : 0;
#pragma unroll 8
  for (int64_t shard = 0; shard < a.shards; shard++) sum += partials[shard * seed.frame.share];
  entry = float(sum);
}

}  // namespace rl

RL_PRODUCT(layer, rl::LayerOutput)
RL_PRODUCT(input_gradient, rl::InputGradient)
RL_PRODUCT(weight_gradient, rl::WeightGradient)
RL_THREAD_KERNEL(merge_shards, rl::WeightGradientArgs, rl::merge_shards)
