// Neighbours that round alike share their changes of mode:
//
//   INLINEASM "transom.rounded add 32 2", v0, v1, v2        s_round_mode 10
//   INLINEASM "transom.rounded mul 32 2", v3, v0, v4   =>   v_add_f32 v0, v1, v2
//                                                           v_mul_f32 v3, v0, v4
//                                                           s_round_mode 0
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/passes/passes.h"
#include "support/text.h"

namespace transom::jit::passes {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

class RoundingPass : public llvm::MachineFunctionPass {
 public:
  explicit RoundingPass(const Gpu& gpu) : MachineFunctionPass(identity), gpu_(gpu) {}

  llvm::StringRef getPassName() const override { return "Expand directed rounding"; }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    for (MachineBasicBlock& block : function) expand_in(block);
    return true;
  }

 private:
  static constexpr unsigned kNearest = 0;
  static inline char identity = 0;

  void expand_in(MachineBasicBlock& block) {
    unsigned current = kNearest;
    const auto round = [&](MachineBasicBlock::iterator place, unsigned wanted) {
      if (std::exchange(current, wanted) != wanted) set_mode(block, place, wanted);
    };
    for (MachineInstr& instruction : llvm::make_early_inc_range(block)) {
      const llvm::StringRef statement = rounded_operation(instruction);
      if (statement.empty()) {
        round(instruction, kNearest);
        continue;
      }
      llvm::SmallVector<llvm::StringRef, 3> words;
      statement.split(words, ' ');
      round(instruction, std::stoul(words[2].str()));
      replace(instruction, text("V_{}_F{}", words[0].upper(), words[1].str()));
    }
    round(block.end(), kNearest);
  }

  void set_mode(MachineBasicBlock& block, MachineBasicBlock::iterator place, unsigned rounding) {
    constexpr unsigned kModeRegister = 1;
    constexpr unsigned kRoundingField = kModeRegister | (4 - 1) << 11;  // Its low four bits.
    const unsigned both_precisions = rounding | rounding << 2;
    if (gpu_.has_round_mode_instruction) {
      BuildMI(block, place, llvm::DebugLoc(), opcode_named(*block.getParent(), "S_ROUND_MODE"))
          .addImm(both_precisions);
    } else {
      BuildMI(block, place, llvm::DebugLoc(), opcode_named(*block.getParent(), "S_SETREG_IMM32_B32"))
          .addImm(both_precisions)
          .addImm(kRoundingField);
    }
  }

  void replace(MachineInstr& statement, const std::string& name) {
    constexpr int64_t kNoModifier = 0;
    // gfx12 encodes these two anew, and LLVM has other names for them there.
    const bool is_new = gpu_.has_short_double_encodings && (name == "V_ADD_F64" || name == "V_MUL_F64");
    const llvm::MachineInstrBuilder made =
        BuildMI(*statement.getParent(), statement, statement.getDebugLoc(),
                opcode_named(*statement.getMF(), name + (is_new ? "_pseudo_e64" : "_e64")));
    for (const llvm::MachineOperand& operand : statement.operands()) {
      if (!operand.isReg() || operand.isImplicit()) continue;
      if (operand.isUse()) made.addImm(kNoModifier);
      made.add(operand);
    }
    made.addImm(kNoModifier).addImm(kNoModifier);  // For clamping, and for scaling the result.
    statement.eraseFromParent();
  }

  const Gpu& gpu_;
};

}  // namespace

llvm::Pass* create_rounding_pass(const Gpu& gpu) { return new RoundingPass(gpu); }

}  // namespace transom::jit::passes
