// The losses, a row to a thread. Each replaces the network's outputs with their gradient, and leaves a line of sums
// for every block of the minibatch, which report_loss then adds up.
#pragma once

#include "head.cuh"
#include "sums.cuh"

namespace rl {

// LossSample is a thread's sample, of the minibatch's count. The losses take a Row: one of these with add(column, term).
struct LossSample {
  bool present;
  int64_t sample, count;
  float weight;
};

// LossRow is a thread's row. The last block's spare threads have none, but still take part in its sums.
struct LossRow : LossSample {
  bool idle_block;
  int64_t local;
  double* sums;

  __device__ LossRow(const Seed& seed, const Minibatch& m) {
    const Range chunk = current(seed, m.chunks);
    local = seed.index * kThreads + threadIdx.x;
    present = local < chunk.count, idle_block = seed.index * kThreads >= chunk.count;
    sample = present ? seed.ints(m.rows)[chunk.first + local] : 0, count = m.rows.len;
    weight = m.weight.len ? seed.floats(m.weight)[sample] : 1;
    sums = seed.doubles(m.sums) + (chunk.first / kThreads + seed.index) * m.columns;
  }

  __device__ void add(int64_t column, float term) const {
    const double sum = block_sum(term);
    if (threadIdx.x == 0) sums[column] = sum;
  }
};

// The columns of a policy's sums, as in backend.PolicyStats.
enum PolicyColumn { kLoss, kEntropy, kKL, kClipped, kLogStd };

struct Surrogate {
  float loss, kl, clipped, d_log_prob;
};

__device__ inline Surrogate surrogate(const Seed& seed, const PolicyLoss& a, const LossSample& row, float log_prob) {
  const double n = double(row.count);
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

template <class Row>
__device__ void differentiate(const Seed& seed, const PolicyLoss& a, const Row& row, float* output) {
  const float* action = seed.floats(a.action) + row.sample * a.head.actions;
  if (a.head.mask.len && row.present) apply_mask(seed, a.head, output, output, row.sample);
  const Surrogate own = row.present ? surrogate(seed, a, row, log_prob_of(seed, a.head, output, action)) : Surrogate{};
  const float d_entropy = -*seed.floats(a.entropy_weight) / float(row.count);

  float entropy = 0;
  for (const Segment& s : segments_of(seed, a.head)) {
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

template <class Row>
__device__ void differentiate(const Seed& seed, const ValueLoss& a, const Row& row, float* output) {
  float loss = 0;
  if (row.present) {
    float& value = *output;
    const float target = seed.floats(a.target)[row.sample], range = *seed.floats(a.clip_range);
    const bool pessimistic = *seed.ints(a.pessimistic);
    float miss = value - target, slope = miss;
    const float tolerance = a.tolerance.len ? *seed.floats(a.tolerance) : 0;
    const float z = tolerance != 0 ? miss / tolerance : 0, weight = row.weight / (1 + z * z);
    const float old = range != 0 ? seed.floats(a.old_value)[row.sample] : value;
    if (fabsf(value - old) > range) {
      const float clipped = old + clip(value - old, -range, range) - target;
      if (!pessimistic || fabsf(clipped) > fabsf(miss)) miss = clipped, slope = 0;
    }
    const float factor = pessimistic ? 0.5f : 1;
    loss = factor * weight * miss * miss;
    value = 2 * factor * (*seed.floats(a.coefficient) / float(row.count)) * weight * slope;
  }
  row.add(0, loss);
}

__device__ void policy_loss(const Seed& seed, const PolicyLossArgs& a) {
  const LossRow row(seed, a.minibatch);
  if (!row.idle_block) differentiate(seed, a.loss, row, seed.floats(a.minibatch.outputs) + row.local * a.loss.head.outputs);
}

__device__ void value_loss(const Seed& seed, const ValueLossArgs& a) {
  const LossRow row(seed, a.minibatch);
  if (!row.idle_block) differentiate(seed, a.loss, row, seed.floats(a.minibatch.outputs) + row.local);
}

__device__ inline int64_t columns_of(const Report& r) { return r.means.len + r.log_std_gradient.len; }

// report_column adds up a column of sums, [lines][columns], which cover so many samples.
__device__ inline void report_column(const Seed& seed, const Report& r, const Tensor& sums, int64_t column, int64_t samples) {
  const double* lines = seed.doubles(sums);
  double sum = 0;
#pragma unroll 8
  for (int64_t i = column; i < sums.len; i += columns_of(r)) sum += lines[i];
  if (column < r.means.len) {
    seed.floats(r.means)[column] = float(sum / double(samples));
  } else {
    seed.floats(r.log_std_gradient)[column - r.means.len] = float(sum);
  }
}

// report_loss needs a thread for each column.
__device__ void report_loss(const Seed& seed, const ReportLossArgs& a) {
  report_column(seed, a.report, a.minibatch.sums, seed.index, a.minibatch.rows.len);
}

}  // namespace rl

RL_BLOCK_KERNEL(policy_loss, rl::PolicyLossArgs, rl::policy_loss, 3)
RL_BLOCK_KERNEL(value_loss, rl::ValueLossArgs, rl::value_loss)
RL_THREAD_KERNEL(report_loss, rl::ReportLossArgs, rl::report_loss)
