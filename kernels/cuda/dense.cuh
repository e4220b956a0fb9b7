// A dense layer and its two gradients, as matrix products over a chunk of rows.
#pragma once

#include "product.cuh"

namespace rl {

// Matrix is the rows of the current chunk.
struct Matrix {
  float* values;
  const int32_t* order;
  int64_t width;

  __device__ float& operator()(int64_t row, int64_t column) const {
    return values[(order ? order[row] : row) * width + column];
  }
};

// Rows says where a chunk's rows lie: in scratch memory that holds that chunk alone, or in a tensor of all the rows,
// which may be taken in a given order.
struct Rows {
  Tensor values, order;
  int64_t width, scratch;

  __device__ Matrix of(const Seed& seed, Range chunk) const {
    if (order.len) return {seed.floats(values), seed.ints(order) + chunk.first, width};
    return {seed.floats(values) + (scratch ? 0 : chunk.first * width), nullptr, width};
  }
};

// Layer is y = activation(x W + b).
struct Layer {
  struct Args {
    Chunks chunks;
    Rows x, y;
    Tensor weights, biases, only;
    Activation activation;

    __device__ Shape shape() const { return {chunks.size, y.width}; }
  };
  static constexpr bool kAlongA = true, kAlongB = false, kSumsColumns = false;

  int64_t height, width;
  Range depth;
  Matrix x, y;
  const float *weights, *biases;
  const int32_t* only;
  Activation activation;

  __device__ Layer(const Seed& seed, const Args& args, int64_t) {
    const Range chunk = args.chunks.current(seed);
    height = chunk.count, width = args.y.width, depth = {0, args.x.width};
    x = args.x.of(seed, chunk), y = args.y.of(seed, chunk);
    weights = seed.floats(args.weights), biases = seed.floats(args.biases);
    only = args.only.len ? seed.ints(args.only) + chunk.first : nullptr;
    activation = args.activation;
  }
  __device__ float a(int64_t row, int64_t in) const { return x(row, in); }
  __device__ float b(int64_t in, int64_t out) const { return weights[in * width + out]; }
  __device__ float start(int64_t out) const { return biases[out]; }
  __device__ bool wanted(int64_t row) const { return !only || only[row]; }
  __device__ void store(int64_t row, int64_t out, float sum) const { y(row, out) = activate(activation, sum); }
};

// InputGradient takes dy back through a layer, and through the activation that made the layer's input x. The result
// replaces x, which nothing needs afterwards.
struct InputGradient {
  struct Args {
    Chunks chunks;
    Rows x, dy;
    Tensor weights;
    Activation activation;

    __device__ Shape shape() const { return {chunks.size, x.width}; }
  };
  static constexpr bool kAlongA = true, kAlongB = true, kSumsColumns = false;

  int64_t height, width;
  Range depth;
  Matrix x, dy;
  const float* weights;
  Activation activation;

  __device__ InputGradient(const Seed& seed, const Args& args, int64_t) {
    const Range chunk = args.chunks.current(seed);
    height = chunk.count, width = args.x.width, depth = {0, args.dy.width};
    x = args.x.of(seed, chunk), dy = args.dy.of(seed, chunk);
    weights = seed.floats(args.weights), activation = args.activation;
  }
  __device__ float a(int64_t row, int64_t out) const { return dy(row, out); }
  __device__ float b(int64_t out, int64_t in) const { return weights[in * depth.count + out]; }
  __device__ float start(int64_t) const { return 0; }
  __device__ bool wanted(int64_t) const { return true; }
  __device__ void store(int64_t row, int64_t in, float sum) const {
    float& value = x(row, in);
    value = back_through(activation, value, sum);
  }
};

// WeightGradientArgs cuts a chunk's rows into shards, so that a small layer still fills the card.
struct WeightGradientArgs {
  Chunks chunks;
  Rows x, dy;
  Tensor d_weights, d_biases;
  int64_t shards;
  Tensor partials;  // [shards][the weights, then the biases]; absent if there is one shard

  __device__ Shape shape() const { return {x.width, dy.width}; }
};

// WeightGradient is dW = x' dy, with db as the sums of dy's columns.
struct WeightGradient {
  using Args = WeightGradientArgs;
  static constexpr bool kAlongA = false, kAlongB = false, kSumsColumns = true;

  int64_t height, width;
  Range depth;
  Matrix x, dy;
  float *d_weights, *d_biases;
  bool adding;  // to the earlier chunks' gradient

  __device__ WeightGradient(const Seed& seed, const Args& args, int64_t shard) {
    const Range chunk = args.chunks.current(seed);
    height = args.x.width, width = args.dy.width, depth = part(shard, args.shards, chunk.count);
    x = args.x.of(seed, chunk), dy = args.dy.of(seed, chunk);
    if (args.partials.len) {
      d_weights = seed.floats(args.partials) + shard * (height + 1) * width, d_biases = d_weights + height * width;
      adding = false;
    } else {
      d_weights = seed.floats(args.d_weights), d_biases = seed.floats(args.d_biases);
      adding = chunk.first > 0;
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
  double sum = a.chunks.current(seed).first > 0 ? entry : 0;
#pragma unroll 8
  for (int64_t shard = 0; shard < a.shards; shard++) sum += partials[shard * seed.frame.share];
  entry = float(sum);
}

}  // namespace rl

RL_PRODUCT(layer, rl::Layer)
RL_PRODUCT(input_gradient, rl::InputGradient)
RL_PRODUCT(weight_gradient, rl::WeightGradient)
RL_THREAD_KERNEL(merge_shards, rl::WeightGradientArgs, rl::merge_shards)
