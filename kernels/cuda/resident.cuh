// A network that stays in a block's shared memory, and its forward pass over a tile of rows.
//
// Each result is the same chain of fused multiply-adds as in product.cuh, so it has the same bytes.
#pragma once

#include "finish.cuh"

namespace rl {

__device__ inline int quads(int n) { return (n + kQuad - 1) / kQuad; }

// shared_quads is the launch's shared memory from an offset on. Package backend/cuda lays it out.
__device__ inline Quad* shared_quads(int64_t offset) {
  RL_LAUNCH_SHARED(Quad, memory);
  return memory + int(offset);
}

__device__ inline float* shared_floats(int64_t offset) { return reinterpret_cast<float*>(shared_quads(offset)); }

// Lines is a tile's activations, with a line of rows for each feature. The pitch, in quads, is odd, so that
// neighbouring lines start in different banks.
struct Lines {
  Quad* first;
  int pitch;

  __device__ Lines(int64_t offset, int pitch) : first(shared_quads(offset)), pitch(pitch) {}
  __device__ Quad& quad(int feature, int row_quad) const { return first[feature * pitch + row_quad]; }
  __device__ float& operator()(int feature, int row) const { return reinterpret_cast<float*>(first)[feature * pitch * kQuad + row]; }
};

__device__ inline const ResidentLayer& last_layer(const ResidentNetwork& network) { return network.layers[network.depth - 1]; }

// load_padded copies a matrix to shared memory, where it has so many lines.
__device__ inline void load_padded(Quad* to, int lines, const float* from, int height, int width) {
  const int across = quads(width);
#pragma unroll 2
  for (int i = threadIdx.x; i < lines * across; i += blockDim.x) {
    const int line = i / across, left = i % across * kQuad;
    Quad quad;
#pragma unroll
    for (int j = 0; j < kQuad; j++) quad.at[j] = line < height && left + j < width ? from[line * width + left + j] : 0;
    to[i] = quad;
  }
}

__device__ inline void load_network(const Seed& seed, const ResidentNetwork& network) {
  const float* parameters = seed.floats(network.parameters);
  for (int i = 0; i < network.depth; i++) {
    const ResidentLayer& l = network.layers[i];
    load_padded(shared_quads(l.weights), quads(int(l.in)) * kQuad, parameters + l.weight, int(l.in), int(l.out));
    load_padded(shared_quads(l.biases), 1, parameters + l.bias, 1, int(l.out));
  }
}

// load_tile fills the network's input with read(row, feature).
template <class Read>
__device__ void load_tile(const ResidentNetwork& network, int pitch, int rows, Read read) {
  const Lines x(network.layers[0].x, pitch);
  const int width = int(network.layers[0].in);
  for (int i = threadIdx.x; i < rows * width; i += blockDim.x) x(i % width, i / width) = read(i / width, i % width);
}

// early_activation is what a product applies to its own sums.
__device__ inline int64_t early_activation(const ResidentLayer& l) { return l.norm.width ? kIdentity : l.activation; }

// forward_singly gives each result a thread, which keeps more of them busy where results are few.
__device__ inline void forward_singly(const ResidentLayer& l, int pitch, int rows) {
  const Lines x(l.x, pitch), y(l.y, pitch);
  const int in = int(l.in), out = int(l.out), stride = quads(out) * kQuad;
  for (int i = threadIdx.x; i < rows * out; i += blockDim.x) {
    const int row = i % rows, o = i / rows;
    const float* weights = shared_floats(l.weights) + o;
    float sum = shared_floats(l.biases)[o];
#pragma unroll 8
    for (int k = 0; k < in; k++) sum = fmaf(x(k, row), weights[k * stride], sum);
    y(o, row) = activate(early_activation(l), sum);
  }
}

// forward_in_quads keeps four outputs of four rows in each thread's registers.
__device__ inline void forward_in_quads(const ResidentLayer& l, int pitch, int rows) {
  const Lines x(l.x, pitch), y(l.y, pitch);
  const int in = int(l.in), across = quads(int(l.out)), down = quads(rows);
  for (int i = threadIdx.x; i < down * across; i += blockDim.x) {
    const int row_quad = i % down, out_quad = i / down;
    const Quad *weights = shared_quads(l.weights) + out_quad, biases = shared_quads(l.biases)[out_quad];
    Quad sums[kQuad];
#pragma unroll
    for (int o = 0; o < kQuad; o++) sums[o] = {{biases.at[o], biases.at[o], biases.at[o], biases.at[o]}};
#pragma unroll 8
    for (int k = 0; k < in; k++) {
      const Quad xs = x.quad(k, row_quad), ws = weights[k * across];
#pragma unroll
      for (int o = 0; o < kQuad; o++) {
#pragma unroll
        for (int r = 0; r < kQuad; r++) sums[o].at[r] = fmaf(xs.at[r], ws.at[o], sums[o].at[r]);
      }
    }
#pragma unroll
    for (int o = 0; o < kQuad; o++) {
      activate(early_activation(l), sums[o].at);
      y.quad(out_quad * kQuad + o, row_quad) = sums[o];
    }
  }
}

__device__ inline TeamRow tile_row(const ResidentLayer& l, int pitch, int row, int rows) {
  return {shared_floats(l.y) + row, shared_floats(l.notes) + row, pitch * kQuad, row < rows ? int(l.out) : 0};
}

// by_teams gives each row of a layer's output to a team, and ends with a barrier.
template <class Visit>
__device__ void by_teams(const ResidentLayer& l, int pitch, int rows, Visit visit) {
#pragma unroll 1
  for (int first = 0; first < rows; first += blockDim.x / kTeam) visit(tile_row(l, pitch, first + threadIdx.x / kTeam, rows));
  __syncthreads();
}

// finish_tile stays a call. Inlined, its registers would cost every rollout a block on each multiprocessor, whatever its layers.
static __device__ __noinline__ void finish_tile(const ResidentLayer l, const float* parameters, int pitch, int rows) {
  assume_global(parameters);
  by_teams(l, pitch, rows, [&](const TeamRow& row) { finish_row(l, parameters, row, l.notes > 0); });
}

// forward_tile takes a loaded tile through the network. It begins and ends with a barrier.
__device__ inline void forward_tile(const Seed& seed, const ResidentNetwork& network, int pitch, int rows) {
  __syncthreads();
  for (int i = 0; i < network.depth; i++) {
    const ResidentLayer& l = network.layers[i];
    if (rows * int(l.out) <= kQuad * int(blockDim.x)) {
      forward_singly(l, pitch, rows);
    } else {
      forward_in_quads(l, pitch, rows);
    }
    __syncthreads();
    if (needs_finish(l)) finish_tile(l, seed.floats(network.parameters), pitch, rows);
  }
}

// copy_outputs writes one row's outputs side by side.
__device__ inline void copy_outputs(float* to, const ResidentNetwork& network, int pitch, int row) {
  const Lines y(last_layer(network).y, pitch);
  for (int o = 0; o < int(last_layer(network).out); o++) to[o] = y(o, row);
}

}  // namespace rl
