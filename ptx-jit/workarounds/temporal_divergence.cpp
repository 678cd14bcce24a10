// Lanes may leave a loop in different rounds, and a scalar register then holds only the last round's value.
// LLVM starts with a vector copy inside the loop, but its peephole and folding passes look through that copy.
// So once they are done, a vector instruction that reads such a register after the loop gets its copy back:
//
//   loop: %s = S_ADD ...                 loop: %s = S_ADD ...
//                                 =>           %v = COPY %s
//   exit: V_MAD %x, %s                   exit: V_MAD %x, %v
#include <llvm/CodeGen/MachineCycleAnalysis.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>

#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;
using RegisterClass = llvm::TargetRegisterClass;

class TemporalDivergencePass : public llvm::MachineFunctionPass {
 public:
  explicit TemporalDivergencePass(const Gpu& gpu) : MachineFunctionPass(identity), gpu_(gpu) {}

  llvm::StringRef getPassName() const override { return "Copy a loop's scalar results for each lane"; }

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.addRequired<llvm::MachineCycleInfoWrapperPass>();
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    cycles_ = &getAnalysis<llvm::MachineCycleInfoWrapperPass>().getCycleInfo();
    registers_ = &function.getRegInfo();
    classes_ = registers_->getTargetRegisterInfo();
    instructions_ = function.getSubtarget().getInstrInfo();
    divergent_exits_.clear();
    for (llvm::MachineBasicBlock& block : function) {
      for (MachineInstr& reader : block) {
        for (MachineOperand& operand : reader.explicit_uses()) {
          if (!reads_after_divergent_exit(operand)) continue;
          if (const RegisterClass* vector = vector_class_for(operand)) copy_in_loop(operand, vector);
        }
      }
    }
    return true;
  }

 private:
  static inline char identity = 0;

  bool is_vector(llvm::Register name) const {
    return name.isVirtual() && classes_->isDivergentRegClass(registers_->getRegClass(name));
  }

  bool has_divergent_exit(const llvm::MachineCycle* loop) {
    const auto [entry, is_new] = divergent_exits_.try_emplace(loop, false);
    if (!is_new) return entry->second;
    llvm::SmallVector<llvm::MachineBasicBlock*> exiting;
    loop->getExitingBlocks(exiting);
    for (const llvm::MachineBasicBlock* block : exiting) {
      for (const MachineInstr& branch : block->terminators())
        entry->second |=
            llvm::is_contained({"SI_LOOP", "SI_IF", "SI_ELSE"}, instructions_->getName(branch.getOpcode()));
    }
    return entry->second;
  }

  bool reads_after_divergent_exit(const MachineOperand& operand) {
    if (!operand.isReg() || operand.isUndef() || !operand.getReg().isVirtual() || is_vector(operand.getReg()))
      return false;
    const MachineInstr* source = registers_->getVRegDef(operand.getReg());
    if (source == nullptr || source->isImplicitDef() || source->isTerminator() ||
        (source->isMoveImmediate() && source->getOperand(1).isImm()))
      return false;
    const MachineInstr& reader = *operand.getParent();
    const llvm::MachineBasicBlock* place =
        reader.isPHI() ? reader.getOperand(operand.getOperandNo() + 1).getMBB() : reader.getParent();
    for (const llvm::MachineCycle* loop = cycles_->getCycle(source->getParent());
         loop != nullptr && !loop->contains(place); loop = loop->getParentCycle()) {
      if (has_divergent_exit(loop)) return true;
    }
    return false;
  }

  // Null if the operand must be scalar. It is then a mask, which has a bit for each lane already.
  const RegisterClass* vector_class_for(const MachineOperand& operand) const {
    const MachineInstr& reader = *operand.getParent();
    if (reader.isCopy() || reader.isPHI()) {
      const llvm::Register result = reader.getOperand(0).getReg();
      if (result.isVirtual()) return is_vector(result) ? registers_->getRegClass(result) : nullptr;
    }
    const unsigned bits =
        operand.getSubReg() != 0
            ? classes_->getSubRegIdxSize(operand.getSubReg())
            : classes_->getRegSizeInBits(*registers_->getRegClass(operand.getReg())).getFixedValue();
    const std::string name =
        bits == 32 ? "VGPR_32"
                   : "VReg_" + std::to_string(bits) + (gpu_.has_accumulation_registers ? "_Align2" : "");
    const auto found = llvm::find_if(classes_->regclasses(), [&](const RegisterClass* each) {
      return name == classes_->getRegClassName(each);
    });
    if (found == classes_->regclass_end()) return nullptr;
    if (reader.isCopy())
      return classes_->isDivergentRegClass(classes_->getMinimalPhysRegClass(reader.getOperand(0).getReg()))
                 ? *found
                 : nullptr;
    if (reader.isRegSequence() || reader.isInsertSubreg())
      return is_vector(reader.getOperand(0).getReg()) ? *found : nullptr;
    const RegisterClass* allowed =
        reader.getRegClassConstraint(operand.getOperandNo(), instructions_, classes_);
    return allowed != nullptr ? classes_->getCommonSubClass(allowed, *found) : nullptr;
  }

  void copy_in_loop(MachineOperand& operand, const RegisterClass* vector) const {
    MachineInstr& source = *registers_->getVRegDef(operand.getReg());
    llvm::MachineBasicBlock& block = *source.getParent();
    const llvm::Register copy = registers_->createVirtualRegister(vector);
    registers_->clearKillFlags(operand.getReg());
    BuildMI(block, block.SkipPHIsLabelsAndDebug(std::next(source.getIterator())), source.getDebugLoc(),
            instructions_->get(llvm::TargetOpcode::COPY), copy)
        .addReg(operand.getReg(), {}, operand.getSubReg());
    operand.setReg(copy);
    operand.setSubReg(0);
  }

  const Gpu& gpu_;
  const llvm::MachineCycleInfo* cycles_ = nullptr;
  llvm::MachineRegisterInfo* registers_ = nullptr;
  const llvm::TargetRegisterInfo* classes_ = nullptr;
  const llvm::TargetInstrInfo* instructions_ = nullptr;
  llvm::DenseMap<const llvm::MachineCycle*, bool> divergent_exits_;
};

}  // namespace

llvm::Pass* create_temporal_divergence_pass(const Gpu& gpu) { return new TemporalDivergencePass(gpu); }

}  // namespace transom::jit::workarounds
