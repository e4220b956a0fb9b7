// Several small launches as one. A block for each seed does the work of each in turn, with the same code and so the
// same bytes.
#pragma once

#include "control.cuh"
#include "optimizer.cuh"
#include "statistics.cuh"

namespace rl {

template <class Args>
__device__ const Args& args_of(const Link& link) {
  static_assert(sizeof(Args) <= sizeof link.args);
  return *reinterpret_cast<const Args*>(link.args);
}

__device__ inline void run_link(const Seed& block, const Link& link) {
  const Seed thread{block.slab, block.frame, threadIdx.x};
  const bool has_work = thread.index < link.share;
  switch (link.kernel) {
    case kClearLink:
      if (has_work) clear_word(thread, args_of<Clear>(link));
      break;
    case kAccumulateLink:
      if (has_work) accumulate(thread, args_of<Accumulate>(link));
      break;
    case kStopAboveLink:
      if (has_work) stop_above(thread, args_of<StopAbove>(link));
      break;
    case kAdamBeginLink:
      if (has_work) adam_begin(thread, args_of<AdamBeginArgs>(link));
      break;
    case kCheckFiniteLink:
      check_finite(block, args_of<CheckFiniteArgs>(link));
      break;
    case kGradientNormLink:
      gradient_norm(block, args_of<GradientNormArgs>(link));
      break;
    case kMomentsLink:
      moments(block, args_of<MomentsArgs>(link));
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
