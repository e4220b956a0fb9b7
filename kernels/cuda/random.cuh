// What backend.Shuffle needs of package kernels/random, with the same bits.
#pragma once

#include <math.h>
#include <stdint.h>

namespace rl {

// Key names a stream.
struct Key {
  uint32_t word[2];

  // at is Threefry-2x32 with 20 rounds.
  __device__ Key at(uint32_t i, uint32_t j) const {
    const uint32_t a = word[0], b = word[1], c = a ^ b ^ 0x1BD11BDAu;
    Key k = mix(i + a, j + b, 13, 15, 26, 6);
    k = mix(k.word[0] + b, k.word[1] + c + 1, 17, 29, 16, 24);
    k = mix(k.word[0] + c, k.word[1] + a + 2, 13, 15, 26, 6);
    k = mix(k.word[0] + a, k.word[1] + b + 3, 17, 29, 16, 24);
    k = mix(k.word[0] + b, k.word[1] + c + 4, 13, 15, 26, 6);
    return {{k.word[0] + c, k.word[1] + a + 5}};
  }

  __device__ Key stream(uint32_t purpose, uint32_t index) const { return at(purpose, index); }

 private:
  __device__ static uint32_t rotate(uint32_t x, int bits) { return x << bits | x >> (32 - bits); }

  __device__ static Key mix(uint32_t x, uint32_t y, int r0, int r1, int r2, int r3) {
    x += y;
    y = rotate(y, r0) ^ x;
    x += y;
    y = rotate(y, r1) ^ x;
    x += y;
    y = rotate(y, r2) ^ x;
    x += y;
    return {{x, rotate(y, r3) ^ x}};
  }
};

// permute is Key.Permutation(number, n).At(i).
__device__ inline uint32_t permute(Key key, uint32_t number, uint32_t n, uint32_t i) {
  const int bits = 32 - __clz(int(n - 1));
  const int width = bits < 4 ? 4 : bits;
  const uint32_t mask = uint32_t((uint64_t(1) << width) - 1);
  Key rounds[4];
  for (int round = 0; round < 4; round++) rounds[round] = key.at(number, round);
  do {
    for (int round = 0; round < 4; round++) {
      i = (i * (rounds[round].word[1] | 1) + rounds[round].word[0]) & mask;
      i ^= i >> ((width + 1) / 2);
    }
  } while (i >= n);
  return i;
}

}  // namespace rl
