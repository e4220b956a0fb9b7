// A loss that is not fused, over a chunk of the minibatch and a row to a thread. Each block leaves a line of sums for
// report_loss.
#include "../report.cuh"
#include "../sums.cuh"
#include "../traced.cuh"

namespace rl {

__device__ inline void loss(const Seed& seed, const LossArgs& a) {
  const Range chunk = current(seed, a.chunks);
  if (seed.index * kThreads >= chunk.count) return;
  const int64_t row = seed.index * kThreads + threadIdx.x, means = a.report.means.len, columns = columns_of(a.report);
  const bool present = row < chunk.count;
  if (present) call(rl_traced, seed, a.loss, chunk.first + row);

  double* line = seed.doubles(a.report.lines) + (chunk.first / kThreads + seed.index) * columns;
  const float *mean_terms = seed.floats(a.mean_terms) + row * means, *sum_terms = seed.floats(a.sum_terms) + row * (columns - means);
#pragma unroll 1
  for (int64_t column = 0; column < columns; column++) {
    const double sum = block_sum(!present ? 0 : column < means ? mean_terms[column] : sum_terms[column - means]);
    if (threadIdx.x == 0) line[column] = sum;
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(loss, rl::LossArgs, rl::loss, 2)
