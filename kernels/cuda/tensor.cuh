// How a kernel finds its seed and its operands.
#pragma once

#include "arguments.cuh"
#include "device.cuh"
#include "random.cuh"

namespace rl {

// Seed is one seed's slab, and which of the seed's threads or blocks this one is.
struct Seed {
  char* slab;
  const Frame& frame;
  int64_t index;
  // A kernel that runs a whole loop keeps that loop's counter here, since its blocks are at different turns.
  int64_t own_counter = 0, own_turn = 0;

  __device__ int64_t* table() const { return reinterpret_cast<int64_t*>(frame.table); }
  __device__ int64_t turn(int64_t counter) const {
    return counter == 0 ? 0 : counter == own_counter ? own_turn : table()[counter];
  }

  template <class T>
  __device__ T* at(const Tensor& t) const {
    return reinterpret_cast<T*>(slab + t.offset + t.step * turn(t.counter));
  }
  __device__ float* floats(const Tensor& t) const { return at<float>(t); }
  __device__ int32_t* ints(const Tensor& t) const { return at<int32_t>(t); }
  __device__ double* doubles(const Tensor& t) const { return at<double>(t); }
  __device__ Key key() const { return *reinterpret_cast<Key*>(slab + frame.key_offset); }
  __device__ Key key(const Stream& s) const { return key().stream(uint32_t(s.purpose), *at<uint32_t>(s.round)); }

  // passes is whether the seed is active, and all the gates are open for it.
  __device__ bool passes(const Gates& gates) const {
    // With no early return, the reads wait for memory together.
    bool open = *reinterpret_cast<int32_t*>(slab + frame.active_offset);
#pragma unroll
    for (const Tensor& flag : gates.flags) open &= !flag.len || *ints(flag);
    return open;
  }
};

// as_seed calls run with the seed that has the position, if there is one and it passes. It divides in the position's
// own type: a block's number has 32 bits, and that is several times cheaper than 64.
template <class Position, class Run>
__device__ void as_seed(const Frame& frame, Position position, Run run) {
  const Position share = Position(frame.share), number = position / share;
  if (number >= frame.seeds) return;
  const Seed seed{frame.slabs + number * frame.slab_bytes, frame, position - number * share};
  if (seed.passes(frame.gates)) run(seed);
}

}  // namespace rl

#define RL_ENTRY(name, Args) RL_BOUNDED_ENTRY(name, Args, rl::kThreads)

// RL_SEED_KERNEL defines a kernel that calls run(seed, args) at each position of each active seed. A last argument may
// give the blocks that must fit on a multiprocessor at once. Without it the compiler chooses, and may spill registers
// to make room for one more.
#define RL_SEED_KERNEL(name, Args, run, position, ...)                            \
  RL_BOUNDED_ENTRY(name, Args, rl::kThreads, ##__VA_ARGS__) {                     \
    rl::as_seed(frame, position, [&](const rl::Seed& seed) { run(seed, args); }); \
  }

// RL_THREAD_KERNEL has frame.share threads for each seed. Seeds share blocks, so that thousands of tiny seeds fill the
// card, and run must not use a barrier.
#define RL_THREAD_KERNEL(name, Args, run, ...) \
  RL_SEED_KERNEL(name, Args, run, int64_t(blockIdx.x) * blockDim.x + threadIdx.x, ##__VA_ARGS__)

// RL_BLOCK_KERNEL has frame.share whole blocks for each seed.
#define RL_BLOCK_KERNEL(name, Args, run, ...) RL_SEED_KERNEL(name, Args, run, blockIdx.x, ##__VA_ARGS__)
