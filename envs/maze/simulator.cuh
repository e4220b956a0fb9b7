// The twin of simulator.go.
#pragma once

#include "kernels/cuda/environment.cuh"

namespace maze {

enum Option {
  kObservationOption, kWindowRadius, kLayoutRows, kSize, kDensity, kPlacement, kCornerSize, kMinDistance,
  kChangeEvery, kMinFlips, kMaxFlips, kGoalMoveProbability, kGoalReward, kCollisionReward, kStepReward, kProgressReward,
  kGridHeight, kGridWidth, kGridCells,
};
enum View { kPosition, kLocal, kWindow };
enum Placement { kInCorners, kNearCorners };
enum Number { kShortestPath, kAgentRow, kAgentColumn, kGoalRow, kGoalColumn, kUntilChange, kChangeKey, kFirstCell = kChangeKey + 2 };

constexpr int kKeyRange = 1 << 24, kMoves = 4;

struct Point {
  int row, column;

  __device__ Point operator+(Point q) const { return {row + q.row, column + q.column}; }
  __device__ bool operator==(Point q) const { return row == q.row && column == q.column; }
  __device__ int distance(Point q) const { return abs(row - q.row) + abs(column - q.column); }
};

__device__ inline Point move(int action) { return {(action == 2) - (action == 0), (action == 1) - (action == 3)}; }

__device__ inline int whole(float x, int count) { return x > 0 ? int(fminf(x, float(count - 1))) : 0; }

struct Maze {
  float* state;
  const float* options;
  int height, width;

  __device__ Maze(float* state, const float* options)
      : state(state), options(options), height(int(options[kGridHeight])), width(int(options[kGridWidth])) {}

  __device__ Point at(int row) const { return {whole(state[row], height), whole(state[row + 1], width)}; }
  __device__ void put(int row, Point p) const { state[row] = float(p.row), state[row + 1] = float(p.column); }
  __device__ float& cell(Point p) const { return state[kFirstCell + p.row * width + p.column]; }
  __device__ bool wall(Point p) const { return p.row < 0 || p.row >= height || p.column < 0 || p.column >= width || cell(p) != 0; }
};

__device__ void change(const Maze& m);

__device__ inline bool step(const Maze& m, float action, float& reward) {
  const Point from = m.at(kAgentRow), goal = m.at(kGoalRow), to = from + move(whole(action, kMoves));
  if (m.wall(to)) {
    reward = m.options[kCollisionReward];
  } else if (to == goal) {
    m.put(kAgentRow, to);
    reward = m.options[kGoalReward];
    return true;
  } else {
    m.put(kAgentRow, to);
    reward = m.options[kStepReward] + m.options[kProgressReward] * float(from.distance(goal) - to.distance(goal));
  }
  if (m.options[kChangeEvery] > 0 && !(--m.state[kUntilChange] > 0)) change(m);
  return false;
}

__device__ inline float sign(int x) { return float((x > 0) - (x < 0)); }

__device__ inline void observe(const Maze& m, float* observation) {
  const Point agent = m.at(kAgentRow), goal = m.at(kGoalRow);
  const int view = int(m.options[kObservationOption]);
  if (view == kPosition) {
    observation[0] = float(agent.row), observation[1] = float(agent.column);
    return;
  }
  observation[0] = sign(goal.row - agent.row), observation[1] = sign(goal.column - agent.column);
  if (view == kLocal) {
    for (int i = 0; i < kMoves; i++) observation[2 + i] = m.wall(agent + move(i));
    return;
  }
  observation[2] = float(goal.row - agent.row) / float(m.height);
  observation[3] = float(goal.column - agent.column) / float(m.width);
  const int radius = int(m.options[kWindowRadius]);
  for (int row = -radius, i = 4; row <= radius; row++) {
    for (int column = -radius; column <= radius; column++) observation[i++] = m.wall(agent + Point{row, column});
  }
}

}  // namespace maze
