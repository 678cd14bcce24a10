// PTX leaves some floating-point results open. They are settled here, before anything is known of the launch,
// so that no later pass decides them and a specialised kernel gives the same bits as the general one.
//
//   t = a * b; d = t + c          =>   d = fma(a, b, c)          where PTX allows the contraction
//   amdgcn.rcp(x)                 =>   amdgcn.rcp(x) strictfp    not folded if x becomes known
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Support/KnownFPClass.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/ir/sources.h"
#include "ptx-jit/ir/wave.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;

bool may_fuse(const Instruction& operation) {
  return llvm::isa<llvm::BinaryOperator>(operation) && llvm::isa<llvm::FPMathOperator>(operation) &&
         operation.hasAllowContract();
}

// Fuses a sum with a product of the same block that nothing else needs.
void fuse(Instruction& sum) {
  using namespace llvm::PatternMatch;
  const bool subtracts = sum.getOpcode() == Instruction::FSub;
  for (const unsigned side : {0, 1}) {
    llvm::Value* term = sum.getOperand(side);
    const auto skip_register = [&] { match(term, m_OneUse(m_BitCast(m_OneUse(m_BitCast(m_Value(term)))))); };
    skip_register();
    const bool is_negated = match(term, m_OneUse(m_FNeg(m_Value(term))));
    skip_register();
    auto* product = llvm::dyn_cast<Instruction>(term);
    if (product == nullptr || product->getOpcode() != Instruction::FMul || !may_fuse(*product) ||
        !product->hasOneUse() || product->getParent() != sum.getParent() ||
        product->getType() != sum.getType())
      continue;
    llvm::IRBuilder<> builder(&sum);
    const auto negated_if = [&](bool condition, llvm::Value* value) {
      return condition ? builder.CreateFNeg(value) : value;
    };
    sum.replaceAllUsesWith(builder.CreateIntrinsic(
        llvm::Intrinsic::fma, {sum.getType()},
        {negated_if(is_negated != (subtracts && side == 1), product->getOperand(0)), product->getOperand(1),
         negated_if(subtracts && side == 0, sum.getOperand(1 - side))}));
    return;
  }
}

bool is_arithmetic(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return llvm::isa<llvm::BinaryOperator>(value) ||
         (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fma);
}

bool flushes_operands(const llvm::Value* value) {
  return value->getType()->isFloatTy() && (is_arithmetic(value) || is_extreme(value));
}

bool flushes(const llvm::Function& function) {
  return function.getDenormalMode(llvm::APFloat::IEEEsingle()) != llvm::DenormalMode::getIEEE();
}

// A factor that turns out to be one removes the operation, and with it the flushing that the mode does. So do
// an extreme of equal numbers, and a conversion back from a double.
void keep_flushing(llvm::Function& function) {
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const bool may_vanish = flushes_operands(&instruction) ||
                            (llvm::isa<llvm::FPTruncInst>(instruction) && instruction.getType()->isFloatTy());
    if (!may_vanish || llvm::all_of(instruction.users(), flushes_operands)) continue;
    llvm::IRBuilder<> builder(instruction.getNextNode());
    llvm::Value* flushed = builder.CreateUnaryIntrinsic(llvm::Intrinsic::canonicalize, &instruction);
    instruction.replaceUsesWithIf(flushed, [&](const llvm::Use& use) { return use.getUser() != flushed; });
  }
}

// A conversion to an integer truncates anyway.
void skip_truncation(Instruction& conversion) {
  using namespace llvm::PatternMatch;
  using namespace llvm::Intrinsic;
  llvm::Value* number = nullptr;
  const auto truncated = m_Intrinsic<llvm::Intrinsic::trunc>(m_Value(number));
  if (match(&conversion, m_CombineOr(m_Intrinsic<fptosi_sat>(truncated), m_Intrinsic<fptoui_sat>(truncated))))
    conversion.setOperand(0, number);
}

constexpr llvm::StringLiteral kShield = "transom.shield.";

// Whether specialisation could make a constant of it.
bool may_become_constant(const llvm::Value* value, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 6;
  const auto* operation = llvm::dyn_cast<Instruction>(value);
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(value))
    return load->getPointerAddressSpace() == llvm::AMDGPUAS::CONSTANT_ADDRESS;
  return operation == nullptr ||
         (depth < kMaxDepth && !llvm::isa<llvm::PHINode>(value) &&
          llvm::all_of(
              operation->operand_values(),
              [&](const llvm::Value* operand) { return may_become_constant(operand, depth + 1); }));
}

// LLVM folds an extreme of a signalling NaN to a NaN. The back end would make such an operand quiet anyway.
void quiet_constant_operands(Instruction& extreme) {
  using namespace llvm::PatternMatch;
  if (!is_extreme(&extreme)) return;
  llvm::IRBuilder<> builder(&extreme);
  for (llvm::Use& operand : llvm::cast<llvm::CallInst>(extreme).args()) {
    if (!match(operand.get(), m_NonNaN()) && may_become_constant(operand))
      operand.set(builder.CreateUnaryIntrinsic(llvm::Intrinsic::canonicalize, operand));
  }
}

// They flush in any mode, and LLVM forgets that a subnormal then gives an infinity.
bool is_reciprocal(const llvm::Value* value) {
  return intrinsic_of(value) == llvm::Intrinsic::amdgcn_rcp ||
         intrinsic_of(value) == llvm::Intrinsic::amdgcn_rsq;
}

// LLVM folds these as if the mode kept subnormals.
bool ignores_mode(const Instruction& operation) {
  using namespace llvm::Intrinsic;
  if (const auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(&operation))
    return comparison->getPredicate() != llvm::CmpInst::FCMP_ORD &&
           comparison->getPredicate() != llvm::CmpInst::FCMP_UNO;
  const ID id = intrinsic_of(&operation);
  return llvm::isa<llvm::FPExtInst>(operation) || id == llvm::Intrinsic::sqrt ||
         id == llvm::Intrinsic::ceil || id == llvm::Intrinsic::floor ||
         (id == llvm::Intrinsic::fma && may_become_constant(&operation));
}

bool is_large_integer(const llvm::Value* value) {
  if (!llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(value)) return false;
  const auto* conversion = llvm::cast<Instruction>(value);
  return llvm::ComputeMaxSignificantBits(conversion->getOperand(0), conversion->getDataLayout()) > 16;
}

// LLVM takes a half for exact if the integer that it came from has few digits, however large that is.
bool may_overflow_unseen(const Instruction& operation) {
  return llvm::isa<llvm::FPTruncInst>(operation) && operation.getType()->isHalfTy() &&
         may_come_from(operation.getOperand(0), is_large_integer,
                       llvm::IsaPred<llvm::BitCastInst, llvm::FPTruncInst, llvm::FPExtInst, llvm::SelectInst,
                                     llvm::PHINode>);
}

// LLVM also takes x * -1 for -x, and so on, which is not what the hardware makes of a double's NaN.
void shield_operands(Instruction& operation) {
  const bool has_doubles = operation.getType()->isDoubleTy() && is_arithmetic(&operation);
  if (!has_doubles && !is_reciprocal(&operation) && !may_overflow_unseen(operation) &&
      !(flushes(*operation.getFunction()) && ignores_mode(operation)))
    return;
  llvm::IRBuilder<> builder(&operation);
  for (llvm::Use& operand : operation.operands()) {
    llvm::Type* type = operand->getType();
    if (has_doubles ? !type->isDoubleTy() || llvm::isa<llvm::Constant>(operand) : !type->isFloatTy())
      continue;
    const std::string name = (kShield + llvm::Twine(type->getScalarSizeInBits())).str();
    llvm::CallInst* opaque =
        builder.CreateCall(operation.getModule()->getOrInsertFunction(name, type, type), {operand});
    opaque->setDoesNotAccessMemory();
    opaque->setDoesNotThrow();
    opaque->addFnAttr(llvm::Attribute::WillReturn);
    operand.set(opaque);
  }
}

bool folds_with_nans(const llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value);
  if (constant == nullptr) return false;
  const llvm::APFloat& number = constant->getValueAPF();
  return !number.isFiniteNonZero() || constant->isExactlyValue(1) ||
         (number.isNegative() && number.getExactLog2Abs() != INT_MIN);
}

// The back end folds too.
llvm::Value* unshielded(llvm::CallInst& shield) {
  llvm::IRBuilder<> builder(&shield);
  const Expr value(builder, shield.getArgOperand(0));
  auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value.ir());
  if (value.bits() == 64) return folds_with_nans(value.ir()) ? hidden(builder, constant) : value.ir();
  if (constant != nullptr)
    return constant->getValueAPF().isDenormal() ? value.like(constant->isNegative() ? -0.0 : 0.0).ir()
                                                : constant;
  if (llvm::none_of(shield.users(), is_reciprocal)) return value.ir();
  const llvm::KnownFPClass known = llvm::computeKnownFPClass(value.ir(), shield.getDataLayout());
  const bool misleads = (known.isKnownNeverPosZero() && !known.isKnownNeverPosSubnormal()) ||
                        (known.isKnownNeverNegZero() && !known.isKnownNeverNegSubnormal());
  return (misleads ? opaque_copies({value})[0] : value).ir();
}

}  // namespace

void settle_floats(llvm::Function& function) {
  for (Instruction& instruction : llvm::instructions(function)) {
    if (may_fuse(instruction) && instruction.getOpcode() != Instruction::FMul) fuse(instruction);
    skip_truncation(instruction);
    quiet_constant_operands(instruction);
    // LLVM would fold it exactly, if its operand became a constant.
    if (is_approximation(instruction))
      llvm::cast<llvm::CallInst>(instruction).addFnAttr(llvm::Attribute::StrictFP);
  }
  for (Instruction& instruction : llvm::instructions(function)) {
    if (may_fuse(instruction)) instruction.setHasAllowContract(false);
  }
  for (Instruction& instruction : llvm::instructions(function)) shield_operands(instruction);
  if (flushes(function)) keep_flushing(function);
}

void unshield_floats(llvm::Function& function) {
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::Value* plain = nullptr;
    if (call != nullptr && call->getCalledOperand()->getName().starts_with(kShield)) {
      plain = unshielded(*call);
    } else if (instruction.getType()->isDoubleTy() && is_arithmetic(&instruction)) {
      plain = llvm::ConstantFoldInstruction(&instruction, function.getDataLayout());
    }
    if (plain == nullptr) continue;
    instruction.replaceAllUsesWith(plain);
    instruction.eraseFromParent();
  }
}

}  // namespace transom::jit::passes
