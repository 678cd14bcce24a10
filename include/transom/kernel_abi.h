// What a translated kernel expects from whoever launches it. The device library includes this file too.
//
// The kernarg segment holds the PTX parameters at CUDA's offsets, then LaunchArguments at the next multiple
// of 8. Kernels use none of AMD's hidden arguments. A workgroup has the block's shape, and dynamic shared
// memory follows the kernel descriptor's fixed group segment.
#pragma once

namespace transom::abi {

using U16 = __UINT16_TYPE__;
using U32 = __UINT32_TYPE__;
using U64 = __UINT64_TYPE__;

struct MemoryRange {
  static constexpr U64 kUnit = 1 << 16;
  U32 first;
  U32 count;
};
constexpr U32 kOwnMemoryRanges = 4;

struct LaunchArguments {
  U32 block[3];
  U32 dynamic_shared_bytes;
  U32 grid[3];
  U32 first_block_x;      // Added to the workgroup id: AQL's grid has 32 bits, so large launches are split.
  U64 variables;          // The module's .global and .const variables, in device memory.
  U64 managed_variables;  // Its .managed variables, in memory that the host shares.
  U64 services;           // The context's Services; null unless the kernel uses them.
  U64 heap;               // For malloc: Services::heap_bytes of device memory, zeroed before its first use.
  U64 shared_spill;       // If shared memory spills: one slice for each block of this dispatch.
  U32 shared_spill_stride;
  U16 first_block_y, first_block_z;  // Zero unless shared memory spills.
  U64 grid_workspace;  // For cooperative launches: %envreg1 is its high half, %envreg2 its low half.
  U64 grid_id;         // Zero unless the kernel reads it, so that other launches can share their arguments.
  U64 child_launches;  // This and the next are null unless the kernel calls CUDA's runtime.
  union {
    U64 child_limits;
    U64 deferred_functions;  // A kernel that has any does not call the runtime.
  };
  U32 multiprocessors;           // As the device reports them: %nsmid, and the bound on %smid.
  U16 alloca_start, alloca_end;  // The private addresses for `alloca`, beyond every frame, in kAllocaUnits.
  MemoryRange own_memory[kOwnMemoryRanges];  // Where every atomic works: coarse-grained memory of this GPU.
};

constexpr U32 kAllocaUnit = 16;

// Shared memory for cooperative groups.
constexpr U32 kReservedSharedBytes = 288;

constexpr U32 launch_arguments_offset(U32 parameter_bytes) { return (parameter_bytes + 7) / 8 * 8; }

// Why a kernel trapped, where it is not PTX's own `trap`.
enum class Fault : U32 { kNone, kAssertion, kMultimem };

// In fine-grained host memory, zeroed at first, and followed by `message_capacity` bytes for the
// messages of printf and assert. The host drains them when it launches or synchronises, and
// when the buffer is full.
struct Services {
  U64 heap_bytes;
  U64 message_capacity;
  U64 message_bytes_written;
  U64 message_bytes_read;
  U64 wants_room;  // Set by a printf that is waiting.
  U32 messages_dropped;
  Fault fault;
};

// In host memory, and followed by `capacity` zeroed bytes for ChildLaunch records.
struct alignas(16) ChildLaunches {
  U64 capacity;
  U64 bytes_used;  // May exceed the capacity.
  U64 count;       // May exceed the limit.
};

// In host memory, and followed by a ChildKernel for each function number. Other functions' rows are zero.
struct ChildLimits {
  U32 pending_launches;
  U32 rows;
};

struct ChildKernel {
  U64 address;
  U32 parameter_bytes;  // A multiple of 16.
  U32 max_threads;
  U32 max_dynamic_shared_bytes;
};

// A function's address has its number in the module below a hash of the module.
constexpr U32 kFunctionAddressStep = 16;
constexpr U32 function_number(U64 address) { return static_cast<U32>(address) / kFunctionAddressStep; }

// In host memory, and followed by the address of each function's code, by its number: zero until a kernel has
// asked for it and the host has compiled it.
struct DeferredFunctions {
  static constexpr U64 kFailed = 1;  // In place of an address.
  U64 wanted;                        // A function's address, as PTX knows it.
  U64 rows;
};

// Followed by its parameters.
struct alignas(16) ChildLaunch {
  // In place of a kernel's address, with a ChildTransfer for parameters.
  static constexpr U64 kCopy = 1;
  static constexpr U64 kFill = 2;
  enum class Order : U32 { kNever, kAtOnce, kTail };

  U64 kernel;
  U32 grid[3];
  U32 block[3];
  U32 dynamic_shared_bytes;
  U32 parameter_bytes;
  Order order;
};

struct alignas(16) ChildTransfer {
  U64 to;
  U64 from;  // Or the byte to fill with.
  U64 bytes;
};

}  // namespace transom::abi
