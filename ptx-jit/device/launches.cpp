// Kernels that launch kernels. A launch is only recorded here: the host runs it once the parent has ended.
#include "ptx-jit/device/library.h"

namespace transom::device {
namespace {

using abi::ChildLaunch;

// From CUDA's cudaError_t.
constexpr U32 kInvalidConfiguration = 9;
constexpr U32 kTooManyLaunches = 69;
constexpr U32 kNoMemory = 2;
constexpr U32 kInvalidValue = 1;
constexpr U32 kInvalidFunction = 98;

constexpr U64 kTailStream = 3;

// Null if there is no room.
ChildLaunch* reserve(abi::ChildLaunches& launches, const abi::ChildLimits& limits, U32 parameter_bytes) {
  if (__scoped_atomic_fetch_add(&launches.count, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) >=
      limits.pending_launches)
    return nullptr;
  const U64 bytes = sizeof(ChildLaunch) + parameter_bytes;
  const U64 start =
      __scoped_atomic_fetch_add(&launches.bytes_used, bytes, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  if (start + bytes > launches.capacity) return nullptr;
  auto* launch = reinterpret_cast<ChildLaunch*>(reinterpret_cast<char*>(&launches + 1) + start);
  launch->parameter_bytes = parameter_bytes;
  return launch;
}

U32 commit(ChildLaunch& launch, U64 stream) {
  launch.order = stream == kTailStream ? ChildLaunch::Order::kTail : ChildLaunch::Order::kAtOnce;
  return 0;
}

bool is_within(const U32* shape, U32 x, U32 y, U32 z) {
  return shape[0] - 1 < x && shape[1] - 1 < y && shape[2] - 1 < z;
}

}  // namespace

U64 begin_launch(abi::ChildLaunches& launches, const abi::ChildLimits& limits, U64 kernel, const U32* grid,
                 const U32* block, U32 shared_bytes) {
  const U32 number = abi::function_number(kernel);
  if (kernel == 0 || number >= limits.rows) return kInvalidFunction;
  const abi::ChildKernel& child = reinterpret_cast<const abi::ChildKernel*>(&limits + 1)[number];
  if (child.address != kernel) return kInvalidFunction;
  if (!is_within(grid, 0x7fffffff, 0xffff, 0xffff) || !is_within(block, 1024, 1024, 64) ||
      block[0] * block[1] * block[2] > child.max_threads)
    return kInvalidConfiguration;
  if (shared_bytes > child.max_dynamic_shared_bytes) return kInvalidValue;
  ChildLaunch* launch = reserve(launches, limits, child.parameter_bytes);
  if (launch == nullptr) return kTooManyLaunches;
  launch->kernel = kernel;
  for (int axis = 0; axis < 3; ++axis) {
    launch->grid[axis] = grid[axis];
    launch->block[axis] = block[axis];
  }
  launch->dynamic_shared_bytes = shared_bytes;
  return reinterpret_cast<U64>(launch + 1);
}

U32 finish_launch(char* parameters, U64 stream) {
  if (parameters == nullptr) return kInvalidValue;
  return commit(reinterpret_cast<ChildLaunch*>(parameters)[-1], stream);
}

U32 launch_transfer(abi::ChildLaunches& launches, const abi::ChildLimits& limits, U64 kind, U64 to, U64 from,
                    U64 bytes, U64 stream) {
  ChildLaunch* launch = reserve(launches, limits, sizeof(abi::ChildTransfer));
  if (launch == nullptr) return kTooManyLaunches;
  launch->kernel = kind;
  auto& transfer = *reinterpret_cast<abi::ChildTransfer*>(launch + 1);
  transfer.to = to;
  transfer.from = from;
  transfer.bytes = bytes;
  return commit(*launch, stream);
}

const char* error_text(U32 code) {
  return code == 0                       ? "no error"
         : code == kInvalidValue         ? "invalid argument"
         : code == kInvalidFunction      ? "invalid device function"
         : code == kNoMemory             ? "out of memory"
         : code == kInvalidConfiguration ? "invalid configuration argument"
         : code == kTooManyLaunches      ? "too many pending launches"
                                         : "unrecognized error code";
}

}  // namespace transom::device
