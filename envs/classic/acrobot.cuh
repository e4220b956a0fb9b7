// The twin of acrobot.go.
#pragma once

#include "arithmetic.cuh"

namespace classic {

// Links is the acrobot's state, or its rate of change.
struct Links {
  float angle1, angle2, spin1, spin2;

  __device__ Links plus(float scale, const Links& m) const {
    return {angle1 + scale * m.angle1, angle2 + scale * m.angle2, spin1 + scale * m.spin1, spin2 + scale * m.spin2};
  }

  __device__ Links rates(float torque) const {
    constexpr double gravity = 9.8;
    const auto [sin1, cos1] = sin_cos(angle1);
    const auto [sin2, cos2] = sin_cos(angle2);
    const float inertia = 3.5f + cos2, coupling = 1.25f + 0.5f * cos2;
    const float bias2 = float(0.5 * gravity) * (sin1 * cos2 + cos1 * sin2);
    const float bias1 = -sin2 * spin2 * (0.5f * spin2 + spin1) + float(1.5 * gravity) * sin1 + bias2;
    const float ratio = coupling / inertia;
    const float angular2 = (torque + ratio * bias1 - 0.5f * spin1 * spin1 * sin2 - bias2) / (1.25f - ratio * coupling);
    return {spin1, spin2, -(coupling * angular2 + bias1) / inertia, angular2};
  }
};

struct Acrobot {
  static constexpr int kState = 4, kObservation = 6, kControl = 1;

  __device__ static void reset(float* state, const float*, rl::Key key) {
    for (int i = 0; i < kState; i++) state[i] = spread(key, i, 0.1f);
  }

  __device__ static void observe(float* observation, const float* state, const float*) {
    const SinCos first = sin_cos(state[0]), second = sin_cos(state[1]);
    const float row[kObservation] = {first.cos, first.sin, second.cos, second.sin, state[2], state[3]};
    rl::copy_row<kObservation>(observation, row);
  }

  __device__ static bool step(float* state, const float* control, const float*, float& reward) {
    constexpr double dt = 0.2;
    const float torque = clip(control[0], 0, 2) - 1;

    const Links now{state[0], state[1], state[2], state[3]};
    const Links k1 = now.rates(torque);
    const Links k2 = now.plus(float(dt / 2), k1).rates(torque);
    const Links k3 = now.plus(float(dt / 2), k2).rates(torque);
    const Links k4 = now.plus(float(dt), k3).rates(torque);
    const Links next = now.plus(float(dt / 6), k1.plus(2, k2).plus(2, k3).plus(1, k4));

    state[0] = wrap(next.angle1);
    state[1] = wrap(next.angle2);
    state[2] = clip(next.spin1, float(-4 * kPi), float(4 * kPi));
    state[3] = clip(next.spin2, float(-9 * kPi), float(9 * kPi));
    const bool reached = -sin_cos(state[0]).cos - sin_cos(state[0] + state[1]).cos > 1;
    reward = reached ? 0.0f : -1.0f;
    return reached;
  }
};

}  // namespace classic
