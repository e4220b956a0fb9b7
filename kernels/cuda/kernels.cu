// The kernels that call no traced function, and so ship as machine code. The others are in the folder stitched.
#include "control.cuh"
#include "dense.cuh"
#include "episodes.cuh"
#include "finish_chunk.cuh"
#include "forward.cuh"
#include "machine.cuh"
#include "optimizer.cuh"
#include "reduce.cuh"
#include "report.cuh"

// These headers define no kernel themselves, because the stitched kernels include them too.
RL_THREAD_KERNEL(copy_words, rl::Copy, rl::copy_word)
RL_THREAD_KERNEL(clear_words, rl::Clear, rl::clear_word)
RL_THREAD_KERNEL(shuffle, rl::Shuffle, rl::shuffle)
RL_BLOCK_KERNEL(reduce, rl::ReduceArgs, rl::reduce)
RL_BLOCK_KERNEL(reduce_merge, rl::ReduceArgs, rl::reduce_merge)
RL_THREAD_KERNEL(reduce_thin, rl::ReduceArgs, rl::reduce_thin)
RL_BLOCK_KERNEL(report_loss, rl::Report, rl::report_loss)
RL_THREAD_KERNEL(adam_begin, rl::AdamBeginArgs, rl::adam_begin)

// adam may end a turn of its loop, whichever seeds are active.
RL_ENTRY(adam, rl::AdamArgs) {
  if (args.advance.counter) rl::end_turn(frame, args.advance);
  rl::as_seed(frame, blockIdx.x, [&](const rl::Seed& seed) { rl::adam(seed, args); });
}
