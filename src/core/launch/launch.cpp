#include "core/launch/launch.h"

#include "core/code/occupancy.h"
#include "core/launch/arguments.h"
#include "core/launch/child_launches.h"
#include "core/launch/copied_input.h"
#include "core/launch/grid_pieces.h"
#include "core/launch/kernel_times.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::core {
namespace {

using Shape = GridShape;

// Launches whose shared memory spills are split, so that their slices stay within this.
constexpr uint64_t kSpillBudget = 64 << 20;

// Applications size the stack for NVIDIA's frames. AMD's calling convention saves more registers.
constexpr uint32_t kStackGrowth = 8;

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

uint32_t frame_bytes(const hsa::KernelSymbol& symbol, const Context& context) {
  if (!symbol.has_dynamic_stack) return symbol.private_bytes;
  const uint32_t wanted = symbol.private_bytes + context.stack_bytes * kStackGrowth;
  return std::max(symbol.private_bytes, std::min(wanted, kMaxStackBytes));
}

// `alloca` has the stack limit to itself, after the frames. A recursive kernel's frames give way, down to
// half.
std::pair<uint32_t, uint32_t> alloca_range(const hsa::KernelSymbol& symbol, const Context& context) {
  constexpr uint32_t kLeastBytes = 4096, kScratchBytes = (128 << 10) - abi::kAllocaUnit;
  const uint32_t bytes = std::max(context.stack_bytes.load(), kLeastBytes);
  const uint32_t frames =
      std::min(frame_bytes(symbol, context), std::max(kScratchBytes - bytes, kScratchBytes / 2));
  const uint32_t start = align_up(std::max(frames, symbol.private_bytes), abi::kAllocaUnit);
  return {start, std::min(start + bytes, kScratchBytes)};
}

LaunchShape shape_in(const KernelLaunch& launch) {
  return {launch.grid, launch.block, launch.dynamic_shared_bytes};
}

hsa::DispatchShape shape_of(const KernelLaunch& launch, const Shape& grid, const KernelCode& code,
                            SharedIn place) {
  const hsa::KernelSymbol& symbol = code.symbol;
  const Shape block{launch.block[0] << code.resources.is_mirrored, launch.block[1], launch.block[2]};
  return {.kernel_object = symbol.object,
          .work_items = {grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]},
          .workgroup = {uint16_t(block[0]), uint16_t(block[1]), uint16_t(block[2])},
          .group_bytes = symbol.group_bytes + (place == SharedIn::kLds ? launch.dynamic_shared_bytes : 0),
          .private_bytes = frame_bytes(symbol, *launch.function->context)};
}

// In work-items, whichever code it gets.
uint32_t longest_row(const KernelLaunch& launch) {
  return launch.block[0] << launch.function->kernel->interface.has_products;
}

void dispatch_native(Stream& stream, const KernelLaunch& launch, const KernelCode& code) {
  require(launch.grid[0] <= UINT32_MAX / launch.block[0], "native code cannot have 2^32 threads along x");
  const auto& segment = build_segment(*code.native, launch);
  Dispatch dispatch{
      .shape = dispatch_shape(launch, code), .arguments = segment, .is_cooperative = launch.is_cooperative};
  if (is_recording_kernels()) record_kernel(stream, launch, dispatch);
  stream.dispatch(dispatch);
}

// Those that do not depend on the stream.
abi::LaunchArguments fixed_arguments(const KernelLaunch& launch) {
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  const VariableAddresses& variables = launch.function->module->variables();
  return {.block = {block[0], block[1], block[2]},
          .dynamic_shared_bytes = launch.dynamic_shared_bytes,
          .grid = {grid[0], grid[1], grid[2]},
          .variables = variables.device,
          .managed_variables = variables.managed,
          .multiprocessors = launch.function->context->device.multiprocessors.count};
}

abi::LaunchArguments arguments_for(Stream& stream, const KernelLaunch& launch,
                                   const jit::KernelResources& needs) {
  Context& context = *stream.context;
  abi::LaunchArguments arguments = fixed_arguments(launch);
  if (const uint64_t id = ++context.launches; needs.reads_grid_id) arguments.grid_id = id;
  if (needs.uses_messages || needs.uses_heap)
    context.services.provide(arguments, needs.uses_messages, needs.uses_heap);
  if (launch.is_cooperative) {
    if (context.kind == Context::Kind::kGreen) require_coresident(launch, context.multiprocessors.size());
    // Cooperative groups keep their barrier in its second word, and leave it ready for the next launch.
    const auto make = [&](size_t bytes) { return hsa::zeroed_on_gpu(context.device.gpu, bytes); };
    arguments.grid_workspace = stream.scratch(Stream::Scratch::kGridWorkspace, 64, make)->address();
  }
  return arguments;
}

const KernelCode* variant_for(const KernelLaunch& launch, std::span<const uint32_t> segment,
                              const KernelCode& general) {
  const KernelCode* variant =
      launch.function->kernel->variant_for(launch.function->context->device, segment, general);
  return variant != nullptr && variant->resources.blocks.admits(launch.block, launch.grid) ? variant
                                                                                           : nullptr;
}

// Returns how many blocks it has room for. Short of memory, fewer run at a time.
uint64_t provide_spill(Stream& stream, const KernelLaunch& launch, const KernelCode& code,
                       abi::LaunchArguments& arguments, Resource& holder) {
  constexpr uint32_t kSliceAlignment = 512;
  const uint32_t bytes = code.resources.fixed_shared_bytes + launch.dynamic_shared_bytes;
  const uint64_t stride = arguments.shared_spill_stride =
      align_up(bytes - std::min(code.resources.spill_boundary, bytes - 1), kSliceAlignment);
  const uint64_t all = volume(launch.grid);
  const auto make = [&](size_t bytes) { return hsa::Memory::on_gpu(stream.context->device.gpu, bytes); };
  for (uint64_t blocks = launch.is_cooperative ? all : std::min(kSpillBudget / stride, all);; blocks /= 2) {
    try {
      const auto spill = stream.scratch(Stream::Scratch::kSharedSpill, blocks * stride, make);
      arguments.shared_spill = spill->address();
      holder = spill;
      return blocks;
    } catch (const ApiError&) {
      if (launch.is_cooperative || blocks == 1) throw;
    }
  }
}

Resource serve_deferred_calls(Stream& stream, const KernelLaunch& launch, const KernelCode& code,
                              abi::LaunchArguments& arguments) {
  const auto functions = launch.function->module->deferred_functions(code.resources.frame);
  arguments.deferred_functions = functions->address();
  return functions->serve(stream, code.resources.vector_registers,
                          frame_bytes(code.symbol, *launch.function->context) - code.symbol.private_bytes);
}

std::shared_ptr<const hsa::Memory> dispatch_translated(Stream& stream, const KernelLaunch& launch,
                                                       const KernelCode& code, SharedIn place) {
  const Kernel& kernel = *launch.function->kernel;
  const jit::KernelResources& needs = code.resources;
  abi::LaunchArguments arguments = arguments_for(stream, launch, needs);
  Dispatch dispatch{.is_cooperative = launch.is_cooperative};
  const uint64_t max_blocks = place == SharedIn::kLdsAndGlobal
                                  ? provide_spill(stream, launch, code, arguments, dispatch.resource)
                                  : UINT64_MAX;
  if (needs.uses_alloca) {
    const auto [start, end] = alloca_range(code.symbol, *launch.function->context);
    arguments.alloca_start = start / abi::kAllocaUnit;
    arguments.alloca_end = end / abi::kAllocaUnit;
  }
  CopiedInput copied;
  if (needs_copied_input(launch)) {
    copied = copy_input(stream, launch);
    dispatch.resource = std::make_shared<std::pair<Resource, Resource>>(dispatch.resource, copied.copy);
  }
  auto children =
      needs.launches_kernels ? prepare_for_children(stream, *launch.function->module, arguments) : nullptr;
  const auto printing = needs.uses_printf ? stream.context->services.start_printing(stream) : nullptr;
  const auto deferring =
      needs.frame.functions != 0 ? serve_deferred_calls(stream, launch, code, arguments) : nullptr;

  const auto parameters = copied.copy ? std::span<const std::byte>(copied.parameters) : launch.parameters;
  // A variant's occupancy may differ from that which admitted a cooperative grid, and so may its frame.
  const bool may_specialise =
      place == SharedIn::kLds && !launch.is_cooperative && !needs.uses_alloca && !deferring;
  // AQL counts each axis in 32-bit work-items, which only x can exceed.
  const uint32_t row = longest_row(launch);
  const bool is_short = uint64_t{launch.grid[0]} * row <= UINT32_MAX;
  const Shape piece = piece_within(launch.grid, is_short ? launch.grid[0] : UINT32_MAX / row, max_blocks);
  for_each_piece(launch.grid, piece, [&](const Shape& first, const Shape& size) {
    arguments.first_block_x = first[0];
    arguments.first_block_y = first[1];
    arguments.first_block_z = first[2];
    const auto segment = build_segment(parameters, kernel.interface.parameter_bytes, arguments);
    dispatch.arguments = std::as_bytes(segment);
    const KernelCode* variant = may_specialise ? variant_for(launch, segment, code) : nullptr;
    const KernelCode& chosen = variant != nullptr ? *variant : code;
    describe_own_memory(segment, chosen.resources, stream.context->device);
    dispatch.shape = shape_of(launch, size, chosen, place);
    dispatch.writes_through = chosen.resources.writes_through;
    if (needs.uses_alloca) dispatch.shape.private_bytes = arguments.alloca_end * abi::kAllocaUnit;
    if (is_recording_kernels()) record_kernel(stream, launch, dispatch);
    stream.dispatch(dispatch);
  });
  return children;
}

}  // namespace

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
  const uint32_t max_shared = kernel.max_dynamic_shared_bytes(device, function.settings);
  if (launch.dynamic_shared_bytes > max_shared) {
    fail(kInvalidValue, text("{} bytes of dynamic shared memory exceed the {} that {} may have; raise its "
                             "MaxDynamicSharedMemorySize attribute",
                             launch.dynamic_shared_bytes, max_shared, interface.name));
  }
  const SharedIn place = kernel.shared_place(device, shape_in(launch));
  const KernelCode& code = kernel.code_for(device, place, shape_in(launch));
  if (threads > code.resources.max_threads) {
    fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
         text("on {}, {} has room for {} threads in a block", device.gpu.isa, interface.name,
              code.resources.max_threads));
  }
  if (launch.is_cooperative) require_coresident(launch, device.multiprocessors.count);
}

std::shared_ptr<const hsa::Memory> run_without_children(Stream& stream, const KernelLaunch& launch) {
  Kernel& kernel = *launch.function->kernel;
  const SharedIn place = kernel.shared_place(stream.context->device, shape_in(launch));
  const KernelCode& code = kernel.code_for(stream.context->device, place, shape_in(launch));
  if (code.native == nullptr) return dispatch_translated(stream, launch, code, place);
  dispatch_native(stream, launch, code);
  return nullptr;
}

void run(Stream& stream, const KernelLaunch& launch) {
  if (auto children = run_without_children(stream, launch))
    run_child_launches(stream, launch.function->module, std::move(children));
}

hsa::DispatchShape dispatch_shape(const KernelLaunch& launch, const KernelCode& code) {
  return shape_of(launch, launch.grid, code, SharedIn::kLds);
}

std::optional<PrebuiltLaunch> PrebuiltLaunch::build(const KernelLaunch& launch) {
  Kernel& kernel = *launch.function->kernel;
  const Device& device = launch.function->context->device;
  if (launch.is_cooperative || kernel.shared_place(device, shape_in(launch)) != SharedIn::kLds)
    return std::nullopt;
  const KernelCode& code = kernel.code_for(device, SharedIn::kLds, shape_in(launch));
  const jit::KernelResources& needs = code.resources;
  if (launch.grid[0] > UINT32_MAX / longest_row(launch) || code.native != nullptr ||
      code.symbol.has_dynamic_stack || needs.uses_messages || needs.uses_heap || needs.uses_alloca ||
      needs.launches_kernels || needs_copied_input(launch))
    return std::nullopt;

  const auto segment =
      build_segment(launch.parameters, kernel.interface.parameter_bytes, fixed_arguments(launch));
  PrebuiltLaunch built;
  built.shape_ = dispatch_shape(launch, code);
  built.code_ = &code;
  built.segment_.assign(segment.begin(), segment.end());
  return built;
}

Dispatch PrebuiltLaunch::next_dispatch(Stream& stream, const KernelLaunch& launch) {
  if (const uint64_t id = ++stream.context->launches; code_->resources.reads_grid_id)
    set_grid_id(segment_, id);
  const bool is_specialised = !code_->specialisation.words.empty();
  if (const KernelCode* variant = is_specialised ? nullptr : variant_for(launch, segment_, *code_)) {
    shape_ = dispatch_shape(launch, *variant);
    code_ = variant;
  }
  describe_own_memory(segment_, code_->resources, stream.context->device);
  Dispatch dispatch{.shape = shape_,
                    .arguments = std::as_bytes(std::span(segment_)),
                    .writes_through = code_->resources.writes_through};
  if (is_recording_kernels()) record_kernel(stream, launch, dispatch);
  return dispatch;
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
