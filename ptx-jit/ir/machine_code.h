// For passes that only look at machine instructions, and change no branch's target.
#pragma once
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>

#include "ptx-jit/ir/machine_pass.h"

namespace transom::jit::inline ir {

template <void (*kRun)(llvm::MachineFunction&)>
class PassOf : public llvm::MachineFunctionPass {
 public:
  explicit PassOf(const char* name) : MachineFunctionPass(identity), name_(name) {}

  llvm::StringRef getPassName() const override { return name_; }

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    kRun(function);
    return true;
  }

 private:
  static inline char identity = 0;
  const char* name_;
};

// Those that are there now.
std::vector<llvm::MachineInstr*> instructions_of(llvm::MachineFunction& function);
llvm::StringRef name_of(const llvm::MachineInstr& instruction);
bool has_name(const llvm::MachineInstr& instruction, std::initializer_list<llvm::StringRef> starts);
// In SSA form. Null for anything but a virtual register.
const llvm::MachineInstr* source_of(const llvm::MachineOperand& operand,
                                    const llvm::MachineRegisterInfo& registers);
// LLVM does not install the header with the target's opcodes and registers, so these go by their names.
const llvm::MCInstrDesc& opcode_named(const llvm::MachineFunction& function, const std::string& name);
llvm::MCRegister register_named(const llvm::MachineFunction& function, const std::string& name);

inline llvm::MachineInstrBuilder insert_before(llvm::MachineInstr& place, const std::string& name) {
  return BuildMI(*place.getParent(), place, place.getDebugLoc(), opcode_named(*place.getMF(), name));
}

// What follows kRoundedStatement (ir/rounded.h) in such a statement. Empty for any other instruction.
llvm::StringRef rounded_operation(const llvm::MachineInstr& instruction);
unsigned least_wait_states(const llvm::MachineInstr& instruction);

// Whether an instruction that is sought may come before this one, within `distance`. `length` says how far
// each counts. So that compile time stays linear, the answer is yes where there are too many ways back to
// search.
bool may_follow(const llvm::MachineInstr& place, unsigned distance,
                llvm::function_ref<unsigned(const llvm::MachineInstr&)> length,
                llvm::function_ref<bool(const llvm::MachineInstr&)> is_sought);

}  // namespace transom::jit::inline ir
