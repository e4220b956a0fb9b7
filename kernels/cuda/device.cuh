// What only a card has. The emulator defines all of this for itself.
#pragma once

#ifdef __CUDACC__

// RL_BOUNDED_ENTRY opens the definition of a kernel with the given launch bounds. The frame is no __grid_constant__,
// because only in an ordinary parameter does the compiler take pointers to be global. Otherwise each load is generic.
#define RL_BOUNDED_ENTRY(name, Args, ...) \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(const rl::Frame frame, const __grid_constant__ Args args)

// RL_LAUNCH_SHARED declares the shared memory whose size the launch gives.
#define RL_LAUNCH_SHARED(Type, name) extern __shared__ Type name[]

// RL_TRACED declares a function whose PTX is appended when a plan is loaded.
#define RL_TRACED(name, ...) extern "C" __device__ void name(__VA_ARGS__)

namespace rl {

// These are one instruction each, where a division or sqrtf has a branch to a slow path. They may be off by one unit in
// the last place, and take a denormal number for 0.
__device__ inline float quick_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float quick_root(float x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// prefetch starts to bring an address's sector into the second-level cache, and does not wait.
__device__ inline void prefetch(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(global))); }

// assume_global spares a function that is not inlined from generic loads.
__device__ __forceinline__ void assume_global(const void* pointer) { __builtin_assume(__isGlobal(pointer)); }

}  // namespace rl

#endif
