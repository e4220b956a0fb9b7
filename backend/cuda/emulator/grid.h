// Runs a kernel's grid on the host, a block at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct Index {
  unsigned x;
};
inline Index threadIdx, blockIdx, blockDim;

namespace emulator {

// kMaxThreads is the kernels' launch bound.
constexpr unsigned kMaxThreads = 256;

// kMaxSharedBytes is the most shared memory that a block can ask for, as on an H100.
constexpr size_t kMaxSharedBytes = 227 << 10;

// launch_shared is the shared memory that the running launch asked for. It ends at a guard page.
inline char* launch_shared;

struct Grid {
  unsigned blocks, threads, shared_bytes;
};

struct Kernel {
  Kernel(const char* name, const char* source, size_t parameter_bytes, void (*run)(const char* parameters));

  const char *name, *source;
  size_t parameter_bytes;
  void (*run)(const char* parameters);
};

// find_kernel returns null if no source has the kernel.
const Kernel* find_kernel(const char* name);

// run_grid returns null, or what the kernel did that CUDA leaves undefined.
const char* run_grid(const Kernel& kernel, Grid grid, const char* parameters, bool reversed);

// For kernels. barrier returns whether any thread of the block voted true.
bool barrier(bool vote);
uint64_t shuffle_down(unsigned mask, uint64_t value, unsigned distance);

}  // namespace emulator
