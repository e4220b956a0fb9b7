// The functions of finish.cuh over a chunk of rows in global memory, for a normalised stage of a network that is not fused.
#pragma once

#include "dense.cuh"
#include "finish.cuh"

namespace rl {

__device__ inline TeamRow row_of(const Seed& seed, const FinishArgs& a, Range chunk, int64_t row, bool wanted) {
  const Matrix y = matrix_of(seed, a.y, chunk), notes = matrix_of(seed, a.notes, chunk);
  return {y.values + row * y.width, notes.values + row * notes.width, 1, wanted ? int(y.width) : 0};
}

// own_row is that of this thread's team.
__device__ inline TeamRow own_row(const Seed& seed, const FinishArgs& a) {
  const Range chunk = current(seed, a.chunks);
  const int64_t row = (seed.index * kThreads + threadIdx.x) / kTeam;
  return row_of(seed, a, chunk, row, row < chunk.count && (!a.only.len || seed.ints(a.only)[chunk.first + row]));
}

__device__ void finish(const Seed& seed, const FinishArgs& a) {
  finish_row(a.stage, seed.floats(a.parameters), own_row(seed, a), a.notes.width > 0);
}

__device__ void unfinish(const Seed& seed, const FinishArgs& a) { unfinish_row(a.stage, seed.floats(a.parameters), own_row(seed, a)); }

// norm_gradient needs a thread for each feature of each shard.
__device__ void norm_gradient(const Seed& seed, const NormGradientArgs& a) {
  const int64_t width = a.of.stage.out, shard = seed.index / width, feature = seed.index % width;
  const Range chunk = current(seed, a.chunks), rows = part(shard, a.shards, chunk.count);
  const bool whole = !a.partials.len;
  float* gains = whole ? seed.floats(a.d_weights) : seed.floats(a.partials) + 2 * shard * width;
  float* biases = whole ? seed.floats(a.d_biases) : gains + width;
  const auto row_at = [&](int r) { return row_of(seed, a.of, chunk, rows.first + r, true); };
  add_norm_terms(a.of.stage, int(feature), int(rows.count), row_at, gains[feature], biases[feature], whole && (a.add || chunk.first > 0));
}

}  // namespace rl

RL_BLOCK_KERNEL(finish, rl::FinishArgs, rl::finish)
RL_BLOCK_KERNEL(unfinish, rl::FinishArgs, rl::unfinish)
RL_THREAD_KERNEL(norm_gradient, rl::NormGradientArgs, rl::norm_gradient)
