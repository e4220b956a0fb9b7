// backend.Adam.
#pragma once

#include "common.cuh"

namespace rl {

constexpr float kTinyMoment = 1e-30f;

// AdamStep is what all parameters share in a step, with the bias corrections folded in.
struct AdamStep {
  float gradient_scale, rate, epsilon, beta1, beta2, rest1, rest2;  // the last two are 1 - beta
};

__device__ inline float clipping_scale(float max_norm, float norm) {
  const double scale = double(max_norm) / (double(norm) + 1e-6);
  return float(scale > 1 ? 1 : scale);
}

// adam_step is the step with the given number, from 1. The constants are a backend.AdamConstants.
__device__ inline AdamStep adam_step(const double* constants, double number, float learning_rate, float gradient_scale) {
  const double beta1 = constants[0], beta2 = constants[1], epsilon = constants[2], root = sqrt(1 - pow(beta2, number));
  return {
      gradient_scale, float(double(learning_rate) / (1 - pow(beta1, number)) * root), float(epsilon * root),
      float(beta1), float(beta2), float(1 - beta1), float(1 - beta2),
  };
}

__device__ inline void adam_begin(const Seed& seed, const AdamBeginArgs& a) {
  *seed.at<AdamStep>(a.step) = adam_step(seed.doubles(a.constants), ++*seed.doubles(a.steps), *seed.floats(a.learning_rate),
                                         clipping_scale(*seed.floats(a.max_norm), *seed.floats(a.norm)));
}

struct AdamEntry {
  float parameter, gradient, mean, square;
};

__device__ inline AdamEntry adam_update(const AdamStep& step, const AdamEntry& before) {
  const float g = before.gradient * step.gradient_scale;
  float mean = fmaf(step.beta1, before.mean, step.rest1 * g);
  float square = fmaf(step.beta2, before.square, step.rest2 * g * g);
  // The CPU may resume this run, and is slow on denormal numbers.
  if (fabsf(mean) < kTinyMoment) mean = 0;
  if (square < kTinyMoment) square = 0;
  return {fmaf(-step.rate * mean, quick_reciprocal(quick_root(square) + step.epsilon), before.parameter), before.gradient, mean, square};
}

// adam needs a block for every kAdamEntries * kThreads parameters. A thread takes several, which share the cost of
// finding the tensors, and reads them all before it writes, so that they wait for memory together.
__device__ inline void adam(const Seed& seed, const AdamArgs& a) {
  const AdamStep step = *seed.at<AdamStep>(a.step);
  const int64_t first = seed.index * (kAdamEntries * kThreads) + threadIdx.x;
  const int left = int(smaller(a.parameters.len - first, kAdamEntries * kThreads));
  float *parameters = seed.floats(a.parameters) + first, *gradient = seed.floats(a.gradient) + first;
  float *means = seed.floats(a.mean) + first, *squares = seed.floats(a.square) + first;

  AdamEntry held[kAdamEntries] = {};
#pragma unroll
  for (int j = 0, i = 0; j < kAdamEntries; j++, i += kThreads) {
    if (i < left) held[j] = {parameters[i], gradient[i], means[i], squares[i]};
  }
#pragma unroll
  for (int j = 0, i = 0; j < kAdamEntries; j++, i += kThreads) {
    const AdamEntry after = adam_update(step, held[j]);
    if (i < left) parameters[i] = after.parameter, means[i] = after.mean, squares[i] = after.square;
  }
}

}  // namespace rl
