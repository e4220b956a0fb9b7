// How a kernel calls traced functions. Package backend/cuda appends them to the kernel's PTX, with the hooks' bodies.
#pragma once

#include "tensor.cuh"

// A hook runs one row of the Maps that a Call names. It finds their operands from the slab, or from the thread's own place in
// shared memory. The turn is that of the loop that the kernel runs, if it runs one.
#define RL_HOOK(name) RL_TRACED(name, int which, char* slab, float* shared, const int64_t* table, const int64_t* operands, int turn, int row)

RL_HOOK(rl_traced);
RL_HOOK(rl_traced_before);

namespace rl {

template <class Hook>
__device__ void call(Hook hook, const Seed& seed, const Call& c, int64_t row, float* shared = nullptr) {
  hook(int(c.which), seed.slab, shared, seed.table(), seed.table() + c.operands, int(seed.own_turn), int(row));
}

}  // namespace rl
