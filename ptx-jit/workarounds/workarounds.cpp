#include "ptx-jit/workarounds/workarounds.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::workarounds {
namespace {

using llvm::AtomicOrdering;

// The hardware's conversions to 32 bits saturate and turn NaN into zero. This late, only a constant or
// converted operand could let LLVM exploit the cases in which the plain conversion is undefined.
void use_saturating_conversion(llvm::IntrinsicInst& call) {
  const bool is_signed = call.getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
  if ((!is_signed && call.getIntrinsicID() != llvm::Intrinsic::fptoui_sat) ||
      !call.getType()->isIntegerTy(32))
    return;
  llvm::Value* source = call.getArgOperand(0);
  if (llvm::isa<llvm::Constant, llvm::SIToFPInst, llvm::UIToFPInst>(source)) return;
  llvm::IRBuilder<> builder(&call);
  call.replaceAllUsesWith(builder.CreateFreeze(is_signed ? builder.CreateFPToSI(source, call.getType())
                                                         : builder.CreateFPToUI(source, call.getType())));
  call.eraseFromParent();
}

// Told that a truncation loses nothing, the back end would convert the 64 bits, by a long sequence.
void keep_conversion_short(llvm::Instruction& conversion) {
  if (auto* source = llvm::dyn_cast<llvm::TruncInst>(conversion.getOperand(0)))
    source->dropPoisonGeneratingFlags();
}

// The back end would move both predicates into vector registers to choose between them.
void combine_predicates(llvm::SelectInst& choice) {
  if (!choice.getType()->isIntegerTy(1) || llvm::any_of(choice.operands(), llvm::IsaPred<llvm::Constant>))
    return;
  llvm::IRBuilder<> builder(&choice);
  const auto side = [&](llvm::Value* condition, llvm::Value* value) {
    return builder.CreateAnd(condition, builder.CreateFreeze(value));
  };
  llvm::Value* if_true = side(choice.getCondition(), choice.getTrueValue());
  choice.replaceAllUsesWith(
      builder.CreateOr(if_true, side(builder.CreateNot(choice.getCondition()), choice.getFalseValue())));
  choice.eraseFromParent();
}

// Takes the release out of an ordering, and says whether there was one.
bool remove_release(llvm::Instruction& instruction) {
  const auto weaken = [](AtomicOrdering ordering, auto set) {
    if (!llvm::isReleaseOrStronger(ordering)) return false;
    set(ordering == AtomicOrdering::Release ? AtomicOrdering::Monotonic : AtomicOrdering::Acquire);
    return true;
  };
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return weaken(store->getOrdering(),
                  [&](AtomicOrdering) { store->setOrdering(AtomicOrdering::Monotonic); });
  }
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return weaken(update->getOrdering(), [&](AtomicOrdering rest) { update->setOrdering(rest); });
  }
  if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return weaken(swap->getSuccessOrdering(), [&](AtomicOrdering rest) { swap->setSuccessOrdering(rest); });
  }
  auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction);
  return fence != nullptr &&
         weaken(fence->getOrdering(), [&](AtomicOrdering rest) { fence->setOrdering(rest); });
}

// On gfx9 a release writes back L2 and must wait for that. LLVM does not count the write-back as
// outstanding, so it drops the wait unless the wave happens to have an access in flight. An explicit wait
// stays.
void wait_for_write_back(llvm::Instruction& instruction) {
  constexpr uint32_t kWaitForVectorMemory = 0x0f70;
  const auto scope = llvm::getAtomicSyncScopeID(&instruction);
  const llvm::SyncScope::ID device = instruction.getContext().getOrInsertSyncScopeID("agent");
  if ((scope != device && scope != llvm::SyncScope::System) || !remove_release(instruction)) return;
  llvm::IRBuilder<> builder(&instruction);
  builder.CreateFence(AtomicOrdering::Release, *scope);
  builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_waitcnt, {}, {builder.getInt32(kWaitForVectorMemory)});
  const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction);
  if (fence != nullptr && fence->getOrdering() == AtomicOrdering::Monotonic) instruction.eraseFromParent();
}

// LLVM sinks a load into a later block unless something that may store follows it, and takes neither a fence
// nor a barrier for that. This counts as a store in machine code alone, so uniform loads may still be scalar.
void keep_loads_before(llvm::FenceInst& fence) {
  if (!llvm::isReleaseOrStronger(fence.getOrdering())) return;
  llvm::IRBuilder<> builder(&fence);
  auto* signature = llvm::FunctionType::get(builder.getVoidTy(), false);
  builder.CreateCall(llvm::InlineAsm::get(signature, "", "~{memory}", true))
      ->setOnlyAccessesInaccessibleMemory();
}

// LLVM selects `0 - x` as `-x`, which for a zero has the wrong sign. It makes that subtraction from these
// too.
void keep_positive_zero(llvm::Instruction& instruction) {
  using namespace llvm::PatternMatch;
  unsigned index = 0;
  if (match(&instruction, m_FAdd(m_Value(), m_PosZeroFP()))) {
    index = 1;
  } else if (match(&instruction,
                   m_Intrinsic<llvm::Intrinsic::fma>(m_Value(), m_SpecificFP(-1), m_PosZeroFP()))) {
    index = 2;
  } else if (!match(&instruction, m_FSub(m_PosZeroFP(), m_Value()))) {
    return;
  }
  if (instruction.getType()->getPrimitiveSizeInBits() > 64) return;
  llvm::IRBuilder<> builder(&instruction);
  instruction.setOperand(index, ir::hidden(builder, llvm::Constant::getNullValue(instruction.getType())));
}

// The back end would fold it exactly, and so differ from the same kernel with a variable operand.
void hide_constant_operand(llvm::CallInst& approximation) {
  approximation.removeFnAttr(llvm::Attribute::StrictFP);
  auto* operand = llvm::dyn_cast<llvm::Constant>(approximation.getArgOperand(0));
  llvm::IRBuilder<> builder(&approximation);
  if (operand != nullptr) approximation.setArgOperand(0, ir::hidden(builder, operand));
}

// The back end takes any NaN for another, and so drops a choice between a negative number's root and a NaN.
void hide_nan_beside_root(llvm::SelectInst& choice) {
  using namespace llvm::PatternMatch;
  for (const unsigned side : {1, 2}) {
    const llvm::APFloat* nan = nullptr;
    if (!match(choice.getOperand(side), m_APFloat(nan)) || !nan->isNaN() ||
        !match(choice.getOperand(3 - side), m_Sqrt(m_Value())))
      continue;
    llvm::IRBuilder<> builder(&choice);
    llvm::Value* hidden = ir::hidden(builder, llvm::ConstantFP::get(choice.getContext(), *nan));
    const auto* vector = llvm::dyn_cast<llvm::VectorType>(choice.getType());
    choice.setOperand(
        side, vector != nullptr ? builder.CreateVectorSplat(vector->getElementCount(), hidden) : hidden);
  }
}

// LLVM divides operands of up to 24 bits in single precision, which can overshoot above 22.
void keep_division_wide(llvm::Instruction& division) {
  const unsigned width = division.getType()->getScalarSizeInBits();
  if (width != 64 && (width != 32 || llvm::isa<llvm::Constant>(division.getOperand(1)))) return;
  unsigned bits = 0;
  for (const llvm::Value* operand : division.operands())
    bits = std::max(bits, width - llvm::ComputeNumSignBits(operand, division.getDataLayout()));
  if (bits < 23 || bits > 24) return;
  llvm::IRBuilder<> builder(&division);
  division.setOperand(
      0, builder.CreateXor(division.getOperand(0), ir::hidden(builder, builder.getIntN(width, 0))));
}

// The same value, behind a side effect that LLVM will neither merge with another nor move past one.
llvm::Value* in_program_order(llvm::Value* word, llvm::Instruction* place) {
  llvm::Type* type = word->getType();
  auto* identity = llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false), "", "=v,0", true);
  llvm::CallInst* call = llvm::IRBuilder<>(place).CreateCall(identity, {word});
  call->setOnlyAccessesInaccessibleMemory();
  return call;
}

}  // namespace

bool has_irreducible_loop(llvm::Function& function) {
  if (function.isDeclaration()) return false;
  llvm::CycleInfo cycles;
  cycles.compute(function);
  return llvm::any_of(function, [&](const llvm::BasicBlock& block) {
    const llvm::Cycle* cycle = cycles.getCycle(&block);
    return cycle != nullptr && !cycle->isReducible();
  });
}

// Back edges that end at one header become loops within one another, and LLVM then loses the header's
// predicates for the lanes that leave the inner loop early. So a loop gets one latch, which cannot be
// removed.
void keep_single_latches(llvm::Function& function) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  std::vector<std::pair<llvm::BasicBlock*, llvm::SmallSetVector<llvm::BasicBlock*, 2>>> loops;
  for (llvm::BasicBlock& header : function) {
    const llvm::Cycle* cycle = cycles.getCycle(&header);
    if (cycle == nullptr || cycle->getHeader() != &header) continue;
    auto& latches = loops.emplace_back(&header, llvm::SmallSetVector<llvm::BasicBlock*, 2>()).second;
    for (llvm::BasicBlock* source : llvm::predecessors(&header)) {
      if (cycle->contains(source)) latches.insert(source);
    }
  }
  for (auto& [header, latches] : loops) {
    llvm::BasicBlock* latch =
        latches.size() == 1 ? latches[0] : llvm::SplitBlockPredecessors(header, latches.getArrayRef(), "");
    if (latch->getSingleSuccessor() != nullptr && latch->hasNPredecessorsOrMore(2))
      llvm::IRBuilder<>(latch->getTerminator()).CreateIntrinsic(llvm::Intrinsic::sideeffect, {});
  }
}

// LLVM cannot spill the registers of whole-wave mode. So in a block with many such results, each region ends
// before the next starts.
void serialise_whole_wave_code(llvm::Function& function) {
  constexpr size_t kMaxResults = 32;
  for (llvm::BasicBlock& block : function) {
    std::vector<llvm::Instruction*> inputs;
    std::vector<llvm::Instruction*> results;
    for (llvm::Instruction& instruction : block) {
      const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (call == nullptr) continue;
      if (call->getIntrinsicID() == llvm::Intrinsic::amdgcn_set_inactive) inputs.push_back(&instruction);
      if (call->getIntrinsicID() == llvm::Intrinsic::amdgcn_strict_wwm) results.push_back(&instruction);
    }
    if (results.size() <= kMaxResults) continue;
    for (llvm::Instruction* input : inputs)
      input->setOperand(0, in_program_order(input->getOperand(0), input));
    for (llvm::Instruction* result : results) {
      llvm::Value* ordered = in_program_order(result, result->getNextNode());
      result->replaceUsesWithIf(ordered, [&](const llvm::Use& use) { return use.getUser() != ordered; });
    }
  }
}

void hide_constants(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (passes::is_approximation(instruction)) hide_constant_operand(llvm::cast<llvm::CallInst>(instruction));
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) hide_nan_beside_root(*choice);
  }
}

void guide_selection(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
      use_saturating_conversion(*call);
    } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
      combine_predicates(*choice);
    } else if (llvm::isa<llvm::UIToFPInst, llvm::SIToFPInst>(instruction)) {
      keep_conversion_short(instruction);
    }
  }
}

void keep_positive_zeros(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) keep_positive_zero(instruction);
}

void keep_divisions_wide(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isIntDivRem() && !instruction.getType()->isVectorTy()) keep_division_wide(instruction);
  }
}

void keep_loads_before_fences(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction)) keep_loads_before(*fence);
  }
}

void wait_for_write_backs(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.isAtomic()) wait_for_write_back(instruction);
  }
}

}  // namespace transom::jit::workarounds
