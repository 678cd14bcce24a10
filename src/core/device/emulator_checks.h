// The little that the emulated GPU and the core tell one another, for --memcheck and --timeout.
#pragma once
#include <cstdint>

namespace transom::core {

bool is_checking_memory();
// Does nothing unless memory is being checked. A block that goes back to ROCr needs no second call.
void note_allocation(uint64_t address, uint64_t size, bool is_live);
bool has_memory_error();

bool has_kernel_timed_out();

}  // namespace transom::core
