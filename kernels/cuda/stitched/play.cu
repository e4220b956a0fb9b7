// backend.Rollout in one launch. A block keeps the actor in shared memory and plays a group of one seed's environments,
// and never waits for another block. It writes all that the operations would, with the same bytes.
#include "../resident.cuh"
#include "../traced.cuh"

namespace rl {

// Moving is a tensor's place at each turn. A lone environment's steps are one chain of latencies, so each finds it with an addition.
struct Moving {
  float* at;
  int64_t step;

  __device__ Moving(const Seed& seed, const Tensor& t, int64_t offset)
      : at(seed.floats(t) + offset), step(t.counter == seed.own_counter && t.counter ? t.step / int64_t(sizeof(float)) : 0) {}
  __device__ void advance() { at += step; }
};

// think takes a tile of the block's environments through the actor. Each one's own thread writes its outputs.
__device__ inline void think(const Seed& seed, const ResidentNetwork& actor, int pitch, int rows, const float* input, int own_row, float* output) {
  const int width = int(actor.layers[0].in);
  load_tile(WholeBlock(), actor, pitch, rows, [&](int row, int feature) { return input[row * width + feature]; });
  forward_tile(WholeBlock(), seed, actor, pitch, rows);
  if (own_row >= 0 && own_row < rows) copy_outputs(output, actor, pitch, own_row);
}

// play needs a block for each group.
__device__ inline void play(const Seed& block, const PlayArgs& p) {
  const Range steps = current(block, p.steps), envs = piece(block.index, p.group, p.envs);
  const int thread = int(threadIdx.x), count = int(envs.count), width = int(p.actor.layers[0].in);
  Seed seed{block.slab, block.frame, envs.first + thread, p.counter, steps.first};
  Moving input(seed, p.input, envs.first * width), output(seed, p.output, seed.index * last_layer(p.actor).out);
  load_network(WholeBlock(), block, p.actor);
#pragma unroll 1
  for (int left = int(steps.count); left > 0; left--, seed.own_turn++, input.advance(), output.advance()) {
    if (thread < count) call(rl_traced_before, seed, p.before, seed.index);
    __syncthreads();  // any thread may load an environment's input
    if (p.pitch == 1) {  // as a constant, it leaves few addresses to work out
      think(seed, p.actor, 1, count, input.at, thread, output.at);
    } else {
#pragma unroll 1
      for (int done = 0; done < count; done += kTileRows) {
        think(seed, p.actor, int(p.pitch), count - done < kTileRows ? count - done : kTileRows, input.at + done * width, thread - done, output.at);
      }
    }
    if (thread < count) call(rl_traced, seed, p.after, seed.index);
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(play, rl::PlayArgs, rl::play, 1)
