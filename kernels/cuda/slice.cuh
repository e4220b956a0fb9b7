// How a product's operands get from global memory to registers: through slices in shared memory, of kSlice values of k.
//
// An operand's lines are the rows of a, or the columns of b. It lies "along" if k is the index that is contiguous in
// memory. A slice keeps the order that the operand has, so that whole quads can be copied.
#pragma once

#include "async_copy.cuh"
#include "common.cuh"

namespace rl {

// Matrix is rows in global memory, which may be taken in a given order.
struct Matrix {
  float* values;
  int width;
  const int32_t* order = nullptr;
  bool ordered = false;

  __device__ int place(int row) const { return ordered ? order[row] : row; }
  __device__ float* at(int place, int column) const { return values + int64_t(place) * width + column; }
  __device__ bool in_quads() const { return uintptr_t(values) % sizeof(Quad) == 0 && width % kQuad == 0; }

  // read and write take a quad that starts inside a row, and leave out any of it that is past the row's end.
  __device__ Quad read(int place, int column) const {
    const float* from = at(place, column);
    if (in_quads()) return *reinterpret_cast<const Quad*>(from);
    Quad quad;
#pragma unroll
    for (int i = 0; i < kQuad; i++) quad.at[i] = column + i < width ? from[i] : 0;
    return quad;
  }

  __device__ void write(int place, int column, const Quad& quad) const {
    float* to = at(place, column);
    if (in_quads()) {
      *reinterpret_cast<Quad*>(to) = quad;
      return;
    }
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
      if (column + i < width) to[i] = quad.at[i];
    }
  }
};

// Square is four neighbouring lines' numbers at four neighbouring values of k.
struct Square {
  float at[kQuad][kQuad];
};

// Slice has so many lines. A spare quad follows every four of the operand's rows, so a square's first bank is set by the sum
// of its two coordinates, whichever way the operand lies.
template <int side, bool along>
struct Slice {
  static constexpr bool kAlong = along;
  static constexpr int kRowQuads = (along ? kSlice : side) / kQuad;

  Quad quads[side * kSlice / kQuad + side / kQuad];

  __device__ static int index(int row, int quad) { return row * kRowQuads + row / kQuad + quad; }

  __device__ Square square(int line_quad, int k_quad) const {
    const Quad* first = quads + (along ? line_quad : k_quad) * (kQuad * kRowQuads + 1) + (along ? k_quad : line_quad);
    Square square;
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
      const Quad quad = first[i * kRowQuads];
#pragma unroll
      for (int j = 0; j < kQuad; j++) (along ? square.at[i][j] : square.at[j][i]) = quad.at[j];
    }
    return square;
  }
};

// Courier copies a thread's two quads of each slice, one slice after another. Neighbouring threads take neighbouring addresses.
// Lines past the operand's last are left as they are, since they reach only results that nobody stores.
template <int side, bool along>
struct Courier {
  using To = Slice<side, along>;
  static constexpr int kLoads = 2, kRowsApart = (along ? side : kSlice) / kLoads;

  Matrix from;
  int column;
  bool inside[kLoads];
  const float* next[kLoads];
  int places[kLoads];  // of the next rows, where the operand lies across and has an order. Read a slice ahead, they stall nothing

  __device__ static int row() { return threadIdx.x / To::kRowQuads; }
  __device__ static int quad() { return threadIdx.x % To::kRowQuads; }
  __device__ static Quad& own(To& slice, int i) { return slice.quads[To::index(row(), quad()) + To::index(i * kRowsApart, 0)]; }

  // An operand that lies along starts at a k of 0.
  __device__ Courier(const Matrix& from, int first_line, int lines, int k, int end)
      : from(from), column(quad() * kQuad + (along ? 0 : first_line)) {
#pragma unroll
    for (int i = 0; i < kLoads; i++) {
      const int own_row = (along ? first_line : k) + row() + i * kRowsApart;
      inside[i] = (along ? own_row : column) < lines;
      next[i] = from.at(along && inside[i] ? from.place(own_row) : own_row, column);
    }
    look_up(k, end);
  }

  __device__ void look_up(int k, int end) {
#pragma unroll
    for (int i = 0; i < kLoads; i++) {
      const int own_k = k + row() + i * kRowsApart;
      places[i] = !along && from.ordered && own_k < end ? from.order[own_k] : 0;
    }
  }

  // plain is whether fetch_whole will do for a slice that has no padding.
  __device__ bool plain() const { return from.in_quads() && (along || !from.ordered); }

  __device__ void fetch_whole(To& slice) {
#pragma unroll
    for (int i = 0; i < kLoads; i++) {
      if (inside[i]) start_copy(&own(slice, i), reinterpret_cast<const Quad*>(next[i]));
      next[i] += along ? kSlice : int64_t(kSlice) * from.width;
    }
  }

  // fetch takes any slice. It begins at k, and from end on it holds the padding.
  __device__ void fetch(To& slice, int k, int end, float padding) {
    if (plain() && end - k >= kSlice) return fetch_whole(slice);
    // Here neighbouring threads take neighbouring numbers, so a thread's first lies before its quad.
    const int back = (kQuad - 1) * quad(), count = (along ? end - k : from.width) - column + back;
#pragma unroll
    for (int i = 0; i < kLoads; i++) {
      const float* source = (!along && from.ordered ? from.at(places[i], column) : next[i]) - back;
      float* to = reinterpret_cast<float*>(&own(slice, i)) - back;
      next[i] += along ? kSlice : int64_t(kSlice) * from.width;
      if (along && !inside[i]) continue;
      const bool past = !along && k + row() + i * kRowsApart >= end;
#pragma unroll
      for (int j = 0; j < kQuad * To::kRowQuads; j += To::kRowQuads) {
        if (j < count && !past) {
          start_copy(to + j, source + j);
        } else if (along || past) {
          to[j] = padding;
        }
      }
    }
    look_up(k + kSlice, end);
  }
};

}  // namespace rl
