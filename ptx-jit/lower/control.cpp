#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/thread_state.h"

namespace transom::jit::lower {
namespace {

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
