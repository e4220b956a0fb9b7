// What ends a minibatch that several blocks have shared: adding up their sums, in order.
#pragma once

#include "sums.cuh"

namespace rl {

__device__ inline int64_t columns_of(const Report& r) { return r.means.len + r.sums.len; }

// write_column reports the sum of a column's terms.
__device__ inline void write_column(const Seed& seed, const Report& r, int64_t column, double sum) {
  if (column < r.means.len) {
    seed.floats(r.means)[column] = float(sum / double(r.samples));
  } else {
    seed.floats(r.sums)[column - r.means.len] = float(sum);
  }
}

__device__ inline void report_column(const Seed& seed, const Report& r, int64_t column) {
  const double* lines = seed.doubles(r.lines);
  double sum = 0;
#pragma unroll 8
  for (int64_t i = column; i < r.lines.len; i += columns_of(r)) sum += lines[i];
  write_column(seed, r, column, sum);
}

// report_loss needs a block for each column.
__device__ inline void report_loss(const Seed& seed, const Report& r) {
  const double* column = seed.doubles(r.lines) + seed.index;
  const double sum = sum_over({0, r.lines.len / columns_of(r)}, [&](int64_t line) { return column[line * columns_of(r)]; });
  if (threadIdx.x == 0) write_column(seed, r, seed.index, sum);
}

// sum_shards adds up the numbers at first, first + step and so on before the end. It reads 64 bytes of them before it adds
// any, so that they wait for memory together.
template <class T>
__device__ double sum_shards(const T* numbers, int first, int step, int end) {
  double sum = 0;
#pragma unroll 1
  while (first < end) {
    T held[64 / sizeof(T)];
#pragma unroll
    for (T& number : held) number = first < end ? numbers[first] : 0, first += step;
#pragma unroll
    for (T number : held) sum += number;
  }
  return sum;
}

// minibatch_merge needs a block for every kThreads threads, and a.lanes of those for each entry and each column. They are
// in one warp, and neighbouring threads take neighbouring entries.
__device__ inline void minibatch_merge(const Seed& seed, const ShardsArgs& a) {
  const int entries = int(a.entries), columns = int(columns_of(a.report)), lanes = int(a.lanes), apart = lanes == 1 ? kWarp : kWarp / kMergeLanes;
  const int thread = int(seed.index) * kThreads + int(threadIdx.x);
  const int i = thread / kWarp * apart + (thread & (apart - 1)), lane = lanes == 1 ? 0 : thread % kWarp / (kWarp / kMergeLanes);
  double sum = 0;
  if (i < entries) {
    sum = sum_shards(seed.floats(a.partials) + i, lane * entries, lanes * entries, int(a.partials.len));
  } else if (i - entries < columns) {
    sum = sum_shards(seed.doubles(a.report.lines) + (i - entries), lane * columns, lanes * columns, int(a.report.lines.len));
  }
  for (int distance = kWarp / 2; distance >= apart; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);

  if (lane > 0 || i - entries >= columns) return;
  if (i >= entries) return write_column(seed, a.report, i - entries, sum);
  const int64_t* run = seed.table() + a.runs;
  while (i >= run[0]) run += 2;
  seed.floats(a.gradient)[i + run[1]] = float(sum);
}

}  // namespace rl
