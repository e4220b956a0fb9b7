// The twin of planar.go. Each kernel's name is the one that its Go simulator's Twin returns.
#include "locomotion.cuh"
#include "steps.cuh"

namespace planar {

__device__ inline bool within(float x, float bound) { return -bound < x && x < bound; }

struct HalfCheetah {
  static constexpr int kCoordinates = 9;
  static constexpr float kSeconds = 0.05f, kStandingZ = 0, kMaxObservedVelocity = INFINITY;
  static constexpr bool kNormalVelocityNoise = true, kCanFall = false;

  __device__ static void advance(float* state, float* control) { halfCheetahStep(state, control); }
};

template <int version>
struct Upright {
  static constexpr float kSeconds = 0.008f, kStandingZ = 1.25f, kMaxObservedVelocity = 10;
  static constexpr bool kNormalVelocityNoise = false, kCanFall = true, kRewardsTheFall = version == 4;
};

template <int version>
struct Hopper : Upright<version> {
  static constexpr int kCoordinates = 6;

  __device__ static void advance(float* state, float* control) { hopperStep(state, control); }
  __device__ static bool healthy(const float* state) {
    bool healthy = state[kRootZ] > 0.7f && within(state[kRootAngle], 0.2f);
    for (int i = kRootAngle; i < 2 * kCoordinates; i++) healthy = healthy && within(state[i], 100);
    return healthy;
  }
};

template <int version>
struct Walker : Upright<version> {
  static constexpr int kCoordinates = 9;

  __device__ static void advance(float* state, float* control) {
    version == 4 ? walkerV4Step(state, control) : walkerV5Step(state, control);
  }
  __device__ static bool healthy(const float* state) {
    return state[kRootZ] > 0.8f && state[kRootZ] < 2 && within(state[kRootAngle], 1);
  }
};

}  // namespace planar

RL_ENVIRONMENT(halfcheetah, planar::Locomotion<planar::HalfCheetah>)
RL_ENVIRONMENT(hopper_v4, planar::Locomotion<planar::Hopper<4>>)
RL_ENVIRONMENT(hopper_v5, planar::Locomotion<planar::Hopper<5>>)
RL_ENVIRONMENT(walker_v4, planar::Locomotion<planar::Walker<4>>)
RL_ENVIRONMENT(walker_v5, planar::Locomotion<planar::Walker<5>>)
