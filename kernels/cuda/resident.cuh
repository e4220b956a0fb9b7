// A network that stays in a block's shared memory, and its forward pass over a tile of rows.
//
// Each result is the same chain of fused multiply-adds as in product.cuh, so it has the same bytes.
#pragma once

#include "finish.cuh"

namespace rl {

__device__ inline int quads(int n) { return int(unsigned(n + kQuad - 1) / kQuad); }

// shared_quads is the launch's shared memory from an offset on. Package backend/cuda lays it out.
__device__ inline Quad* shared_quads(int64_t offset) {
  RL_LAUNCH_SHARED(Quad, memory);
  return memory + int(offset);
}

__device__ inline float* shared_floats(int64_t offset) { return reinterpret_cast<float*>(shared_quads(offset)); }

// Lines is a tile's activations, with a line of rows for each feature. The pitch, in quads, is odd, so that
// neighbouring lines start in different banks.
struct Lines {
  Quad* first;
  int pitch;

  __device__ Lines(int64_t offset, int pitch) : first(shared_quads(offset)), pitch(pitch) {}
  __device__ Quad& quad(int feature, int row_quad) const { return first[feature * pitch + row_quad]; }
  __device__ float& operator()(int feature, int row) const { return reinterpret_cast<float*>(first)[feature * pitch * kQuad + row]; }
};

// The pitch of a whole tile's lines.
constexpr int kTileQuads = kTileRows / kQuad, kTilePitch = kTileQuads + 1;

// A crew is the warps that take a tile together. How many they are affects no result.
struct WholeBlock {
  __device__ int thread() const { return int(threadIdx.x); }
  __device__ int threads() const { return int(blockDim.x); }
  __device__ void sync() const { __syncthreads(); }
};

// Spot is an item's place in a grid that is kLanes long, and as deep as need be. A warp's 128-bit load from shared memory
// takes two cycles instead of four only if each lane reads the same as its neighbour, or as the one after that. So the
// lowest bit goes along, the next goes down, and both operands of a product are read in two.
constexpr int kLanes = 8;

struct Spot {
  int along, down;

  __device__ explicit Spot(int item) : along((item & 1) | (item >> 1 & 6)), down((item >> 1 & 1) | (item >> 4 << 1)) {}
  __device__ static int count(int depth) { return (depth + 1) / 2 * 2 * kLanes; }
};

template <int n>
struct Count {
  static constexpr int value = n;
};

// in_runs takes so many steps by calling run(Count<n>): for the longest runs while it can, then for four, then for one.
// Each run is unrolled, so that its loads are under way while it multiplies, and a first layer is not left to single steps.
template <int longest, class Run>
__device__ void in_runs(int steps, Run run) {
#pragma unroll 1
  for (; steps >= longest; steps -= longest) run(Count<longest>());
#pragma unroll 1
  for (; steps >= kQuad; steps -= kQuad) run(Count<kQuad>());
#pragma unroll 1
  for (; steps > 0; steps--) run(Count<1>());
}

// Patch is four features of eight rows, which are the quads along and along + kLanes of their lines.
using Patch = Quad[kQuad][2];

__device__ inline void add_products(Patch& sums, const Quad* rows, const float (&weights)[kQuad]) {
  const Quad halves[] = {rows[0], rows[kLanes]};
#pragma unroll
  for (int f = 0; f < kQuad; f++) {
#pragma unroll
    for (int r = 0; r < 2 * kQuad; r++) {
      float& sum = sums[f][r / kQuad].at[r % kQuad];
      sum = fmaf(halves[r / kQuad].at[r % kQuad], weights[f], sum);
    }
  }
}

__device__ inline const ResidentLayer& last_layer(const ResidentNetwork& network) { return network.layers[network.depth - 1]; }

// load_padded copies a matrix to shared memory, where it has so many lines. Half a warp takes a line, and a thread reads
// eight lines before it writes any, so that they wait for memory together.
template <class Crew>
__device__ void load_padded(Crew crew, Quad* to, int lines, int stride, const float* from, int height, int width) {
  constexpr int kSide = kWarp / 2, kLines = 8;
  const int step = crew.threads() / kSide;
#pragma unroll 1
  for (int quad = crew.thread() % kSide; quad < quads(width); quad += kSide) {
#pragma unroll 1
    for (int top = crew.thread() / kSide; top < lines; top += kLines * step) {
      Quad held[kLines];
#pragma unroll
      for (int i = 0, line = top; i < kLines; i++, line += step) {
        const float* first = from + line * width + quad * kQuad;
#pragma unroll
        for (int j = 0; j < kQuad; j++) held[i].at[j] = line < height && quad * kQuad + j < width ? first[j] : 0;
      }
#pragma unroll
      for (int i = 0, line = top; i < kLines; i++, line += step) {
        if (line < lines) to[line * stride + quad] = held[i];
      }
    }
  }
}

template <class Crew>
__device__ void load_network(Crew crew, const Seed& seed, const ResidentNetwork& network) {
  const float* parameters = seed.floats(network.parameters);
#pragma unroll 1
  for (int i = 0; i < int(network.depth); i++) {
    const ResidentLayer& l = network.layers[i];
    const int in = int(l.in), out = int(l.out);
    const auto bias = [&](int o) { return o < out ? parameters[l.bias + o] : 0; };
    float held = bias(crew.thread());  // on its way while the weights are copied
    load_padded(crew, shared_quads(l.weights), quads(in) * kQuad, int(l.stride), parameters + l.weight, in, out);
#pragma unroll 1
    for (int o = crew.thread(); o < quads(out) * kQuad; o += crew.threads(), held = bias(o)) shared_floats(l.biases)[o] = held;
  }
}

// log2_above is the exponent of the least power of two that is no less than n. Work is dealt out in such powers, since
// a division by a number that is not a constant takes some twenty instructions.
__device__ inline int log2_above(int n) { return 32 - __clz(n - 1); }

// load_tile fills the network's input with read(row, feature). The crew has a thread for each row at least, once those
// are rounded up to a power of two, and neighbours share a row.
template <class Crew, class Read>
__device__ void load_tile(Crew crew, const ResidentNetwork& network, int pitch, int rows, Read read) {
  const Lines x(network.layers[0].x, pitch);
  const int width = int(network.layers[0].in), shift = 31 - __clz(crew.threads()) - log2_above(rows);
  const int row = crew.thread() >> shift, step = 1 << shift;
  if (row >= rows) return;
  int first = crew.thread() & (step - 1);
  float* to = &x(first, row);
#pragma unroll 1
  for (; first < width; first += kQuad * step) {
    float held[kQuad];
#pragma unroll
    for (int i = 0, feature = first; i < kQuad; i++, feature += step) held[i] = read(row, feature < width ? feature : first);
#pragma unroll
    for (int i = 0, feature = first; i < kQuad; i++, feature += step, to += step * pitch * kQuad) {
      if (feature < width) *to = held[i];
    }
  }
}

// early_activation is what a product applies to its own sums.
__device__ inline int early_activation(const ResidentLayer& l) { return int(l.norm.width ? kIdentity : l.activation); }

// forward_in_pairs gives a thread two outputs of one row, which keeps more threads busy where results are few.
template <class Crew>
__device__ void forward_in_pairs(Crew crew, const ResidentLayer& l, int pitch, int rows) {
  struct alignas(8) Pair {
    float at[2];
  };
  const Lines x(l.x, pitch), y(l.y, pitch);
  const int in = int(l.in), stride = 2 * int(l.stride), shift = log2_above(rows);
#pragma unroll 1
  for (int item = crew.thread(); item < (int(l.out) + 1) / 2 << shift; item += crew.threads()) {
    const int row = item & ((1 << shift) - 1), pair = item >> shift;
    if (row >= rows) continue;
    const Pair* weights = reinterpret_cast<Pair*>(shared_quads(l.weights)) + pair;
    Pair sums = reinterpret_cast<Pair*>(shared_quads(l.biases))[pair];
    const float* input = &x(0, row);
    const auto add = [&](auto count) {
#pragma unroll
      for (int k = 0; k < count.value; k++, input += pitch * kQuad, weights += stride) {
        const Pair ws = *weights;
        sums = {{fmaf(*input, ws.at[0], sums.at[0]), fmaf(*input, ws.at[1], sums.at[1])}};
      }
    };
    in_runs<16>(in, add);
    activate(early_activation(l), sums.at);
    y(2 * pair, row) = sums.at[0], y(2 * pair + 1, row) = sums.at[1];
  }
}

// forward_in_patches takes all of a whole tile's rows, whatever those past the last hold.
template <class Crew>
__device__ void forward_in_patches(Crew crew, const ResidentLayer& l) {
  const Lines x(l.x, kTilePitch), y(l.y, kTilePitch);
  const int in = int(l.in), across = quads(int(l.out)), stride = int(l.stride), f = early_activation(l);
#pragma unroll 1
  for (int item = crew.thread(); item < Spot::count(across); item += crew.threads()) {
    const Spot spot(item);
    if (spot.down >= across) continue;
    const Quad biases = shared_quads(l.biases)[spot.down];
    const Quad *weights = shared_quads(l.weights) + spot.down, *input = &x.quad(0, spot.along);
    Patch sums;
#pragma unroll
    for (int o = 0; o < kQuad; o++) sums[o][0] = sums[o][1] = {{biases.at[o], biases.at[o], biases.at[o], biases.at[o]}};
    in_runs<8>(in, [&](auto count) {
#pragma unroll
      for (int k = 0; k < count.value; k++, input += kTilePitch, weights += stride) add_products(sums, input, Quad(*weights).at);
    });
    activate(f, reinterpret_cast<float(&)[sizeof sums / sizeof(float)]>(sums));
#pragma unroll
    for (int o = 0; o < 2 * kQuad; o++) y.quad(spot.down * kQuad + o / 2, spot.along + o % 2 * kLanes) = sums[o / 2][o % 2];
  }
}

__device__ inline TeamRow tile_row(const ResidentLayer& l, int pitch, int row, int rows) {
  return {shared_floats(l.y) + row, shared_floats(l.notes) + row, pitch * kQuad, row < rows ? int(l.out) : 0};
}

// by_teams gives each row of a layer's output to a team, and ends with a barrier.
template <class Crew, class Visit>
__device__ void by_teams(Crew crew, const ResidentLayer& l, int pitch, int rows, Visit visit) {
#pragma unroll 1
  for (int first = 0; first < rows; first += crew.threads() / kTeam) visit(tile_row(l, pitch, first + crew.thread() / kTeam, rows));
  crew.sync();
}

// finish_tile stays a call. Inlined, its registers would cost every rollout a block on each multiprocessor, whatever its layers.
template <class Crew>
static __device__ __noinline__ void finish_tile(Crew crew, const ResidentLayer l, const float* parameters, int pitch, int rows) {
  assume_global(parameters);
  by_teams(crew, l, pitch, rows, [&](const TeamRow& row) { finish_row(l, parameters, row, l.notes > 0); });
}

// forward_tile takes a loaded tile through the network. It begins and ends with a barrier.
template <class Crew>
__device__ void forward_tile(Crew crew, const Seed& seed, const ResidentNetwork& network, int pitch, int rows) {
  crew.sync();
#pragma unroll 1
  for (int i = 0; i < int(network.depth); i++) {
    const ResidentLayer& l = network.layers[i];
    if (pitch == kTilePitch && rows > kFewRows && int(l.out) > 2 * kQuad) {
      forward_in_patches(crew, l);
    } else {
      forward_in_pairs(crew, l, pitch, rows);
    }
    crew.sync();
    if (needs_finish(l)) finish_tile(crew, l, seed.floats(network.parameters), pitch, rows);
  }
}

// copy_outputs writes one row's outputs side by side.
__device__ inline void copy_outputs(float* to, const ResidentNetwork& network, int pitch, int row) {
  const Lines y(last_layer(network).y, pitch);
#pragma unroll 2
  for (int o = 0; o < int(last_layer(network).out); o++) to[o] = y(o, row);
}

}  // namespace rl
