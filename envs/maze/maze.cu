// Both mazes, which differ only in their options. The kernels' name is the one that the Go simulator's Twin returns.
#include "world.cuh"

namespace maze {

struct Environment {
  static constexpr int kState = rl::kAnyWidth, kObservation = rl::kAnyWidth, kControl = 1;

  __device__ static void reset(float* state, const float* options, rl::Key key) { begin({state, options}, key); }
  __device__ static bool step(float* state, const float* control, const float* options, float& reward) {
    return maze::step({state, options}, *control, reward);
  }
  __device__ static void observe(float* observation, float* state, const float* options) {
    maze::observe({state, options}, observation);
  }
};

}  // namespace maze

RL_ENVIRONMENT(maze, maze::Environment)
