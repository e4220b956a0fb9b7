// What a stage does after its product, if the product's own kernel cannot: layer normalisation, ELU and SiLU.
//
// A team of neighbouring threads takes a row. The fused kernels and the general ones share these functions, and so a row's bytes.
#pragma once

#include "common.cuh"

namespace rl {

__device__ inline bool notes_slopes(const Stage& s) { return s.activation == kELU || s.activation == kSiLU; }

__device__ inline bool needs_finish(const Stage& s) { return s.norm.width || notes_slopes(s); }

// slopes_start is where the slopes lie among a row's notes: after any normalised numbers, and one over their deviation.
__device__ inline int slopes_start(const Stage& s) { return s.norm.width ? int(s.out) + 1 : 0; }

// TeamRow is a row's outputs and its notes, each with so many floats from one to the next. A team with no row has a
// width of 0, since every thread of a warp must take part in its sums.
struct TeamRow {
  float *values, *notes;
  int step, width;

  __device__ float& value(int i) const { return values[i * step]; }
  __device__ float& note(int i) const { return notes[i * step]; }

  template <class Visit>
  __device__ void each(Visit visit) const {
#pragma unroll 1
    for (int i = threadIdx.x % kTeam; i < width; i += kTeam) visit(i);
  }

  // mean takes each thread's part of a sum over the row, and gives all of them the same result.
  __device__ float mean(float sum) const {
#pragma unroll
    for (int distance = kTeam / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    return sum * quick_reciprocal(float(width));
  }
};

__device__ inline void normalize(const Stage& s, const float* parameters, const TeamRow& row, bool noting) {
  float sum = 0, squares = 0;
  row.each([&](int i) { sum += row.value(i); });
  const float mean = row.mean(sum);
  row.each([&](int i) { squares = fmaf(row.value(i) - mean, row.value(i) - mean, squares); });
  const float scale = quick_reciprocal(quick_root(row.mean(squares) + 1.0f / kInverseNormEpsilon));
  const float *gains = parameters + s.norm.gain, *biases = parameters + s.norm.bias;
  row.each([&](int i) {
    const float normalized = (row.value(i) - mean) * scale;
    if (noting) row.note(i) = normalized;
    row.value(i) = activate(s.activation, fmaf(normalized, gains[i], biases[i]));
  });
  if (noting && row.width && threadIdx.x % kTeam == 0) row.note(row.width) = scale;
}

// with_slope is ELU or SiLU.
__device__ inline float with_slope(int64_t f, float x, float& slope) {
  if (f == kELU) {
    const float y = x > 0 ? x : expm1f(x);
    slope = x > 0 ? 1 : y + 1;
    return y;
  }
  const float sigmoid = quick_reciprocal(1 + expf(-x)), y = x * sigmoid;
  slope = fmaf(y, 1 - sigmoid, sigmoid);
  return y;
}

// finish_row turns a product into the stage's output. Every thread of a warp must call it.
__device__ inline void finish_row(const Stage& s, const float* parameters, const TeamRow& row, bool noting) {
  if (s.norm.width) normalize(s, parameters, row, noting);
  if (!notes_slopes(s)) return;
  row.each([&](int i) {
    float slope;
    row.value(i) = with_slope(s.activation, row.value(i), slope);
    if (noting) row.note(slopes_start(s) + i) = slope;
  });
}

// sloped is the row's gradient before the activation. Those that back_through knows have had their turn already.
__device__ inline float sloped(const Stage& s, const TeamRow& row, int i) {
  return notes_slopes(s) ? row.value(i) * row.note(slopes_start(s) + i) : row.value(i);
}

// unfinish_row turns a gradient by the stage's output into one by its product. Every thread of a warp must call it.
__device__ inline void unfinish_row(const Stage& s, const float* parameters, const TeamRow& row) {
  if (!s.norm.width) return row.each([&](int i) { row.value(i) = sloped(s, row, i); });
  const float* gains = parameters + s.norm.gain;
  float sum = 0, along = 0;
  row.each([&](int i) {
    const float gradient = row.value(i) = sloped(s, row, i) * gains[i];
    sum += gradient, along = fmaf(gradient, row.note(i), along);
  });
  sum = row.mean(sum), along = row.mean(along);
  row.each([&](int i) { row.value(i) = fmaf(-along, row.note(i), row.value(i) - sum) * row.note(row.width); });
}

// add_norm_terms sums one feature's gradients over rows, for its gain and its bias. It comes before unfinish_row.
template <class RowAt>
__device__ void add_norm_terms(const Stage& s, int feature, int rows, RowAt row_at, float& gain, float& bias, bool adding) {
  float by_gain = 0, by_bias = 0;
#pragma unroll 4
  for (int r = 0; r < rows; r++) {
    const TeamRow row = row_at(r);
    const float gradient = sloped(s, row, feature);
    by_gain = fmaf(gradient, row.note(feature), by_gain), by_bias += gradient;
  }
  gain = adding ? gain + by_gain : by_gain, bias = adding ? bias + by_bias : by_bias;
}

}  // namespace rl
