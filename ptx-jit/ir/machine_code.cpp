#include "ptx-jit/ir/machine_code.h"

#include <llvm/ADT/StringMap.h>

#include "ptx-jit/ir/rounded.h"

namespace transom::jit::inline ir {
namespace {

template <class Table>
unsigned number_named(const Table& table, unsigned size, const std::string& name) {
  static llvm::StringMap<unsigned> known;
  const auto [entry, is_new] = known.try_emplace(name, 0);
  while (is_new && table.getName(entry->second) != name) {
    if (++entry->second == size) llvm::reportFatalInternalError(llvm::Twine("LLVM has no ") + name);
  }
  return entry->second;
}

}  // namespace

std::vector<llvm::MachineInstr*> instructions_of(llvm::MachineFunction& function) {
  std::vector<llvm::MachineInstr*> all;
  for (llvm::MachineBasicBlock& block : function)
    llvm::append_range(all, llvm::make_pointer_range(block.instrs()));
  return all;
}

llvm::StringRef name_of(const llvm::MachineInstr& instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

bool has_name(const llvm::MachineInstr& instruction, std::initializer_list<llvm::StringRef> starts) {
  const llvm::StringRef name = name_of(instruction);
  return llvm::any_of(starts, [&](llvm::StringRef start) { return name.starts_with(start); });
}

const llvm::MachineInstr* source_of(const llvm::MachineOperand& operand,
                                    const llvm::MachineRegisterInfo& registers) {
  return operand.isReg() && operand.getReg().isVirtual() ? registers.getVRegDef(operand.getReg()) : nullptr;
}

const llvm::MCInstrDesc& opcode_named(const llvm::MachineFunction& function, const std::string& name) {
  const llvm::TargetInstrInfo& instructions = *function.getSubtarget().getInstrInfo();
  return instructions.get(number_named(instructions, instructions.getNumOpcodes(), name));
}

llvm::MCRegister register_named(const llvm::MachineFunction& function, const std::string& name) {
  const llvm::TargetRegisterInfo& registers = *function.getSubtarget().getRegisterInfo();
  return number_named(registers, registers.getNumRegs(), name);
}

llvm::StringRef rounded_operation(const llvm::MachineInstr& instruction) {
  llvm::StringRef statement = instruction.isInlineAsm() ? instruction.getOperand(0).getSymbolName() : "";
  return statement.consume_front(kRoundedStatement) ? statement : "";
}

unsigned least_wait_states(const llvm::MachineInstr& instruction) {
  if (instruction.isMetaInstruction() || instruction.isBundle() || instruction.isInlineAsm()) return 0;
  return name_of(instruction) == "S_NOP" ? instruction.getOperand(0).getImm() + 1 : 1;
}

bool may_follow(const llvm::MachineInstr& place, unsigned distance,
                llvm::function_ref<unsigned(const llvm::MachineInstr&)> length,
                llvm::function_ref<bool(const llvm::MachineInstr&)> is_sought) {
  constexpr unsigned kMaxSteps = 1024;
  unsigned steps = 0;
  llvm::DenseMap<const llvm::MachineBasicBlock*, unsigned> searched;  // How far back from its end.
  std::vector pending{std::tuple(place.getParent(), std::next(place.getReverseIterator()), distance)};
  while (!pending.empty()) {
    auto [block, next, left] = pending.back();
    pending.pop_back();
    for (; next != block->instr_rend() && left != 0; ++next) {
      if (is_sought(*next) || ++steps > kMaxSteps) return true;
      left -= std::min(left, length(*next));
    }
    for (const llvm::MachineBasicBlock* before : block->predecessors()) {
      if (left <= searched[before]) continue;
      if (++steps > kMaxSteps) return true;
      searched[before] = left;
      pending.emplace_back(before, before->instr_rbegin(), left);
    }
  }
  return false;
}

}  // namespace transom::jit::inline ir
