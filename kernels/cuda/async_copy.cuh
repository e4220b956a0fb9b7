// Copies from global to shared memory that run beside the arithmetic. The emulator defines these for itself.
//
// A thread starts copies, commits them as a group, and later waits for its own groups. Other threads may read them after
// a barrier that follows the wait. A card before sm_80 copies at once.
#pragma once

#ifdef __CUDACC__

namespace rl {

// start_copy takes 4 or 16 bytes. A row of a slice is half a cache line, so the latter has L2 fetch the next slice's too.
template <class T>
__device__ __forceinline__ void start_copy(T* to, const T* from) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 16);
#if __CUDA_ARCH__ >= 800
  const unsigned address = unsigned(__cvta_generic_to_shared(to));
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(address), "l"(__cvta_generic_to_global(from)) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(__cvta_generic_to_global(from)) : "memory");
  }
#else
  *to = *from;
#endif
}

__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// await_copies waits for all but so many of the latest groups.
template <int pending>
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
#endif
}

}  // namespace rl

#endif
