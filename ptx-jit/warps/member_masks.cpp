// The mask is worked out for each lane in turn, as far as the lane's number decides it. For lane 11,
// `0xff << (lane & 24)` is 0xff00, which lies within its group of 8. `0x00ff00ff << (lane & 8)` does not,
// though it too is the same all through that group. Nothing is known of a mask from memory.
#include "ptx-jit/warps/member_masks.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

namespace transom::jit::warps {
namespace {

using llvm::Instruction;
using llvm::KnownBits;

class LaneEvaluation {
 public:
  LaneEvaluation(const UniformityAnalysis& analysis, const Instruction& user, uint32_t lane)
      : analysis_(analysis), user_(user), lane_(lane) {}

  KnownBits bits_of(const llvm::Value* value, int depth = 0) {
    constexpr int kMaxDepth = 12;
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    const auto* instruction = llvm::dyn_cast<Instruction>(value);
    KnownBits bits = llvm::computeKnownBits(value, user_.getDataLayout());
    if (analysis_.is_index(value, user_) && bits.getBitWidth() >= kLaneBits) {
      bits.insertBits(KnownBits::makeConstant({kLaneBits, lane_}), 0);
    } else if (instruction != nullptr && depth < kMaxDepth) {
      bits = evaluate(*instruction, depth + 1).value_or(bits);
    }
    return known_[value] = bits;
  }

 private:
  std::optional<KnownBits> evaluate(const Instruction& instruction, int depth) {
    const auto operand = [&](unsigned index) { return bits_of(instruction.getOperand(index), depth); };
    const unsigned width = instruction.getType()->getIntegerBitWidth();
    const auto kind = collective_of(instruction);
    if (kind == Collective::kBallot || kind == Collective::kMatch32 || kind == Collective::kMatch64)
      return operand(0) & KnownBits(width);
    switch (instruction.getOpcode()) {
      case Instruction::And: return operand(0) & operand(1);
      case Instruction::Or: return operand(0) | operand(1);
      case Instruction::Xor: return operand(0) ^ operand(1);
      case Instruction::Add: return KnownBits::add(operand(0), operand(1));
      case Instruction::Sub: return KnownBits::sub(operand(0), operand(1));
      case Instruction::Mul: return KnownBits::mul(operand(0), operand(1));
      case Instruction::Shl: return KnownBits::shl(operand(0), operand(1));
      case Instruction::LShr: return KnownBits::lshr(operand(0), operand(1));
      case Instruction::AShr: return KnownBits::ashr(operand(0), operand(1));
      case Instruction::ZExt:
      case Instruction::Trunc: return operand(0).zextOrTrunc(width);
      case Instruction::ICmp: {
        if (!instruction.getOperand(0)->getType()->isIntegerTy()) return std::nullopt;
        const auto outcome = llvm::ICmpInst::compare(operand(0), operand(1),
                                                     llvm::cast<llvm::ICmpInst>(instruction).getPredicate());
        return outcome ? KnownBits::makeConstant({1, *outcome}) : KnownBits(1);
      }
      case Instruction::Select: {
        const KnownBits condition = operand(0);
        return condition.isConstant() ? operand(condition.isZero() ? 2 : 1)
                                      : operand(1).intersectWith(operand(2));
      }
      default: return std::nullopt;
    }
  }

  const UniformityAnalysis& analysis_;
  const Instruction& user_;
  const uint32_t lane_;
  llvm::DenseMap<const llvm::Value*, KnownBits> known_;
};

Uniformity span_of_lanes(uint32_t lanes) {
  return lanes == 0 ? kDivergent : std::bit_width((std::bit_width(lanes) - 1U) ^ std::countr_zero(lanes));
}

}  // namespace

Uniformity span_of_mask(const Instruction& collective, const UniformityAnalysis& analysis) {
  const llvm::Value* member_mask = collective.getOperand(0);
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(member_mask))
    return span_of_lanes(constant->getZExtValue());
  Uniformity span = kDivergent;
  for (uint32_t lane = 0; lane < 32 && span < kWarpUniform; ++lane) {
    const uint32_t possible =
        LaneEvaluation(analysis, collective, lane).bits_of(member_mask).getMaxValue().getZExtValue();
    span = std::max(span, span_of_lanes(possible | 1U << lane));
  }
  return span;
}

}  // namespace transom::jit::warps
