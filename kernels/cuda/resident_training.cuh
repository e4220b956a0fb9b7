// One tile of a backend.Pass whose network is in shared memory: forward, the loss, and back.
//
// The caller says where the results go, with an object that has:
//
//   LayerGradient layer(i), norm(i): for a layer's weights and biases, and for its normalisation's gains and biases
//   TermSums terms()
//   bool hold(i, entries): whether it keeps a thread's first WideEntries of a layer itself
#pragma once

#include "report.cuh"
#include "resident_gradients.cuh"
#include "traced.cuh"

namespace rl {

// TermSums is a sum for each column of a pass's Report.
struct TermSums {
  double* sums;
  bool adding;
};

// tile_loss replaces the network's outputs with their gradient, a row to a thread, and ends with a barrier.
template <class Crew>
__device__ void tile_loss(Crew crew, const Seed& seed, const ResidentNetwork& network, const Call& loss, int64_t gradient_lines, int first, int rows) {
  const int row = crew.thread(), width = int(last_layer(network).out);
  if (row < rows) call(rl_traced, seed, loss, first + row, shared_floats(0) + row);
  if (row < quads(rows) * kQuad) {
    const Lines gradient(gradient_lines, kTilePitch), dy(last_layer(network).y, kTilePitch);
#pragma unroll 1
    for (int top = 0; top < width; top += kQuad) {
      float held[kQuad];
#pragma unroll
      for (int o = 0; o < kQuad; o++) held[o] = row < rows && top + o < width ? gradient(top + o, row) : 0;
#pragma unroll
      for (int o = 0; o < kQuad; o++) dy(top + o, row) = held[o];
    }
  }
  crew.sync();
}

// add_terms gives each column of the loss's terms to a team.
template <class Crew>
__device__ void add_terms(Crew crew, int64_t lines, int columns, int rows, TermSums to) {
  const Lines terms(lines, kTilePitch);
  const int member = crew.thread() % kTeam, team = crew.thread() / kTeam;
#pragma unroll 1
  for (int column = team; (column & -(kWarp / kTeam)) < columns; column += crew.threads() / kTeam) {  // a warp stays together
    const bool writes = column < columns && member == 0;
    const double earlier = writes && to.adding ? to.sums[column] : 0;
    double sum = 0;
#pragma unroll
    for (int row = 0; row < kTileRows; row += kTeam) sum += column < columns && row + member < rows ? terms(column, row + member) : 0.0f;
#pragma unroll
    for (int distance = kTeam / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    if (writes) to.sums[column] = earlier + sum;
  }
}

// backward_tile ends with a barrier.
template <class Crew, class Gradients>
__device__ void backward_tile(Crew crew, const Seed& seed, const ResidentNetwork& network, int rows, Gradients& gradients) {
#pragma unroll 1
  for (int i = int(network.depth) - 1;; i--) {
    const ResidentLayer& l = network.layers[i];
    if (needs_finish(l)) unfinish_tile(crew, l, seed.floats(network.parameters), rows, gradients.norm(i));
    const LayerGradient to = gradients.layer(i);
    tile_wide_gradient(crew, l, quads(rows), to, [&](const WideEntries& entries) { return gradients.hold(i, entries); });
    tile_thin_gradient(crew, l, quads(rows), to);
    tile_bias_gradient(crew, l, quads(rows), to);
    crew.sync();  // before the layer's input is overwritten
    if (i == 0) return;
    tile_input_gradient(crew, l, int(network.layers[i - 1].activation));
    crew.sync();
  }
}

// train_tile takes a loaded tile, whose first row is the loss's row first. The rows that fill its last quad must be
// finite, since their dy of 0 multiplies them. The crew has kTileRows threads at least. It begins and ends with a barrier.
template <class Crew, class Gradients>
__device__ void train_tile(Crew crew, const Seed& seed, const Pass& pass, int first, int rows, Gradients& gradients) {
  forward_tile(crew, seed, pass.network, kTilePitch, quads(rows) * kQuad);
  tile_loss(crew, seed, pass.network, pass.loss, pass.output_gradient, first, rows);
  add_terms(crew, pass.terms, int(columns_of(pass.report)), rows, gradients.terms());
  backward_tile(crew, seed, pass.network, rows, gradients);
}

}  // namespace rl
