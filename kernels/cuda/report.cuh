// What ends a minibatch that several blocks have shared: adding up their sums, in order.
#pragma once

#include "common.cuh"

namespace rl {

__device__ inline int64_t columns_of(const Report& r) { return r.means.len + r.sums.len; }

__device__ inline void report_column(const Seed& seed, const Report& r, int64_t column) {
  const double* lines = seed.doubles(r.lines);
  double sum = 0;
#pragma unroll 8
  for (int64_t i = column; i < r.lines.len; i += columns_of(r)) sum += lines[i];
  if (column < r.means.len) {
    seed.floats(r.means)[column] = float(sum / double(r.samples));
  } else {
    seed.floats(r.sums)[column - r.means.len] = float(sum);
  }
}

// report_loss needs a thread for each column.
__device__ inline void report_loss(const Seed& seed, const Report& r) { report_column(seed, r, seed.index); }

// minibatch_merge needs a thread for each entry and each column of each pass.
__device__ inline void minibatch_merge(const Seed& seed, const MinibatchArgs& a) {
  const int64_t first_results = a.passes[0].entries + columns_of(a.passes[0].report);
  const Pass& pass = a.passes[seed.index >= first_results];
  int64_t i = seed.index >= first_results ? seed.index - first_results : seed.index;
  if (i >= pass.entries) {
    report_column(seed, pass.report, i - pass.entries);
    return;
  }

  const float* partials = seed.floats(pass.partials) + i;
  double sum = 0;
#pragma unroll 16
  for (int64_t shard = 0; shard < a.shards; shard++) sum += partials[shard * pass.entries];

  const ResidentLayer* l = pass.network.layers;
  for (; i >= entries_of(*l); l++) i -= entries_of(*l);
  const int64_t past = i - l->in * l->out, out = l->out;  // the weights
  const int64_t place = past < 0 ? l->weight + i : past < out ? l->bias + past : past < 2 * out ? l->norm.gain + past - out : l->norm.bias + past - 2 * out;
  seed.floats(pass.gradient)[place] = float(sum);
}

}  // namespace rl
