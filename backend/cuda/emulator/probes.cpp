// Kernels that let the tests see the emulator's own instructions. Each takes the address of some memory.
#include <string.h>

#include "grid.h"

namespace emulator {
namespace {

template <class T>
T* memory_of(const char* parameters) {
  return *reinterpret_cast<T* const*>(parameters);
}

// Each lane has its Fragments there.
const Kernel product("probe_product", __FILE__, sizeof(void*), [](const char* p) { warp_product(memory_of<Fragments>(p)[threadIdx.x]); });

// It copies the first three words: two in a group each, and one that it does not commit at first. After each step it appends
// all three as shared memory has them.
const Kernel copies("probe_copies", __FILE__, sizeof(void*), [](const char* p) {
  uint32_t *words = memory_of<uint32_t>(p), *seen = words, *shared = reinterpret_cast<uint32_t*>(launch_shared);
  const auto look = [&] { memcpy(seen += 3, shared, 3 * sizeof *shared); };
  for (int i = 0; i < 3; i++) {
    shared[i] = 0;
    start_copy(shared + i, words + i, sizeof *shared);
    if (i < 2) commit_copies();
  }
  barrier(false), look();
  await_copies(1), look();
  await_copies(0), look();
  commit_copies(), await_copies(0), look();
});

}  // namespace
}  // namespace emulator
