// AMD's GPUs have no integer division, and LLVM's takes 20 to 35 instructions. Indices are mostly short
// enough for single precision, and a uniform one can be tested cheaply:
//
//   q = a / b   =>   q = uint((a + 0.5) * rcp(b));  if (a >= 2^21) q = a / b
//
// (a + 0.5) / b is at least 0.5 / b from a whole number, and the error is at most 3 * 2^-24 of itself.
// For b = 0 it saturates to all ones, as NVIDIA's division does.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>

#include "ptx-jit/ir/divergence.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;
using llvm::Value;
using namespace llvm::PatternMatch;
namespace intrinsic = llvm::Intrinsic;

constexpr unsigned kShortBits = 21;

// Lowering's choices of all ones for a divisor of zero. Empty if the division has any other use.
std::vector<llvm::SelectInst*> guards_of(Value* division, const Value* divisor) {
  if (division->hasOneUse() && llvm::isa<llvm::FreezeInst>(division->user_back()))
    division = division->user_back();
  std::vector<llvm::SelectInst*> guards;
  for (llvm::User* user : division->users()) {
    if (!match(user, m_Select(m_SpecificICmp(llvm::CmpInst::ICMP_EQ, m_Specific(divisor), m_Zero()),
                              m_AllOnes(), m_Specific(division))))
      return {};
    guards.push_back(llvm::cast<llvm::SelectInst>(user));
  }
  return guards;
}

// Or a remainder.
struct Division {
  explicit Division(Instruction& operation)
      : operation(&operation),
        is_signed(operation.getOpcode() == Instruction::SDiv || operation.getOpcode() == Instruction::SRem) {
    Value* divisor = nullptr;
    if (match(operation.getOperand(1), m_UMax(m_Value(divisor), m_One())))
      guards = guards_of(&operation, divisor);
  }

  // Earlier changes may have replaced these.
  Value* dividend() const { return operation->getOperand(0); }
  Value* divisor() const {
    Value* nonzero = operation->getOperand(1);
    return guards.empty() ? nonzero : llvm::cast<llvm::User>(nonzero)->getOperand(0);
  }

  bool is_surely_short() const {
    const auto known = [&](Value* value) {
      return llvm::computeKnownBits(value, operation->getDataLayout());
    };
    return known(dividend()).countMaxActiveBits() <= kShortBits &&
           (!is_signed || known(divisor()).isNonNegative());
  }

  Instruction* operation;
  bool is_signed;
  std::vector<llvm::SelectInst*> guards;
  bool is_uniform = false;
  bool is_tested = false;
  size_t leader = 0;  // The first of those that have the same quotient.
  Value* quotient = nullptr;
};

Value* emit_quotient(const Division& division) {
  llvm::IRBuilder<> builder(division.operation);
  const Expr a(builder, division.dividend()), b(builder, division.divisor());
  const Expr real = (a.to_float(32) + 0.5) * b.to_float(32).apply(intrinsic::amdgcn_rcp);
  Expr quick = a.with(builder.CreateIntrinsic(intrinsic::fptoui_sat, {a.type(), real.type()}, {real.ir()}));
  if (division.is_uniform) quick = quick.apply(intrinsic::amdgcn_readfirstlane);
  if (!division.is_tested) return quick.ir();

  llvm::BasicBlock* before = builder.GetInsertBlock();
  Value* is_long = builder.CreateFreeze(((division.is_signed ? a | b : a) >= 1U << kShortBits).ir());
  Instruction* end =
      llvm::SplitBlockAndInsertIfThen(is_long, division.operation, false,
                                      llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(end);
  const Expr exact = a.as_signed(division.is_signed) / maximum(b, 1);
  const Expr slow = select(b != 0, exact.with(builder.CreateFreeze(exact.ir())), -1);
  builder.SetInsertPoint(division.operation);
  llvm::PHINode* quotient = builder.CreatePHI(a.type(), 2);
  quotient->addIncoming(quick.ir(), before);
  quotient->addIncoming(slow.ir(), end->getParent());
  return quotient;
}

void use_quotient(const Division& division, Value* quotient) {
  llvm::IRBuilder<> builder(division.operation);
  if (const unsigned opcode = division.operation->getOpcode();
      opcode == Instruction::URem || opcode == Instruction::SRem) {
    division.operation->replaceAllUsesWith(
        builder.CreateSub(division.dividend(), builder.CreateMul(quotient, division.divisor())));
  } else {
    division.operation->replaceAllUsesWith(quotient);
    for (llvm::SelectInst* guard : division.guards) guard->replaceAllUsesWith(quotient);
  }
}

std::vector<Division> find_divisions(llvm::Function& function, const Target& target) {
  std::vector<Division> all, chosen;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isIntDivRem() && instruction.getType()->isIntegerTy(32) &&
        !llvm::isa<llvm::Constant>(instruction.getOperand(1)))
      all.emplace_back(instruction);
  }
  if (all.empty()) return {};
  const Variation analyses(function, target);
  std::map<std::tuple<Value*, Value*, bool>, size_t> leaders;
  for (Division& division : all) {
    division.is_uniform = !analyses.lanes.isDivergent(division.operation);
    division.is_tested = !division.is_surely_short();
    // In a loop, the back end hoists half of its own instructions.
    const llvm::Loop* loop = analyses.loops.getLoopFor(division.operation->getParent());
    const bool is_hoisted = loop != nullptr && loop->isLoopInvariant(division.divisor());
    if (division.is_tested && (!division.is_uniform || is_hoisted)) continue;
    const auto [leader, is_first] =
        leaders.try_emplace({division.dividend(), division.divisor(), division.is_signed}, chosen.size());
    if (!is_first && (!division.is_uniform ||
                      !analyses.dominators.dominates(chosen[leader->second].operation, division.operation)))
      leader->second = chosen.size();
    division.leader = leader->second;
    chosen.push_back(division);
  }
  return chosen;
}

}  // namespace

void shorten_divisions(llvm::Function& function, const Target& target) {
  std::vector<Division> divisions = find_divisions(function, target);
  for (Division& division : divisions) {
    Value*& quotient = divisions[division.leader].quotient;
    if (quotient == nullptr) quotient = emit_quotient(division);
    use_quotient(division, quotient);
  }
}

}  // namespace transom::jit::passes
