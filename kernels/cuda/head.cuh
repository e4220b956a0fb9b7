// A policy's distributions, a row to a thread. Sampling and the loss share log_prob_of, so an unchanged policy has
// a ratio of exactly 1.
#pragma once

#include <float.h>
#include <math.h>

#include "common.cuh"

namespace rl {

constexpr float kHalfLog2Pi = 0.9189385332046727f;

// exp_or_zero is the CPU kernels' exp.
__device__ inline float exp_or_zero(float x) { return x < -64 ? 0 : expf(x); }

// Softmax is one categorical distribution. It keeps nothing for each class, so it takes any number of them.
struct Softmax {
  const float* logits;
  int64_t classes;
  float largest, sum = 0, log_sum;

  __device__ Softmax(const float* logits, int64_t classes) : logits(logits), classes(classes), largest(logits[0]) {
    for (int64_t c = 1; c < classes; c++) largest = fmaxf(largest, logits[c]);
    for (int64_t c = 0; c < classes; c++) sum += exp_or_zero(shifted(c));
    log_sum = logf(sum);
  }
  // shifted is finite for a logit of -Inf, so that such a class adds 0 to the entropy.
  __device__ float shifted(int64_t c) const { return clip(logits[c] - largest, -FLT_MAX, 0); }
  __device__ float p(int64_t c) const { return exp_or_zero(shifted(c)) / sum; }
  __device__ float log_p(int64_t c) const { return shifted(c) - log_sum; }

  __device__ float entropy() const {
    float h = 0;
    for (int64_t c = 0; c < classes; c++) h -= p(c) * log_p(c);
    return h;
  }

  __device__ int64_t choose(float uniform) const {
    int64_t c = 0;
    for (float below = p(0); c < classes - 1 && !(below > uniform); below += p(c)) c++;
    return c;
  }
};

__device__ inline int64_t likeliest(const float* logits, int64_t classes) {
  int64_t best = 0;
  for (int64_t c = 1; c < classes; c++) {
    if (logits[c] > logits[best]) best = c;
  }
  return best;
}

// mask_logits gives the classes that are not allowed a logit that Softmax turns into probability 0. A class that is
// allowed alone gets a finite one, and so is certain whatever it held.
__device__ inline void mask_logits(float* to, const float* from, const float* allowed, int64_t classes) {
  int64_t count = 0, last = 0;
  for (int64_t c = 0; c < classes; c++) {
    to[c] = allowed[c] != 0 ? from[c] : -INFINITY;
    if (allowed[c] != 0) count++, last = c;
  }
  if (count == 1) to[last] = 0;
}

// confine replaces a class that is not allowed by the last that is, or by 0 if none is. Only rounding and logits that
// are not finite choose such a class.
__device__ inline int64_t confine(int64_t chosen, const float* allowed, int64_t classes) {
  if (allowed[chosen] != 0) return chosen;
  int64_t c = classes - 1;
  while (c > 0 && allowed[c] == 0) c--;
  return c;
}

struct Segments {
  const Segment *first, *last;

  __device__ const Segment* begin() const { return first; }
  __device__ const Segment* end() const { return last; }
};

__device__ inline Segments segments_of(const Seed& seed, const Head& head) {
  const Segment* first = reinterpret_cast<const Segment*>(seed.table() + head.table_index);
  return {first, first + head.count};
}

__device__ inline const float* allowed_in(const Seed& seed, const Head& head, int64_t row) { return seed.floats(head.mask) + row * head.outputs; }

// apply_mask copies a row of outputs, which may stay where it is, and masks its logits.
__device__ inline void apply_mask(const Seed& seed, const Head& head, float* to, const float* from, int64_t row) {
  for (const Segment& s : segments_of(seed, head)) {
    if (s.gaussian) {
      for (int64_t c = s.output; c < s.output + s.size; c++) to[c] = from[c];
    } else {
      mask_logits(to + s.output, from + s.output, allowed_in(seed, head, row) + s.output, s.size);
    }
  }
}

// A categorical action that is no valid index adds nothing.
__device__ inline float log_prob_of(const Seed& seed, const Head& head, const float* output, const float* action) {
  float sum = 0;
  for (const Segment& s : segments_of(seed, head)) {
    if (s.gaussian) {
      for (int64_t c = 0; c < s.size; c++) {
        const float spread = seed.floats(head.log_std)[s.log_std + c];
        const float z = (action[s.action + c] - output[s.output + c]) * exp_or_zero(-spread);
        sum -= 0.5f * z * z + (spread + kHalfLog2Pi);
      }
    } else if (const float a = action[s.action]; a >= 0 && a < float(s.size) && a == floorf(a)) {
      sum += Softmax(output + s.output, s.size).log_p(int64_t(a));
    }
  }
  return sum;
}

}  // namespace rl
