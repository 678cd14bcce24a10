// LLVM waits for each load just before its first use. But a wait takes a turn to issue, as an instruction
// does. Where only a few instructions lie between two, they gain less from starting early than that turn
// costs:
//
//   s_waitcnt vmcnt(1);  ds_write a          s_waitcnt vmcnt(0);  ds_write a
//   s_waitcnt vmcnt(0);  ds_write b    =>    ds_write b
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::MachineInstr;

// Instructions that a wait is moved past. Beyond that, estimated times grow.
constexpr unsigned kMaxPassed = 8;

// Their bits in a wait's operand.
struct Counters {
  int64_t global = 0;
  int64_t lds = 0;  // Or scalar loads.
  int64_t exports = 0;
};

// All zero for anything but a wait for loads.
Counters counters_of(const MachineInstr& wait) {
  const llvm::StringRef name = name_of(wait);
  if (name == "S_WAIT_LOADCNT") return {.global = 0x3f};
  if (name == "S_WAIT_DSCNT") return {.lds = 0x3f};
  if (name != "S_WAITCNT") return {};
  const Gpu& gpu = *find_gpu(wait.getMF()->getSubtarget().getCPU());
  if (gpu.matrix_unit == MatrixUnit::kRdna3) return {0xfc00, 0x03f0, 0x0007};
  return {0xc00f, gpu.is_instinct() ? 0x0f00 : 0x3f00, 0x0070};
}

int64_t field_of(const MachineInstr& wait, int64_t bits) { return wait.getOperand(0).getImm() & bits; }

bool is_product(const MachineInstr& instruction) { return has_name(instruction, {"V_MFMA", "V_WMMA"}); }

// A load would be held up for all of its latency. A store to LDS changes what a count means.
bool can_pass(const MachineInstr& wait, const MachineInstr& instruction) {
  const llvm::StringRef name = name_of(instruction);
  if (name.starts_with("DS_WRITE")) return field_of(wait, counters_of(wait).lds) == counters_of(wait).lds;
  return instruction.isMetaInstruction() ||
         ((name.starts_with("V_") || name.starts_with("S_")) && !instruction.mayLoadOrStore() &&
          !instruction.hasUnmodeledSideEffects() && !instruction.isCall());
}

// Whether both are for reads of LDS that started with no product between them. Otherwise the products
// between the waits are there to hide the second read.
bool end_together(const MachineInstr& earlier, const MachineInstr& later) {
  const auto [global, lds, exports] = counters_of(later);
  if (lds == 0 || field_of(later, global) < field_of(earlier, global)) return false;
  const int64_t one = lds & -lds;
  int64_t younger = 0;
  for (const MachineInstr* each = earlier.getPrevNode(); each != nullptr; each = each->getPrevNode()) {
    if (name_of(*each).starts_with("DS_")) younger += one;
    if (younger > field_of(earlier, lds)) return true;
    if (is_product(*each) && younger > field_of(later, lds)) break;
  }
  return false;
}

// One of the same kind that can do this one's job, or null.
MachineInstr* wait_shortly_before(MachineInstr& wait) {
  unsigned passed = 0;
  bool passes_product = false;
  for (MachineInstr* each = wait.getPrevNode(); each != nullptr && passed <= kMaxPassed;
       each = each->getPrevNode()) {
    if (each->getOpcode() == wait.getOpcode())
      return !each->isBundled() && (!passes_product || end_together(*each, wait)) ? each : nullptr;
    if (each->isBundle()) continue;
    if (!can_pass(wait, *each)) break;
    passes_product |= is_product(*each);
    passed += each->isMetaInstruction() ? 0 : 1;
  }
  return nullptr;
}

void merge_waits(llvm::MachineFunction& function) {
  for (MachineInstr* wait : instructions_of(function)) {
    const auto [global, lds, exports] = counters_of(*wait);
    MachineInstr* earlier = (global | lds) != 0 && !wait->isBundled() ? wait_shortly_before(*wait) : nullptr;
    if (earlier == nullptr) continue;
    int64_t both = 0;
    for (const int64_t bits : {global, lds, exports})
      both |= std::min(field_of(*earlier, bits), field_of(*wait, bits));
    earlier->getOperand(0).setImm(both);
    wait->eraseFromParent();
  }
}

}  // namespace

llvm::Pass* create_wait_pass(const Gpu& /*gpu*/) {
  return new PassOf<merge_waits>("Merge waits that are close together");
}

}  // namespace transom::jit::passes
