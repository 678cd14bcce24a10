#include "core/launch.h"

#include <cstring>

#include "core/occupancy.h"
#include "support/arithmetic.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {
namespace {

using Shape = std::array<uint32_t, 3>;

// Launches with shared memory in global memory are split, so that their slices stay within this.
constexpr uint64_t kSpillBudget = 64 << 20;

// Applications size the stack for NVIDIA's frames. AMD's calling convention saves more registers.
constexpr uint32_t kStackGrowth = 8;

struct PackedParameters : std::array<std::byte, kMostParameterBytes> {};
struct KernargSegment
    : std::array<uint32_t,
                 (abi::launch_arguments_offset(kMostParameterBytes) + sizeof(abi::LaunchArguments)) / 4> {};

uint64_t volume(const Shape& shape) { return saturating_product(uint64_t{shape[0]} * shape[1], shape[2]); }

std::string shape_text(const Shape& shape) { return text("{}x{}x{}", shape[0], shape[1], shape[2]); }

void require_within(const Shape& shape, const Shape& limit, const char* noun) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0 && shape[axis] <= limit[axis]) continue;
    fail(kInvalidValue, text("invalid launch size: the {} is {}, and must be from 1x1x1 to {}", noun,
                             shape_text(shape), shape_text(limit)));
  }
}

void require_coresident(const KernelLaunch& launch, uint64_t multiprocessors) {
  const uint64_t capacity =
      multiprocessors * resident_blocks(*launch.function, volume(launch.block), launch.dynamic_shared_bytes);
  if (volume(launch.grid) <= capacity) return;
  fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
       text("a cooperative grid of {} blocks exceeds the {} that the GPU holds at once", volume(launch.grid),
            capacity));
}

uint32_t private_bytes(const hsa::KernelSymbol& symbol, const Context& context) {
  if (!symbol.has_dynamic_stack) return symbol.private_bytes;
  const uint32_t wanted = symbol.private_bytes + context.stack_bytes * kStackGrowth;
  return std::max(symbol.private_bytes, std::min(wanted, kMostStackBytes));
}

std::span<const std::byte> parameters_from_extra(void** extra) {
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(*extra == CU_LAUNCH_PARAM_BUFFER_SIZE, "`extra` has an unknown setting");
      size = static_cast<const size_t*>(extra[1]);
    }
  }
  if (buffer == nullptr || size == nullptr) return {};
  return {static_cast<const std::byte*>(buffer), *size};
}

}  // namespace

std::span<const std::byte> pack_parameters(const jit::KernelInterface& kernel, void** parameters,
                                           void** extra) {
  require(parameters == nullptr || extra == nullptr, "parameters are given both ways at once");
  require(kernel.parameter_bytes <= kMostParameterBytes, "the kernel's parameters exceed 32764 bytes");
  if (kernel.parameters.empty()) return {};
  if (extra != nullptr) {
    const auto buffer = parameters_from_extra(extra);
    require(buffer.size() >= kernel.parameters.back().offset + kernel.parameters.back().size,
            "the parameter buffer is smaller than the kernel's parameters");
    return buffer.first(std::min<size_t>(buffer.size(), kernel.parameter_bytes));
  }
  require(parameters != nullptr, "the kernel has parameters, but none are given");
  std::byte* packed = thread_state<PackedParameters>().data();
  std::memset(packed, 0, kernel.parameter_bytes);  // Stale padding would pass for a changing argument.
  for (const jit::Parameter& parameter : kernel.parameters) {
    require(*parameters != nullptr, "a pointer to a parameter is null");
    std::memcpy(packed + parameter.offset, *parameters++, parameter.size);
  }
  return {packed, kernel.parameter_bytes};
}

void validate(const KernelLaunch& launch) {
  Function& function = *launch.function;
  Kernel& kernel = *function.kernel;
  const jit::KernelInterface& interface = kernel.interface;
  const Device& device = function.context->device;
  require_within(launch.grid, kMaxGrid, "grid");
  require_within(launch.block, kMaxBlock, "block");
  const uint64_t threads = volume(launch.block);
  if (threads > std::min(interface.max_threads, kMaxBlockThreads)) {
    fail(kInvalidValue, text("invalid launch size: the block has {} threads, and {} allows {}", threads,
                             interface.name, std::min(interface.max_threads, kMaxBlockThreads)));
  }
  if (!interface.required_block.empty() && !std::ranges::equal(interface.required_block, launch.block)) {
    fail(kInvalidValue, text("invalid launch size: {} requires another block than {}", interface.name,
                             shape_text(launch.block)));
  }
  const uint32_t most_shared = kernel.max_dynamic_shared_bytes(device, function.settings);
  if (launch.dynamic_shared_bytes > most_shared) {
    fail(kInvalidValue, text("{} bytes of dynamic shared memory exceed the {} that {} may have; raise its "
                             "MaxDynamicSharedMemorySize attribute",
                             launch.dynamic_shared_bytes, most_shared, interface.name));
  }
  const KernelCode& code = kernel.code(device, kernel.shared_place(device, launch.dynamic_shared_bytes));
  if (threads > code.resources.max_threads) {
    fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
         text("on {}, {} has room for {} threads in a block", device.gpu.isa, interface.name,
              code.resources.max_threads));
  }
  if (launch.is_cooperative) require_coresident(launch, device.multiprocessors.count);
}

void run(Stream& stream, const KernelLaunch& launch) {
  Context& context = *stream.context;
  Kernel& kernel = *launch.function->kernel;
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  const SharedIn place = kernel.shared_place(context.device, launch.dynamic_shared_bytes);
  const KernelCode& code = kernel.code(context.device, place);
  const VariableAddresses& variables = launch.function->module->variables();

  abi::LaunchArguments arguments{.block = {block[0], block[1], block[2]},
                                 .dynamic_shared_bytes = launch.dynamic_shared_bytes,
                                 .grid = {grid[0], grid[1], grid[2]},
                                 .variables = variables.device,
                                 .managed_variables = variables.managed,
                                 .grid_id = ++context.launches,
                                 .multiprocessors = context.device.multiprocessors.count};
  if (code.resources.uses_messages || code.resources.uses_heap) {
    context.services.provide(arguments, code.resources.uses_messages, code.resources.uses_heap);
  }
  if (launch.is_cooperative) {
    if (context.kind == Context::Kind::kGreen) require_coresident(launch, context.multiprocessors.size());
    arguments.grid_workspace = stream.grid_workspace()->address();
  }

  Dispatch dispatch{.is_cooperative = launch.is_cooperative};

  // AQL counts each axis in 32-bit work-items, which only x can exceed.
  uint64_t most_columns = UINT32_MAX / block[0];
  if (place == SharedIn::kGlobal) {
    // Alignment may pad the dynamic part by up to 1 KiB.
    arguments.shared_spill_stride =
        align_up(kernel.interface.static_shared_bytes, 1024) + align_up(launch.dynamic_shared_bytes, 1024);
    const uint64_t column_bytes = arguments.shared_spill_stride * grid[1] * grid[2];
    if (!launch.is_cooperative)
      most_columns = std::clamp<uint64_t>(kSpillBudget / column_bytes, 1, most_columns);
    const auto spill = stream.shared_spill(column_bytes * std::min<uint64_t>(most_columns, grid[0]));
    arguments.shared_spill = spill->address();
    dispatch.resource = spill;
  }

  const size_t arguments_word = abi::launch_arguments_offset(kernel.interface.parameter_bytes) / 4;
  const std::span segment(thread_state<KernargSegment>().data(), arguments_word + sizeof arguments / 4);
  if (arguments_word != 0) segment[arguments_word - 1] = segment[arguments_word - 2] = 0;
  std::ranges::copy(launch.parameters, std::as_writable_bytes(segment).begin());
  dispatch.arguments = std::as_bytes(segment);
  // A variant's occupancy may differ from that which admitted a cooperative grid.
  const bool may_specialise = place == SharedIn::kLds && !launch.is_cooperative;
  for (uint64_t first = 0; first < grid[0]; first += most_columns) {
    arguments.first_block_x = first;
    std::memcpy(&segment[arguments_word], &arguments, sizeof arguments);
    const KernelCode* variant = may_specialise ? kernel.variant_for(context.device, segment) : nullptr;
    const hsa::KernelSymbol& symbol = (variant != nullptr ? *variant : code).symbol;
    const uint32_t columns = std::min(most_columns, grid[0] - first);
    dispatch.shape = {
        .kernel_object = symbol.object,
        .work_items = {columns * block[0], grid[1] * block[1], grid[2] * block[2]},
        .workgroup = {uint16_t(block[0]), uint16_t(block[1]), uint16_t(block[2])},
        .group_bytes = symbol.group_bytes + (place == SharedIn::kLds ? launch.dynamic_shared_bytes : 0),
        .private_bytes = private_bytes(symbol, context)};
    stream.dispatch(dispatch);
  }
}

CUevent apply_attribute(const CUlaunchAttribute& attribute, KernelLaunch& request) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: request.is_cooperative = value.cooperative != 0; return nullptr;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT: return value.programmaticEvent.event;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT: return value.launchCompletionEvent.event;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      require(value.clusterDim.x <= 1 && value.clusterDim.y <= 1 && value.clusterDim.z <= 1,
              "AMD's GPUs have no thread block clusters", CUDA_ERROR_INVALID_CLUSTER_SIZE);
      return nullptr;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      require(value.deviceUpdatableKernelNode.deviceUpdatable == 0, "kernels cannot update graphs",
              CUDA_ERROR_NOT_SUPPORTED);
      return nullptr;
    default:  // The others are hints, or permissions to overlap.
      require(attribute.id >= 0 && attribute.id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING,
              "a launch attribute is unknown");
      return nullptr;
  }
}

}  // namespace transom::core
