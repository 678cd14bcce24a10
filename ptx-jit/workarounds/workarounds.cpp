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

// On gfx9 and gfx12 a release writes back L2 and must wait for that. LLVM does not count the write-back as
// outstanding, so it drops the wait unless the wave happens to have an access in flight. An explicit wait
// stays.
void wait_for_write_back(llvm::Instruction& instruction, const Gpu& gpu) {
  constexpr uint32_t kWaitForVectorMemory = 0x0f70;
  const auto scope = llvm::getAtomicSyncScopeID(&instruction);
  const llvm::SyncScope::ID device = instruction.getContext().getOrInsertSyncScopeID("agent");
  if ((scope != device && scope != llvm::SyncScope::System) || !remove_release(instruction)) return;
  llvm::IRBuilder<> builder(&instruction);
  builder.CreateFence(AtomicOrdering::Release, *scope);
  if (gpu.wave_size == 64) {
    builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_waitcnt, {}, {builder.getInt32(kWaitForVectorMemory)});
  } else {
    builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_wait_storecnt, {}, {builder.getInt16(0)});
  }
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

llvm::Value* hidden_zero(llvm::IRBuilder<>& builder, unsigned bits) {
  return ir::hidden(builder, builder.getIntN(bits, 0));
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

// LLVM divides in fewer bits where both operands have many sign bits. That is wrong for an unsigned operand
// whose upper bits may be ones, and leaves no room for the least value divided by -1. And it divides up to 24
// bits in single precision, which can overshoot above 22.
void keep_division_wide(llvm::Instruction& division) {
  const unsigned width = division.getType()->getScalarSizeInBits();
  if (width != 64 && (width != 32 || llvm::isa<llvm::Constant>(division.getOperand(1)))) return;
  const llvm::DataLayout& layout = division.getModule()->getDataLayout();
  unsigned bits = 0, negatives = 0;
  for (const llvm::Value* operand : division.operands()) {
    bits = std::max(bits, width - llvm::ComputeNumSignBits(operand, layout));
    negatives += !llvm::isKnownNonNegative(operand, layout);
  }
  const unsigned opcode = division.getOpcode();
  const bool signs_matter =
      opcode != llvm::Instruction::SRem && negatives > (opcode == llvm::Instruction::SDiv ? 1 : 0);
  if (signs_matter ? bits > (width == 64 ? 32 : 24) : bits < 23 || bits > 24) return;
  llvm::IRBuilder<> builder(&division);
  division.setOperand(0, builder.CreateXor(division.getOperand(0), hidden_zero(builder, width)));
}

// Whether the condition comes from a loop that has ended before `block`. A compare-and-swap of less than a
// word will become such a loop.
bool comes_from_other_loop(llvm::Value* condition, llvm::BasicBlock& block, const llvm::CycleInfo& cycles) {
  using namespace llvm::PatternMatch;
  const auto is_in_other_loop = [&](const llvm::BasicBlock* source) {
    const llvm::Cycle* cycle = cycles.getCycle(source);
    return cycle != nullptr && !cycle->contains(&block);
  };
  llvm::Value* operand = nullptr;
  if (match(condition, m_Not(m_Value(operand)))) return comes_from_other_loop(operand, block, cycles);
  if (match(condition, m_ExtractValue(m_Value(operand)))) {
    const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(operand);
    if (swap != nullptr && swap->getCompareOperand()->getType()->isIntegerTy(16)) return true;
  }
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(condition);
  if (phi != nullptr && llvm::any_of(phi->blocks(), is_in_other_loop)) return true;
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(condition);
  return instruction != nullptr && is_in_other_loop(instruction->getParent());
}

// LLVM gathers the lanes that leave a loop where their condition is computed. If that is in an inner loop, it
// loses those that left the inner loop early. So the condition is computed anew, in a way that cannot fold.
void recompute_loop_conditions(llvm::Function& function, const llvm::CycleInfo& cycles) {
  for (llvm::BasicBlock& block : function) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional() || cycles.getCycle(&block) == nullptr ||
        !comes_from_other_loop(branch->getCondition(), block, cycles))
      continue;
    llvm::IRBuilder<> builder(branch);
    branch->setCondition(
        builder.CreateAnd(branch->getCondition(), builder.CreateIsNull(hidden_zero(builder, 32))));
  }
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

void recompute_loop_conditions(llvm::Function& function) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  recompute_loop_conditions(function, cycles);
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

void hide_approximated_constants(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (passes::is_approximation(instruction)) hide_constant_operand(llvm::cast<llvm::CallInst>(instruction));
  }
}

void use_saturating_conversions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) use_saturating_conversion(*call);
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

void wait_for_write_backs(llvm::Function& function, const Gpu& gpu) {
  if (gpu.wave_size != 64 && gpu.matrix_unit != MatrixUnit::kRdna4) return;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.isAtomic()) wait_for_write_back(instruction, gpu);
  }
}

}  // namespace transom::jit::workarounds
