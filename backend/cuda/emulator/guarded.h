// Memory between two pages that fault, so that an overrun stops the process where it happens.
#pragma once

#include <stddef.h>
#include <sys/mman.h>

namespace emulator {

constexpr size_t kPageBytes = 4096;

inline size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// lies_in is whether so many bytes of memory all lie in the size bytes from first on.
inline bool lies_in(const char* memory, size_t bytes, const char* first, size_t size) {
  return bytes <= size && size_t(memory) - size_t(first) <= size - bytes;
}

// map_guarded returns memory that ends where the second guard begins, or null.
inline char* map_guarded(size_t bytes) {
  const size_t inner = round_up(bytes, kPageBytes);
  void* outer = mmap(nullptr, inner + 2 * kPageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (outer == MAP_FAILED) return nullptr;
  char* first = static_cast<char*>(outer) + kPageBytes;
  if (mprotect(first, inner, PROT_READ | PROT_WRITE) == 0) return first + inner - bytes;
  munmap(outer, inner + 2 * kPageBytes);
  return nullptr;
}

inline void unmap_guarded(char* memory, size_t bytes) {
  const size_t inner = round_up(bytes, kPageBytes);
  munmap(memory + bytes - inner - kPageBytes, inner + 2 * kPageBytes);
}

}  // namespace emulator
