// The twin of mountaincar.go.
#pragma once

#include "arithmetic.cuh"

namespace classic {

struct Valley {
  static constexpr int kState = 2, kObservation = 2, kControl = 1;

  __device__ static void reset(float* state, const float*, rl::Key key) {
    state[0] = spread(key, 0, 0.1f) - 0.5f;
    state[1] = 0;
  }

  __device__ static void observe(float* observation, const float* state, const float*) {
    rl::copy_row<kState>(observation, state);
  }

  // drive moves a car by one step, and returns whether it has passed the goal fast enough.
  __device__ static bool drive(float* state, float thrust, float goal, float goal_velocity) {
    constexpr float left_wall = -1.2f, right_wall = 0.6f, max_speed = 0.07f, gravity = 0.0025f;
    float velocity = clip(state[1] + (thrust - gravity * sin_cos(3 * state[0]).cos), -max_speed, max_speed);
    const float position = clip(state[0] + velocity, left_wall, right_wall);
    if (position == left_wall && velocity < 0) velocity = 0;
    state[0] = position;
    state[1] = velocity;
    return position >= goal && velocity >= goal_velocity;
  }
};

struct MountainCar : Valley {
  __device__ static bool step(float* state, const float* control, const float* options, float& reward) {
    reward = -1;
    return drive(state, 0.001f * (clip(control[0], 0, 2) - 1), 0.5f, options[0]);
  }
};

struct MountainCarContinuous : Valley {
  __device__ static bool step(float* state, const float* control, const float* options, float& reward) {
    const bool arrived = drive(state, 0.0015f * clip(control[0], -1, 1), 0.45f, options[0]);
    reward = (arrived ? 100.0f : 0.0f) - 0.1f * control[0] * control[0];
    return arrived;
  }
};

}  // namespace classic
