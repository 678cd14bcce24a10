#include "ptx-jit/matrices/other_lanes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/matrices/address_sum.h"

namespace transom::jit::matrices {
namespace {

constexpr int kMaxRecomputedDepth = 10;

bool is_cheap_to_recompute(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::BinaryOperator, llvm::SelectInst, llvm::ICmpInst, llvm::TruncInst, llvm::ZExtInst>(instruction) &&
         instruction.getType()->isIntegerTy() && instruction.getOperand(0)->getType()->isIntegerTy() &&
         llvm::isSafeToSpeculativelyExecute(&instruction);
}

llvm::KnownBits known_bits(const llvm::Value* value, const llvm::Instruction& site) {
  return value->getType()->isIntegerTy(32) ? llvm::computeKnownBits(value, site.getDataLayout()) : llvm::KnownBits(32);
}

}  // namespace

llvm::Instruction* OtherLanes::last_of_loads(const Fragment& fragment) const {
  const auto is_alike = [&](llvm::Value* word) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(word);
    return load != nullptr && load->isSimple() &&
           load->getPointerAddressSpace() == llvm::AMDGPUAS::LOCAL_ADDRESS &&
           load->getType() == fragment.words[0]->getType() &&
           sites_.moment_of(word).stretch == sites_.moment_of(fragment.words[0]).stretch;
  };
  if (!llvm::all_of(fragment.words, is_alike)) return nullptr;
  llvm::Instruction* last = sites_.last_of(fragment.words);
  return sites_.is_whole(last->getParent()) ? last : nullptr;
}

Exprs OtherLanes::load(const Fragment& fragment, llvm::Instruction* site) {
  llvm::IRBuilderBase& builder = wave_.builder();
  const Layout from = fragment.form.in_ptx(wave_), to = fragment.form.in_hardware(wave_);
  const auto* model = llvm::cast<llvm::LoadInst>(fragment.words[0]);
  llvm::SmallVector<AddressSum, 8> sums;
  llvm::Align alignment = model->getAlign();
  for (llvm::Value* word : fragment.words) {
    sums.emplace_back(llvm::cast<llvm::LoadInst>(word)->getPointerOperand());
    alignment = std::min(alignment, llvm::cast<llvm::LoadInst>(word)->getAlign());
  }
  Exprs words;
  for (unsigned number = 0; number < 1U << to.registers.size(); ++number) {
    const Position position(wave_, to, number);
    builder.SetInsertPoint(site);
    const auto address_of = [&](unsigned word) {
      Split sum{builder.getInt32(0), llvm::KnownBits::makeConstant({32, 0}), static_cast<uint32_t>(sums[word].constant)};
      for (llvm::Value* term : sums[word].terms) {
        Split own = value_for(term, fragment.form, number, site);
        own.variable = term->getType()->isPointerTy() ? builder.CreatePtrToInt(own.variable, builder.getInt32Ty())
                                                      : builder.CreateSExtOrTrunc(own.variable, builder.getInt32Ty());
        sum = sum_of(sum, own);
      }
      return sum;
    };
    // Added last, so that it can become the offset of the instruction.
    const uint32_t common = address_of(position.by_register(from.registers)).constant;
    uint64_t multiple = 16;
    const Expr address = position.choose(from.registers, [&](unsigned word) {
      Split own = address_of(word);
      multiple = llvm::MinAlign(llvm::MinAlign(multiple, own.constant), 1ULL << own.bits.countMinTrailingZeros());
      own.constant -= common;
      return Expr(builder, joined(own));
    });
    llvm::Value* base = builder.CreateIntToPtr(address.ir(), model->getPointerOperandType());
    words.emplace_back(builder, builder.CreateAlignedLoad(model->getType(), builder.CreatePtrAdd(base, builder.getInt32(common)),
                                                          std::max(alignment, llvm::Align(multiple))));
  }
  return words;
}

Exprs OtherLanes::fetch(const Fragment& fragment, llvm::Type* type, llvm::Instruction* site) {
  llvm::IRBuilderBase& builder = wave_.builder();
  const Layout from = fragment.form.in_ptx(wave_), to = fragment.form.in_hardware(wave_);
  builder.SetInsertPoint(site);
  Exprs words;
  for (unsigned number = 0; number < 1U << to.registers.size(); ++number) {
    words.push_back(Position(wave_, to, number).choose(from.registers, [&](unsigned word) {
      const Split own = value_for(fragment.words[word], fragment.form, number, site);
      return Expr(builder, builder.CreateBitCast(joined(own), type));
    }));
  }
  return words;
}

llvm::Value* OtherLanes::joined(const Split& split) const {
  return split.constant == 0 ? split.variable : wave_.builder().CreateAdd(split.variable, wave_.u32(split.constant).ir());
}

OtherLanes::Split OtherLanes::sum_of(const Split& left, const Split& right) const {
  return {wave_.builder().CreateAdd(left.variable, right.variable), llvm::KnownBits::add(left.bits, right.bits),
          left.constant + right.constant};
}

OtherLanes::Split OtherLanes::recompute(const llvm::Instruction& instruction, llvm::ArrayRef<Split> operands) const {
  using llvm::Instruction;
  using llvm::KnownBits;
  const unsigned opcode = instruction.getType()->isIntegerTy(32) && instruction.isBinaryOp() ? instruction.getOpcode() : 0;
  if (opcode == Instruction::Add || (opcode == Instruction::Or && llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint()))
    return sum_of(operands[0], operands[1]);
  if (auto* number = opcode != 0 ? llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1)) : nullptr) {
    const auto& [variable, bits, constant] = operands[0];
    const KnownBits other = KnownBits::makeConstant(number->getValue());
    const auto by = static_cast<uint32_t>(number->getZExtValue());
    const auto made = [&] { return wave_.builder().CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), variable, number); };
    const bool never_carries = llvm::APInt(32, constant).isSubsetOf(bits.Zero);
    if (opcode == Instruction::Mul) return {made(), KnownBits::mul(bits, other), constant * by};
    if (opcode == Instruction::Shl && by < 32) return {made(), KnownBits::shl(bits, other), constant << by};
    if (opcode == Instruction::LShr && by < 32 && never_carries) return {made(), KnownBits::lshr(bits, other), constant >> by};
    if (opcode == Instruction::And && never_carries) return {made(), bits & other, constant & by};
  }
  Instruction* copy = instruction.clone();
  for (llvm::Use& operand : copy->operands()) operand = joined(operands[operand.getOperandNo()]);
  return {wave_.builder().Insert(copy), known_bits(&instruction, instruction)};
}

OtherLanes::Split OtherLanes::value_for(llvm::Value* value, const OperandForm& form, unsigned number, llvm::Instruction* site,
                                        int depth) {
  llvm::IRBuilderBase& builder = wave_.builder();
  if (sites_.is_uniform(value, site->getParent())) return {value, known_bits(value, *site)};
  const Layout from = form.in_ptx(wave_), to = form.in_hardware(wave_);
  const Position position(wave_, to, number);
  const unsigned step = position.by_register(from.lanes);
  site = sites_.before_loops(site, {value});
  Split& known = known_[{value, form, step, site}];
  if (known.variable != nullptr) return known;

  const llvm::IRBuilderBase::InsertPointGuard guard(builder);
  builder.SetInsertPoint(site);
  const Expr own(builder, value);
  const auto of_warp = [&] { return wave_.size() == 32 ? own : wave_.broadcast(own, wave_.u32(step & 32)); };
  const llvm::Intrinsic::ID index = intrinsic_of(value);
  if (index == llvm::Intrinsic::amdgcn_workitem_id_x && sites_.has_warps_in_rows()) {
    llvm::KnownBits bits(32);
    bits.Zero = ~0x3ffU | (Position(wave_, to, ~0U).by_register(from.lanes) & 31);
    return known = {((of_warp() & 0x3e0) | position.by_lane(from.lanes)).ir(), bits, step & 31};
  }
  if ((index == llvm::Intrinsic::amdgcn_workitem_id_y || index == llvm::Intrinsic::amdgcn_workitem_id_z) &&
      sites_.has_warps_in_rows())
    return known = {of_warp().ir(), known_bits(value, *site)};
  if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
      instruction != nullptr && depth < kMaxRecomputedDepth && is_cheap_to_recompute(*instruction)) {
    llvm::SmallVector<Split, 3> operands;
    for (llvm::Value* operand : instruction->operands()) operands.push_back(value_for(operand, form, number, site, depth + 1));
    return known = recompute(*instruction, operands);
  }
  llvm::Type* type = value->getType();
  const Expr word = own.with(builder.CreateBitOrPointerCast(value, builder.getIntNTy(site->getDataLayout().getTypeSizeInBits(type))));
  const Expr moved = wave_.gather(word.resize(word.bits() > 32 ? 64 : 32), position.by_lane(from.lanes), step);
  return known = {builder.CreateBitOrPointerCast(moved.resize(word.bits()).ir(), type), known_bits(value, *site)};
}

}  // namespace transom::jit::matrices
