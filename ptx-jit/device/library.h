// The device library: plain C++ that is compiled to bitcode, and linked into the kernels that call it.
#pragma once
#include "transom/kernel_abi.h"

namespace transom::device {

using abi::U32;
using abi::U64;

// The names have a dot, which no name in PTX can have.
int print(abi::Services& services, const char* format, const char* arguments) asm("transom.printf");
void report_assertion(abi::Services& services, const char* condition, const char* file, U32 line,
                      const char* function, U32 block_x, U32 block_y, U32 block_z, U32 thread_x, U32 thread_y,
                      U32 thread_z) asm("transom.assert");
// Returns an address, or zero. `alignment` is a power of two.
U64 allocate(const abi::Services& services, U64* heap, U64 bytes, U64 alignment) asm("transom.malloc");
void release(U64* heap, const U32* block) asm("transom.free");

// These return one of CUDA's error codes. The first returns where the parameters go, if there is no error.
inline constexpr U64 kFirstAddress = 4096;
U64 begin_launch(abi::ChildLaunches& launches, const abi::ChildLimits& limits, U64 kernel, const U32* grid,
                 const U32* block, U32 shared_bytes) asm("transom.begin_launch");
U32 finish_launch(char* parameters, U64 stream) asm("transom.finish_launch");
U32 launch_transfer(abi::ChildLaunches& launches, const abi::ChildLimits& limits, U64 kind, U64 to, U64 from,
                    U64 bytes, U64 stream) asm("transom.launch_transfer");

U64 find_function(abi::DeferredFunctions& table, U64 address) asm("transom.find_function");

const char* error_text(U32 code) asm("transom.error_text");

}  // namespace transom::device
