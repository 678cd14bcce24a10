// The emulated GPU, in libtransom-emulator.so. It stands in for the kernel driver below an unmodified ROCr.
#pragma once
#include <stdint.h>

extern "C" {

// Puts emulated GPUs under the ROCr that dlopen returned as `rocr`. Call it once, before hsa_init.
// `gpus` is a list such as "gfx1100" or "gfx942,gfx942". Returns null, or why it failed.
[[gnu::visibility("default")]] const char* transom_emulator_install(void* rocr, const char* gpus);

// For TRANSOM_MEMCHECK: the application may use only `size` bytes of the block that ROCr allocated at
// `address`, or none any more.
[[gnu::visibility("default")]] void transom_emulator_note_allocation(uint64_t address, uint64_t size,
                                                                     bool is_live);

// Adds what has run so far to the file of TRANSOM_STATS, without waiting for the process to exit.
[[gnu::visibility("default")]] void transom_emulator_write_statistics();

// Whether TRANSOM_MEMCHECK has stopped a kernel.
[[gnu::visibility("default")]] bool transom_emulator_has_memory_error();

// Whether TRANSOM_TIMEOUT has stopped a kernel since the last call. ROCr reports that as a trap.
[[gnu::visibility("default")]] bool transom_emulator_has_timed_out();
}
