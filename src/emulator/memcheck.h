// TRANSOM_MEMCHECK: the exact bounds of the application's allocations, and those that it has freed.
#pragma once
#include <atomic>
#include <string>

#include "emulator/address_space.h"

namespace transom::emulator::memcheck {

bool is_on();
inline std::atomic<bool> has_finding = false;

void note_allocation(u64 address, u64 size, bool is_live);
// Takes the place of munmap for ROCr. The addresses of a freed allocation stay reserved for a while, so
// that a stale pointer cannot reach a newer one.
int unmap(void* address, size_t size);

// Changes whenever `narrow` might give another answer.
u64 generation();
// Shrinks a mapping to the allocation that starts it, if there is one.
void narrow(Mapping& mapping);

struct Finding {
  std::string kind;   // Such as "out-of-bounds".
  std::string place;  // Relative to the nearest allocation.
};
Finding explain(const PageFault& fault);

}  // namespace transom::emulator::memcheck
