#include "core/memory/transfer_kernel.h"

#include <bit>

#include "core/kernel.h"
#include "support/arithmetic.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {
namespace {

constexpr std::string_view kTransferName = "__transom_transfer";
constexpr uint64_t kWidestUnit = 16;

struct TransferParameters {
  Region to;
  Region from;  // With address 0, the pattern is stored instead.
  Extent extent;
  uint64_t pattern;
  uint64_t unit;  // The bytes that a thread moves at once.
};

// One kernel for every case, so that a first run compiles only one. Each axis has a grid-stride loop.
std::string transfer_ptx() {
  std::string loads;
  for (int offset = 0; const char* name : {"to", "to_pitch", "to_slice", "from", "from_pitch", "from_slice",
                                           "width", "height", "depth", "low", "unit"}) {
    loads += text(".reg .b64 {0}; ld.param.u64 {0}, [p+{1}];\n", name, offset);
    offset += 8;
  }
  std::string ids;
  for (const char axis : {'x', 'y', 'z'}) {
    ids += text(R"(.reg .b64 {0}, {0}_first, {0}_step;
  mov.u32 a, %ctaid.{0}; mov.u32 b, %ntid.{0}; mov.u32 c, %tid.{0}; mov.u32 d, %nctaid.{0};
  mad.lo.u32 a, a, b, c; cvt.u64.u32 {0}_first, a; mul.wide.u32 {0}_step, b, d;
)",
                axis);
  }
  std::string choices;
  std::string loops;
  for (const auto& [unit, type, value] : {std::tuple{16, "v2.u64", "{low, high}"},
                                          {8, "u64", "low"},
                                          {4, "u32", "low"},
                                          {2, "u16", "low"},
                                          {1, "u8", "low"}}) {
    choices += text("setp.eq.u64 more, unit, {0}; @more bra UNIT{0};\n", unit);
    loops += text(R"(UNIT{0}:
  add.u64 source, from_row, x; add.u64 target, to_row, x;
  @copies ld.global.{1} {2}, [source];
  st.global.{1} [target], {2};
  add.u64 x, x, x_step; setp.lt.u64 more, x, width; @more bra UNIT{0};
  bra NEXT_ROW;
)",
                  unit, type, value);
  }
  return text(R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry {}(.param .align 8 .b8 p[{}]) .maxntid 256 {{
  .reg .pred more, copies; .reg .b32 a, b, c, d; .reg .b64 high, to_row, from_row, source, target;
  {}{}
  mov.b64 high, low; setp.ne.u64 copies, from, 0;
  mul.lo.u64 x_first, x_first, unit; mul.lo.u64 x_step, x_step, unit;
  setp.lt.u64 more, x_first, width; setp.lt.and.u64 more, y_first, height, more; @!more ret;
  mov.b64 z, z_first;
SLICE:
  mov.b64 y, y_first;
ROW:
  mad.lo.u64 to_row, z, to_slice, to; mad.lo.u64 to_row, y, to_pitch, to_row;
  mad.lo.u64 from_row, z, from_slice, from; mad.lo.u64 from_row, y, from_pitch, from_row;
  mov.b64 x, x_first;
  {}{}
NEXT_ROW:
  add.u64 y, y, y_step; setp.lt.u64 more, y, height; @more bra ROW;
  add.u64 z, z, z_step; setp.lt.u64 more, z, depth; @more bra SLICE;
  ret;
}})",
              kTransferName, sizeof(TransferParameters), loads, ids, choices, loops);
}

const KernelCode& transfer_code(const Device& device) {
  struct Holder : Once<std::shared_ptr<Kernel>> {};
  const auto load = [] {
    return std::make_shared<Library>(image::Image{{transfer_ptx()}}, Library::Bytes::kCopy)
        ->find_kernel(kTransferName);
  };
  return immortal<Holder>().get(load)->code(device, SharedIn::kLds);
}

void dispatch_units(Stream& stream, const TransferParameters& parameters, const Resource& resource) {
  constexpr uint64_t kThreads = 256;
  constexpr uint64_t kBlocksPerMultiprocessor = 8;
  const Device& device = stream.context->device;
  const Extent& extent = parameters.extent;
  const uint64_t columns = extent.width / parameters.unit;
  const uint32_t block_x = std::bit_ceil(std::min(columns, kThreads));
  const uint32_t block_y = std::min(extent.height, kThreads / block_x);
  const uint64_t blocks = kBlocksPerMultiprocessor * device.multiprocessors.count;
  const uint32_t grid_x = std::min(divide_up(columns, block_x), blocks);
  const uint32_t grid_y = std::min(divide_up(extent.height, block_y), blocks / grid_x);
  const uint32_t grid_z = std::min(extent.depth, blocks / grid_x / grid_y);

  const struct {
    TransferParameters parameters;
    abi::LaunchArguments launch;
  } segment{parameters, {.block = {block_x, block_y, 1}, .grid = {grid_x, grid_y, grid_z}}};
  const hsa::KernelSymbol& symbol = transfer_code(device).symbol;
  stream.dispatch({.shape = {.kernel_object = symbol.object,
                             .work_items = {grid_x * block_x, grid_y * block_y, grid_z},
                             .workgroup = {uint16_t(block_x), uint16_t(block_y), 1},
                             .group_bytes = symbol.group_bytes,
                             .private_bytes = symbol.private_bytes},
                   .arguments = std::as_bytes(std::span(&segment, 1)),
                   .resource = resource});
}

// The widest unit that divides all of the bits.
uint64_t unit_for(uint64_t bits) { return uint64_t{1} << std::countr_zero(bits | kWidestUnit); }

void dispatch_transfer(Stream& stream, TransferParameters whole, const Resource& resource) {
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
    dispatch_units(stream, part, resource);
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

}  // namespace

void dispatch_copy(Stream& stream, const Region& to, const Region& from, const Extent& extent,
                   const Resource& resource) {
  dispatch_transfer(stream, {.to = to, .from = from, .extent = extent}, resource);
}

void dispatch_fill(Stream& stream, const Region& to, uint64_t pattern, const Extent& extent,
                   const Resource& resource) {
  dispatch_transfer(stream, {.to = to, .extent = extent, .pattern = pattern}, resource);
}

}  // namespace transom::core
