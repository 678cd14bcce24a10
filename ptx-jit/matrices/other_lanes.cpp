#include "ptx-jit/matrices/other_lanes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

namespace transom::jit::matrices {
namespace {

constexpr int kMaxRecomputedDepth = 10;

bool is_cheap_to_recompute(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::BinaryOperator, llvm::SelectInst, llvm::ICmpInst, llvm::TruncInst, llvm::ZExtInst>(
             instruction) &&
         instruction.getType()->isIntegerTy() && instruction.getOperand(0)->getType()->isIntegerTy() &&
         llvm::isSafeToSpeculativelyExecute(&instruction);
}

llvm::KnownBits known_bits(const llvm::Value* value, const llvm::Instruction& site) {
  return value->getType()->isIntegerTy(32) ? llvm::computeKnownBits(value, site.getDataLayout())
                                           : llvm::KnownBits(32);
}

llvm::KnownBits exactly(uint32_t value) { return llvm::KnownBits::makeConstant({32, value}); }

bool never_carries(const Split& sum) { return llvm::APInt(32, sum.constant).isSubsetOf(sum.bits.Zero); }

}  // namespace

bool OtherLanes::needs_no_exchange(const llvm::Value* value, const BasicBlock* user, int depth) const {
  if (sites_.is_uniform(value, user)) return true;
  if (intrinsic_of(value) == llvm::Intrinsic::amdgcn_workitem_id_x || is_row_index(value))
    return sites_.has_warps_in_rows();
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  return instruction != nullptr && depth < kMaxRecomputedDepth && is_cheap_to_recompute(*instruction) &&
         value->getType()->getIntegerBitWidth() <= 32 &&
         llvm::all_of(
             instruction->operands(),
             [&](const llvm::Value* operand) { return needs_no_exchange(operand, user, depth + 1); });
}

Expr OtherLanes::value_in(const OtherLane& lane, llvm::Value* value) {
  return {wave_.builder(), joined(split_in(lane, value))};
}

Split OtherLanes::address_in(const OtherLane& lane, const AddressSum& address, const Expr& offset) {
  llvm::IRBuilderBase& builder = wave_.builder();
  Split sum{offset.ir(), known_bits(offset.ir(), *builder.GetInsertPoint()),
            static_cast<uint32_t>(address.constant)};
  for (llvm::Value* term : address.terms) {
    Split own = split_in(lane, term);
    own.variable = term->getType()->isPointerTy() ? builder.CreatePtrToInt(own.variable, offset.type())
                                                  : builder.CreateSExtOrTrunc(own.variable, offset.type());
    sum = sum_of(sum, own);
  }
  return sum;
}

Expr OtherLanes::load(llvm::Type* type, llvm::Align alignment, const Position& position, const Bits& choice,
                      llvm::function_ref<Split(unsigned)> address) const {
  llvm::IRBuilderBase& builder = wave_.builder();
  // Added last, so that it can become the offset of the instruction.
  const uint32_t common = address(position.by_register(choice)).constant;
  uint64_t multiple = 16;
  const Expr start = position.choose(choice, [&](unsigned which) {
    Split own = address(which);
    multiple =
        llvm::MinAlign(llvm::MinAlign(multiple, own.constant), 1ULL << own.bits.countMinTrailingZeros());
    own.constant -= common;
    return Expr(builder, joined(own));
  });
  llvm::Value* base = builder.CreateIntToPtr(start.ir(), builder.getPtrTy(llvm::AMDGPUAS::LOCAL_ADDRESS));
  return start.with(builder.CreateAlignedLoad(type, builder.CreatePtrAdd(base, builder.getInt32(common)),
                                              std::max(alignment, llvm::Align(multiple))));
}

llvm::Value* OtherLanes::joined(const Split& split) const {
  return split.constant == 0 ? split.variable
                             : wave_.builder().CreateAdd(split.variable, wave_.u32(split.constant).ir());
}

Split OtherLanes::sum_of(const Split& left, const Split& right) const {
  return {wave_.builder().CreateAdd(left.variable, right.variable),
          llvm::KnownBits::add(left.bits, right.bits), left.constant + right.constant};
}

// An exclusive or. Only the constants' bits that meet the variables' need go into those.
Split OtherLanes::difference_of_bits(Split left, Split right) const {
  const auto width = [](const Split& side) {
    return llvm::KnownBits::add(side.bits, exactly(side.constant)).countMaxActiveBits();
  };
  if (width(left) < width(right)) std::swap(left, right);
  // What is added above all of the narrower side's bits may as well be added afterwards.
  const auto above = static_cast<uint32_t>(uint64_t{left.constant} >> width(right) << width(right));
  left.constant -= above;
  for (Split* side : {&left, &right}) {
    if (!never_carries(*side))
      *side = {joined(*side), llvm::KnownBits::add(side->bits, exactly(side->constant))};
  }
  const llvm::KnownBits bits = left.bits ^ right.bits;
  const uint32_t constant = left.constant ^ right.constant;
  const uint32_t apart = constant & bits.Zero.getZExtValue();
  const Expr variable =
      Expr(wave_.builder(), left.variable) ^ Expr(wave_.builder(), right.variable) ^ (constant ^ apart);
  return {variable.ir(), bits ^ exactly(constant ^ apart), apart + above};
}

Split OtherLanes::recompute(const llvm::Instruction& instruction, llvm::ArrayRef<Split> operands) const {
  using llvm::Instruction;
  using llvm::KnownBits;
  const unsigned opcode =
      instruction.getType()->isIntegerTy(32) && instruction.isBinaryOp() ? instruction.getOpcode() : 0;
  if (opcode == Instruction::Add ||
      (opcode == Instruction::Or && llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint()))
    return sum_of(operands[0], operands[1]);
  if (opcode == Instruction::Xor) return difference_of_bits(operands[0], operands[1]);
  if (auto* number = opcode != 0 ? llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1)) : nullptr) {
    const auto& [variable, bits, constant] = operands[0];
    const KnownBits other = KnownBits::makeConstant(number->getValue());
    const auto by = static_cast<uint32_t>(number->getZExtValue());
    const auto made = [&] {
      return wave_.builder().CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), variable, number);
    };
    if (opcode == Instruction::Mul) return {made(), KnownBits::mul(bits, other), constant * by};
    if (opcode == Instruction::Shl && by < 32) return {made(), KnownBits::shl(bits, other), constant << by};
    if (opcode == Instruction::LShr && by < 32 && never_carries(operands[0]))
      return {made(), KnownBits::lshr(bits, other), constant >> by};
    if (opcode == Instruction::And && never_carries(operands[0]))
      return {made(), bits & other, constant & by};
  }
  Instruction* copy = instruction.clone();
  for (llvm::Use& operand : copy->operands()) operand = joined(operands[operand.getOperandNo()]);
  return {wave_.builder().Insert(copy), known_bits(&instruction, instruction)};
}

Split OtherLanes::split_in(const OtherLane& lane, llvm::Value* value, int depth) {
  llvm::IRBuilderBase& builder = wave_.builder();
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value);
      number != nullptr && value->getType()->isIntegerTy(32))
    return {builder.getInt32(0), exactly(0), static_cast<uint32_t>(number->getZExtValue())};
  if (sites_.is_uniform(value, builder.GetInsertBlock()))
    return {value, known_bits(value, *builder.GetInsertPoint())};
  llvm::Instruction* site = sites_.before_loops(&*builder.GetInsertPoint(), {value});
  Split& known = known_[{value, site, lane}];
  if (known.variable != nullptr) return known;

  const llvm::IRBuilderBase::InsertPointGuard guard(builder);
  builder.SetInsertPoint(site);
  const Expr own(builder, value);
  const auto of_warp = [&] {
    return wave_.warps() == 1 ? own : wave_.broadcast(own, wave_.u32(lane.constant & 32));
  };
  const auto varying_part = [&] { return Position(wave_, {lane.own, {}}, 0).by_lane(lane.bits); };
  if (intrinsic_of(value) == llvm::Intrinsic::amdgcn_workitem_id_x && sites_.has_warps_in_rows()) {
    llvm::KnownBits bits(32);
    bits.Zero = ~(0x3e0 | Position(wave_, {{}, lane.own}, ~0U).by_register(lane.bits));
    bits.Zero |= known_bits(value, *site).Zero & ~31U;
    return known = {((of_warp() & 0x3e0) | varying_part()).ir(), bits, lane.constant & 31};
  }
  if (is_row_index(value) && sites_.has_warps_in_rows())
    return known = {of_warp().ir(), known_bits(value, *site)};
  if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
      instruction != nullptr && depth < kMaxRecomputedDepth && is_cheap_to_recompute(*instruction)) {
    llvm::SmallVector<Split, 3> operands;
    for (llvm::Value* operand : instruction->operands())
      operands.push_back(split_in(lane, operand, depth + 1));
    return known = recompute(*instruction, operands);
  }
  llvm::Type* type = value->getType();
  const Expr word = own.with(builder.CreateBitOrPointerCast(
      value, builder.getIntNTy(site->getDataLayout().getTypeSizeInBits(type))));
  const Expr moved = wave_.gather(word.resize(word.bits() > 32 ? 64 : 32), varying_part(), lane.constant);
  return known = {builder.CreateBitOrPointerCast(moved.resize(word.bits()).ir(), type),
                  known_bits(value, *site)};
}

}  // namespace transom::jit::matrices
