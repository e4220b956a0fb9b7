// backend.Rollout in one launch. A block keeps the actor in shared memory and plays a group of one seed's environments,
// and never waits for another block. It writes all that the operations would, with the same bytes.
#include "../resident.cuh"
#include "../traced.cuh"

namespace rl {

// think has each environment's own thread write its outputs.
__device__ inline void think(const Seed& seed, const PlayArgs& p, Range envs) {
  const int pitch = int(p.pitch);
  const int64_t width = p.actor.layers[0].in;
  for (int done = 0; done < int(envs.count); done += kTileRows) {
    const int rows = int(smaller(kTileRows, envs.count - done)), own = int(threadIdx.x) - done;
    const float* input = seed.floats(p.input) + (envs.first + done) * width;
    load_tile(WholeBlock(), p.actor, pitch, rows, [&](int row, int feature) { return input[row * width + feature]; });
    forward_tile(WholeBlock(), seed, p.actor, pitch, rows);
    if (own >= 0 && own < rows) copy_outputs(seed.floats(p.output) + seed.index * last_layer(p.actor).out, p.actor, pitch, own);
  }
}

// play needs a block for each group.
__device__ inline void play(const Seed& block, const PlayArgs& p) {
  const Range steps = current(block, p.steps), envs = piece(block.index, p.group, p.envs);
  load_network(WholeBlock(), block, p.actor);
#pragma unroll 1
  for (int64_t turn = steps.first; turn < steps.end(); turn++) {
    const Seed seed{block.slab, block.frame, envs.first + threadIdx.x, p.counter, turn};
    if (seed.index < envs.end()) call(rl_traced_before, seed, p.before, seed.index);
    __syncthreads();  // any thread may load an environment's input
    think(seed, p, envs);
    if (seed.index < envs.end()) call(rl_traced, seed, p.after, seed.index);
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(play, rl::PlayArgs, rl::play, 1)
