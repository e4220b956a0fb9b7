// The tensor cores' product of bfloat16 numbers. The emulator defines these for itself. A card before sm_80 has neither
// instruction, and package backend/cuda refuses a plan that needs them there.
#pragma once

#include <stdint.h>

#ifdef __CUDACC__

namespace rl {

// bfloat16_pair rounds two numbers to nearest, ties to even.
__device__ __forceinline__ uint32_t bfloat16_pair(float low, float high) {
  uint32_t pair = 0;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#endif
  return pair;
}

// warp_product adds a [16][16] times b [16][8] to c [16][8]. Every thread of a warp must call it. Lane 4g + t holds:
//
//   a[0]: row g, columns 2t and 2t + 1; a[1]: those of row g + 8; a[2] and a[3]: the same, 8 columns on
//   b[0]: column g, rows 2t and 2t + 1; b[1]: the same, 8 rows on
//   c0, c1: row g, columns 2t and 2t + 1; c2, c3: those of row g + 8
__device__ __forceinline__ void warp_product(float& c0, float& c1, float& c2, float& c3, const uint32_t (&a)[4], const uint32_t (&b)[2]) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  __trap();
#endif
}

}  // namespace rl

#endif
