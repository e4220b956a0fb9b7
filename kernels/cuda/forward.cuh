// backend.Forward in one launch. A block takes its share of the rows through the network, a tile at a time.
#pragma once

#include "resident.cuh"

namespace rl {

__device__ void forward(const Seed& seed, const ForwardArgs& a) {
  const WholeBlock crew;
  const Range chunk = current(seed, a.chunks), own = piece(seed.index, a.block_rows, chunk.count);
  const int pitch = int(a.pitch), row = threadIdx.x;
  bool loaded = false;  // a block that has no row wanted never needs the network
  for (int done = 0; done < int(own.count); done += kTileRows) {
    const int rows = int(smaller(kTileRows, own.count - done));
    const int64_t first = chunk.first + own.first + done, width = a.network.layers[0].in;
    const bool wanted = row < rows && (!a.only.len || seed.ints(a.only)[first + row]);
    if (!__syncthreads_or(wanted)) continue;
    if (!loaded) load_network(crew, seed, a.network);
    loaded = true;
    const float* input = seed.floats(a.input);
    const int32_t* order = seed.ints(a.order) + first;
    load_tile(crew, a.network, pitch, rows, [&](int r, int feature) { return input[(a.order.len ? order[r] : first + r) * width + feature]; });
    forward_tile(crew, seed, a.network, pitch, rows);
    if (wanted) copy_outputs(seed.floats(a.output) + (first + row) * last_layer(a.network).out, a.network, pitch, row);
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(forward, rl::ForwardArgs, rl::forward)
