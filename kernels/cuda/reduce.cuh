// backend.Reduce. Each column's samples are cut into parts, and a second launch merges the parts' results.
#pragma once

#include "sums.cuh"

namespace rl {

// Partial is the result of some samples. A maximum is the least of their negatives, and the first that is not finite is
// the least of such indices, so there are only sums and minima.
struct Partial {
  double value, variance;
};

__device__ inline double squared(double x) { return x * x; }

__device__ inline double least(double a, double b) { return a < b || a != a ? a : b; }

__device__ inline bool takes_least(const ReduceArgs& a) { return a.kind == kMinimum || a.kind == kMaximum || a.kind == kFirstNotFinite; }

// Block and Thread are the two that can go through a range together.
struct Block {
  template <class Term>
  __device__ static double sum(Range range, Term term) { return sum_over(range, term); }

  template <class Term>
  __device__ static double minimum(Range range, Term term) {
    double x = INFINITY;
#pragma unroll 4
    for (int64_t i = range.first + threadIdx.x; i < range.end(); i += kThreads) x = least(x, term(i));
    return block_reduce(x, [](double a, double b) { return least(a, b); });
  }
};

struct Thread {
  template <class Term>
  __device__ static double sum(Range range, Term term) {
    double x = 0;
#pragma unroll 4
    for (int64_t i = range.first; i < range.end(); i++) x += term(i);
    return x;
  }

  template <class Term>
  __device__ static double minimum(Range range, Term term) {
    double x = INFINITY;
#pragma unroll 4
    for (int64_t i = range.first; i < range.end(); i++) x = least(x, term(i));
    return x;
  }
};

template <class Team>
__device__ Partial reduce_part(const Seed& seed, const ReduceArgs& a, int64_t column, Range rows) {
  const float* values = seed.floats(a.values) + column;
  const int32_t* order = seed.ints(a.order);
  const auto value = [&](int64_t i) { return values[(a.order.len ? order[i] : i) * a.width]; };
  if (takes_least(a)) {
    const auto term = [&](int64_t i) {
      const float x = value(i);
      return a.kind == kFirstNotFinite ? (fabsf(x) < INFINITY ? INFINITY : double(i)) : double(a.kind == kMaximum ? -x : x);
    };
    return {Team::minimum(rows, term), 0};
  }
  // Every step of the optimizer waits for a norm. With no choice to make for each term, their reads overlap.
  if (a.kind == kNorm && !a.order.len) return {Team::sum(rows, [&](int64_t i) { return squared(values[i * a.width]); }), 0};
  const double sum = Team::sum(rows, [&](int64_t i) {
    const double x = value(i);
    return a.kind == kNorm ? x * x : x;
  });
  if (a.kind != kMeanAndVariance) return {sum, 0};
  const double mean = sum / double(rows.count);
  return {sum, Team::sum(rows, [&](int64_t i) { return squared(value(i) - mean); }) / double(rows.count)};
}

__device__ inline void write_result(const Seed& seed, const ReduceArgs& a, int64_t column, Partial all) {
  double x = all.value;
  if (a.kind == kMean || a.kind == kMeanAndVariance) x /= double(a.rows);
  if (a.kind == kNorm) x = sqrt(x);
  if (a.kind == kMaximum) x = -x;

  if (a.kind == kFirstNotFinite) {
    seed.ints(a.out)[column] = x < INFINITY ? int32_t(int64_t(x)) : -1;
  } else if (a.kind == kMeanAndVariance) {
    seed.at<Partial>(a.out)[column] = {x, all.variance};
  } else if (a.doubles) {
    seed.doubles(a.out)[column] = x;
  } else {
    seed.floats(a.out)[column] = float(x);
  }
}

// reduce needs a block for each column of each part.
__device__ inline void reduce(const Seed& seed, const ReduceArgs& a) {
  const uint32_t block = uint32_t(seed.index), width = uint32_t(a.width);
  const Partial own = reduce_part<Block>(seed, a, block % width, piece(block / width, a.part_rows, a.rows));
  if (threadIdx.x != 0) return;
  if (a.partials.len) {
    seed.at<Partial>(a.partials)[block] = own;
  } else {
    write_result(seed, a, block, own);
  }
}

// reduce_merge needs a block for each column.
__device__ inline void reduce_merge(const Seed& seed, const ReduceArgs& a) {
  const Partial* partials = seed.at<Partial>(a.partials) + seed.index;
  const Range parts{0, a.parts};
  const auto value = [&](int64_t i) { return partials[i * a.width].value; };
  Partial all{takes_least(a) ? Block::minimum(parts, value) : Block::sum(parts, value), 0};
  if (a.kind == kMeanAndVariance) {
    const double mean = all.value / double(a.rows);
    const auto squares = [&](int64_t i) {
      const double count = double(piece(i, a.part_rows, a.rows).count);
      return count * (partials[i * a.width].variance + squared(value(i) / count - mean));
    };
    all.variance = Block::sum(parts, squares) / double(a.rows);
  }
  if (threadIdx.x == 0) write_result(seed, a, seed.index, all);
}

// reduce_thin needs a thread for each column, and takes all rows as one part. Neighbouring threads read neighbouring
// numbers, where a block of reduce would use one number of each line that it loads.
__device__ inline void reduce_thin(const Seed& seed, const ReduceArgs& a) {
  write_result(seed, a, seed.index, reduce_part<Thread>(seed, a, seed.index, {0, a.rows}));
}

}  // namespace rl
