// A resident layer's gradients over a tile. The layer's output lines hold dy, which is 0 in the features and the rows
// that pad it to whole quads.
#pragma once

#include "resident.cuh"

namespace rl {

constexpr int kTilePitch = kTileRows / kQuad + 1;

// LayerGradient is where a block keeps its sums, in global memory. An entry belongs to the same thread in every tile.
struct LayerGradient {
  float *weights, *biases;
  bool adding;  // to the earlier tiles' gradient
};

// tile_weight_gradient keeps side x side entries of dW = x' dy in each thread's registers. A thread's outputs lie
// apart, so that neighbouring threads read neighbouring lines and write neighbouring entries.
template <int side>
__device__ void tile_weight_gradient(const ResidentLayer& l, int row_quads, const LayerGradient& to) {
  const Lines x(l.x, kTilePitch), dy(l.y, kTilePitch);
  const int in = int(l.in), out = int(l.out), down = (in + side - 1) / side, across = (out + side - 1) / side;
  for (int item = threadIdx.x; item < down * across; item += kThreads) {
    const int top = item / across * side, left = item % across;
    float sums[side][side] = {};
#pragma unroll(side == 1 ? 4 : 1)  // two turns of quads would spill registers
    for (int q = 0; q < row_quads; q++) {
      Quad xs[side], dys[side];
#pragma unroll
      for (int i = 0; i < side; i++) xs[i] = x.quad(top + i, q), dys[i] = dy.quad(left + i * across, q);
#pragma unroll
      for (int r = 0; r < kQuad; r++) {
#pragma unroll
        for (int i = 0; i < side; i++) {
#pragma unroll
          for (int o = 0; o < side; o++) sums[i][o] = fmaf(xs[i].at[r], dys[o].at[r], sums[i][o]);
        }
      }
    }

    const auto each_entry = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < side; i++) {
#pragma unroll
        for (int o = 0; o < side; o++) {
          if (top + i < in && left + o * across < out) visit(to.weights[(top + i) * out + left + o * across], sums[i][o]);
        }
      }
    };
    // All reads come before any write, so that they wait for memory together.
    if (to.adding) each_entry([](float& entry, float& sum) { sum += entry; });
    each_entry([](float& entry, float& sum) { entry = sum; });
  }
}

__device__ inline void tile_parameter_gradient(const ResidentLayer& l, int row_quads, const LayerGradient& to) {
  if (l.in * l.out <= kQuad * kThreads) {
    tile_weight_gradient<1>(l, row_quads, to);
  } else {
    tile_weight_gradient<kQuad>(l, row_quads, to);
  }
  const Lines dy(l.y, kTilePitch);
  for (int o = threadIdx.x; o < int(l.out); o += kThreads) {
    float sum = 0;
    for (int q = 0; q < row_quads; q++) {
      const Quad dys = dy.quad(o, q);
#pragma unroll
      for (int r = 0; r < kQuad; r++) sum += dys.at[r];
    }
    to.biases[o] = to.adding ? to.biases[o] + sum : sum;
  }
}

// unfinish_tile turns dy into the gradient by the layer's product, and ends with a barrier. The gains and the biases of
// any normalisation are summed on the way, into the weights and the biases of norm.
__device__ inline void unfinish_tile(const ResidentLayer& l, const float* parameters, int rows, const LayerGradient& norm) {
  const auto row_at = [&](int row) { return tile_row(l, kTilePitch, row, rows); };
  for (int o = threadIdx.x; o < int(l.norm.width); o += kThreads) add_norm_terms(l, o, rows, row_at, norm.weights[o], norm.biases[o], norm.adding);
  __syncthreads();
  by_teams(l, kTilePitch, rows, [&](const TeamRow& row) { unfinish_row(l, parameters, row); });
}

// tile_input_gradient replaces the layer's input with the dy of the layer before, four inputs of four rows to a thread.
__device__ inline void tile_input_gradient(const ResidentLayer& l, int64_t f, int row_quads) {
  const Lines x(l.x, kTilePitch), dy(l.y, kTilePitch);
  const int in = int(l.in), across = quads(int(l.out));
  for (int item = threadIdx.x; item < row_quads * quads(in); item += kThreads) {
    const int row_quad = item % row_quads, top = item / row_quads * kQuad;
    const Quad* weights = shared_quads(l.weights) + top * across;
    Quad sums[kQuad] = {};
#pragma unroll 2
    for (int q = 0; q < across; q++) {
      Quad ws[kQuad];
#pragma unroll
      for (int i = 0; i < kQuad; i++) ws[i] = weights[i * across + q];
#pragma unroll
      for (int o = 0; o < kQuad; o++) {
        const Quad dys = dy.quad(q * kQuad + o, row_quad);
#pragma unroll
        for (int i = 0; i < kQuad; i++) {
#pragma unroll
          for (int r = 0; r < kQuad; r++) sums[i].at[r] = fmaf(dys.at[r], ws[i].at[o], sums[i].at[r]);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
      Quad values = x.quad(top + i, row_quad);
#pragma unroll
      for (int r = 0; r < kQuad; r++) values.at[r] = top + i < in ? back_through(f, values.at[r], sums[i].at[r]) : 0;
      x.quad(top + i, row_quad) = values;
    }
  }
}

}  // namespace rl
