// The operations of backend/ops_statistics.go but Normalize.
#pragma once

#include "sums.cuh"

namespace rl {

struct MeanVariance {
  double mean, variance;
};

__device__ inline double squared(double x) { return x * x; }

// moments needs a block for each column of each part.
__device__ void moments(const Seed& seed, const MomentsArgs& a) {
  const uint32_t block = uint32_t(seed.index), width = uint32_t(a.width);
  const Range rows = part(block / width, a.parts, a.rows);
  const float* column = seed.floats(a.values) + block % width;
  const int32_t* order = seed.ints(a.order);
  const auto value = [&](int64_t i) { return double(column[(a.order.len ? order[i] : i) * width]); };
  const double mean = sum_over(rows, value) / double(rows.count);
  const double variance = sum_over(rows, [&](int64_t i) { return squared(value(i) - mean); }) / double(rows.count);
  if (threadIdx.x == 0) seed.at<MeanVariance>(a.partials)[seed.index] = {mean, variance};
}

// moments_wide needs a thread for each column, and takes all rows as one part. Neighbouring threads read neighbouring
// numbers, where a block of moments would use one number of each line that it loads.
__device__ void moments_wide(const Seed& seed, const MomentsArgs& a) {
  const float* column = seed.floats(a.values) + seed.index;
  double sum = 0, squares = 0;
#pragma unroll 8
  for (int64_t i = 0; i < a.rows; i++) sum += column[i * a.width];
  const double mean = sum / double(a.rows);
#pragma unroll 8
  for (int64_t i = 0; i < a.rows; i++) squares += squared(column[i * a.width] - mean);
  seed.at<MeanVariance>(a.out)[seed.index] = {mean, squares / double(a.rows)};
}

// moments_merge needs a block for each column. No part may be empty.
__device__ void moments_merge(const Seed& seed, const MomentsArgs& a) {
  const auto average = [&](auto term) {
    const MeanVariance* partials = seed.at<MeanVariance>(a.partials) + seed.index;
    const auto weighted = [&](int64_t i) { return double(part(i, a.parts, a.rows).count) * term(partials[i * a.width]); };
    return sum_over({0, a.parts}, weighted) / double(a.rows);
  };
  const double mean = average([](MeanVariance p) { return p.mean; });
  const double variance = average([&](MeanVariance p) { return p.variance + squared(p.mean - mean); });
  if (threadIdx.x == 0) seed.at<MeanVariance>(a.out)[seed.index] = {mean, variance};
}

__device__ void track(const Seed& seed, const TrackArgs& a) {
  const int64_t width = a.stats.len / 2;
  double *stats = seed.doubles(a.stats), *means = stats + 1, *variances = means + width;
  const double count = stats[0], n = double(a.rows), total = count + n;
  for (int64_t c = threadIdx.x; c < width; c += kThreads) {
    const MeanVariance batch = seed.at<MeanVariance>(a.batch)[c];
    const double shift = batch.mean - means[c];
    variances[c] = (variances[c] * count + batch.variance * n + shift * shift * count * n / total) / total;
    means[c] += shift * n / total;
  }
  __syncthreads();  // every thread has read the old count
  if (threadIdx.x == 0) stats[0] = total;
}

__device__ void scaling(const Seed& seed, const Scaling& a) {
  const int64_t width = a.stats.len / 2, c = seed.index;
  const double* stats = seed.doubles(a.stats);
  const double count = stats[0], mean = stats[1 + c], variance = stats[1 + width + c];
  double epsilon = 1e-8;  // as backend.Epsilon
  if (variance > fmax(1e-12 * mean * mean, 1e-24) && count == floor(count)) epsilon = fmin(epsilon, variance);
  seed.floats(a.out)[c] = a.center ? float(mean) : 0;
  seed.floats(a.out)[width + c] = float(1 / sqrt(variance + epsilon));
}

__device__ void variance_weights(const Seed& seed, const VarianceWeightsArgs& a) {
  const MeanVariance spread = *seed.at<MeanVariance>(a.moments);
  const float* deltas = seed.floats(a.delta);
  float* weights = seed.floats(a.weight);
  const double sum = sum_over(own_part(seed, a.weight.len), [&](int64_t i) {
    return weights[i] = spread.variance > 0 ? float(1 / (1 + squared(deltas[i] - spread.mean) / spread.variance)) : 1;
  });
  if (threadIdx.x == 0) seed.doubles(a.sums)[seed.index] = sum;
}

__device__ void variance_weights_scale(const Seed& seed, const VarianceWeightsArgs& a) {
  const float scale = float(double(a.weight.len) / sum_of(seed, a.sums));
  const Range range = own_part(seed, a.weight.len);
  float* weights = seed.floats(a.weight);
  for (int64_t i = range.first + threadIdx.x; i < range.end(); i += kThreads) weights[i] *= scale;
}

}  // namespace rl

RL_BLOCK_KERNEL(moments, rl::MomentsArgs, rl::moments)
RL_THREAD_KERNEL(moments_wide, rl::MomentsArgs, rl::moments_wide)
RL_BLOCK_KERNEL(moments_merge, rl::MomentsArgs, rl::moments_merge)
RL_BLOCK_KERNEL(track, rl::TrackArgs, rl::track)
RL_THREAD_KERNEL(scaling, rl::Scaling, rl::scaling)
RL_BLOCK_KERNEL(variance_weights, rl::VarianceWeightsArgs, rl::variance_weights)
RL_BLOCK_KERNEL(variance_weights_scale, rl::VarianceWeightsArgs, rl::variance_weights_scale)
