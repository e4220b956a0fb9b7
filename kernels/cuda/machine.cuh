// The kernels that serve the machine itself. They ignore the mask.
#pragma once

#include "tensor.cuh"

namespace rl {

template <class Move>
__device__ void transfer(const Frame& frame, const TransferArgs& a, Move move) {
  const int64_t i = int64_t(blockIdx.x) * kThreads + threadIdx.x;
  if (i >= a.count) return;
  const int64_t seed = (a.first + i) / a.words_per_seed, word = (a.first + i) % a.words_per_seed;
  move(reinterpret_cast<uint32_t*>(frame.slabs + seed * frame.slab_bytes + a.offset)[word], reinterpret_cast<uint32_t*>(a.host)[i]);
}

// end_turn advances a loop's counter, which after the last turn is back at 0. Nothing else in the launch may read it.
__device__ inline void end_turn(const Frame& frame, const AdvanceArgs& a) {
  int64_t& turn = reinterpret_cast<int64_t*>(frame.table)[a.counter];
  if (blockIdx.x == 0 && threadIdx.x == 0) turn = turn + 1 < a.times ? turn + 1 : 0;
}

}  // namespace rl

RL_ENTRY(advance, rl::AdvanceArgs) { rl::end_turn(frame, args); }

RL_ENTRY(download, rl::TransferArgs) {
  rl::transfer(frame, args, [](uint32_t& word, uint32_t& host) { host = word; });
}

RL_ENTRY(upload, rl::TransferArgs) {
  rl::transfer(frame, args, [](uint32_t& word, uint32_t& host) { word = host; });
}

RL_ENTRY(wipe, rl::TransferArgs) {
  rl::transfer(frame, args, [](uint32_t& word, uint32_t&) { word = 0; });
}
