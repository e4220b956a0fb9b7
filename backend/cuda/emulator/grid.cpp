// A block's threads are fibers. Each warp runs alone until it reaches a barrier, and each of its threads until a
// shuffle, so code that lacks a barrier reads stale or poisoned memory in one order of threads or in the other.
#include "grid.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <map>
#include <string>
#include <vector>

#include "guarded.h"
#include "tensor_core.h"

#ifndef __x86_64__
#error "the emulator's fibers need x86-64"
#endif

// switch_stack saves the registers that a call must keep, leaves its stack in *from, and continues on the other.
// swapcontext would do the same with a system call, dozens of times slower.
extern "C" void switch_stack(void** from, void* to);
asm(R"(
  .pushsection .text
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax  # a ret would be mispredicted every time
  .popsection
)");

// The linker marks the ends of the section.
extern "C" char __start_shared_memory[], __stop_shared_memory[];

namespace emulator {
namespace {

constexpr unsigned kWarp = 32;
constexpr size_t kStackBytes = 128 << 10;
constexpr int kSavedRegisters = 6;

enum State { kUnborn, kAtShuffle, kAtProduct, kAtBarrier, kDone, kStates };

struct Copy {
  void* to;
  const void* from;
  unsigned bytes, group;
};

struct Fiber {
  char* stack;
  void* stack_pointer;
  State state;
  uint64_t offered, received;
  unsigned source;  // the lane that it shuffles from
  Fragments* fragments;
  std::vector<Copy> copies;  // that have not landed, oldest first
  unsigned groups;           // that it has committed
};

struct {
  const Kernel* kernel;
  const char* parameters;
  unsigned threads, shared_bytes;
  bool reversed;

  Fiber fibers[kMaxThreads];
  void* scheduler;
  unsigned stacks_taken;
  bool votes, verdict;
  const char* fault;
} block;

std::map<std::string, const Kernel*>& kernels() {
  static std::map<std::string, const Kernel*> all;
  return all;
}

unsigned in_order(unsigned i, unsigned count) { return block.reversed ? count - 1 - i : i; }

void pause(State state) {
  Fiber& fiber = block.fibers[threadIdx.x];
  fiber.state = state;
  switch_stack(&fiber.stack_pointer, block.scheduler);
}

void thread_main() {
  block.kernel->run(block.parameters);
  if (!block.fibers[threadIdx.x].copies.empty()) fail("a thread ended without waiting for its copies");
  pause(kDone);
}

// fresh_stack lays out the next free stack as switch_stack would have left it, about to enter thread_main.
void* fresh_stack() {
  static char* stacks[kMaxThreads];
  char*& stack = stacks[block.stacks_taken];
  if (!stack && !(stack = map_guarded(kStackBytes))) abort();
  block.fibers[threadIdx.x].stack = stack;
  // Staggered, so that the tops do not all fall in one set of the cache.
  void** top = reinterpret_cast<void**>(stack + kStackBytes - block.stacks_taken % 16 * 256);
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(thread_main);
  return top - 2 - kSavedRegisters;
}

void resume(unsigned thread) {
  Fiber& fiber = block.fibers[thread];
  const bool unborn = fiber.state == kUnborn;
  threadIdx.x = thread;
  if (unborn) fiber.copies.clear(), fiber.groups = 0;
  switch_stack(&block.scheduler, unborn ? fresh_stack() : fiber.stack_pointer);
  if (unborn && fiber.state != kDone) block.stacks_taken++;
}

// run_warp runs a warp until each thread has finished or reached a barrier, and returns how many did the latter.
unsigned run_warp(unsigned first, unsigned lanes) {
  Fiber* warp = block.fibers + first;
  for (;;) {
    unsigned count[kStates] = {};
    for (unsigned i = 0; i < lanes; i++) {
      const unsigned lane = in_order(i, lanes);
      resume(first + lane);
      count[warp[lane].state]++;
    }
    if (count[kAtProduct] == kWarp) {
      Fragments* all[kWarp];
      for (unsigned lane = 0; lane < kWarp; lane++) all[lane] = warp[lane].fragments;
      multiply(all);
      continue;
    }
    if (count[kAtProduct] > 0) {
      fail("only part of a warp reached mma.sync");
      return 0;
    }
    if (count[kAtShuffle] == 0) return count[kAtBarrier];
    if (count[kAtShuffle] != kWarp) {
      fail("only part of a warp reached a shuffle");
      return 0;
    }
    for (unsigned lane = 0; lane < kWarp; lane++) {
      const unsigned from = warp[lane].source;
      warp[lane].received = warp[from < kWarp ? from : lane].offered;
    }
  }
}

void run_block() {
  memset(__start_shared_memory, 0xff, __stop_shared_memory - __start_shared_memory);
  for (unsigned i = 0; i < block.threads; i++) block.fibers[i].state = kUnborn;
  block.stacks_taken = 0;
  const unsigned warps = (block.threads + kWarp - 1) / kWarp;
  while (!block.fault) {
    unsigned waiting = 0;
    block.verdict = block.votes, block.votes = false;
    for (unsigned i = 0; i < warps && !block.fault; i++) {
      const unsigned first = in_order(i, warps) * kWarp;
      waiting += run_warp(first, block.threads - first < kWarp ? block.threads - first : kWarp);
    }
    if (waiting == 0) return;
    if (waiting != block.threads) fail("only part of a block reached a barrier");
  }
}

}  // namespace

Kernel::Kernel(const char* name, const char* source, size_t parameter_bytes, void (*run)(const char*))
    : name(name), source(source), parameter_bytes(parameter_bytes), run(run) {
  if (!kernels().emplace(name, this).second) {
    fprintf(stderr, "emulator: two kernels are named %s\n", name);
    abort();
  }
}

const Kernel* find_kernel(const char* name) {
  const auto found = kernels().find(name);
  return found == kernels().end() ? nullptr : found->second;
}

const char* run_grid(const Kernel& kernel, Grid grid, const char* parameters, bool reversed) {
  static char* const shared = map_guarded(kMaxSharedBytes);
  if (!shared) abort();
  launch_shared = shared + kMaxSharedBytes - round_up(grid.shared_bytes, 16);
  blockDim.x = grid.threads;
  block.kernel = &kernel, block.parameters = parameters, block.threads = grid.threads, block.reversed = reversed;
  block.shared_bytes = grid.shared_bytes, block.fault = nullptr;
  for (unsigned i = 0; i < grid.blocks && !block.fault; i++) {
    blockIdx.x = in_order(i, grid.blocks);
    memset(launch_shared, 0xff, grid.shared_bytes);
    run_block();
  }
  return block.fault;
}

void fail(const char* fault) {
  if (!block.fault) block.fault = fault;
}

bool is_shared(const char* memory, size_t bytes) {
  return lies_in(memory, bytes, launch_shared, block.shared_bytes) ||
         lies_in(memory, bytes, __start_shared_memory, __stop_shared_memory - __start_shared_memory);
}

bool is_private(const char* memory, size_t bytes) {
  return lies_in(memory, bytes, block.parameters, block.kernel->parameter_bytes) ||
         lies_in(memory, bytes, block.fibers[threadIdx.x].stack, kStackBytes);
}

bool barrier(bool vote) {
  block.votes |= vote;
  pause(kAtBarrier);
  return block.verdict;
}

void warp_product(Fragments& own) {
  block.fibers[threadIdx.x].fragments = &own;
  pause(kAtProduct);
}

void start_copy(void* to, const void* from, size_t bytes) {
  if ((uintptr_t(to) | uintptr_t(from)) & (bytes - 1)) return fail("a cp.async is misaligned");
  if (!is_shared(static_cast<char*>(to), bytes)) return fail("a cp.async is not to shared memory");
  Fiber& fiber = block.fibers[threadIdx.x];
  bytes == 4 ? memset(to, 0xff, 4) : memset(to, 0xff, 16);
  fiber.copies.push_back({to, from, unsigned(bytes), fiber.groups});
}

void commit_copies() { block.fibers[threadIdx.x].groups++; }

void await_copies(unsigned pending) {
  Fiber& fiber = block.fibers[threadIdx.x];
  auto copy = fiber.copies.begin();
  for (; copy != fiber.copies.end() && copy->group + pending < fiber.groups; ++copy) {
    copy->bytes == 4 ? memcpy(copy->to, copy->from, 4) : memcpy(copy->to, copy->from, 16);
  }
  fiber.copies.erase(fiber.copies.begin(), copy);
}

uint64_t shuffle(unsigned mask, uint64_t value, unsigned source) {
  if (mask != ~0u) fail("the emulator has only shuffles of whole warps");
  Fiber& fiber = block.fibers[threadIdx.x];
  fiber.offered = value, fiber.source = source;
  pause(kAtShuffle);
  return fiber.received;
}

}  // namespace emulator
