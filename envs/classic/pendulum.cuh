// The twin of pendulum.go.
#pragma once

#include "arithmetic.cuh"

namespace classic {

struct Pendulum {
  static constexpr int kState = 2, kObservation = 3, kControl = 1;

  __device__ static void reset(float* state, const float*, rl::Key key) {
    state[0] = spread(key, 0, float(kPi));
    state[1] = spread(key, 1, 1);
  }

  __device__ static void observe(float* observation, const float* state, const float*) {
    const auto [sin, cos] = sin_cos(state[0]);
    const float row[kObservation] = {cos, sin, state[1]};
    rl::copy_row<kObservation>(observation, row);
  }

  __device__ static bool step(float* state, const float* control, const float* options, float& reward) {
    constexpr float max_torque = 2, max_spin = 8, dt = 0.05f;
    const float gravity = options[0], angle = state[0], spin = state[1];
    const float torque = clip(control[0], -max_torque, max_torque), lean = wrap(angle);
    reward = -(lean * lean + 0.1f * spin * spin + 0.001f * torque * torque);

    state[1] = clip(spin + dt * (1.5f * gravity * sin_cos(angle).sin + 3 * torque), -max_spin, max_spin);
    state[0] = angle + dt * state[1];
    return false;
  }
};

}  // namespace classic
