#include "core/launch/transfer_kernel.h"

#include <bit>

#include "core/code/kernel.h"
#include "core/launch/arguments.h"
#include "core/launch/transfer_ptx.h"
#include "support/arithmetic.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

constexpr uint64_t kWidestUnit = 16;

struct TransferParameters {
  Region to;
  Region from;  // With address 0, the pattern is stored instead.
  Extent extent;
  uint64_t pattern;
  uint64_t unit;  // The bytes that a thread moves at once.
};

static_assert(sizeof(TransferParameters) == kTransferParameterBytes);

const KernelCode& transfer_code(const Device& device) {
  struct Holder : Once<std::shared_ptr<Kernel>> {};
  const auto load = [] {
    return std::make_shared<Library>(image::Image{{transfer_ptx()}}, Library::Bytes::kCopy)
        ->find_kernel(kTransferName);
  };
  return immortal<Holder>().get(load)->usual_code(device);
}

void emit_units(const Device& device, const TransferParameters& parameters, const Resource& resource,
                const EmitDispatch& emit) {
  constexpr uint64_t kThreads = 256;
  constexpr uint64_t kBlocksPerMultiprocessor = 8;
  const Extent& extent = parameters.extent;
  const uint64_t columns = extent.width / parameters.unit;
  const uint32_t block_x = std::bit_ceil(std::min(columns, kThreads));
  const uint32_t block_y = std::min(extent.height, kThreads / block_x);
  const uint64_t blocks = kBlocksPerMultiprocessor * device.multiprocessors.count;
  const uint32_t grid_x = std::min(divide_up(columns, block_x), blocks);
  const uint32_t grid_y = std::min(divide_up(extent.height, block_y), blocks / grid_x);
  const uint32_t grid_z = std::min(extent.depth, blocks / grid_x / grid_y);

  const hsa::KernelSymbol& symbol = transfer_code(device).symbol;
  const auto segment = build_segment(std::as_bytes(std::span(&parameters, 1)), sizeof parameters,
                                     {.block = {block_x, block_y, 1}, .grid = {grid_x, grid_y, grid_z}});
  emit({.shape = {.kernel_object = symbol.object,
                  .work_items = {grid_x * block_x, grid_y * block_y, grid_z},
                  .workgroup = {uint16_t(block_x), uint16_t(block_y), 1},
                  .group_bytes = symbol.group_bytes,
                  .private_bytes = symbol.private_bytes},
        .arguments = std::as_bytes(segment),
        .resource = resource});
}

// The widest unit that divides all of the bits.
uint64_t unit_for(uint64_t bits) { return uint64_t{1} << std::countr_zero(bits | kWidestUnit); }

void emit_transfer(const Device& device, TransferParameters whole, const Resource& resource,
                   const EmitDispatch& emit) {
  const bool is_copy = whole.from.address != 0;
  const auto strides = [&](const Region& region) {
    return (whole.extent.height > 1 ? region.pitch : 0) | (whole.extent.depth > 1 ? region.slice_pitch : 0);
  };
  const uint64_t shared_bits =
      strides(whole.to) | strides(whole.from) | (is_copy ? whole.to.address - whole.from.address : 0);
  const auto dispatch_columns = [&](uint64_t first, uint64_t end) {
    if (first == end) return;
    TransferParameters part = whole;
    part.to.address += first;
    part.from.address += is_copy ? first : 0;
    part.extent.width = end - first;
    part.unit = unit_for(shared_bits | part.to.address | part.extent.width);
    emit_units(device, part, resource, emit);
  };
  // Ragged ends get dispatches of their own, where that lets enough of the rest move in wide units.
  constexpr uint64_t kWorthSplitting = 4096;
  const uint64_t width = whole.extent.width;
  if (width < kWorthSplitting) return dispatch_columns(0, width);
  const uint64_t unit = unit_for(shared_bits);
  const uint64_t body_first = -whole.to.address % unit;
  const uint64_t body_end = width - (width - body_first) % unit;
  dispatch_columns(0, body_first);
  dispatch_columns(body_first, body_end);
  dispatch_columns(body_end, width);
}

void dispatch_transfer(Stream& stream, const TransferParameters& whole, const Resource& resource) {
  emit_transfer(stream.context->device, whole, resource, [&](const Dispatch& one) { stream.dispatch(one); });
}

}  // namespace

void dispatch_copy(Stream& stream, const Region& to, const Region& from, const Extent& extent,
                   const Resource& resource) {
  dispatch_transfer(stream, {.to = to, .from = from, .extent = extent}, resource);
}

void offload_copy(Stream& stream, const hsa::EngineCopy& copy, const Resource& resource) {
  constexpr uint64_t kSmallBytes = 64 << 10;
  const Device& device = stream.context->device;
  if (!device.gpu.has_copy_engines) return dispatch_copy(stream, copy.to, copy.from, copy.extent, resource);
  stream.offload({.start = [copy](const hsa::Signal* after,
                                  const hsa::Signal& done) { return start_copy(copy, after, done); },
                  .as_kernels =
                      [&device, copy, resource](const EmitDispatch& emit) {
                        emit_transfer(device, {.to = copy.to, .from = copy.from, .extent = copy.extent},
                                      resource, emit);
                      },
                  .is_small = copy.extent.bytes() <= kSmallBytes,
                  .resource = resource});
}

void dispatch_fill(Stream& stream, const Region& to, uint64_t pattern, const Extent& extent,
                   const Resource& resource) {
  dispatch_transfer(stream, {.to = to, .extent = extent, .pattern = pattern}, resource);
}

}  // namespace transom::core
