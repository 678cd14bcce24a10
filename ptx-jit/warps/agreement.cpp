#include "ptx-jit/warps/agreement.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Support/KnownBits.h>

namespace transom::jit::warps {
namespace {

using llvm::Instruction;
namespace intrinsic = llvm::Intrinsic;

intrinsic::ID intrinsic_of(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr ? call->getIntrinsicID() : intrinsic::not_intrinsic;
}

std::optional<uint64_t> constant_of(const llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return constant != nullptr ? constant->getValue().tryZExtValue() : std::nullopt;
}

template <class Key>
Level level_in(const llvm::DenseMap<Key, Level>& levels, std::type_identity_t<Key> key) {
  const auto found = levels.find(key);
  return found != levels.end() ? found->second : kWaveLevel;
}

template <class Key>
bool lower_in(llvm::DenseMap<Key, Level>& levels, std::type_identity_t<Key> key, Level level) {
  if (level >= level_in(levels, key)) return false;
  levels[key] = level;
  return true;
}

// Whether a condition with this outcome leaves only threads with the same `threadIdx.x / 32`.
bool singles_out_warp(const llvm::Value* condition, bool outcome) {
  const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(condition);
  const auto bound = comparison != nullptr ? constant_of(comparison->getOperand(1)) : std::nullopt;
  if (!bound) return false;
  const auto predicate = outcome ? comparison->getPredicate() : comparison->getInversePredicate();
  const llvm::Value* tested = comparison->getOperand(0);
  const bool is_first_warp = (predicate == llvm::CmpInst::ICMP_ULT && *bound <= 32) ||
                             (predicate == llvm::CmpInst::ICMP_ULE && *bound < 32);
  if (predicate == llvm::CmpInst::ICMP_EQ) {
    const auto* masking = llvm::dyn_cast<llvm::BinaryOperator>(tested);
    if (masking != nullptr && masking->getOpcode() == Instruction::And &&
        (constant_of(masking->getOperand(1)).value_or(0) & 0x3e0) == 0x3e0) {
      tested = masking->getOperand(0);
    }
  } else if (!is_first_warp) {
    return false;
  }
  return intrinsic_of(tested) == intrinsic::amdgcn_workitem_id_x;
}

}  // namespace

Agreement::Agreement(const ControlFlow& flow, Shapes shapes) : flow_(flow), shapes_(shapes) {
  has_rows_ = flow.function().getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL;
  for (const Block* block : flow.blocks()) {
    for (const Instruction& instruction : *block) {
      const intrinsic::ID id = intrinsic_of(&instruction);
      has_rows_ |= id == intrinsic::amdgcn_workitem_id_y || id == intrinsic::amdgcn_workitem_id_z;
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (Block* block : flow.blocks()) {
      for (const Instruction& instruction : *block) {
        if (!instruction.getType()->isVoidTy()) changed |= lower_to(&instruction, evaluate(instruction));
      }
      if (llvm::succ_size(block) > 1) changed |= visit_branch(block);
    }
  }
  for (Block* branch : flow.branches()) {
    if (of_branch(branch) == kWaveLevel) continue;
    for (const Block* block : flow.region(branch)) lower_in(control_levels_, block, of_branch(branch));
  }
}

Level Agreement::of_control(const Block* block) const { return level_in(control_levels_, block); }

Level Agreement::of_value(const llvm::Value* value, const Block* user) const {
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value)) {
    return argument->getArgNo() == 0 ? kWaveLevel : kLaneLevel;
  }
  const auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr) return kWaveLevel;
  Level level = lookup(value);
  if (instruction->getParent() == user) return level;
  for (const llvm::Cycle* cycle = flow_.cycle_of(instruction->getParent());
       cycle != nullptr && !cycle->contains(user); cycle = cycle->getParentCycle()) {
    level = std::min(level, level_in(exit_levels_, cycle));
  }
  return level;
}

Level Agreement::lookup(const llvm::Value* value) const { return level_in(levels_, value); }
bool Agreement::lower_to(const llvm::Value* value, Level level) { return lower_in(levels_, value, level); }

bool Agreement::visit_branch(Block* branch) {
  Level level = of_value(branch->getTerminator()->getOperand(0), branch);
  if (level == kWarpLevel && runs_in_one_warp(branch)) level = kWaveLevel;
  if (!lower_to(branch, level)) return false;
  spread_branch(branch, level);
  return true;
}

void Agreement::spread_branch(Block* branch, Level level) {
  for (const Block* join : flow_.joins(branch)) lower_in(join_levels_, join, level);
  // Lanes can leave a cycle in different rounds unless they meet again within it.
  for (const llvm::Cycle* cycle = flow_.cycle_of(branch); cycle != nullptr; cycle = cycle->getParentCycle()) {
    const auto is_inside = [&](const Block* block) { return cycle->contains(block); };
    if (is_inside(flow_.reunion(branch)) && llvm::all_of(flow_.region(branch), is_inside)) break;
    lower_in(exit_levels_, cycle, level);
  }
}

bool Agreement::runs_in_one_warp(Block* block) const {
  if (has_rows_) return false;
  for (const llvm::DomTreeNode* node = flow_.dominators().getNode(block); node->getIDom() != nullptr;
       node = node->getIDom()) {
    const Block* above = node->getIDom()->getBlock();
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(above->getTerminator());
    if (branch != nullptr && branch->isConditional() &&
        singles_out_warp(branch->getCondition(), branch->getSuccessor(0) == node->getBlock()) &&
        llvm::is_contained(llvm::successors(above), node->getBlock()) &&
        flow_.dominators().dominates(llvm::BasicBlockEdge(above, node->getBlock()), block)) {
      return true;
    }
  }
  return false;
}

Level Agreement::evaluate(const Instruction& instruction) {
  if (derives_index(instruction)) {
    indices_.insert(&instruction);
  } else {
    indices_.erase(&instruction);
  }
  if (llvm::isa<llvm::AllocaInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction))
    return kLaneLevel;
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load != nullptr && load->getPointerAddressSpace() == llvm::AMDGPUAS::PRIVATE_ADDRESS) return kLaneLevel;

  Level level = kWaveLevel;
  for (const llvm::Value* operand : instruction.operands()) {
    level = std::min(level, of_value(operand, instruction.getParent()));
  }
  if (llvm::isa<llvm::PHINode>(instruction)) {
    return std::min(level, level_in(join_levels_, instruction.getParent()));
  }
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) return evaluate_call(*call, level);
  return std::max(level, of_index_use(instruction));
}

Level Agreement::evaluate_call(const llvm::CallInst& call, Level operands) const {
  const auto operand = [&](unsigned index) { return of_value(call.getArgOperand(index), call.getParent()); };
  if (const auto kind = collective_of(call)) {
    if (!has_members(*kind)) return spans_block(*kind) ? kWaveLevel : kWarpLevel;
    if (*kind == Collective::kMatch32 || *kind == Collective::kMatch64) return std::min(operands, kWarpLevel);
    if (!is_shuffle(*kind)) return std::min(operand(0), kWarpLevel);
    const std::optional<uint64_t> control = constant_of(call.getArgOperand(3));
    const bool names_one_lane = *kind == Collective::kShuffleIndex && control && (*control & 31) == 31;
    const Level segment = names_one_lane ? std::countr_zero(*control >> 8 | 32) : kLaneLevel;
    return operand(1) >= kWarpLevel ? operand(1) : std::min(segment, operand(2));
  }
  switch (call.getIntrinsicID()) {
    case intrinsic::amdgcn_workitem_id_y:
    case intrinsic::amdgcn_workitem_id_z: return shapes_ == Shapes::kWholeWarps ? kWarpLevel : kLaneLevel;
    case intrinsic::amdgcn_workitem_id_x:
    case intrinsic::amdgcn_mbcnt_lo:
    case intrinsic::amdgcn_ds_bpermute: return kLaneLevel;
    case intrinsic::not_intrinsic: return call.doesNotAccessMemory() && !call.isConvergent() ? operands : 0;
    default: return operands;
  }
}

// An operation on an index that ignores its n low bits has level n.
Level Agreement::of_index_use(const Instruction& instruction) const {
  if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst>(instruction) ||
      !indices_.contains(instruction.getOperand(0)))
    return kLaneLevel;
  const llvm::Value* other = instruction.getOperand(1);
  const Level limit = std::min(kWarpLevel, of_value(other, instruction.getParent()));
  const llvm::KnownBits bits = llvm::computeKnownBits(other, instruction.getDataLayout());
  switch (instruction.getOpcode()) {
    case Instruction::LShr:
    case Instruction::AShr: return bits.getMinValue().getLimitedValue(limit);
    case Instruction::And:
    case Instruction::UDiv:
    case Instruction::SDiv: return std::min(limit, bits.countMinTrailingZeros());
    case Instruction::ICmp: {
      using llvm::ICmpInst;
      const auto predicate = llvm::cast<ICmpInst>(instruction).getPredicate();
      if (ICmpInst::isEquality(predicate)) return kLaneLevel;
      const bool splits_below = ICmpInst::isLT(predicate) || ICmpInst::isGE(predicate);
      return std::min(limit, splits_below ? bits.countMinTrailingZeros() : bits.countMinTrailingOnes());
    }
    default: return kLaneLevel;
  }
}

bool Agreement::derives_index(const Instruction& instruction) const {
  if (!instruction.getType()->isIntegerTy()) return false;
  const auto is_index = [&](unsigned operand) { return indices_.contains(instruction.getOperand(operand)); };
  const auto is_offset = [&](unsigned operand) {
    const llvm::Value* offset = instruction.getOperand(operand);
    if (of_value(offset, instruction.getParent()) < kWarpLevel) return false;
    return (shapes_ == Shapes::kWholeWarps && !llvm::isa<llvm::Constant>(offset)) ||
           llvm::computeKnownBits(offset, instruction.getDataLayout()).countMinTrailingZeros() >= kWarpLevel;
  };
  switch (instruction.getOpcode()) {
    case Instruction::Call: {
      const intrinsic::ID id = intrinsic_of(&instruction);
      if (id == intrinsic::amdgcn_workitem_id_x) return shapes_ == Shapes::kWholeWarps || !has_rows_;
      return id == intrinsic::amdgcn_mbcnt_lo || id == intrinsic::amdgcn_mbcnt_hi;
    }
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Freeze: return is_index(0);
    case Instruction::Trunc: return is_index(0) && instruction.getType()->getIntegerBitWidth() > kWarpLevel;
    case Instruction::And:
      return is_index(0) && (constant_of(instruction.getOperand(1)).value_or(0) & 31) == 31;
    case Instruction::Add:
    case Instruction::Or: return (is_index(0) && is_offset(1)) || (is_index(1) && is_offset(0));
    case Instruction::Sub: return is_index(0) && is_offset(1);
    default: return false;
  }
}

}  // namespace transom::jit::warps
