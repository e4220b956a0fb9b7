// A resident layer's gradients over a tile. The layer's output lines hold dy, which is 0 in the features and the rows
// that pad it to whole quads.
#pragma once

#include "resident.cuh"

namespace rl {

// LayerGradient is where a crew leaves its sums. An entry belongs to the same thread in every tile.
struct LayerGradient {
  float *weights, *biases;
  int pitch;    // the floats from one input's weights to the next's
  bool adding;  // to the earlier tiles' gradient
};

// Entries is a thread's part of dW = x' dy: a quad of inputs by n outputs. The outputs lie kLanes apart, so that
// neighbouring threads read neighbouring lines and write neighbouring entries.
template <int n>
struct Entries {
  int top, left;
  float sums[kQuad][n] = {};

  __device__ void add_tile(const ResidentLayer& l, int row_quads) {
    const Quad *x = &Lines(l.x, kTilePitch).quad(top, 0), *dy = &Lines(l.y, kTilePitch).quad(left, 0);
#pragma unroll(n == 1 ? 4 : 2)
    for (int q = 0; q < row_quads; q++) {
      Quad xs[kQuad];
#pragma unroll
      for (int i = 0; i < kQuad; i++) xs[i] = x[i * kTilePitch + q];
#pragma unroll
      for (int o = 0; o < n; o++) {
        const Quad dys = dy[o * kLanes * kTilePitch + q];
#pragma unroll
        for (int r = 0; r < kQuad; r++) {
#pragma unroll
          for (int i = 0; i < kQuad; i++) sums[i][o] = fmaf(xs[i].at[r], dys.at[r], sums[i][o]);
        }
      }
    }
  }

  // each calls visit(entry, sum) for all but those of the inputs that pad the last quad.
  template <class Visit>
  __device__ void each(const ResidentLayer& l, const LayerGradient& to, Visit visit) {
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
      if (top + i >= int(l.in)) break;
      float* line = to.weights + (top + i) * to.pitch + left;
#pragma unroll
      for (int o = 0; o < n; o++) visit(line[o * kLanes], sums[i][o]);
    }
  }

  // All reads come before any write, so that they wait for memory together.
  __device__ void put(const ResidentLayer& l, const LayerGradient& to) {
    if (to.adding) each(l, to, [](float& entry, float& sum) { sum += entry; });
    each(l, to, [](float& entry, float& sum) { entry = sum; });
  }
};

// A layer's outputs go to wide entries in strips of kStrip, if its inputs are enough to keep the threads busy.
using WideEntries = Entries<kStrip / kLanes>;

__device__ inline int wide_outputs(const ResidentLayer& l) { return int(l.in) > kFewInputs ? int(l.out) & -kStrip : 0; }

// tile_wide_gradient offers each thread's first entries to hold, which may keep them instead.
template <class Crew, class Hold>
__device__ void tile_wide_gradient(Crew crew, const ResidentLayer& l, int row_quads, const LayerGradient& to, Hold hold) {
  const int depth = quads(int(l.in)), each = Spot::count(depth), items = wide_outputs(l) / kStrip * each;
#pragma unroll 1
  for (int item = crew.thread(), left = 0, within = item; item < items; item += crew.threads(), within += crew.threads()) {
#pragma unroll 1
    for (; within >= each; within -= each) left += kStrip;
    const Spot spot(within);
    if (spot.down >= depth) continue;
    WideEntries entries{spot.down * kQuad, left + spot.along};
    entries.add_tile(l, row_quads);
    if (item != crew.thread() || !hold(entries)) entries.put(l, to);
  }
}

// tile_thin_gradient takes the other outputs one to a thread. It starts from the last threads, since the first have the loss
// and the biases, and so a multiprocessor's four schedulers get about as much each.
template <class Crew>
__device__ void tile_thin_gradient(Crew crew, const ResidentLayer& l, int row_quads, const LayerGradient& to) {
  const int out = int(l.out), first = wide_outputs(l);
  if (first == out) return;
  const int shift = log2_above(out - first);
#pragma unroll 1
  for (int item = crew.threads() - 1 - crew.thread(); item < quads(int(l.in)) << shift; item += crew.threads()) {
    Entries<1> entries{(item >> shift) * kQuad, first + (item & ((1 << shift) - 1))}, earlier = entries;
    if (entries.left >= out) continue;
    if (to.adding) earlier.each(l, to, [](float& entry, float& sum) { sum = entry; });  // on its way during the product
    entries.add_tile(l, row_quads);
#pragma unroll
    for (int i = 0; i < kQuad; i++) entries.sums[i][0] += earlier.sums[i][0];
    entries.each(l, to, [](float& entry, float& sum) { entry = sum; });
  }
}

template <class Crew>
__device__ void tile_bias_gradient(Crew crew, const ResidentLayer& l, int row_quads, const LayerGradient& to) {
  const Lines dy(l.y, kTilePitch);
#pragma unroll 1
  for (int o = crew.thread(); o < int(l.out); o += crew.threads()) {
    const float earlier = to.adding ? to.biases[o] : 0;
    float sums[kQuad] = {};  // which do not wait for each other
#pragma unroll 8
    for (int q = 0; q < row_quads; q++) {
      const Quad dys = dy.quad(o, q);
#pragma unroll
      for (int r = 0; r < kQuad; r++) sums[r] += dys.at[r];
    }
    to.biases[o] = earlier + ((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
}

// unfinish_tile turns dy into the gradient by the layer's product, and ends with a barrier. The gains and the biases of
// any normalisation are summed on the way, into the weights and the biases of norm.
template <class Crew>
__device__ void unfinish_tile(Crew crew, const ResidentLayer& l, const float* parameters, int rows, const LayerGradient& norm) {
  const auto row_at = [&](int row) { return tile_row(l, kTilePitch, row, rows); };
#pragma unroll 1
  for (int o = crew.thread(); o < int(l.norm.width); o += crew.threads()) add_norm_terms(l, o, rows, row_at, norm.weights[o], norm.biases[o], norm.adding);
  crew.sync();
  by_teams(crew, l, kTilePitch, rows, [&](const TeamRow& row) { unfinish_row(l, parameters, row); });
}

// tile_input_gradient replaces the layer's input with the dy of the layer before, whose activation is f. It takes all of a
// tile's rows, whatever those past the last quad hold.
template <class Crew>
__device__ void tile_input_gradient(Crew crew, const ResidentLayer& l, int f) {
  const Lines x(l.x, kTilePitch), dy(l.y, kTilePitch);
  const int in = int(l.in), across = quads(int(l.out)), stride = int(l.stride);
#pragma unroll 1
  for (int item = crew.thread(); item < Spot::count(quads(in)); item += crew.threads()) {
    const Spot spot(item);
    const int top = spot.down * kQuad;
    if (top >= in) continue;
    const Quad *weights = shared_quads(l.weights) + top * stride, *gradient = &dy.quad(0, spot.along);
    Patch sums = {};
#pragma unroll 2
    for (int q = 0; q < across; q++) {
      const Quad ws[] = {weights[q], weights[stride + q], weights[2 * stride + q], weights[3 * stride + q]};
#pragma unroll
      for (int o = 0; o < kQuad; o++) add_products(sums, gradient + (q * kQuad + o) * kTilePitch, {ws[0].at[o], ws[1].at[o], ws[2].at[o], ws[3].at[o]});
    }

    Quad* values = &x.quad(top, spot.along);
    const auto back = [&](int f) {
#pragma unroll
      for (int i = 0; i < 2 * kQuad; i++) {
        Quad &own = values[i / 2 * kTilePitch + i % 2 * kLanes], result = own;
#pragma unroll
        for (int r = 0; r < kQuad; r++) result.at[r] = back_through(f, result.at[r], sums[i / 2][i % 2].at[r]);
        own = result;
      }
    };
    f == kTanh ? back(kTanh) : f == kReLU ? back(kReLU) : back(kIdentity);
#pragma unroll 1
    for (int i = in - top; i < kQuad; i++) values[i * kTilePitch] = values[i * kTilePitch + kLanes] = {};
  }
}

}  // namespace rl
