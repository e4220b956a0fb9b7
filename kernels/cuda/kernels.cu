// The kernels of every operation in package backend but those of environments, which each family compiles for itself.
#include "chain.cuh"
#include "control.cuh"
#include "dense.cuh"
#include "episodes.cuh"
#include "estimate.cuh"
#include "forward.cuh"
#include "loss.cuh"
#include "machine.cuh"
#include "minibatch.cuh"
#include "normalize.cuh"
#include "optimizer.cuh"
#include "rollout.cuh"
#include "sample.cuh"
#include "statistics.cuh"

// These headers define no kernel themselves, because the families include them too.
RL_THREAD_KERNEL(normalize, rl::Normalize, rl::normalize)
RL_THREAD_KERNEL(sample, rl::SampleArgs, rl::sample, 4)
RL_THREAD_KERNEL(sample_masked, rl::SampleMaskedArgs, rl::sample_masked)
