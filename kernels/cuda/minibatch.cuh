// backend.Backward for an actor and a critic in one launch. A block takes one network through its shard of the
// minibatch a tile at a time: forward, the loss, and back, all in shared memory.
#pragma once

#include "loss.cuh"
#include "resident_gradients.cuh"

namespace rl {

struct TileRow : LossSample {
  Lines terms;

  __device__ void add(int64_t column, float term) const { terms(int(column), threadIdx.x) = term; }
};

// tile_loss replaces the network's outputs with their gradient, a row to a thread, and ends with a barrier.
__device__ inline void tile_loss(const Seed& seed, const MinibatchArgs& a, int number, const int32_t* samples, int rows) {
  const Pass& pass = a.passes[number];
  const int row = threadIdx.x, width = int(last_layer(pass.network).out);
  float* output = shared_floats(pass.outputs) + row * (width | 1);  // odd, to spread the rows over the banks
  if (row < rows) {
    copy_outputs(output, pass.network, kTilePitch, row);
    const float weight = pass.weight.len ? seed.floats(pass.weight)[samples[row]] : 1;
    const TileRow own{{true, samples[row], pass.rows.len, weight}, {pass.terms, kTilePitch}};
    if (number == 0 && a.policy_first) {
      differentiate(seed, a.policy, own, output);
    } else {
      differentiate(seed, a.value, own, output);
    }
  }
  if (row < quads(rows) * kQuad) {
    const Lines dy(last_layer(pass.network).y, kTilePitch);
    for (int o = 0; o < quads(width) * kQuad; o++) dy(o, row) = row < rows && o < width ? output[o] : 0;
  }
  __syncthreads();
}

__device__ inline void add_terms(const Seed& seed, const Pass& pass, int shard, int rows, bool adding) {
  const Lines terms(pass.terms, kTilePitch);
  const int columns = int(columns_of(pass.report));
  double* sums = seed.doubles(pass.sums) + shard * columns;
  for (int column = threadIdx.x; column < columns; column += kThreads) {
    double sum = adding ? sums[column] : 0;
    for (int row = 0; row < rows; row++) sum += terms(column, row);
    sums[column] = sum;
  }
}

// backward_tile ends with a barrier.
__device__ inline void backward_tile(const Seed& seed, const Pass& pass, int shard, int rows, bool adding) {
  float *gradient = seed.floats(pass.gradient), *partials = seed.floats(pass.partials) + (shard + 1) * pass.entries;
  for (int i = int(pass.network.depth) - 1; i >= 0; i--) {
    const ResidentLayer& l = pass.network.layers[i];
    partials -= (l.in + 1) * l.out;
    tile_parameter_gradient(l, quads(rows),
                            pass.partials.len ? LayerGradient{partials, partials + l.in * l.out, adding}
                                              : LayerGradient{gradient + l.weight, gradient + l.bias, adding});
    __syncthreads();  // before the layer's input is overwritten
    if (i == 0) return;
    tile_input_gradient(l, pass.network.activation, quads(rows));
    __syncthreads();
  }
}

// minibatch needs a block for each shard of each pass. With one shard it leaves nothing for minibatch_merge to do.
__device__ void minibatch(const Seed& seed, const MinibatchArgs& a) {
  const int number = int(seed.index) / int(a.shards), shard = int(seed.index) % int(a.shards);
  const Pass& pass = a.passes[number];
  const Range chunk = current(seed, a.chunks), own = piece(shard, a.shard_rows, chunk.count);
  const int64_t width = pass.network.layers[0].in;
  load_network(seed, pass.network);

  for (int done = 0; done < int(own.count); done += kTileRows) {
    const int rows = int(smaller(kTileRows, own.count - done));
    const int32_t* samples = seed.ints(pass.rows) + chunk.first + own.first + done;
    const float* input = seed.floats(pass.input);
    const bool adding = chunk.first > 0 || done > 0;
    // The rows that fill the last quad must be finite, since their dy of 0 multiplies them.
    load_tile(pass.network, kTilePitch, quads(rows) * kQuad,
              [&](int row, int feature) { return row < rows ? input[samples[row] * width + feature] : 0; });
    forward_tile(pass.network, kTilePitch, quads(rows) * kQuad);
    tile_loss(seed, a, number, samples, rows);
    add_terms(seed, pass, shard, rows, adding);
    backward_tile(seed, pass, shard, rows, adding);
  }

  if (a.shards > 1) return;
  for (int64_t column = threadIdx.x; column < columns_of(pass.report); column += kThreads) {
    report_column(seed, pass.report, pass.sums, column, pass.rows.len);
  }
}

// minibatch_merge adds up the shards in order. It needs a thread for each entry and each column of each pass.
__device__ void minibatch_merge(const Seed& seed, const MinibatchArgs& a) {
  const int64_t first_results = a.passes[0].entries + columns_of(a.passes[0].report);
  const Pass& pass = a.passes[seed.index >= first_results];
  int64_t i = seed.index >= first_results ? seed.index - first_results : seed.index;
  if (i >= pass.entries) {
    report_column(seed, pass.report, pass.sums, i - pass.entries, pass.rows.len);
    return;
  }

  const float* partials = seed.floats(pass.partials) + i;
  double sum = 0;
#pragma unroll 16
  for (int64_t shard = 0; shard < a.shards; shard++) sum += partials[shard * pass.entries];

  const ResidentLayer* l = pass.network.layers;
  for (; i >= (l->in + 1) * l->out; l++) i -= (l->in + 1) * l->out;
  const int64_t weights = l->in * l->out;
  seed.floats(pass.gradient)[i < weights ? l->weight + i : l->bias + i - weights] = float(sum);
}

}  // namespace rl

// While one block waits at a barrier or for memory, two more keep the multiprocessor busy. Cards before sm_80 have the
// shared memory for only one, and would spill registers for nothing.
RL_BLOCK_KERNEL(minibatch, rl::MinibatchArgs, rl::minibatch, __CUDA_ARCH__ >= 800 ? 3 : 1)
RL_THREAD_KERNEL(minibatch_merge, rl::MinibatchArgs, rl::minibatch_merge)
