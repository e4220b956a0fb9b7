// Runs a kernel's grid on the host, a block at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct Index {
  unsigned x;
};
inline Index threadIdx, blockIdx;

namespace emulator {

// kMaxThreads is the kernels' launch bound.
constexpr unsigned kMaxThreads = 256;

struct Kernel {
  Kernel(const char* name, const char* source, size_t parameter_bytes, void (*run)(const char* parameters));

  const char *name, *source;
  size_t parameter_bytes;
  void (*run)(const char* parameters);
};

// find_kernel returns null if no source has the kernel.
const Kernel* find_kernel(const char* name);

// run_grid returns null, or what the kernel did that CUDA leaves undefined.
const char* run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const char* parameters, bool reversed);

// For kernels. barrier returns whether any thread of the block voted true.
bool barrier(bool vote);
uint64_t shuffle_down(unsigned mask, uint64_t value, unsigned distance);

}  // namespace emulator
