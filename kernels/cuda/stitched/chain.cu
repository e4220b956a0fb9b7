// Several small launches as one. A block for each seed does the work of each in turn, with the same code and so the
// same bytes.
//
// The first links may be heads, which have many blocks each and run side by side. The block that finishes last goes on
// with the other links. Which one that is affects no result.
#include "../control.cuh"
#include "../optimizer.cuh"
#include "../reduce.cuh"
#include "../report.cuh"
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
  if (link.kernel == kMinibatchMergeLink) return minibatch_merge(block, args_of<ShardsArgs>(link));
#pragma unroll 1
  for (int i = threadIdx.x; i < int(link.share); i += kThreads) run_thread({block.slab, block.frame, i}, link);
}

// arrives_last counts a block in, after a barrier, and tells it whether all of the seed's others have been. If so it sees
// what they wrote, and the count is back at 0. No block waits for another.
__device__ inline bool arrives_last(const Seed& seed, int64_t count_offset) {
  const unsigned last = unsigned(seed.frame.share) - 1;
  bool is_last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(reinterpret_cast<unsigned*>(seed.slab + count_offset), last) == last;
    __threadfence();
  }
  return __syncthreads_or(is_last);
}

// chain needs all the blocks of its heads, or else one.
__device__ inline void chain(const Seed& seed, const ChainArgs& a) {
  int i = 0, index = int(seed.index);
  for (; index >= a.links[i].share; i++) index -= int(a.links[i].share);
#pragma unroll 1
  while (i < a.count) {
    // Every thread reads the gates before a link can clear one.
    if (!__syncthreads_or(!seed.passes(a.links[i].gates))) {
      run_link({seed.slab, seed.frame, index}, a.links[i]);
      __syncthreads();
    }
    if (i++ >= a.heads) continue;
    if (a.heads == a.count || !arrives_last(seed, a.arrivals)) return;
    i = int(a.heads), index = 0;
  }
}

}  // namespace rl

RL_BLOCK_KERNEL(chain, rl::ChainArgs, rl::chain, 4)
