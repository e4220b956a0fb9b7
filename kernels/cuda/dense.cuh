// A dense layer and its two gradients, as matrix products over a chunk of rows.
#pragma once

#include "finish.cuh"
#include "product.cuh"
#include "report.cuh"

namespace rl {

// matrix_of is the rows of a chunk.
__device__ inline Matrix matrix_of(const Seed& seed, const Rows& rows, Range chunk) {
  return {seed.floats(rows.values) + (rows.order.len || rows.scratch ? 0 : chunk.first * rows.width), int(rows.width)};
}

// input_of is those of a layer's input, which alone may be taken in a given order.
__device__ inline Matrix input_of(const Seed& seed, const Rows& rows, Range chunk) {
  return {matrix_of(seed, rows, chunk).values, int(rows.width), seed.ints(rows.order) + chunk.first, rows.order.len > 0};
}

// LayerOutput is y = activation(x W + b).
struct LayerOutput {
  using Args = LayerArgs;
  __device__ static Shape shape(const Args& args) { return {args.chunks.size, args.y.width}; }
  static constexpr bool kAlongA = true, kAlongB = false, kSumsColumns = false;

  int height, width, first = 0, end;
  Matrix a, b, biases, y, slopes;
  const int32_t* only;
  bool all;
  int activation;

  __device__ LayerOutput(const Seed& seed, const Args& args, int) {
    const Range chunk = current(seed, args.chunks);
    height = int(chunk.count), width = int(args.y.width), end = int(args.x.width);
    a = input_of(seed, args.x, chunk), b = {seed.floats(args.weights), width}, biases = {seed.floats(args.biases), width};
    y = matrix_of(seed, args.y, chunk), slopes = matrix_of(seed, args.slopes, chunk);
    only = seed.ints(args.only) + chunk.first, all = !args.only.len;
    activation = int(args.activation);
  }
  __device__ bool wants_any(int top, int rows) const {
    const int row = top + threadIdx.x % rows;
    return all || __syncthreads_or(row < height && only[row]);
  }
  __device__ Quad start(int out) const { return biases.read(0, out); }
  __device__ Quad prior(int, int) const { return {}; }
  __device__ void store(int row, int out, Quad sums, const Quad&) const {
    if (!all && !only[row]) return;
    if (activation == kELU || activation == kSiLU) {
      Quad noted;
#pragma unroll
      for (int i = 0; i < kQuad; i++) sums.at[i] = with_slope(activation, sums.at[i], noted.at[i]);
      if (slopes.width) slopes.write(row, out, noted);
    } else {
      activate(activation, sums.at);
    }
    y.write(row, out, sums);
  }
};

// InputGradient takes dy back through a layer, and through the activation that made the layer's input x. The result
// replaces x, which nothing needs afterwards.
struct InputGradient {
  using Args = InputGradientArgs;
  __device__ static Shape shape(const Args& args) { return {args.chunks.size, args.x.width}; }
  static constexpr bool kAlongA = true, kAlongB = true, kSumsColumns = false;

  int height, width, first = 0, end;
  Matrix a, b, x, known;  // the last is the slopes, if they were noted, and otherwise x
  int activation;
  bool adding, sloping;

  __device__ InputGradient(const Seed& seed, const Args& args, int) {
    const Range chunk = current(seed, args.chunks);
    height = int(chunk.count), width = int(args.x.width), end = int(args.dy.width);
    a = matrix_of(seed, args.dy, chunk), b = {seed.floats(args.weights), end}, x = matrix_of(seed, args.x, chunk);
    activation = int(args.activation), adding = args.add, sloping = args.slopes.width > 0;
    known = {sloping ? matrix_of(seed, args.slopes, chunk).values : x.values, width};
  }
  __device__ bool wants_any(int, int) const { return true; }
  __device__ Quad start(int) const { return {}; }
  __device__ Quad prior(int row, int in) const { return known.read(row, in); }
  __device__ void store(int row, int in, Quad sums, const Quad& prior) const {
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
      float& sum = sums.at[i];
      sum = adding ? prior.at[i] + sum : sloping ? sum * prior.at[i] : back_through(activation, prior.at[i], sum);
    }
    x.write(row, in, sums);
  }
};

// WeightGradient is dW = x' dy, with db as the sums of dy's columns.
struct WeightGradient {
  using Args = WeightGradientArgs;
  __device__ static Shape shape(const Args& args) { return {args.x.width, args.dy.width}; }
  static constexpr bool kAlongA = false, kAlongB = false, kSumsColumns = true;

  int height, width, first, end;
  Matrix a, b, d_weights;
  float* d_biases;
  bool adding;  // to the earlier chunks' gradient, or to another pass's

  __device__ WeightGradient(const Seed& seed, const Args& args, int shard) {
    const Range chunk = current(seed, args.chunks);
    const Range rows = piece(shard, (unsigned(chunk.count) + unsigned(args.shards) - 1) / unsigned(args.shards), chunk.count);
    height = int(args.x.width), width = int(args.dy.width), first = int(rows.first), end = int(rows.end());
    a = input_of(seed, args.x, chunk), b = matrix_of(seed, args.dy, chunk);
    const bool whole = !args.partials.len;  // and then the shard is 0
    d_weights = {seed.floats(whole ? args.d_weights : args.partials) + shard * (args.x.width + 1) * width, width};
    d_biases = whole ? seed.floats(args.d_biases) : d_weights.at(height, 0);
    adding = whole && (args.add || chunk.first > 0);
  }
  __device__ bool wants_any(int, int) const { return true; }
  __device__ Quad start(int) const { return {}; }
  __device__ Quad prior(int in, int out) const { return adding ? d_weights.read(in, out) : Quad{}; }
  __device__ void store(int in, int out, Quad sums, const Quad& prior) const {
#pragma unroll
    for (int i = 0; i < kQuad; i++) sums.at[i] = adding ? prior.at[i] + sums.at[i] : sums.at[i];
    d_weights.write(in, out, sums);
  }
  __device__ void store_column(int out, float sum) const { d_biases[out] = adding ? d_biases[out] + sum : sum; }
};

// merge_shards adds up one weight's or bias's partial gradients.
__device__ void merge_shards(const Seed& seed, const MergeArgs& a) {
  const PartialSums* s = a.sums;
  int64_t i = seed.index;
  for (; i >= s->d_weights.len + s->d_biases.len; s++) i -= s->d_weights.len + s->d_biases.len;
  const int64_t weights = s->d_weights.len, size = weights + s->d_biases.len;
  const float* partials = seed.floats(s->partials) + i;
  float& entry = i < weights ? seed.floats(s->d_weights)[i] : seed.floats(s->d_biases)[i - weights];
  const float earlier = a.add || current(seed, a.chunks).first > 0 ? entry : 0;
  entry = float(earlier + sum_shards(partials, 0, int(size), int(s->shards * size)));
}

}  // namespace rl

RL_PRODUCT(layer, rl::LayerOutput)
RL_PRODUCT(input_gradient, rl::InputGradient)
RL_PRODUCT(weight_gradient, rl::WeightGradient)
RL_THREAD_KERNEL(merge_shards, rl::MergeArgs, rl::merge_shards, 4)
