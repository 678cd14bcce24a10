// The emulated GPU, in libtransom-emulator.so. It stands in for the kernel driver below an unmodified ROCr.
#pragma once

extern "C" {

// Puts emulated GPUs under the ROCr that dlopen returned as `rocr`. Call it once, before hsa_init.
// `gpus` is a list such as "gfx1100" or "gfx942,gfx942". Returns null, or why it failed.
[[gnu::visibility("default")]] const char* transom_emulator_install(void* rocr, const char* gpus);
}
