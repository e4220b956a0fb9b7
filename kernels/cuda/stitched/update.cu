// A loop of small minibatches in one launch. A block takes one seed through all its operations, and never waits for another.
//
// The clerk alone does a small operation, and the other warps go on to the next barrier. Adam's step does not end with
// one, and a pass meets its first only after it has loaded its rows. So the clerk prepares a minibatch during both.
#include "../control.cuh"
#include "../reduce.cuh"
#include "../resident_optimizer.cuh"
#include "../resident_training.cuh"

namespace rl {

// Operation is one of those in UpdateArgs::words.
struct Operation {
  const int64_t* word;
  int64_t header = *word;

  __device__ int kind() const { return int(header) & 0xff; }
  __device__ int words() const { return 1 + (int(header) >> 8 & 0xff); }
  __device__ int share() const { return int(header >> 16); }

  template <class Args>
  __device__ const Args& args(int which = 0) const { return reinterpret_cast<const Args*>(word + 1)[which]; }
};

// Clerk goes through a range as reduce.cuh's Block does.
struct Clerk {
  template <class Term, class Combine>
  __device__ static double fold(Range range, double x, Term term, Combine combine) {
#pragma unroll 1
    for (int i = int(range.first) + threadIdx.x % kWarp; i < int(range.end()); i += kWarp) x = combine(x, term(i));
    return warp_reduce(x, combine);
  }

  template <class Term>
  __device__ static double sum(Range range, Term term) {
    return fold(range, 0, term, [](double a, double b) { return a + b; });
  }

  template <class Term>
  __device__ static double minimum(Range range, Term term) {
    return fold(range, INFINITY, term, [](double a, double b) { return least(a, b); });
  }
};

// quick_moments is reduce_part for a MeanAndVariance in one pass, since a minibatch waits for it. The deviations are from the
// first sample, which lies within sqrt(rows) standard deviations of the mean, so few of float64's digits cancel.
__device__ inline Partial quick_moments(const Seed& seed, const ReduceArgs& a, int column) {
  const float* values = seed.floats(a.values) + column;
  const int32_t* order = seed.ints(a.order);
  const int rows = int(a.rows);
  const auto value = [&](int i) { return values[(a.order.len ? order[i] : i) * a.width]; };
  double sum = 0, deviations = 0, squares = 0;
#pragma unroll 1
  for (int i = threadIdx.x % kWarp; i < rows; i += 2 * kWarp) {
    const bool pair = i + kWarp < rows;
    const double origin = value(0), first = value(i), second = value(pair ? i + kWarp : 0);
    sum += pair ? first + second : first;
    deviations += (first - origin) + (second - origin), squares += squared(first - origin) + squared(second - origin);
  }
  const double share = 1 / double(rows);
  sum = warp_sum(sum), deviations = warp_sum(deviations), squares = warp_sum(squares);
  return {sum, squares * share - squared(deviations * share)};
}

__device__ inline void run_small(const Seed& seed, Operation op) {
  __syncwarp();  // after the clerk's previous operation
  if (op.kind() == kReduceLink) {
    const ReduceArgs& a = op.args<ReduceArgs>();
#pragma unroll 1
    for (int column = 0; column < op.share(); column++) {
      const Partial all = a.kind == kMeanAndVariance ? quick_moments(seed, a, column) : reduce_part<Clerk>(seed, a, column, {0, a.rows});
      if (threadIdx.x == kWorkers) write_result(seed, a, column, all);
    }
    return;
  }
#pragma unroll 1
  for (int i = threadIdx.x % kWarp; i < op.share(); i += kWarp) {
    const Seed thread{seed.slab, seed.frame, i, seed.own_counter, seed.own_turn};
    if (op.kind() == kCopyLink) {
      copy_word(thread, op.args<Copy>());
    } else if (op.kind() == kClearLink) {
      clear_word(thread, op.args<Clear>());
    } else {
      call(rl_traced_before, thread, op.args<Call>(), i);
    }
  }
}

__device__ inline void shuffle_all(const Seed& seed, const Shuffle& a, int64_t epoch) {
  const Key key = seed.key(a.stream);
  uint32_t* order = seed.at<uint32_t>(a.order);
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < uint32_t(a.order.len); i += kThreads) order[i] = permute(key, uint32_t(epoch), uint32_t(a.order.len), i);
}

// BlockPart is a crew that is the whole block, or an even part. Two crews go through the same barriers.
struct BlockPart {
  int size;

  __device__ int thread() const { return int(threadIdx.x) & (size - 1); }
  __device__ int threads() const { return size; }
  __device__ void sync() const { __syncthreads(); }
};

// EntryGradients leaves a tile's gradients among the optimizer's entries.
struct EntryGradients {
  const ResidentNetwork& network;
  float* entries;
  bool adding;

  __device__ LayerGradient layer(int i) const {
    const ResidentLayer& l = network.layers[i];
    const int pitch = quads(int(l.out)) * kQuad;
    return {entries + int(l.entry), entries + int(l.entry) + int(l.in) * pitch, pitch, adding};
  }

  __device__ LayerGradient norm(int i) const {
    const LayerGradient before = layer(i);
    return {before.biases + before.pitch, before.biases + 2 * before.pitch, 0, adding};
  }

  __device__ bool hold(int, const WideEntries&) const { return false; }
};

// run_passes takes one pass through its minibatch, or two side by side.
__device__ inline void run_passes(const Seed& seed, const UpdateArgs& a, Operation op) {
  const BlockPart crew{op.share() == 1 ? kThreads : kThreads / 2};
  // The shuffle tells the compiler that a warp's threads have the same pass.
  const UpdatePass& pass = op.args<UpdatePass>(__shfl_sync(~0u, int(threadIdx.x) >= crew.size ? 1 : 0, 0));
  const ResidentNetwork& network = a.networks[pass.network];
  EntryGradients gradients{network, held(seed, a.optimizer, kGradient)->at, false};
  double* totals = reinterpret_cast<double*>(shared_quads(pass.totals));
  const int count = int(pass.rows.len), width = int(network.layers[0].in), means = int(pass.means.len), columns = means + int(pass.sums.len);
#pragma unroll 1
  for (int done = 0; done < count; done += kTileRows) {
    const int rows = count - done < kTileRows ? count - done : kTileRows;
    const int32_t* samples = seed.ints(pass.rows) + done;
    const float* input = seed.floats(pass.input);
    if (const BlockPart loaders{crew.size / 2}; crew.thread() < loaders.size) {  // which spares the clerk
      load_tile(loaders, network, kTilePitch, quads(rows) * kQuad,
                [&](int row, int feature) { return row < rows ? input[int64_t(samples[row]) * width + feature] : 0; });
    }
    forward_tile(crew, seed, network, kTilePitch, quads(rows) * kQuad);
    tile_loss(crew, seed, network, pass.loss, pass.output_gradient, done, rows);
    add_terms(crew, pass.terms, columns, rows, {totals, gradients.adding});
    backward_tile(crew, seed, network, rows, gradients);
    gradients.adding = true;
  }

#pragma unroll 1
  for (int column = crew.thread(); column < columns; column += crew.threads()) {
    const double total = totals[column];
    if (column < means) {
      seed.floats(pass.means)[column] = float(total / double(count));
    } else {
      (pass.sums_entry < 0 ? seed.floats(pass.sums) : gradients.entries + pass.sums_entry)[column - means] = float(total);
    }
  }
}

// run_operation reports whether the gates are still open. Once closed they stay so, since all the loop is behind them.
__device__ inline bool run_operation(const Seed& seed, const UpdateArgs& a, Operation op, int64_t outer_turn, int& steps) {
  const int kind = op.kind();
  if (kind <= kGateLink) {
    if (is_clerk()) run_small(seed, op);
    return kind != kGateLink || !__syncthreads_or(threadIdx.x == kWorkers && !seed.passes(seed.frame.gates));
  }
  if (kind != kPassLink) __syncthreads();
  if (kind == kAdamLink) {
    if (steps % kStepsAhead == 0) {
      look_ahead(seed, a.optimizer, steps);
      __syncthreads();
    }
    if (!is_clerk()) step_parameters(seed, a.optimizer, steps);
    steps++;
  } else if (kind == kNormLink) {
    measure_gradient(seed, a.optimizer);
  } else if (kind == kPassLink) {
    run_passes(seed, a, op);
    __syncthreads();
  } else {
    const Shuffle& shuffle = op.args<Shuffle>();
    shuffle_all(seed, shuffle, shuffle.epoch == a.outer ? outer_turn : seed.turn(shuffle.epoch));
    __syncthreads();
  }
  return true;
}

// run_turns returns how many steps Adam has taken.
__device__ inline int run_turns(const Seed& block, const UpdateArgs& a) {
  const Range turns = current(block, a.turns);
  int outer_turn = int(turns.first / a.inner_times), turn = int(turns.first % a.inner_times), steps = 0;
#pragma unroll 1
  for (int left = int(turns.count); left > 0; left--) {
    const Seed seed{block.slab, block.frame, 0, a.inner, turn};
    const bool last = turn + 1 == int(a.inner_times);
    int word = turn == 0 ? 0 : int(a.body);
#pragma unroll 1
    for (const int end = int(last ? a.end : a.after); word < end;) {
      const Operation op{a.words + word};
      word += op.words();
      if (!run_operation(seed, a, op, outer_turn, steps)) return steps;
    }
    outer_turn += last, turn = last ? 0 : turn + 1;
  }
  return steps;
}

__device__ inline void update(const Seed& seed, const UpdateArgs& a) {
  load_optimizer(seed, a.optimizer);
  __syncthreads();
  const int steps = run_turns(seed, a);
  __syncthreads();
  store_optimizer(seed, a.optimizer, steps);
}

static_assert(sizeof(Frame) + sizeof(UpdateArgs) <= 4096);

}  // namespace rl

RL_BLOCK_KERNEL(update, rl::UpdateArgs, rl::update, 1)
