// How a kernel finds its seed and its operands. A kernel's arguments are structs of 64-bit words, and package
// backend/cuda lists their fields in the same order where it launches the kernel.
#pragma once

#include <stdint.h>

#include "random.cuh"

namespace rl {

// kThreads is the size of every block but a small rollout's.
constexpr int kThreads = 256;

// Tensor is a backend.Tensor. An operand that is left out has no elements.
struct Tensor {
  int64_t offset, step, counter, len;
};

// Frame is a loaded plan, and how one launch is spread over its seeds.
struct Frame {
  char* slabs;
  // The loops' counters, which are on the device so that one graph serves every turn, and the heads' segments.
  int64_t* table;
  int64_t slab_bytes, key_offset, active_offset, seeds;
  int64_t share;  // the threads, or the blocks, that each seed has
};

// Seed is one seed's slab, and which of the seed's threads or blocks this one is.
struct Seed {
  char* slab;  // null if there is nothing to do
  const Frame& frame;
  int64_t index;
  // A kernel that runs a whole loop keeps that loop's counter here, since its blocks are at different turns.
  int64_t own_counter = 0, own_turn = 0;

  __device__ int64_t turn(int64_t counter) const {
    return counter == 0 ? 0 : counter == own_counter ? own_turn : frame.table[counter];
  }

  template <class T>
  __device__ T* at(const Tensor& t) const {
    return reinterpret_cast<T*>(slab + t.offset + t.step * turn(t.counter));
  }
  __device__ float* floats(const Tensor& t) const { return at<float>(t); }
  __device__ int32_t* ints(const Tensor& t) const { return at<int32_t>(t); }
  __device__ double* doubles(const Tensor& t) const { return at<double>(t); }
  __device__ int32_t& active() const { return *reinterpret_cast<int32_t*>(slab + frame.active_offset); }
  __device__ Key key() const { return *reinterpret_cast<Key*>(slab + frame.key_offset); }
};

__device__ inline Seed locate(const Frame& frame, int64_t position) {
  const int64_t number = position / frame.share;
  if (number >= frame.seeds) return {nullptr, frame, 0};
  Seed seed{frame.slabs + number * frame.slab_bytes, frame, position - number * frame.share};
  if (!seed.active()) seed.slab = nullptr;
  return seed;
}

}  // namespace rl

// RL_BOUNDED_ENTRY opens the definition of a kernel with the given launch bounds, and RL_LAUNCH_SHARED declares the
// shared memory whose size the launch gives. The emulator has definitions of its own.
#ifndef RL_BOUNDED_ENTRY
#define RL_BOUNDED_ENTRY(name, Args, ...)                         \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name( \
      const __grid_constant__ rl::Frame frame, const __grid_constant__ Args args)
#define RL_LAUNCH_SHARED(Type, name) extern __shared__ Type name[]
#endif

#define RL_ENTRY(name, Args) RL_BOUNDED_ENTRY(name, Args, rl::kThreads)

// RL_THREAD_KERNEL defines a kernel that calls run(seed, args) in frame.share threads for each active seed. Seeds
// share blocks, so that thousands of tiny seeds fill the card, and run must not use a barrier.
#define RL_THREAD_KERNEL(name, Args, run)                                                      \
  RL_ENTRY(name, Args) {                                                                       \
    const rl::Seed seed = rl::locate(frame, int64_t(blockIdx.x) * rl::kThreads + threadIdx.x); \
    if (seed.slab) run(seed, args);                                                            \
  }

// RL_BLOCK_KERNEL defines a kernel that calls run(seed, args) in frame.share whole blocks for each active seed.
#define RL_BLOCK_KERNEL(name, Args, run)                 \
  RL_ENTRY(name, Args) {                                 \
    const rl::Seed seed = rl::locate(frame, blockIdx.x); \
    if (seed.slab) run(seed, args);                      \
  }
