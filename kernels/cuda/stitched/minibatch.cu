// backend.Minibatch, two passes in one launch. A block takes one network through its shard of the minibatch a tile at a
// time: forward, the loss, and back, all in shared memory.
#include "../report.cuh"
#include "../resident_gradients.cuh"
#include "../traced.cuh"

namespace rl {

// tile_loss replaces the network's outputs with their gradient, a row to a thread, and ends with a barrier.
__device__ inline void tile_loss(const Seed& seed, const Pass& pass, int first, int rows) {
  const int row = threadIdx.x, width = int(last_layer(pass.network).out);
  if (row < rows) call(rl_traced, seed, pass.loss, first + row, shared_floats(0) + row);
  if (row < quads(rows) * kQuad) {
    const Lines gradient(pass.output_gradient, kTilePitch), dy(last_layer(pass.network).y, kTilePitch);
    for (int o = 0; o < quads(width) * kQuad; o++) dy(o, row) = row < rows && o < width ? gradient(o, row) : 0;
  }
  __syncthreads();
}

__device__ inline void add_terms(const Seed& seed, const Pass& pass, int shard, int rows, bool adding) {
  const Lines terms(pass.terms, kTilePitch);
  const int columns = int(columns_of(pass.report));
  double* sums = seed.doubles(pass.report.lines) + shard * columns;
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
    if (needs_finish(l)) {
      unfinish_tile(l, seed.floats(pass.network.parameters), rows,
                    pass.partials.len ? LayerGradient{partials - 2 * l.out, partials - l.out, adding}
                                      : LayerGradient{gradient + l.norm.gain, gradient + l.norm.bias, adding});
    }
    partials -= entries_of(l);
    tile_parameter_gradient(l, quads(rows),
                            pass.partials.len ? LayerGradient{partials, partials + l.in * l.out, adding}
                                              : LayerGradient{gradient + l.weight, gradient + l.bias, adding});
    __syncthreads();  // before the layer's input is overwritten
    if (i == 0) return;
    tile_input_gradient(l, pass.network.layers[i - 1].activation, quads(rows));
    __syncthreads();
  }
}

// minibatch needs a block for each shard of each pass. With one shard it leaves nothing for minibatch_merge to do.
__device__ inline void minibatch(const Seed& seed, const MinibatchArgs& a) {
  const int number = int(seed.index) / int(a.shards), shard = int(seed.index) % int(a.shards);
  const Pass& pass = a.passes[number];
  const Range chunk = current(seed, a.chunks), own = piece(shard, a.shard_rows, chunk.count);
  const int64_t width = pass.network.layers[0].in;
  const int first = int(chunk.first + own.first), count = int(own.count);
  load_network(seed, pass.network);

#pragma unroll 1
  for (int done = 0; done < count; done += kTileRows) {
    const int rows = count - done < kTileRows ? count - done : kTileRows;
    const int32_t* samples = seed.ints(pass.rows) + first + done;
    const float* input = seed.floats(pass.input);
    const bool adding = chunk.first > 0 || done > 0;
    // The rows that fill the last quad must be finite, since their dy of 0 multiplies them.
    load_tile(pass.network, kTilePitch, quads(rows) * kQuad,
              [&](int row, int feature) { return row < rows ? input[samples[row] * width + feature] : 0; });
    forward_tile(seed, pass.network, kTilePitch, quads(rows) * kQuad);
    tile_loss(seed, pass, first + done, rows);
    add_terms(seed, pass, shard, rows, adding);
    backward_tile(seed, pass, shard, rows, adding);
  }

  if (a.shards > 1) return;
  for (int64_t column = threadIdx.x; column < columns_of(pass.report); column += kThreads) report_column(seed, pass.report, column);
}

}  // namespace rl

// While one block waits at a barrier or for memory, two more keep the multiprocessor busy. Cards before sm_80 have the
// shared memory for only one, and would spill registers for nothing.
RL_BLOCK_KERNEL(minibatch, rl::MinibatchArgs, rl::minibatch, __CUDA_ARCH__ >= 800 ? 3 : 1)
