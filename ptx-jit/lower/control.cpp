#include "ptx-jit/lower/calls.h"

namespace transom::jit::lower {
namespace {

// A launch must know its scratch beforehand, so a function that uses `alloca` reserves this much.
constexpr uint32_t kAllocaBytes = 4096;

void lower_branch(Context& c) { c.jump(c.label_block(c.operand(0).index, c.operand(0))); }
void lower_return(Context& c) { c.jump(c.return_block()); }

void lower_indexed_branch(Context& c) {
  const ptx::Operand& list = c.operand(1);
  if (list.kind != OperandKind::kLabel ||
      c.body().labels[list.index].kind != ptx::Label::Kind::kBranchTargets) {
    c.invalid(list, "must name a .branchtargets list");
  }
  const std::vector<uint32_t>& targets = c.body().labels[list.index].targets;
  const Expr index = c.source(0, ptx::kU32);
  llvm::BasicBlock* out_of_range = c.new_block();
  llvm::SwitchInst* dispatch = c.builder().CreateSwitch(index.ir(), out_of_range, targets.size());
  for (const auto [position, target] : llvm::enumerate(targets)) {
    dispatch->addCase(c.builder().getInt32(position), c.label_block(target, list));
  }
  c.builder().SetInsertPoint(out_of_range);
  lower_trap(c);
  lower_return(c);
}

Expr stack_top(Context& c) { return c.read_register(Context::kStackRegister, ptx::kU32); }

void lower_alloca(Context& c) {
  static const ptx::Variable arena = [] {
    ptx::Variable variable;
    variable.size = kAllocaBytes;
    variable.alignment = 16;
    return variable;
  }();
  const uint64_t alignment = c.operand_count() == 3 ? std::max<uint64_t>(c.immediate(2), 8) : 8;
  if (!llvm::isPowerOf2_64(alignment)) c.invalid(c.operand(2), "must be a power of two");
  const Expr size = c.source(1).resize(64);
  const Expr base = c.wrap(c.builder().CreatePtrToInt(c.storage(arena), c.builder().getInt64Ty()));
  const Expr start = (base + stack_top(c).resize(64) + (alignment - 1)) & -alignment;
  const Expr top = start - base + size;
  c.when((size > kAllocaBytes) | (top > kAllocaBytes), [&] { lower_trap(c); });
  c.write_register(Context::kStackRegister, ptx::kU32, top.resize(32));
  c.result(start.resize(c.type().bits()));
}

void lower_stack_save(Context& c) { c.result(stack_top(c)); }
void lower_stack_restore(Context& c) {
  c.write_register(Context::kStackRegister, ptx::kU32, c.source(0).resize(32));
}

// PTX allows any sleep from none to twice the time asked for. The unit of s_sleep is about 32 ns.
void lower_sleep(Context& c) {
  c.call(intrinsic::amdgcn_s_sleep, {c.u32(std::min<uint64_t>(c.source(0).known().value_or(32) / 32, 127))});
}

constexpr Form kControlForms[] = {
    {"bra {uni}", "label", lower_branch},
    {"brx idx {uni}", "index, list", lower_indexed_branch},
    {"call {uni}", "results{, function}{, arguments}{, prototype}", lower_call},
    {"ret {uni}", "", lower_return},
    {"exit", "", lower_exit},
    {"trap", "", lower_trap},
    {"brkpt", "", lower_trap},
    {"alloca u32|u64", "d, size{, n}", lower_alloca},
    {"stacksave u32|u64", "d", lower_stack_save},
    {"stackrestore u32|u64", "a", lower_stack_restore},
    {"nanosleep u32", "t", lower_sleep},
    // A kernel starts only after the one before it in its stream has finished, and no profiler counts events.
    {"griddepcontrol wait|launch_dependents", "", lower_nothing},
    {"pmevent {mask}", "n", lower_nothing},
};

}  // namespace

Forms control_forms() { return kControlForms; }

}  // namespace transom::jit::lower
