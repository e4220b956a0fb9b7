// Several small launches as one. A block for each seed does the work of each in turn, with the same code and so the
// same bytes.
#include "../control.cuh"
#include "../optimizer.cuh"
#include "../reduce.cuh"
#include "../traced.cuh"

namespace rl {

template <class Args>
__device__ const Args& args_of(const Link& link) {
  static_assert(sizeof(Args) <= sizeof link.args);
  return *reinterpret_cast<const Args*>(link.args);
}

__device__ inline void run_thread(const Seed& thread, const Link& link) {
  switch (link.kernel) {
    case kMapLink:
      return call(rl_traced, thread, args_of<Call>(link), thread.index);
    case kCopyLink:
      return copy_word(thread, args_of<Copy>(link));
    case kClearLink:
      return clear_word(thread, args_of<Clear>(link));
    case kAdamBeginLink:
      return adam_begin(thread, args_of<AdamBeginArgs>(link));
    case kReduceThinLink:
      return reduce_thin(thread, args_of<ReduceArgs>(link));
  }
}

__device__ inline void run_link(const Seed& block, const Link& link) {
  if (link.kernel == kReduceLink) return reduce(block, args_of<ReduceArgs>(link));
  if (link.kernel == kReduceMergeLink) return reduce_merge(block, args_of<ReduceArgs>(link));
#pragma unroll 1
  for (int i = threadIdx.x; i < int(link.share); i += kThreads) run_thread({block.slab, block.frame, i}, link);
}

__device__ inline void chain(const Seed& seed, const ChainArgs& a) {
#pragma unroll 1
  for (int i = 0; i < a.count; i++) {
    // Every thread reads the gates before a link can clear one.
    if (__syncthreads_or(!seed.passes(a.links[i].gates))) continue;
    run_link(seed, a.links[i]);
    __syncthreads();
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(chain, rl::ChainArgs, rl::chain, 4)
