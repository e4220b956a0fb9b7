// The twin of cartpole.go.
#pragma once

#include "arithmetic.cuh"

namespace classic {

struct CartPole {
  static constexpr int kState = 4, kObservation = 4, kControl = 1;

  __device__ static void reset(float* state, const float*, rl::Key key) {
    for (int i = 0; i < kState; i++) state[i] = spread(key, i, 0.05f);
  }

  __device__ static void observe(float* observation, const float* state, const float*) {
    rl::copy_row<kState>(observation, state);
  }

  __device__ static bool step(float* state, const float* control, const float* options, float& reward) {
    constexpr float gravity = 9.8f, half_length = 0.5f, dt = 0.02f, max_x = 2.4f, max_angle = float(12 * kPi / 180);
    constexpr float pole_share = float(0.1 / 1.1), push = float(10 / 1.1);  // over the total mass
    const float velocity = state[1], spin = state[3];
    const auto [sin, cos] = sin_cos(state[2]);
    const float drive = (control[0] == 1 ? push : -push) + pole_share * half_length * spin * spin * sin;
    const float angular = (gravity * sin - cos * drive) / (half_length * (float(4. / 3) - pole_share * cos * cos));
    const float linear = drive - pole_share * half_length * angular * cos;

    state[0] += dt * velocity;
    state[1] += dt * linear;
    state[2] += dt * spin;
    state[3] += dt * angular;
    const bool fell = fabsf(state[0]) > max_x || fabsf(state[2]) > max_angle;
    reward = options[0] == 0 ? 1.0f : fell ? -1.0f : 0.0f;
    return fell;
  }
};

}  // namespace classic
