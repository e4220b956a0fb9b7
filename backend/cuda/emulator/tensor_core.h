// The arithmetic of mma.sync.aligned.m16n8k16 for bfloat16.
//
// The layouts are those of CUTLASS's MMA_Traits for SM80_16x8x16, which give a lane's value a place in a matrix stored by
// columns. The tests take theirs from the PTX manual's table instead, so each checks the other.
#pragma once

#include <string.h>

#include "grid.h"

namespace emulator {

inline float widened(const uint32_t* pairs, int value) {
  const uint32_t bits = pairs[value / 2] >> value % 2 * 16 << 16;
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

// The manual leaves the rounding of the sum open. This takes the worse way, towards zero, by dropping the bits that a float lacks.
inline float truncated(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits = bits >> 29 << 29;
  memcpy(&x, &bits, sizeof x);
  return float(x);
}

inline void multiply(Fragments* const (&lanes)[32]) {
  double a[16 * 16], b[8 * 16], c[16 * 8];  // m + 16k, n + 8k, m + 16n
  const auto c_place = [](int lane, int v) { return lane % 4 * 32 + lane / 4 + v % 2 * 16 + v / 2 * 8; };
  for (int lane = 0; lane < 32; lane++) {
    const Fragments& own = *lanes[lane];
    for (int v = 0; v < 8; v++) a[lane % 4 * 32 + lane / 4 + v % 2 * 16 + v / 2 % 2 * 8 + v / 4 * 128] = widened(own.a, v);
    for (int v = 0; v < 4; v++) b[lane % 4 * 16 + lane / 4 + v % 2 * 8 + v / 2 * 64] = widened(own.b, v);
    for (int v = 0; v < 4; v++) c[c_place(lane, v)] = own.c[v];
  }
  for (int n = 0; n < 8; n++) {
    for (int k = 0; k < 16; k++) {
      for (int m = 0; m < 16; m++) c[m + 16 * n] += a[m + 16 * k] * b[n + 8 * k];
    }
  }
  for (int lane = 0; lane < 32; lane++) {
    for (int v = 0; v < 4; v++) lanes[lane]->c[v] = truncated(c[c_place(lane, v)]);
  }
}

}  // namespace emulator
