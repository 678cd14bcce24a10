// What a translated kernel expects from whoever launches it. The device library includes this file too.
//
// The kernarg segment holds the PTX parameters at CUDA's offsets, then LaunchArguments at the next multiple
// of 8. Kernels use none of AMD's hidden arguments. A workgroup has the block's shape, and dynamic shared
// memory follows the kernel descriptor's fixed group segment.
#pragma once

namespace transom::abi {

using U32 = __UINT32_TYPE__;
using U64 = __UINT64_TYPE__;

struct LaunchArguments {
  U32 block[3];
  U32 dynamic_shared_bytes;
  U32 grid[3];
  U32 first_block_x;      // Added to the workgroup id: AQL's grid has 32 bits, so large launches are split.
  U64 variables;          // The module's .global and .const variables, in device memory.
  U64 managed_variables;  // Its .managed variables, in memory that the host shares.
  U64 services;           // The context's Services; null unless the kernel uses them.
  U64 heap;               // For malloc: Services::heap_bytes of device memory, zeroed before its first use.
  U64 shared_spill;       // With shared memory in global memory: one slice for each block of this dispatch.
  U64 shared_spill_stride;
  U64 grid_workspace;  // For cooperative launches: %envreg1 is its high half, %envreg2 its low half.
  U64 grid_id;
  U64 child_launches;   // Null unless the kernel calls CUDA's runtime.
  U32 multiprocessors;  // As the device reports them: %nsmid, and the bound on %smid.
  U32 unused;
};

// Shared memory for cooperative groups. In global memory, each block's slice ends with it.
constexpr U32 kReservedSharedBytes = 288;

constexpr U32 launch_arguments_offset(U32 parameter_bytes) { return (parameter_bytes + 7) / 8 * 8; }

// Why a kernel trapped, where it is not PTX's own `trap`.
enum class Fault : U32 { kNone, kAssertion };

// In fine-grained host memory, zeroed at first, and followed by `message_capacity` bytes for the
// messages of printf and assert. The host drains them when it synchronises.
struct Services {
  U64 heap_bytes;
  U64 message_capacity;
  U64 message_bytes_written;
  U64 message_bytes_read;
  U32 messages_dropped;
  Fault fault;
};

// In host memory, and followed by `capacity` zeroed bytes for ChildLaunch records.
struct alignas(16) ChildLaunches {
  U64 capacity;
  U64 bytes_used;  // May exceed the capacity.
  U32 last_error;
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
