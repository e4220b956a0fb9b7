// The twin of world.go. Draws that Go makes in one expression are in one pair of braces, which C++ too takes from left to right.
#pragma once

#include "simulator.cuh"

namespace maze {

constexpr int kTries = 64, kMaxSide = 64;

struct Dice {
  rl::Key key;
  uint32_t drawn = 0;

  __device__ int below(int n) { return int(uint64_t(key.at(++drawn, 0).word[0]) * uint64_t(n) >> 32); }
};

// Region clears only the rows that its maze has, since it lies in a thread's local memory.
struct Region {
  uint64_t rows[kMaxSide];
  int height;

  __device__ explicit Region(const Maze& m) : height(m.height) {
    for (int row = 0; row < height; row++) rows[row] = 0;
  }
  __device__ void add(Point p) { rows[p.row] |= uint64_t(1) << p.column; }
  __device__ void remove(Point p) { rows[p.row] &= ~(uint64_t(1) << p.column); }
  __device__ bool has(Point p) const { return rows[p.row] >> p.column & 1; }
  __device__ int count() const {
    int n = 0;
    for (int row = 0; row < height; row++) n += __popcll(rows[row]);
    return n;
  }
};

__device__ inline int flood(const Maze& m, Region& reached, bool stop_at_goal) {
  Region free(m);
  for (int row = 0; row < m.height; row++) {
    for (int column = 0; column < m.width; column++) {
      if (m.cell({row, column}) == 0) free.add({row, column});
    }
  }
  reached.add(m.at(kAgentRow));
  const Point goal = m.at(kGoalRow);
  bool grew = true;
  for (int steps = 0; grew; steps++) {
    if (stop_at_goal && reached.has(goal)) return steps;
    grew = false;
    uint64_t above = 0;
    for (int row = 0; row < m.height; row++) {
      const uint64_t here = reached.rows[row], below = row + 1 < m.height ? reached.rows[row + 1] : 0;
      reached.rows[row] |= (above | below | here << 1 | here >> 1) & free.rows[row];
      above = here, grew = grew || reached.rows[row] != here;
    }
  }
  return -1;
}

__device__ inline int path_length(const Maze& m) {
  Region reached(m);
  return flood(m, reached, true);
}

__device__ inline void copy_layout(const Maze& m) {
  for (int i = 0; i < m.height * m.width; i++) {
    const Point p{i / m.width, i % m.width};
    const float character = m.options[kGridCells + i];
    m.cell(p) = character == '#';
    if (character == 'S') m.put(kAgentRow, p);
    if (character == 'G') m.put(kGoalRow, p);
  }
}

__device__ inline void place(const Maze& m, Dice& d) {
  Point start{0, 0}, goal{m.height - 1, m.width - 1};
  for (int attempt = 0; attempt < kTries && int(m.options[kPlacement]) == kNearCorners; attempt++) {
    const int corner = int(m.options[kCornerSize]);
    const Point first{d.below(corner), d.below(corner)};
    const Point last = goal + Point{-d.below(corner), -d.below(corner)};
    if (first.distance(last) >= int(m.options[kMinDistance])) {
      start = first, goal = last;
      break;
    }
  }
  m.put(kAgentRow, start);
  m.put(kGoalRow, goal);
}

__device__ inline void scatter(const Maze& m, Dice& d) {
  const Point start = m.at(kAgentRow), goal = m.at(kGoalRow);
  for (int attempt = 0; attempt <= kTries; attempt++) {
    Region kept(m);
    kept.add(start);
    kept.add(goal);
    for (Point p = start; attempt == kTries && !(p == goal); kept.add(p)) {
      d.below(p.distance(goal)) < goal.row - p.row ? p.row++ : p.column++;
    }

    const int cells = m.height * m.width;
    int obstacles = int(m.options[kDensity] * float(cells) + 0.5f), candidates = cells - kept.count();
    for (int i = 0; i < cells; i++) {
      const Point p{i / m.width, i % m.width};
      m.cell(p) = 0;
      if (!kept.has(p) && d.below(candidates--) < obstacles) m.cell(p) = 1, obstacles--;
    }
    if (path_length(m) >= 0) return;
  }
}

__device__ inline void await_change(const Maze& m, Dice& d) {
  m.state[kUntilChange] = m.options[kChangeEvery];
  for (int i = 0; i < 2; i++) m.state[kChangeKey + i] = float(d.below(kKeyRange));
}

__device__ inline void begin(const Maze& m, rl::Key key) {
  Dice d{key};
  if (m.options[kLayoutRows] > 0) {
    copy_layout(m);
  } else {
    place(m, d);
    scatter(m, d);
  }
  m.state[kShortestPath] = float(path_length(m));
  await_change(m, d);
}

__device__ inline void flip_one(const Maze& m, Dice& d, Region& fixed) {
  for (int attempt = 0; attempt < kTries; attempt++) {
    const Point p{d.below(m.height), d.below(m.width)};
    if (fixed.has(p)) continue;
    m.cell(p) = !m.wall(p);
    if (m.cell(p) == 0 || path_length(m) >= 0) return fixed.add(p);
    m.cell(p) = 0;
  }
}

__device__ inline void move_goal(const Maze& m, Dice& d) {
  Region reached(m);
  flood(m, reached, false);
  reached.remove(m.at(kAgentRow));
  reached.remove(m.at(kGoalRow));
  int skipped = d.below(reached.count());
  for (int i = 0; i < m.height * m.width; i++) {
    const Point p{i / m.width, i % m.width};
    if (reached.has(p) && --skipped < 0) return m.put(kGoalRow, p);
  }
}

__device__ void change(const Maze& m) {
  Dice d{{{uint32_t(whole(m.state[kChangeKey], kKeyRange)), uint32_t(whole(m.state[kChangeKey + 1], kKeyRange))}}};
  Region fixed(m);
  fixed.add(m.at(kAgentRow));
  fixed.add(m.at(kGoalRow));
  const int least = int(m.options[kMinFlips]);
  for (int flips = least + d.below(int(m.options[kMaxFlips]) - least + 1); flips > 0; flips--) flip_one(m, d, fixed);
  if (float(d.below(kKeyRange)) < m.options[kGoalMoveProbability] * kKeyRange) move_goal(m, d);
  await_change(m, d);
}

}  // namespace maze
