// Runs a kernel's grid on the host, a block at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <initializer_list>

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
// shuffle returns the value of the warp's lane source, or the caller's own if there is no such lane.
uint64_t shuffle(unsigned mask, uint64_t value, unsigned source);

// Fragments is a lane's registers in mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32. The result replaces c.
struct Fragments {
  uint32_t a[4], b[2];
  float c[4];
};
void warp_product(Fragments& own);

// These are cp.async, its commit_group and its wait_group. A copy lands only at its wait, and until then its place holds NaN.
void start_copy(void* to, const void* from, size_t bytes);
void commit_copies();
void await_copies(unsigned pending);

// call_traced runs a .func of the kernel's module.
struct Argument {
  uint64_t bits;
  size_t bytes;
};
void call_traced(const char* name, std::initializer_list<Argument> arguments);

// fail makes the launch fail, once the block has run.
void fail(const char* fault);

// Shared addresses are small numbers, as on a card, so that a generic one cannot pass for one.
constexpr uint64_t kFirstSharedAddress = 1024;
inline uint64_t to_shared(const void* memory) { return uint64_t(memory) - uint64_t(launch_shared) + kFirstSharedAddress; }
inline char* from_shared(uint64_t address) { return reinterpret_cast<char*>(address - kFirstSharedAddress + uint64_t(launch_shared)); }

// These say where bytes lie. What is private is the kernel's parameters and the running thread's stack.
bool is_allocated(const char* memory, size_t bytes);
bool is_shared(const char* memory, size_t bytes);
bool is_private(const char* memory, size_t bytes);

}  // namespace emulator
