// backend.Adam on parameters that stay in a block's shared memory, with the gradient and the moments too if there is room.
#pragma once

#include "optimizer.cuh"
#include "resident.cuh"

namespace rl {

// The last warp of the block is its clerk, which does the small operations. The others take Adam's step meanwhile.
constexpr int kWorkers = kThreads - kWarp;

__device__ inline bool is_clerk() { return threadIdx.x >= kWorkers; }

// warp_reduce gives every lane the same result, if combine(a, b) is combine(b, a).
template <class Combine>
__device__ double warp_reduce(double x, Combine combine) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) x = combine(x, __shfl_xor_sync(~0u, x, distance));
  return x;
}

__device__ inline double warp_sum(double x) {
  return warp_reduce(x, [](double a, double b) { return a + b; });
}

struct OptimizerState {
  double squares[kThreads / kWarp];  // of each warp's part of the gradient
  AdamStep ahead[kStepsAhead];
  float gradient_scale;
};
static_assert(sizeof(OptimizerState) <= kOptimizerStateQuads * sizeof(Quad));

__device__ inline OptimizerState& state_of(const ResidentOptimizer& o) { return *reinterpret_cast<OptimizerState*>(shared_quads(o.state)); }

enum Held { kGradient, kMeans, kSquares };

__device__ inline Quad* held(const Seed& seed, const ResidentOptimizer& o, Held which) {
  return o.held[which] ? shared_quads(o.held[which]) : seed.at<Quad>(o.spilt) + which * o.quads;
}

struct alignas(8) Indices {
  uint16_t at[kQuad];
};

__device__ inline const Indices* indices_of(const Seed& seed, const ResidentOptimizer& o) { return reinterpret_cast<Indices*>(seed.table() + o.indices); }
__device__ inline const uint16_t* places_of(const Seed& seed, const ResidentOptimizer& o) { return reinterpret_cast<uint16_t*>(seed.table() + o.places); }

__device__ inline Quad gather(const float* tensor, Indices indices) {
  Quad quad;
#pragma unroll
  for (int j = 0; j < kQuad; j++) quad.at[j] = indices.at[j] == kNoParameter ? 0 : tensor[indices.at[j]];
  return quad;
}

__device__ inline void scatter(float* tensor, Indices indices, Quad quad) {
#pragma unroll
  for (int j = 0; j < kQuad; j++) {
    if (indices.at[j] != kNoParameter) tensor[indices.at[j]] = quad.at[j];
  }
}

// load_optimizer needs a barrier after it. The weights of the inputs that pad a layer have no entries, and are 0.
__device__ inline void load_optimizer(const Seed& seed, const ResidentOptimizer& o) {
  for (int i = threadIdx.x; i < int(o.state); i += kThreads) shared_quads(0)[i] = {};
  __syncthreads();
#pragma unroll 1
  for (int i = threadIdx.x; i < int(o.quads); i += kThreads) {
    const Indices indices = indices_of(seed, o)[i];
    const Quad parameters = gather(seed.floats(o.parameters), indices), gradient = gather(seed.floats(o.gradient), indices);
    const Quad means = gather(seed.floats(o.mean), indices), squares = gather(seed.floats(o.square), indices);
    *shared_quads(places_of(seed, o)[i] % kLoose) = parameters;
    held(seed, o, kGradient)[i] = gradient, held(seed, o, kMeans)[i] = means, held(seed, o, kSquares)[i] = squares;
  }
  if (threadIdx.x == 0) state_of(o).gradient_scale = clipping_scale(*seed.floats(o.max_norm), *seed.floats(o.norm));
}

// store_optimizer ends a launch that has taken so many steps.
__device__ inline void store_optimizer(const Seed& seed, const ResidentOptimizer& o, int steps) {
#pragma unroll 1
  for (int i = threadIdx.x; i < int(o.quads); i += kThreads) {
    const Indices indices = indices_of(seed, o)[i];
    const Quad gradient = held(seed, o, kGradient)[i], means = held(seed, o, kMeans)[i], squares = held(seed, o, kSquares)[i];
    scatter(seed.floats(o.parameters), indices, *shared_quads(places_of(seed, o)[i] % kLoose));
    scatter(seed.floats(o.gradient), indices, gradient);
    scatter(seed.floats(o.mean), indices, means);
    scatter(seed.floats(o.square), indices, squares);
  }
  if (threadIdx.x == 0) *seed.doubles(o.steps) += steps;
}

// own_squares adds up a thread's part of the gradient's squares, in four sums that do not wait for each other.
template <class Number, int unrolled>
__device__ double own_squares(const Quad* gradient, int count) {
  Number sums[kQuad] = {};
#pragma unroll unrolled
  for (int i = threadIdx.x; i < count; i += kThreads) {
    const Quad quad = gradient[i];
#pragma unroll
    for (int j = 0; j < kQuad; j++) sums[j] += Number(quad.at[j]) * Number(quad.at[j]);
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// measure_gradient leaves the clerk to write the norm. A thread works in float32 unless that overflows, since most cards are
// slow at float64.
__device__ inline void measure_gradient(const Seed& seed, const ResidentOptimizer& o) {
  OptimizerState& state = state_of(o);
  const float max_norm = *seed.floats(o.max_norm);
  double sum = own_squares<float, 5>(held(seed, o, kGradient), int(o.quads));
  if (sum == INFINITY) sum = own_squares<double, 1>(held(seed, o, kGradient), int(o.quads));
  sum = warp_sum(sum);
  if (threadIdx.x % kWarp == 0) state.squares[threadIdx.x / kWarp] = sum;
  __syncthreads();
  if (threadIdx.x % kWorkers == 0) {
    const double* s = state.squares;
    const float norm = float(sqrt(((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))));
    if (is_clerk()) {
      *seed.floats(o.norm) = norm;
    } else {
      state.gradient_scale = clipping_scale(max_norm, norm);
    }
  }
}

// look_ahead works out the steps that follow so many in this launch, a thread for each, since the block waits for their powers.
__device__ inline void look_ahead(const Seed& seed, const ResidentOptimizer& o, int steps) {
  if (threadIdx.x >= kStepsAhead) return;
  const double number = *seed.doubles(o.steps) + double(steps + int(threadIdx.x) + 1);
  AdamStep step = adam_step(seed.doubles(o.constants), number, *seed.floats(o.learning_rate), 1);
  step.epsilon = fmaxf(step.epsilon, kTinyMoment);  // or the padding would become 0 / 0
  state_of(o).ahead[threadIdx.x] = step;
}

// step_parameters is for the workers. Each takes several quads with no branch between them, so that their waits overlap. Past
// the last quad it repeats its first.
__device__ inline void step_parameters(const Seed& seed, const ResidentOptimizer& o, int steps) {
  constexpr int kAtOnce = 6;
  AdamStep step = state_of(o).ahead[steps % kStepsAhead];
  step.gradient_scale = state_of(o).gradient_scale;
  const Quad* gradient = held(seed, o, kGradient);
  Quad *means = held(seed, o, kMeans), *squares = held(seed, o, kSquares);
  const uint16_t* places = places_of(seed, o);
  const int count = int(o.quads);
#pragma unroll 1
  for (int first = threadIdx.x; first < count; first += kAtOnce * kWorkers) {
    struct {
      int number, place;
      Quad parameters, gradient, means, squares;
    } quads[kAtOnce];
    int all_places = 0;
#pragma unroll
    for (int n = 0; n < kAtOnce; n++) {
      const int i = first + n * kWorkers < count ? first + n * kWorkers : first;
      quads[n] = {i, places[i], {}, gradient[i], means[i], squares[i]};
    }
#pragma unroll
    for (auto& q : quads) q.parameters = *shared_quads(q.place % kLoose), all_places |= q.place;
#pragma unroll
    for (auto& q : quads) {
#pragma unroll
      for (int j = 0; j < kQuad; j++) {
        const AdamEntry after = adam_update(step, {q.parameters.at[j], q.gradient.at[j], q.means.at[j], q.squares.at[j]});
        q.parameters.at[j] = after.parameter, q.means.at[j] = after.mean, q.squares.at[j] = after.square;
      }
      *shared_quads(q.place % kLoose) = q.parameters, means[q.number] = q.means, squares[q.number] = q.squares;
    }
    if (all_places < kLoose) continue;
#pragma unroll
    for (const auto& q : quads) {
      if (q.place >= kLoose) scatter(seed.floats(o.parameters), indices_of(seed, o)[q.number], q.parameters);
    }
  }
}

}  // namespace rl
