// A loop of backend.Normalize, Forward, Sample and Step in one launch. A block keeps the actor in shared memory and
// plays a group of one seed's environments, and never waits for another block. It writes all that the operations
// would, with the same bytes.
#pragma once

#include "normalize.cuh"
#include "resident.cuh"
#include "sample.cuh"

namespace rl {

// think leaves each environment's outputs where its own thread will sample from them.
__device__ inline void think(const Seed& seed, const PlayArgs& p, Range envs) {
  const int pitch = int(p.pitch);
  for (int done = 0; done < int(envs.count); done += kTileRows) {
    const int rows = int(smaller(kTileRows, envs.count - done)), own = int(threadIdx.x) - done;
    load_tile(p.actor, pitch, rows, [&](int row, int feature) {
      const int64_t i = (envs.first + done + row) * p.actor.layers[0].in + feature;
      return p.normalize.in.len ? normalize_at(seed, p.normalize, i, feature) : seed.floats(p.input)[i];
    });
    forward_tile(p.actor, pitch, rows);
    if (own >= 0 && own < rows) copy_outputs(seed.floats(p.sample.output) + seed.index * p.sample.head.outputs, p.actor, pitch, own);
  }
}

// play_steps needs a block for each group. It calls step with a Seed whose index is the environment.
template <class Step>
__device__ void play_steps(const Seed& block, const PlayArgs& p, Step step) {
  const Range steps = current(block, p.steps), envs = piece(block.index, p.group, p.sample.log_prob.len);
  load_network(block, p.actor);
  for (int64_t turn = steps.first; turn < steps.end(); turn++) {
    const Seed seed{block.slab, block.frame, envs.first + threadIdx.x, p.counter, turn};
    think(seed, p, envs);
    if (seed.index < envs.end()) {
      sample(seed, p.sample);
      step(seed);
    }
    __syncthreads();  // any thread may load an environment's new observation
  }
}

}  // namespace rl
