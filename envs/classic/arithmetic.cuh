// The twin of arithmetic.go. The twins keep Go's order of operations, so that they round alike; a constant expression
// is worked out in double and rounded once, as Go's are.
#pragma once

#include "kernels/cuda/environment.cuh"

namespace classic {

constexpr double kPi = 3.14159265358979323846;
constexpr double kReducibleAngle = 1 << 24;

struct SinCos {
  float sin, cos;
};

// No episode comes here, and inlined at every call it would be most of the fatbin.
__device__ __attribute__((noinline)) static float wrap_far(double x) { return float(remainder(x, 2 * kPi)); }

// wrap brings an angle into [-pi, pi].
__device__ inline float wrap(float angle) {
  const double x = angle;
  if (!(fabs(x) < kReducibleAngle)) return wrap_far(x);
  return float(x - 2 * kPi * rint(x * (1 / (2 * kPi))));
}

__device__ inline SinCos sin_cos(float angle) {
  const double x = fabsf(angle) < float(kReducibleAngle) ? angle : wrap_far(angle);
  const double half_turns = rint(x * (1 / kPi));
  const float r = float(x - half_turns * kPi);
  const float sign = fabs(half_turns) < kReducibleAngle && (int32_t(half_turns) & 1) ? -1.0f : 1.0f;

  const float r2 = r * r, r4 = r2 * r2;
  const float sine = r + r * r2 * ((float(-1. / 6) + r2 * float(1. / 120)) +
      r4 * ((float(-1. / 5040) + r2 * float(1. / 362880)) + r4 * float(-1. / 39916800)));
  const float cosine = 1 + r2 * ((float(-1. / 2) + r2 * float(1. / 24)) +
      r4 * ((float(-1. / 720) + r2 * float(1. / 40320)) + r4 * (float(-1. / 3628800) + r2 * float(1. / 479001600))));
  return {sign * sine, sign * cosine};
}

// clip leaves a NaN as it is, so that the learner sees it.
__device__ inline float clip(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

// spread draws element i of a first state, uniformly within radius of 0.
__device__ inline float spread(rl::Key key, int i, float radius) { return (2 * key.uniform(i, 0) - 1) * radius; }

}  // namespace classic
