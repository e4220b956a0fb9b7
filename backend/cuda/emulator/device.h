// What CUDA C++ has and plain C++ lacks, as far as rltrain's kernels use it. The compiler includes this before each
// .cu file.
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "grid.h"

#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__

// Blocks run one at a time, so shared memory is static. Its section is poisoned before each block. GCC ignores the
// section inside templates and refuses it in inline functions, so kernels declare shared memory in plain functions.
#define __shared__ static __attribute__((section("shared_memory")))

#define RL_LAUNCH_SHARED(Type, name) Type* const name = reinterpret_cast<Type*>(emulator::launch_shared)

namespace emulator {

template <class Signature>
struct Traced;

template <class... Parameters>
struct Traced<void(Parameters...)> {
  const char* name;
  void operator()(Parameters... arguments) const { call_traced(name, {{uint64_t(arguments), sizeof arguments}...}); }
};

}  // namespace emulator

// A call of a function that is appended to the module as PTX goes to the interpreter. It takes pointers and integers.
#define RL_TRACED(name, ...) inline constexpr emulator::Traced<void(__VA_ARGS__)> name = {#name}

inline int __syncthreads_or(int vote) { return emulator::barrier(vote); }
inline void __syncthreads() { emulator::barrier(false); }

// One thread runs at a time.
inline void __threadfence() {}
inline unsigned atomicInc(unsigned* count, unsigned last) {
  const unsigned before = *count;
  *count = before >= last ? 0 : before + 1;
  return before;
}

template <class T>
T shuffled(unsigned mask, T value, unsigned source) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = emulator::shuffle(mask, bits, source);
  memcpy(&value, &bits, sizeof value);
  return value;
}

inline void __syncwarp() { shuffled(~0u, 0, 0); }

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned source) {
  return shuffled(mask, value, source);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  return shuffled(mask, value, threadIdx.x % 32 + distance);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned flipped) {
  return shuffled(mask, value, (threadIdx.x % 32) ^ flipped);
}

namespace rl {

// roughly spoils half of all results by a unit in the last place, up or down, as a card's approximations may. A power
// of two stays as it is.
inline float roughly(float exact) {
  uint32_t bits;
  memcpy(&bits, &exact, sizeof bits);
  bits += bits % 4 == 1 ? 1 : bits % 4 == 3 ? -1 : 0;
  memcpy(&exact, &bits, sizeof bits);
  return exact;
}

// A card ignores a prefetch from outside an allocation, but that would be a mistake.
inline void prefetch(const void* global) { *static_cast<const volatile char*>(global); }

inline void assume_global(const void*) {}

template <class T>
void start_copy(T* to, const T* from) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 16);
  emulator::start_copy(to, from, sizeof(T));
}

using emulator::commit_copies;

template <int pending>
void await_copies() {
  emulator::await_copies(pending);
}

inline uint32_t bfloat16_pair(float low, float high) {
  const auto rounded = [](float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return rounded(low) | rounded(high) << 16;
}

inline void warp_product(float& c0, float& c1, float& c2, float& c3, const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator::Fragments own{{a[0], a[1], a[2], a[3]}, {b[0], b[1]}, {c0, c1, c2, c3}};
  emulator::warp_product(own);
  c0 = own.c[0], c1 = own.c[1], c2 = own.c[2], c3 = own.c[3];
}

inline float flushed(float x) { return fabsf(x) < FLT_MIN ? copysignf(0, x) : x; }
inline float quick_reciprocal(float x) { return flushed(roughly(1 / flushed(x))); }
inline float quick_root(float x) { return roughly(sqrtf(flushed(x))); }

}  // namespace rl

inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }

// A kernel registers itself when the library loads. Its two parameters lie end to end.
#define RL_BOUNDED_ENTRY(name, Args, ...)                                        \
  static void kernel_##name(const rl::Frame& frame, const Args& args);           \
  static const emulator::Kernel registered_##name(                               \
      #name, __BASE_FILE__, sizeof(rl::Frame) + sizeof(Args), [](const char* p) { \
        kernel_##name(*reinterpret_cast<const rl::Frame*>(p),                    \
                      *reinterpret_cast<const Args*>(p + sizeof(rl::Frame)));    \
      });                                                                        \
  static void kernel_##name([[maybe_unused]] const rl::Frame& frame, [[maybe_unused]] const Args& args)
