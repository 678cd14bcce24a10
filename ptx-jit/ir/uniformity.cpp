#include "ptx-jit/ir/uniformity.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Support/KnownBits.h>

namespace transom::jit::inline ir {
namespace {

using llvm::Instruction;
namespace intrinsic = llvm::Intrinsic;

std::optional<uint64_t> constant_of(const llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return constant != nullptr ? constant->getValue().tryZExtValue() : std::nullopt;
}

template <class Key>
Uniformity uniformity_in(const llvm::DenseMap<Key, Uniformity>& known, std::type_identity_t<Key> key) {
  const auto found = known.find(key);
  return found != known.end() ? found->second : kWaveUniform;
}

template <class Key>
bool lower_in(llvm::DenseMap<Key, Uniformity>& known, std::type_identity_t<Key> key, Uniformity uniformity) {
  if (uniformity >= uniformity_in(known, key)) return false;
  known[key] = uniformity;
  return true;
}

// Whether a condition with this outcome leaves only threads with the same `threadIdx.x / 32`.
bool singles_out_warp(const llvm::Value* condition, bool outcome) {
  constexpr uint64_t kWarpNumberBits = 0x3e0;  // Of a thread's index, which is below 1024.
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
        (constant_of(masking->getOperand(1)).value_or(0) & kWarpNumberBits) == kWarpNumberBits) {
      tested = masking->getOperand(0);
    }
  } else if (!is_first_warp) {
    return false;
  }
  return intrinsic_of(tested) == intrinsic::amdgcn_workitem_id_x;
}

bool is_block_index(const llvm::BinaryOperator& sum) {
  const auto is_first_block = [](const llvm::Value* term) {
    return llvm::isa<llvm::LoadInst>(term) && llvm::cast<Instruction>(term)->hasMetadata(kFirstBlockTag);
  };
  const auto is_workgroup = [](const llvm::Value* term) {
    return intrinsic_of(term) == intrinsic::amdgcn_workgroup_id_x;
  };
  return llvm::any_of(sum.operands(), is_first_block) && llvm::any_of(sum.operands(), is_workgroup);
}

// Of the value as an unsigned number. One that may have overflowed gets the greatest of its type.
llvm::APInt largest_value(const llvm::Value* value, const BlockRule& rule, int depth = 0) {
  constexpr int kMaxDepth = 8;
  llvm::APInt plain = llvm::computeConstantRange(value, false).getUnsignedMax();
  const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
  if (operation == nullptr || depth == kMaxDepth) return plain;
  const auto bound = [&](unsigned operand) {
    return largest_value(operation->getOperand(operand), rule, depth + 1);
  };
  switch (operation->getOpcode()) {
    case Instruction::Add:
      if (rule.has_short_grid && is_block_index(*operation)) return {32, BlockRule::kShortGridBlocks - 1};
      [[fallthrough]];
    case Instruction::Or: return bound(0).uadd_sat(bound(1));
    case Instruction::Mul: return bound(0).umul_sat(bound(1));
    case Instruction::Shl: return bound(0).ushl_sat(bound(1));
    default: return plain;
  }
}

bool is_natural(const llvm::Value* value, const llvm::DataLayout& layout, const BlockRule& rule) {
  return llvm::isKnownNonNegative(value, layout) || largest_value(value, rule).isNonNegative();
}

// What nvcc adds to a negative number before it divides by shifting.
bool is_idle_correction(const llvm::Value* value, const llvm::DataLayout& layout, const BlockRule& rule) {
  using namespace llvm::PatternMatch;
  const llvm::Value* number = nullptr;
  const unsigned sign = value->getType()->getScalarSizeInBits() - 1;
  return match(value, m_LShr(m_AShr(m_Value(number), m_SpecificInt(sign)), m_Constant())) &&
         is_natural(number, layout, rule);
}

// Whether a value is a multiple of 32. `path` holds those that it is being asked for.
bool is_multiple_of_warp(const llvm::Value* value, const llvm::DataLayout& layout, const BlockRule& rule,
                         llvm::SmallVector<const llvm::Value*> path = {}) {
  if (llvm::is_contained(path, value) || is_idle_correction(value, layout, rule)) return true;
  if (llvm::computeKnownBits(value, layout).countMinTrailingZeros() >= kLaneBits) return true;
  const auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || path.size() > 5) return false;
  path.push_back(value);
  const auto is_multiple = [&](const llvm::Value* part) {
    return is_multiple_of_warp(part, layout, rule, path);
  };
  switch (instruction->getOpcode()) {
    case Instruction::Load: return rule.row_multiple % 32 == 0 && instruction->hasMetadata(kRowLengthTag);
    case Instruction::Mul: return llvm::any_of(instruction->operands(), is_multiple);
    case Instruction::Shl:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc: return is_multiple(instruction->getOperand(0));
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::PHI: return llvm::all_of(instruction->operands(), is_multiple);
    default: return false;
  }
}

// How many of the low bits of an operand have no effect on an operation.
unsigned ignored_bits(const Instruction& instruction, unsigned operand, const BlockRule& rule) {
  if (operand == 1 && !instruction.isCommutative() && !llvm::isa<llvm::ICmpInst>(instruction)) return 0;
  const llvm::KnownBits bits =
      llvm::computeKnownBits(instruction.getOperand(1 - operand), instruction.getDataLayout());
  switch (instruction.getOpcode()) {
    case Instruction::LShr:
    case Instruction::AShr: return bits.getMinValue().getLimitedValue(kLaneBits);
    case Instruction::SDiv:
      // A negative number is rounded the other way.
      if (!is_natural(instruction.getOperand(0), instruction.getDataLayout(), rule)) return 0;
      [[fallthrough]];
    case Instruction::And:
    case Instruction::UDiv: return bits.countMinTrailingZeros();
    case Instruction::ICmp: {
      using llvm::ICmpInst;
      const auto predicate = llvm::cast<ICmpInst>(instruction).getPredicate();
      if (ICmpInst::isEquality(predicate)) return 0;
      const bool splits_below = (ICmpInst::isLT(predicate) || ICmpInst::isGE(predicate)) == (operand == 0);
      return splits_below ? bits.countMinTrailingZeros() : bits.countMinTrailingOnes();
    }
    default: return 0;
  }
}

}  // namespace

UniformityAnalysis::UniformityAnalysis(const ControlFlow& flow, const BlockShape& shape, bool is_scheduled)
    : flow_(flow), shape_(shape), is_scheduled_(is_scheduled) {
  for (bool changed = true; changed;) {
    changed = false;
    for (BasicBlock* block : flow.blocks()) {
      for (const Instruction& instruction : *block) {
        if (instruction.getType()->isVoidTy()) continue;
        if (!plain_.contains(&instruction) && !derives_index(instruction)) {
          changed |= plain_.insert(&instruction).second;
        }
        changed |= lower_to(&instruction, evaluate(instruction));
      }
      if (llvm::succ_size(block) > 1) changed |= visit_branch(block);
    }
  }
  for (BasicBlock* branch : flow.branches()) {
    if (of_branch(branch) == kWaveUniform) continue;
    for (const BasicBlock* block : flow.region(branch)) lower_in(control_, block, of_branch(branch));
  }
}

Uniformity UniformityAnalysis::of_control(const BasicBlock* block) const {
  return uniformity_in(control_, block);
}

Uniformity UniformityAnalysis::of_value(const llvm::Value* value, const BasicBlock* user) const {
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value)) {
    return argument->getArgNo() == 0 ? kWaveUniform : kDivergent;
  }
  const auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr) return kWaveUniform;
  return std::min(lookup(value), of_exits(instruction->getParent(), user));
}

// Of the loops that lie between a definition and its use.
Uniformity UniformityAnalysis::of_exits(const BasicBlock* definition, const BasicBlock* user) const {
  Uniformity uniformity = kWaveUniform;
  if (definition == user) return uniformity;
  for (const llvm::Cycle* cycle = flow_.cycle_of(definition); cycle != nullptr && !cycle->contains(user);
       cycle = cycle->getParentCycle()) {
    uniformity = std::min(uniformity, uniformity_in(exits_, cycle));
  }
  return uniformity;
}

Uniformity UniformityAnalysis::lookup(const llvm::Value* value) const {
  return uniformity_in(values_, value);
}
bool UniformityAnalysis::lower_to(const llvm::Value* value, Uniformity uniformity) {
  return lower_in(values_, value, uniformity);
}

bool UniformityAnalysis::visit_branch(BasicBlock* branch) {
  Uniformity uniformity = of_value(branch->getTerminator()->getOperand(0), branch);
  if (uniformity == kWarpUniform && runs_in_one_warp(branch)) uniformity = kWaveUniform;
  if (!lower_to(branch, uniformity)) return false;
  spread_branch(branch, uniformity);
  return true;
}

void UniformityAnalysis::spread_branch(BasicBlock* branch, Uniformity uniformity) {
  for (const BasicBlock* join : flow_.joins(branch)) lower_in(joins_, join, uniformity);
  // Lanes can leave a cycle in different rounds unless they reconverge within it.
  for (const llvm::Cycle* cycle = flow_.cycle_of(branch); cycle != nullptr; cycle = cycle->getParentCycle()) {
    const auto is_inside = [&](const BasicBlock* block) { return cycle->contains(block); };
    if (is_inside(flow_.reconvergence_point(branch)) && llvm::all_of(flow_.region(branch), is_inside)) break;
    lower_in(exits_, cycle, uniformity);
  }
}

bool UniformityAnalysis::runs_in_one_warp(BasicBlock* block) const {
  if (!shape_.rule.is_one_row) return false;
  for (const llvm::DomTreeNode* node = flow_.dominators().getNode(block); node->getIDom() != nullptr;
       node = node->getIDom()) {
    const BasicBlock* above = node->getIDom()->getBlock();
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

Uniformity UniformityAnalysis::evaluate(const Instruction& instruction) const {
  if (llvm::isa<llvm::AllocaInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction))
    return kDivergent;
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load != nullptr && load->getPointerAddressSpace() == llvm::AMDGPUAS::PRIVATE_ADDRESS) return kDivergent;
  if (load != nullptr && is_scheduled_ && !load->isSimple()) return kDivergent;

  Uniformity uniformity = kWaveUniform;
  for (const llvm::Value* operand : instruction.operands()) {
    uniformity = std::min(uniformity, of_value(operand, instruction.getParent()));
  }
  if (llvm::isa<llvm::PHINode>(instruction)) {
    return std::min(uniformity, uniformity_in(joins_, instruction.getParent()));
  }
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
    return evaluate_call(*call, uniformity);
  return std::max(uniformity, of_index_use(instruction));
}

Uniformity UniformityAnalysis::evaluate_call(const llvm::CallInst& call, Uniformity operands) const {
  const auto operand = [&](unsigned index) { return of_value(call.getArgOperand(index), call.getParent()); };
  if (const auto kind = collective_of(call)) {
    if (*kind == Collective::kActiveMask) return is_scheduled_ ? kDivergent : kWarpUniform;
    if (spans_block(*kind)) return kWaveUniform;
    if (*kind == Collective::kMatch32 || *kind == Collective::kMatch64)
      return std::min(operands, kWarpUniform);
    if (!is_shuffle(*kind)) return std::min(operand(0), kWarpUniform);
    const std::optional<uint64_t> control = constant_of(call.getArgOperand(3));
    const bool names_one_lane = *kind == Collective::kShuffleIndex && control && (*control & 31) == 31;
    const Uniformity segment = names_one_lane ? std::countr_zero(*control >> 8 | 32) : kDivergent;
    // Under a scheduler, the lane that is read may be at another call, with another value.
    return !is_scheduled_ && operand(1) >= kWarpUniform ? operand(1) : std::min(segment, operand(2));
  }
  switch (call.getIntrinsicID()) {
    case intrinsic::amdgcn_workitem_id_y: return of_row_index(1);
    case intrinsic::amdgcn_workitem_id_z: return of_row_index(2);
    case intrinsic::amdgcn_workitem_id_x:
    case intrinsic::amdgcn_mbcnt_lo:
    case intrinsic::amdgcn_ds_bpermute: return kDivergent;
    case intrinsic::readcyclecounter:
    case intrinsic::readsteadycounter:
    case intrinsic::amdgcn_ballot: return is_scheduled_ ? kDivergent : kWaveUniform;
    case intrinsic::not_intrinsic:
      return call.doesNotAccessMemory() && !call.isConvergent() ? operands : kDivergent;
    default: return operands;
  }
}

bool UniformityAnalysis::is_index(const llvm::Value* value, const Instruction& user) const {
  const auto* instruction = llvm::dyn_cast<Instruction>(value);
  return instruction != nullptr && !plain_.contains(value) &&
         of_exits(instruction->getParent(), user.getParent()) >= kWarpUniform;
}

// The bit of the lane's number at which an index starts. Short rows have the bits below those of threadIdx.y.
std::optional<Uniformity> UniformityAnalysis::lowest_lane_bit(const llvm::Value* index,
                                                              const Instruction& user) const {
  if (is_index(index, user)) return kDivergent;
  const auto [x, y, z] = shape_.sizes;
  const bool continues_rows = std::has_single_bit(x) && x < 32 && (z == 1 || x * y % 32 == 0);
  if (intrinsic_of(index) == intrinsic::amdgcn_workitem_id_y && continues_rows) return std::countr_zero(x);
  return std::nullopt;
}

// An operation on an index that ignores its n low bits has uniformity n.
Uniformity UniformityAnalysis::of_index_use(const Instruction& instruction) const {
  if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst>(instruction)) return kDivergent;
  for (unsigned operand = 0; operand < 2; ++operand) {
    if (const auto lowest = lowest_lane_bit(instruction.getOperand(operand), instruction)) {
      return std::min({kWarpUniform, *lowest + ignored_bits(instruction, operand, shape_.rule),
                       of_value(instruction.getOperand(1 - operand), instruction.getParent())});
    }
  }
  return kDivergent;
}

Uniformity UniformityAnalysis::of_row_index(int axis) const {
  if (shape_.rule.is_one_row) return kWaveUniform;
  const uint32_t run = shape_.rule.row_multiple * (axis == 2 && shape_.is_exact() ? shape_.sizes[1] : 1);
  return std::min<Uniformity>(std::countr_zero(run), kWaveUniform);
}

bool UniformityAnalysis::is_whole_warps(const llvm::Value* offset, const Instruction& user) const {
  return of_value(offset, user.getParent()) >= kWarpUniform &&
         is_multiple_of_warp(offset, user.getDataLayout(), shape_.rule);
}

// The factors of threadIdx.x, .y and .z in a sum whose other terms are whole warps.
std::optional<UniformityAnalysis::Steps> UniformityAnalysis::steps_of(const llvm::Value* value,
                                                                      const Instruction& user,
                                                                      int depth) const {
  switch (intrinsic_of(value)) {
    case intrinsic::amdgcn_workitem_id_x: return Steps{1, 0, 0};
    case intrinsic::amdgcn_workitem_id_y: return Steps{0, 1, 0};
    case intrinsic::amdgcn_workitem_id_z: return Steps{0, 0, 1};
    default: break;
  }
  const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
  std::optional<Steps> steps;
  if (operation != nullptr && depth < 6) steps = steps_of(operation->getOperand(0), user, depth + 1);
  if (steps) {
    const auto* bits = llvm::dyn_cast<llvm::PossiblyDisjointInst>(operation);
    const bool adds = operation->getOpcode() == Instruction::Add || (bits != nullptr && bits->isDisjoint());
    const bool shifts = operation->getOpcode() == Instruction::Shl;
    const std::optional<uint64_t> factor = constant_of(operation->getOperand(1));
    if (const auto others = adds ? steps_of(operation->getOperand(1), user, depth + 1) : std::nullopt) {
      for (const auto [step, other] : llvm::zip(*steps, *others)) step += other;
      return steps;
    }
    if (factor && (shifts || operation->getOpcode() == Instruction::Mul)) {
      for (uint64_t& step : *steps) step = shifts ? step << *factor % 64 : step * *factor;
      return steps;
    }
  }
  return is_whole_warps(value, user) ? std::optional(Steps{}) : std::nullopt;
}

// Where a warp spans several rows, as in a block of 16 by 16, programs number their threads row by row.
bool UniformityAnalysis::is_flattened_index(const Instruction& instruction) const {
  if (!shape_.is_exact() || shape_.rule.is_one_row || shape_.rule.row_multiple % 32 == 0) return false;
  const auto [x, y, z] = shape_.sizes;
  return steps_of(&instruction, instruction) == Steps{x > 1 ? 1U : 0, y > 1 ? x : 0, z > 1 ? x * y : 0};
}

bool UniformityAnalysis::derives_index(const Instruction& instruction) const {
  if (!instruction.getType()->isIntegerTy()) return false;
  if (is_flattened_index(instruction)) return true;
  const auto is_index = [&](unsigned operand) {
    return this->is_index(instruction.getOperand(operand), instruction);
  };
  const auto is_offset = [&](unsigned operand) {
    return is_whole_warps(instruction.getOperand(operand), instruction);
  };
  switch (instruction.getOpcode()) {
    case Instruction::Call: {
      const intrinsic::ID id = intrinsic_of(&instruction);
      if (id == intrinsic::amdgcn_workitem_id_x) return of_row_index(1) >= kWarpUniform;
      return id == intrinsic::amdgcn_mbcnt_lo || id == intrinsic::amdgcn_mbcnt_hi;
    }
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Freeze: return is_index(0);
    case Instruction::Trunc: return is_index(0) && instruction.getType()->getIntegerBitWidth() > kLaneBits;
    case Instruction::And:
      return is_index(0) && (constant_of(instruction.getOperand(1)).value_or(0) & 31) == 31;
    case Instruction::Add:
    case Instruction::Or: return (is_index(0) && is_offset(1)) || (is_index(1) && is_offset(0));
    case Instruction::Sub: return is_index(0) && is_offset(1);
    case Instruction::PHI:
      return uniformity_in(joins_, instruction.getParent()) >= kWarpUniform &&
             llvm::all_of(llvm::seq(instruction.getNumOperands()), is_index);
    default: return false;
  }
}

}  // namespace transom::jit::inline ir
