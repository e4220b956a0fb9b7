// The family's kernels. Each name is the one that its Go simulator's Twin returns.
#include "acrobot.cuh"
#include "cartpole.cuh"
#include "mountaincar.cuh"
#include "pendulum.cuh"

RL_ENVIRONMENT(cartpole, classic::CartPole)
RL_ENVIRONMENT(acrobot, classic::Acrobot)
RL_ENVIRONMENT(mountaincar, classic::MountainCar)
RL_ENVIRONMENT(mountaincar_continuous, classic::MountainCarContinuous)
RL_ENVIRONMENT(pendulum, classic::Pendulum)
