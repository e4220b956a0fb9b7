// The kernels that serve the machine itself. They ignore the mask.
#pragma once

#include "tensor.cuh"

namespace rl {

struct AdvanceArgs {
  int64_t counter, times;
};

// TransferArgs names the 32-bit words [first, first + count) of a tensor whose seeds are laid end to end.
struct TransferArgs {
  int64_t offset, words_per_seed, first, count;
  uint32_t* host;  // pinned memory
};

template <class Move>
__device__ void transfer(const Frame& frame, const TransferArgs& a, Move move) {
  const int64_t i = int64_t(blockIdx.x) * kThreads + threadIdx.x;
  if (i >= a.count) return;
  const int64_t seed = (a.first + i) / a.words_per_seed, word = (a.first + i) % a.words_per_seed;
  move(reinterpret_cast<uint32_t*>(frame.slabs + seed * frame.slab_bytes + a.offset)[word], i);
}

}  // namespace rl

// advance ends a turn of a loop. After the last, the counter is back at 0.
RL_ENTRY(advance, rl::AdvanceArgs) {
  if (threadIdx.x == 0) frame.table[args.counter] = (frame.table[args.counter] + 1) % args.times;
}

RL_ENTRY(download, rl::TransferArgs) {
  rl::transfer(frame, args, [&](uint32_t& word, int64_t i) { args.host[i] = word; });
}

RL_ENTRY(upload, rl::TransferArgs) {
  rl::transfer(frame, args, [&](uint32_t& word, int64_t i) { word = args.host[i]; });
}

RL_ENTRY(wipe, rl::TransferArgs) {
  rl::transfer(frame, args, [](uint32_t& word, int64_t) { word = 0; });
}
