#include "ptx-jit/lower/special_registers.h"

#include <llvm/IR/MDBuilder.h>

#include <cstddef>

#include "ptx-jit/ir/block_shape.h"
#include "ptx-jit/lower/context.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {
namespace {

using abi::LaunchArguments;

// Known bounds let LLVM drop extensions and use the 24-bit multipliers.
Expr within(const Expr& value, uint32_t least, uint32_t most) {
  auto* instruction = llvm::cast<llvm::Instruction>(value.ir());
  instruction->setMetadata(llvm::LLVMContext::MD_range,
                           llvm::MDBuilder(instruction->getContext())
                               .createRange(llvm::APInt(32, least), llvm::APInt(32, most + 1)));
  return value;
}

uint32_t max_grid_size(int axis) { return axis == 0 ? INT32_MAX : 65535; }

Expr grid_size(Context& c, int axis) {
  return within(c.launch_argument(offsetof(LaunchArguments, grid) + 4 * axis, 32), 1, max_grid_size(axis));
}

Expr multiprocessors(Context& c) {
  return maximum(c.launch_argument(offsetof(LaunchArguments, multiprocessors), 32), 1);
}

// PTX lets %smid change at any time, so programs can rely only on its bound.
Expr multiprocessor_index(Context& c) {
  const Expr block =
      (block_index(c, 2) * grid_size(c, 1) + block_index(c, 1)) * grid_size(c, 0) + block_index(c, 0);
  return block % multiprocessors(c);
}

Expr nanoseconds(Context& c) { return c.call(intrinsic::readsteadycounter) * c.gpu().timer_period_ns; }

// From gfx11 on, no cycle counter is both wide and shared, so the clock is the timer at a nominal 2 GHz.
Expr cycles(Context& c) {
  return c.gpu().has_wide_cycle_counter ? c.call(intrinsic::readcyclecounter) : nanoseconds(c) * 2;
}

Expr dynamic_shared_bytes(Context& c) {
  return c.launch_argument(offsetof(LaunchArguments, dynamic_shared_bytes), 32);
}
Expr total_shared_bytes(Context& c) {
  return dynamic_shared_bytes(c) + c.kernel().reach().static_shared_bytes;
}
Expr grid_id(Context& c) {
  c.kernel().resources().reads_grid_id = true;
  return c.launch_argument(offsetof(LaunchArguments, grid_id), 64);
}
Expr grid_workspace(Context& c) { return c.launch_argument(offsetof(LaunchArguments, grid_workspace), 64); }
Expr lanes_from(Context& c, uint32_t mask) { return c.u32(mask) << lane_in_warp(c); }

// Cooperative groups keep the barriers of tiles wider than a warp here, beside the kernel's own shared
// memory.
Expr cooperative_scratch(Context& c) {
  return c.wrap(c.builder().CreatePtrToInt(c.kernel().private_lds("reserved", abi::kReservedSharedBytes),
                                           c.builder().getInt32Ty()));
}

// Every block is a cluster of its own.
constexpr std::pair<std::string_view, Expr (*)(Context&, int)> kVectorRegisters[] = {
    {"%tid", thread_index},
    {"%ntid", block_size},
    {"%ctaid", block_index},
    {"%nctaid", grid_size},
    {"%clusterid", block_index},
    {"%nclusterid", grid_size},
    {"%cluster_ctaid", [](Context& c, int) { return c.u32(0); }},
    {"%cluster_nctaid", [](Context& c, int) { return c.u32(1); }}};

constexpr std::pair<std::string_view, Expr (*)(Context&)> kScalarRegisters[] = {
    {"%laneid", lane_in_warp},
    {"%warpid", [](Context& c) { return flat_thread_index(c) >> 5; }},
    {"%nwarpid", [](Context& c) { return c.u32(64); }},
    {"%smid", multiprocessor_index},
    {"%nsmid", multiprocessors},
    {"%cluster_ctarank", [](Context& c) { return c.u32(0); }},
    {"%cluster_nctarank", [](Context& c) { return c.u32(1); }},
    {"%gridid", grid_id},
    {"%lanemask_eq", [](Context& c) { return lanes_from(c, 1); }},
    {"%lanemask_ge", [](Context& c) { return lanes_from(c, ~0U); }},
    {"%lanemask_gt", [](Context& c) { return lanes_from(c, ~1U); }},
    {"%lanemask_le", [](Context& c) { return ~lanes_from(c, ~1U); }},
    {"%lanemask_lt", [](Context& c) { return ~lanes_from(c, ~0U); }},
    {"%clock", [](Context& c) { return cycles(c).resize(32); }},
    {"%clock_hi", [](Context& c) { return cycles(c) >> 32; }},
    {"%clock64", cycles},
    {"%globaltimer", nanoseconds},
    {"%globaltimer_lo", [](Context& c) { return nanoseconds(c).resize(32); }},
    {"%globaltimer_hi", [](Context& c) { return nanoseconds(c) >> 32; }},
    {"%envreg1", [](Context& c) { return grid_workspace(c) >> 32; }},
    {"%envreg2", [](Context& c) { return grid_workspace(c).resize(32); }},
    {"%dynamic_smem_size", dynamic_shared_bytes},
    {"%total_smem_size", total_shared_bytes},
    {"%aggr_smem_size", total_shared_bytes},
    {"%reserved_smem_offset_1", cooperative_scratch},
};

constexpr std::string_view kUnsupportedRegisters[] = {"%is_explicit_cluster", "%current_graph_exec"};

// The driver's other registers, the performance counters, and the other bounds of the shared memory that
// NVIDIA's system software reserves: none of these exists here.
bool reads_as_zero(std::string_view name) {
  if (name.starts_with("%reserved_smem_offset_")) return true;
  if (name.starts_with("%pm") && name.ends_with("_64")) name.remove_suffix(3);
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem != name && (stem == "%envreg" || stem == "%pm");
}

}  // namespace

Expr thread_index(Context& c, int axis) {
  constexpr intrinsic::ID kIds[] = {intrinsic::amdgcn_workitem_id_x, intrinsic::amdgcn_workitem_id_y,
                                    intrinsic::amdgcn_workitem_id_z};
  const KernelInterface& interface = c.kernel().interface();
  const uint32_t size =
      interface.required_block.empty() ? interface.max_threads : interface.required_block[axis];
  return size == 1 ? c.u32(0) : within(c.call(kIds[axis]), 0, size - 1);
}

Expr block_size(Context& c, int axis) {
  const KernelInterface& interface = c.kernel().interface();
  // Frozen, so that nothing folds before passes::settle_floats has run.
  if (!interface.required_block.empty())
    return c.wrap(c.builder().CreateFreeze(c.u32(interface.required_block[axis]).ir()));
  const Expr size = c.launch_argument(offsetof(LaunchArguments, block) + 4 * axis, 32);
  auto* load = llvm::cast<llvm::Instruction>(size.ir());
  if (axis == 0) load->setMetadata(kRowLengthTag, llvm::MDNode::get(load->getContext(), {}));
  return within(size, 1, interface.max_threads);
}

Expr block_index(Context& c, int axis) {
  constexpr intrinsic::ID kIds[] = {intrinsic::amdgcn_workgroup_id_x, intrinsic::amdgcn_workgroup_id_y,
                                    intrinsic::amdgcn_workgroup_id_z};
  const Expr index = within(c.call(kIds[axis]), 0, max_grid_size(axis) - 1);
  if (axis != 0) {
    if (!c.kernel().spills_shared()) return index;
    const Expr both = c.launch_argument(offsetof(LaunchArguments, first_block_y), 32);
    return index + (axis == 1 ? both & 0xffff : both >> 16);
  }
  const Expr first =
      within(c.launch_argument(offsetof(LaunchArguments, first_block_x), 32), 0, INT32_MAX - 1);
  auto* load = llvm::cast<llvm::Instruction>(first.ir());
  load->setMetadata(kFirstBlockTag, llvm::MDNode::get(load->getContext(), {}));
  return c.wrap(c.builder().CreateAdd(index.ir(), first.ir(), "", true, true));
}

Expr flat_thread_index(Context& c) {
  return (thread_index(c, 2) * block_size(c, 1) + thread_index(c, 1)) * block_size(c, 0) + thread_index(c, 0);
}

Expr lane_in_wave(Context& c) {
  Expr lane = c.call(intrinsic::amdgcn_mbcnt_lo, {c.u32(~0U), c.u32(0)});
  if (c.gpu().wave_size == 64) lane = c.call(intrinsic::amdgcn_mbcnt_hi, {c.u32(~0U), lane});
  return within(lane, 0, c.gpu().wave_size - 1);
}

Expr lane_in_warp(Context& c) { return c.gpu().wave_size == 64 ? lane_in_wave(c) & 31 : lane_in_wave(c); }

std::vector<std::string_view> supported_special_registers() {
  std::vector<std::string_view> names;
  for (const auto& entry : kVectorRegisters) names.push_back(entry.first);
  for (const auto& entry : kScalarRegisters) names.push_back(entry.first);
  return names;
}

bool is_special_register(std::string_view name) {
  static const std::vector<std::string_view> supported = supported_special_registers();
  return llvm::is_contained(supported, name) || reads_as_zero(name) ||
         llvm::is_contained(kUnsupportedRegisters, name);
}

Expr read_special_register(Context& c, const ptx::Operand& operand) {
  for (const auto& [name, read] : kVectorRegisters) {
    if (name != operand.text) continue;
    if (operand.selector.size() != 1 || operand.selector[0] < 'w' || operand.selector[0] > 'z') {
      c.invalid(operand, "needs .x, .y or .z");
    }
    return operand.selector == "w" ? c.u32(0) : read(c, operand.selector[0] - 'x');
  }
  for (const auto& [name, read] : kScalarRegisters) {
    if (name == operand.text) return read(c);
  }
  if (reads_as_zero(operand.text)) return c.u64(0);
  c.unsupported("special register " + ptx::quoted(operand.text));
}

}  // namespace transom::jit::lower
