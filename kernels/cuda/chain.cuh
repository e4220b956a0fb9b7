// Several small launches as one. A block for each seed does the work of each in turn, with the same code and so the
// same bytes.
#pragma once

#include "control.cuh"
#include "optimizer.cuh"
#include "statistics.cuh"

namespace rl {

constexpr int kMaxLinks = 12, kLinkWords = 20;

// Link is a launch that had at most a block for each seed.
struct Link {
  // In the order of package backend/cuda's chainable.
  enum Kernel : int64_t { kClear, kAccumulate, kStopAbove, kAdamBegin, kCheckFinite, kGradientNorm, kMoments } kernel;
  int64_t share;
  union {
    int64_t words[kLinkWords];
    Tensor clear;
    AccumulateArgs accumulate;
    StopAboveArgs stop_above;
    AdamBeginArgs adam_begin;
    CheckFiniteArgs check_finite;
    GradientNormArgs gradient_norm;
    MomentsArgs moments;
  };
};
static_assert(sizeof(Link) == (2 + kLinkWords) * sizeof(int64_t));

struct ChainArgs {
  int64_t count;
  Link links[kMaxLinks];
};

__device__ inline void run_link(const Seed& block, const Link& link) {
  const Seed thread{block.slab, block.frame, threadIdx.x};
  const bool has_work = thread.index < link.share;
  switch (link.kernel) {
    case Link::kClear:
      if (has_work) clear_word(thread, link.clear);
      break;
    case Link::kAccumulate:
      if (has_work) accumulate(thread, link.accumulate);
      break;
    case Link::kStopAbove:
      if (has_work) stop_above(thread, link.stop_above);
      break;
    case Link::kAdamBegin:
      if (has_work) adam_begin(thread, link.adam_begin);
      break;
    case Link::kCheckFinite:
      check_finite(block, link.check_finite);
      break;
    case Link::kGradientNorm:
      gradient_norm(block, link.gradient_norm);
      break;
    case Link::kMoments:
      moments(block, link.moments);
      break;
  }
}

__device__ void chain(const Seed& seed, const ChainArgs& a) {
  for (int i = 0; i < a.count; i++) {
    // Every thread reads the mask before a link can clear it.
    if (__syncthreads_or(!seed.active())) return;
    run_link(seed, a.links[i]);
    __syncthreads();
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(chain, rl::ChainArgs, rl::chain)
