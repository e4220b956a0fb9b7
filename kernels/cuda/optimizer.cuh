// backend.GradientNorm and backend.Adam.
#pragma once

#include "sums.cuh"

namespace rl {

__device__ void gradient_norm(const Seed& seed, const GradientNormArgs& a) {
  const float* gradient = seed.floats(a.gradient);
  const double sum = sum_over(own_part(seed, a.gradient.len), [&](int64_t i) { return double(gradient[i]) * gradient[i]; });
  if (threadIdx.x != 0) return;
  if (a.sums.len) {
    seed.doubles(a.sums)[seed.index] = sum;
  } else {
    *seed.floats(a.norm) = float(sqrt(sum));
  }
}

__device__ void gradient_norm_merge(const Seed& seed, const GradientNormArgs& a) {
  const double sum = sum_of(seed, a.sums);
  if (threadIdx.x == 0) *seed.floats(a.norm) = float(sqrt(sum));
}

constexpr double kBeta1 = 0.9, kBeta2 = 0.999, kEpsilon = 1e-5;
constexpr float kTinyMoment = 1e-30f;

// AdamStep is what all parameters share in a step, with the bias corrections folded in.
struct AdamStep {
  float gradient_scale, rate, epsilon;
};

__device__ void adam_begin(const Seed& seed, const AdamBeginArgs& a) {
  const double steps = ++*seed.doubles(a.steps), root = sqrt(1 - pow(kBeta2, steps));
  const double scale = double(*seed.floats(a.max_norm)) / (double(*seed.floats(a.norm)) + 1e-6);
  *seed.at<AdamStep>(a.step) = {
      float(scale > 1 ? 1 : scale),
      float(double(*seed.floats(a.learning_rate)) / (1 - pow(kBeta1, steps)) * root),
      float(kEpsilon * root),
  };
}

// adam needs a block for every kAdamEntries * kThreads parameters. A thread takes several, which share the cost of
// finding the tensors, and reads them all before it writes, so that they wait for memory together.
__device__ void adam(const Seed& seed, const AdamArgs& a) {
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
    float mean = fmaf(float(kBeta1), held[j].mean, float(1 - kBeta1) * g);
    float square = fmaf(float(kBeta2), held[j].square, float(1 - kBeta2) * g * g);
    // The CPU may resume this run, and is slow on denormal numbers.
    if (fabsf(mean) < kTinyMoment) mean = 0;
    if (square < kTinyMoment) square = 0;
    const float parameter = fmaf(-step.rate * mean, quick_reciprocal(quick_root(square) + step.epsilon), held[j].parameter);
    if (i < left) parameters[i] = parameter, means[i] = mean, squares[i] = square;
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(gradient_norm, rl::GradientNormArgs, rl::gradient_norm)
RL_BLOCK_KERNEL(gradient_norm_merge, rl::GradientNormArgs, rl::gradient_norm_merge)
RL_THREAD_KERNEL(adam_begin, rl::AdamBeginArgs, rl::adam_begin)
RL_BLOCK_KERNEL(adam, rl::AdamArgs, rl::adam)
