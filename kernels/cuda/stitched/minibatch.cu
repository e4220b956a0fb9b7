// backend.Minibatch, two passes in one launch. A block takes one network through its shard of the minibatch a tile at a
// time: forward, the loss, and back, all in shared memory.
#include "../resident_training.cuh"

namespace rl {

// ShardGradients is where a block adds up its tiles. One wide layer's weights, which are most of a usual network, stay in
// the threads' registers until the end. The others are in the shard's partial gradient, or in the gradient if there is one shard.
struct ShardGradients {
  const Pass& pass;
  float* first;
  double* sums;
  bool adding;
  WideEntries held{-1, 0};

  __device__ LayerGradient layer(int i) const {
    const ResidentLayer& l = pass.network.layers[i];
    const int out = int(l.out), weights = int(pass.partials.len ? l.entry : l.weight);
    return {first + weights, first + (pass.partials.len ? weights + int(l.in) * out : int(l.bias)), out, adding};
  }

  __device__ LayerGradient norm(int i) const {
    const ResidentLayer& l = pass.network.layers[i];
    float* gains = pass.partials.len ? layer(i).biases + l.out : first + l.norm.gain;
    return {gains, pass.partials.len ? gains + l.out : first + l.norm.bias, 0, adding};
  }

  __device__ TermSums terms() const { return {sums, adding}; }

  __device__ bool hold(int layer, const WideEntries& entries) {
    if (layer != int(pass.held)) return false;
    held.top = entries.top, held.left = entries.left;
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
#pragma unroll
      for (int o = 0; o < kStrip / kLanes; o++) held.sums[i][o] += entries.sums[i][o];
    }
    return true;
  }

  __device__ void release() {
    if (held.top >= 0) held.put(pass.network.layers[pass.held], layer(int(pass.held)));
  }
};

// minibatch needs a block for each shard of each pass. The shards take the tiles in turn, so none has two more than
// another. With one shard nothing is left to merge.
__device__ inline void minibatch(const Seed& seed, const MinibatchArgs& a) {
  const WholeBlock crew;
  const bool second = seed.index >= a.shards;
  const int shard = int(seed.index - (second ? a.shards : 0)), step = int(a.shards) * kTileRows;
  const Pass& pass = a.passes[second];
  const Range chunk = current(seed, a.chunks);
  const int width = int(pass.network.layers[0].in), count = int(chunk.count);
  const int32_t* samples = seed.ints(pass.rows) + chunk.first;
  const float* input = seed.floats(pass.input);
  ShardGradients gradients{pass, pass.partials.len ? seed.floats(pass.partials) + shard * pass.entries : seed.floats(pass.gradient),
                           seed.doubles(pass.report.lines) + shard * columns_of(pass.report), chunk.first > 0};
  // Each thread reads a sample's number a tile before it asks for the sample, and that a tile before it is needed.
  const auto sample_in = [&](int done) { return done + crew.thread() % kTileRows < count ? samples[done + crew.thread() % kTileRows] : -1; };
  const auto fetch = [&](int sample) {
    constexpr int kSector = 8;  // floats
    if (sample < 0) return;
#pragma unroll 1
    for (int i = crew.thread() / kTileRows * kSector; i < width + kSector - 1; i += crew.threads() / kTileRows * kSector) {
      prefetch(input + int64_t(sample) * width + (i < width ? i : width - 1));
    }
  };
  fetch(sample_in(shard * kTileRows));
  int coming = sample_in(shard * kTileRows + step);
  load_network(crew, seed, pass.network);

#pragma unroll 1
  for (int done = shard * kTileRows; done < count; done += step) {
    const int rows = count - done < kTileRows ? count - done : kTileRows;
    load_tile(crew, pass.network, kTilePitch, quads(rows) * kQuad,  // the last row fills its quad
              [&](int row, int feature) { return (input + int64_t(samples[done + (row < rows ? row : rows - 1)]) * width)[feature]; });
    fetch(coming);
    coming = sample_in(done + 2 * step);
    train_tile(crew, seed, pass, int(chunk.first) + done, rows, gradients);
    gradients.adding = true;
  }
  gradients.adding = chunk.first > 0;
  gradients.release();

  if (a.shards > 1) return;
  for (int column = crew.thread(); column < int(columns_of(pass.report)); column += crew.threads()) report_column(seed, pass.report, column);
}

}  // namespace rl

// No block has so many threads. The bound leaves a thread the registers with which three crews fit a multiprocessor.
RL_BOUNDED_ENTRY(minibatch, rl::MinibatchArgs, 3 * rl::kCrew, 1) {
  rl::as_seed(frame, blockIdx.x, [&](const rl::Seed& seed) { rl::minibatch(seed, args); });
}
