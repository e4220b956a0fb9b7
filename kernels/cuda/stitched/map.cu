// backend.Map, a row to a thread.
#include "../traced.cuh"

namespace rl {

__device__ inline void map_row(const Seed& seed, const Call& c) { call(rl_traced, seed, c, seed.index); }

}  // namespace rl

RL_THREAD_KERNEL(map, rl::Call, rl::map_row, 1)
