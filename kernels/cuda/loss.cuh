// The losses, a row to a thread. Each replaces the network's outputs with their gradient, and leaves a line of sums
// for every block of the minibatch, which report_loss then adds up.
#pragma once

#include "head.cuh"

namespace rl {

// Minibatch is what both losses take.
struct Minibatch {
  Chunks chunks;  // a whole number of blocks, unless there is only one chunk
  Tensor rows, outputs, weight;
  int64_t columns;
  Tensor sums;  // Float64 [blocks][columns]: the statistics, then the gradient by Head.LogStd
};

// LossRow is a thread's row. The last block's spare threads have none, but still take part in its sums.
struct LossRow {
  bool present, idle_block;
  int64_t local, sample;
  float weight;
  double* sums;

  __device__ LossRow(const Seed& seed, const Minibatch& m) {
    const Range chunk = m.chunks.current(seed);
    local = seed.index * kThreads + threadIdx.x;
    present = local < chunk.count, idle_block = seed.index * kThreads >= chunk.count;
    sample = present ? seed.ints(m.rows)[chunk.first + local] : 0;
    weight = m.weight.len ? seed.floats(m.weight)[sample] : 1;
    sums = seed.doubles(m.sums) + (chunk.first / kThreads + seed.index) * m.columns;
  }

  __device__ void add(int64_t column, float term) const {
    const double sum = block_sum(term);
    if (threadIdx.x == 0) sums[column] = sum;
  }
};

struct PolicyLossArgs {
  Minibatch minibatch;
  Head head;
  Tensor action, old_log_prob, advantage, moments, clip_range, entropy_weight;
};

// The columns of a policy's sums, as in backend.PolicyStats.
enum PolicyColumn { kLoss, kEntropy, kKL, kClipped, kLogStd };

struct Surrogate {
  float loss, kl, clipped, d_log_prob;
};

__device__ inline Surrogate surrogate(const Seed& seed, const PolicyLossArgs& a, const LossRow& row, float log_prob) {
  const double n = double(a.minibatch.rows.len);
  float advantage = seed.floats(a.advantage)[row.sample];
  if (a.moments.len && n > 1) {
    const double* moments = seed.doubles(a.moments);
    advantage = (advantage - float(moments[0])) * float(1 / (sqrt(moments[1] * n / (n - 1)) + 1e-8));
  }
  const float range = *seed.floats(a.clip_range);
  const float log_ratio = log_prob - seed.floats(a.old_log_prob)[row.sample], ratio = exp_or_zero(log_ratio);
  const float gain = advantage * ratio, clipped = advantage * clip(ratio, 1 - range, 1 + range);
  const bool flat = clipped < gain;
  const float loss = -row.weight * (flat ? clipped : gain);
  return {loss, ratio - 1 - log_ratio, float(fabsf(ratio - 1) > range), flat ? 0 : loss / float(n)};
}

// categorical_gradient replaces logits with their gradient, and returns their entropy.
__device__ inline float categorical_gradient(float* logits, int64_t classes, float action, float d_log_prob,
                                             float d_entropy) {
  const Softmax softmax(logits, classes);
  const float entropy = softmax.entropy();
  for (int64_t c = 0; c < classes; c++) {
    const float p = softmax.p(c);
    logits[c] = d_log_prob * (float(action == float(c)) - p) - d_entropy * (p * (softmax.log_p(c) + entropy));
  }
  return entropy;
}

__device__ void policy_loss(const Seed& seed, const PolicyLossArgs& a) {
  const LossRow row(seed, a.minibatch);
  if (row.idle_block) return;
  float* output = seed.floats(a.minibatch.outputs) + row.local * a.head.outputs;
  const float* action = seed.floats(a.action) + row.sample * a.head.actions;
  const Surrogate own = row.present ? surrogate(seed, a, row, a.head.log_prob(seed, output, action)) : Surrogate{};
  const float d_entropy = -*seed.floats(a.entropy_weight) / float(a.minibatch.rows.len);

  float entropy = 0;
  for (const Segment& s : a.head.segments(seed)) {
    if (!s.gaussian) {
      if (row.present) entropy += categorical_gradient(output + s.output, s.size, action[s.action], own.d_log_prob, d_entropy);
      continue;
    }
    for (int64_t c = 0; c < s.size; c++) {
      float d_log_std = 0;
      if (row.present) {
        const float log_std = seed.floats(a.head.log_std)[s.log_std + c], precision = exp_or_zero(-log_std);
        const float z = (action[s.action + c] - output[s.output + c]) * precision;
        output[s.output + c] = own.d_log_prob * z * precision;
        d_log_std = own.d_log_prob * (z * z - 1) + d_entropy;
        entropy += log_std + (0.5f + kHalfLog2Pi);
      }
      row.add(kLogStd + s.log_std + c, d_log_std);
    }
  }
  row.add(kLoss, own.loss);
  row.add(kEntropy, entropy);
  row.add(kKL, own.kl);
  row.add(kClipped, own.clipped);
}

struct ValueLossArgs {
  Minibatch minibatch;
  Tensor target, old_value, clip_range, coefficient, pessimistic;
};

__device__ void value_loss(const Seed& seed, const ValueLossArgs& a) {
  const LossRow row(seed, a.minibatch);
  if (row.idle_block) return;
  float loss = 0;
  if (row.present) {
    float& value = seed.floats(a.minibatch.outputs)[row.local];
    const float target = seed.floats(a.target)[row.sample], range = *seed.floats(a.clip_range);
    const bool pessimistic = *seed.ints(a.pessimistic);
    float miss = value - target, slope = miss;
    const float old = range != 0 ? seed.floats(a.old_value)[row.sample] : value;
    if (fabsf(value - old) > range) {
      const float clipped = old + clip(value - old, -range, range) - target;
      if (!pessimistic || fabsf(clipped) > fabsf(miss)) miss = clipped, slope = 0;
    }
    const float factor = pessimistic ? 0.5f : 1;
    loss = factor * row.weight * miss * miss;
    value = 2 * factor * (*seed.floats(a.coefficient) / float(a.minibatch.rows.len)) * row.weight * slope;
  }
  row.add(0, loss);
}

struct ReportLossArgs {
  Minibatch minibatch;
  Tensor means, log_std_gradient;
};

// report_loss needs a thread for each column.
__device__ void report_loss(const Seed& seed, const ReportLossArgs& a) {
  const double* sums = seed.doubles(a.minibatch.sums);
  double sum = 0;
#pragma unroll 8
  for (int64_t i = seed.index; i < a.minibatch.sums.len; i += a.minibatch.columns) sum += sums[i];
  if (seed.index < a.means.len) {
    seed.floats(a.means)[seed.index] = float(sum / double(a.minibatch.rows.len));
  } else {
    seed.floats(a.log_std_gradient)[seed.index - a.means.len] = float(sum);
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(policy_loss, rl::PolicyLossArgs, rl::policy_loss)
RL_BLOCK_KERNEL(value_loss, rl::ValueLossArgs, rl::value_loss)
RL_THREAD_KERNEL(report_loss, rl::ReportLossArgs, rl::report_loss)
