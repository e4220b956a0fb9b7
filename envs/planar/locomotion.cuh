// The twin of locomotion.go.
#pragma once

#include "kernels/cuda/environment.cuh"

namespace planar {

enum Coordinate { kRootX, kRootZ, kRootAngle, kUnpowered };
enum Option { kForwardRewardWeight, kControlCostWeight, kResetNoiseScale, kHealthyReward, kTerminateWhenUnhealthy };

template <class Robot>
struct Locomotion {
  static constexpr int kState = 2 * Robot::kCoordinates, kObservation = kState - 1;
  static constexpr int kControl = Robot::kCoordinates - kUnpowered;

  __device__ static void reset(float* state, const float* options, rl::Key key) {
    for (int i = 0; i < kState; i++) {
      const bool normal = i >= Robot::kCoordinates && Robot::kNormalVelocityNoise;
      state[i] = (normal ? key.normal(i, 0) : 2 * key.uniform(i, 0) - 1) * options[kResetNoiseScale];
    }
    state[kRootZ] += Robot::kStandingZ;
  }

  __device__ static void observe(float* observation, const float* state, const float*) {
    for (int i = kRootZ; i < kState; i++) {
      const float bound = i < Robot::kCoordinates ? INFINITY : Robot::kMaxObservedVelocity;
      observation[i - kRootZ] = state[i] < -bound ? -bound : state[i] > bound ? bound : state[i];
    }
  }

  __device__ static bool step(float* state, const float* control, const float* options, float& reward) {
    float held[kControl];
    rl::copy_row<kControl>(held, control);
    const float x = state[kRootX];
    state[kRootX] = 0;
    Robot::advance(state, held);
    const float velocity = state[kRootX] / Robot::kSeconds;
    state[kRootX] += x;

    float effort = 0;
    for (int i = 0; i < kControl; i++) effort += held[i] * held[i];
    reward = options[kForwardRewardWeight] * velocity - options[kControlCostWeight] * effort;
    if constexpr (Robot::kCanFall) {
      const bool healthy = Robot::healthy(state), terminated = !healthy && options[kTerminateWhenUnhealthy] != 0;
      if (healthy || (terminated && Robot::kRewardsTheFall)) reward += options[kHealthyReward];
      return terminated;
    } else {
      return false;
    }
  }
};

}  // namespace planar
