// backend.Adam.
#pragma once

#include "common.cuh"

namespace rl {

constexpr float kTinyMoment = 1e-30f;

// AdamStep is what all parameters share in a step, with the bias corrections folded in.
struct AdamStep {
  float gradient_scale, rate, epsilon, beta1, beta2, rest1, rest2;  // the last two are 1 - beta
};

__device__ inline void adam_begin(const Seed& seed, const AdamBeginArgs& a) {
  const double* constants = seed.doubles(a.constants);  // a backend.AdamConstants
  const double beta1 = constants[0], beta2 = constants[1], epsilon = constants[2];
  const double steps = ++*seed.doubles(a.steps), root = sqrt(1 - pow(beta2, steps));
  const double scale = double(*seed.floats(a.max_norm)) / (double(*seed.floats(a.norm)) + 1e-6);
  *seed.at<AdamStep>(a.step) = {
      float(scale > 1 ? 1 : scale),
      float(double(*seed.floats(a.learning_rate)) / (1 - pow(beta1, steps)) * root),
      float(epsilon * root),
      float(beta1), float(beta2), float(1 - beta1), float(1 - beta2),
  };
}

// adam needs a block for every kAdamEntries * kThreads parameters. A thread takes several, which share the cost of
// finding the tensors, and reads them all before it writes, so that they wait for memory together.
__device__ inline void adam(const Seed& seed, const AdamArgs& a) {
  const AdamStep step = *seed.at<AdamStep>(a.step);
  const int64_t first = seed.index * (kAdamEntries * kThreads) + threadIdx.x;
  const int left = int(smaller(a.parameters.len - first, kAdamEntries * kThreads));
  float *parameters = seed.floats(a.parameters) + first, *gradient = seed.floats(a.gradient) + first;
  float *means = seed.floats(a.mean) + first, *squares = seed.floats(a.square) + first;

  struct {
    float parameter, gradient, mean, square;
  } held[kAdamEntries] = {};
#pragma unroll
  for (int j = 0, i = 0; j < kAdamEntries; j++, i += kThreads) {
    if (i < left) held[j] = {parameters[i], gradient[i], means[i], squares[i]};
  }
#pragma unroll
  for (int j = 0, i = 0; j < kAdamEntries; j++, i += kThreads) {
    const float g = held[j].gradient * step.gradient_scale;
    float mean = fmaf(step.beta1, held[j].mean, step.rest1 * g);
    float square = fmaf(step.beta2, held[j].square, step.rest2 * g * g);
    // The CPU may resume this run, and is slow on denormal numbers.
    if (fabsf(mean) < kTinyMoment) mean = 0;
    if (square < kTinyMoment) square = 0;
    const float parameter = fmaf(-step.rate * mean, quick_reciprocal(quick_root(square) + step.epsilon), held[j].parameter);
    if (i < left) parameters[i] = parameter, means[i] = mean, squares[i] = square;
  }
}

}  // namespace rl
