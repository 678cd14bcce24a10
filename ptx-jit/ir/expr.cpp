#include "ptx-jit/ir/expr.h"

#include <llvm/Analysis/VectorUtils.h>

namespace transom::jit::inline ir {
namespace {

using Opcode = llvm::Instruction::BinaryOps;
using llvm::CmpInst;

template <class T>
T by_kind(const Expr& a, T if_unsigned, T if_signed, T if_float) {
  return a.is_float() ? if_float : a.is_signed() ? if_signed : if_unsigned;
}

Expr emit_binary(Opcode opcode, const Expr& a, const Term& b) {
  return a.with(a.builder().CreateBinOp(opcode, a.ir(), b.as(a.type())));
}

Expr emit_comparison(CmpInst::Predicate predicate, const Expr& a, const Term& b) {
  return {a.builder(), a.builder().CreateCmp(predicate, a.ir(), b.as(a.type()))};
}

llvm::Type* float_type(const Expr& shape, unsigned bits) {
  llvm::IRBuilderBase& builder = shape.builder();
  return shape.type()->getWithNewType(bits == 16   ? builder.getHalfTy()
                                      : bits == 32 ? builder.getFloatTy()
                                                   : builder.getDoubleTy());
}

}  // namespace

llvm::Value* Term::as(llvm::Type* type) const {
  if (value_ != nullptr) return value_;
  if (type->isFPOrFPVectorTy()) return llvm::ConstantFP::get(type, is_real_ ? real_ : double(integer_));
  return llvm::ConstantInt::get(type, llvm::APInt(64, integer_).sextOrTrunc(type->getScalarSizeInBits()));
}

unsigned Expr::bits() const { return type()->getScalarSizeInBits(); }
bool Expr::is_float() const { return type()->isFPOrFPVectorTy(); }

unsigned Expr::lanes() const {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type());
  return vector != nullptr ? vector->getNumElements() : 1;
}

std::optional<uint64_t> Expr::known() const {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value_);
  return constant != nullptr ? constant->getValue().tryZExtValue() : std::nullopt;
}

Expr Expr::like(const Term& term) const { return with(term.as(type())); }
Expr Expr::as(llvm::Type* type) const { return with(builder_->CreateBitCast(value_, type)); }
Expr Expr::as_bits() const { return as(type()->getWithNewType(builder_->getIntNTy(bits()))).as_unsigned(); }
Expr Expr::as_float() const { return as(float_type(*this, bits())); }

Expr Expr::resize(unsigned bits) const {
  return with(builder_->CreateIntCast(value_, type()->getWithNewBitWidth(bits), is_signed_));
}

Expr Expr::to_float(unsigned bits) const {
  llvm::Type* target = float_type(*this, bits);
  if (is_float()) return with(builder_->CreateFPCast(value_, target));
  return with(is_signed_ ? builder_->CreateSIToFP(value_, target) : builder_->CreateUIToFP(value_, target));
}

Expr Expr::field(unsigned first, unsigned count) const {
  return (first == 0 ? *this : *this >> first).resize(count).resize(bits());
}

Expr Expr::lane(unsigned index) const {
  return type()->isVectorTy() ? with(builder_->CreateExtractElement(value_, index)) : *this;
}

Expr Expr::apply(llvm::Intrinsic::ID intrinsic, std::initializer_list<Term> others) const {
  llvm::SmallVector<llvm::Value*, 4> arguments{value_};
  for (const Term& other : others) arguments.push_back(other.as(type()));
  return with(builder_->CreateIntrinsic(intrinsic, {type()}, arguments));
}

Expr operator+(const Expr& a, const Term& b) {
  return emit_binary(a.is_float() ? Opcode::FAdd : Opcode::Add, a, b);
}
Expr operator-(const Expr& a, const Term& b) {
  return emit_binary(a.is_float() ? Opcode::FSub : Opcode::Sub, a, b);
}
Expr operator*(const Expr& a, const Term& b) {
  return emit_binary(a.is_float() ? Opcode::FMul : Opcode::Mul, a, b);
}
Expr operator/(const Expr& a, const Term& b) {
  return emit_binary(by_kind(a, Opcode::UDiv, Opcode::SDiv, Opcode::FDiv), a, b);
}
Expr operator%(const Expr& a, const Term& b) {
  return emit_binary(a.is_signed() ? Opcode::SRem : Opcode::URem, a, b);
}
Expr operator&(const Expr& a, const Term& b) { return emit_binary(Opcode::And, a, b); }
Expr operator|(const Expr& a, const Term& b) { return emit_binary(Opcode::Or, a, b); }
Expr operator^(const Expr& a, const Term& b) { return emit_binary(Opcode::Xor, a, b); }
Expr operator<<(const Expr& a, const Term& b) { return emit_binary(Opcode::Shl, a, b); }
Expr operator>>(const Expr& a, const Term& b) {
  return emit_binary(a.is_signed() ? Opcode::AShr : Opcode::LShr, a, b);
}
Expr operator-(const Expr& a) {
  return a.is_float() ? a.with(a.builder().CreateFNeg(a.ir())) : a.like(0) - a;
}
Expr operator~(const Expr& a) { return a ^ -1; }

Expr operator==(const Expr& a, const Term& b) {
  return emit_comparison(a.is_float() ? CmpInst::FCMP_OEQ : CmpInst::ICMP_EQ, a, b);
}
Expr operator!=(const Expr& a, const Term& b) {
  return emit_comparison(a.is_float() ? CmpInst::FCMP_UNE : CmpInst::ICMP_NE, a, b);
}
Expr operator<(const Expr& a, const Term& b) {
  return emit_comparison(by_kind(a, CmpInst::ICMP_ULT, CmpInst::ICMP_SLT, CmpInst::FCMP_OLT), a, b);
}
Expr operator<=(const Expr& a, const Term& b) {
  return emit_comparison(by_kind(a, CmpInst::ICMP_ULE, CmpInst::ICMP_SLE, CmpInst::FCMP_OLE), a, b);
}
Expr operator>(const Expr& a, const Term& b) {
  return emit_comparison(by_kind(a, CmpInst::ICMP_UGT, CmpInst::ICMP_SGT, CmpInst::FCMP_OGT), a, b);
}
Expr operator>=(const Expr& a, const Term& b) {
  return emit_comparison(by_kind(a, CmpInst::ICMP_UGE, CmpInst::ICMP_SGE, CmpInst::FCMP_OGE), a, b);
}

Expr select(const Expr& condition, const Expr& if_true, const Term& if_false) {
  if (const auto known = condition.known()) return *known != 0 ? if_true : if_true.like(if_false);
  return if_true.with(
      if_true.builder().CreateSelect(condition.ir(), if_true.ir(), if_false.as(if_true.type())));
}

Expr minimum(const Expr& a, const Term& b) {
  return a.apply(by_kind(a, llvm::Intrinsic::umin, llvm::Intrinsic::smin, llvm::Intrinsic::minnum), {b});
}

Expr maximum(const Expr& a, const Term& b) {
  return a.apply(by_kind(a, llvm::Intrinsic::umax, llvm::Intrinsic::smax, llvm::Intrinsic::maxnum), {b});
}

Expr absolute(const Expr& a) {
  if (a.is_float()) return a.apply(llvm::Intrinsic::fabs);
  return a.apply(llvm::Intrinsic::abs, {a.with(a.builder().getFalse())});
}

Expr is_nan(const Expr& a) { return emit_comparison(CmpInst::FCMP_UNO, a, 0); }

Expr fused_multiply_add(const Expr& a, const Term& b, const Term& c) {
  return a.apply(llvm::Intrinsic::fma, {b, c});
}

Expr leading_zeros(const Expr& a) {
  return a.apply(llvm::Intrinsic::ctlz, {a.with(a.builder().getFalse())}).as_unsigned();
}

Expr clamp_to(const Expr& a, unsigned bits, bool to_signed) {
  const unsigned kept = bits - to_signed;
  Expr clamped = a;
  if (a.is_signed() && (!to_signed || bits < a.bits())) clamped = maximum(a, to_signed ? ~0ULL << kept : 0);
  return kept < a.bits() - a.is_signed() ? minimum(clamped, ~(~0ULL << kept)) : clamped;
}

Expr make_vector(llvm::ArrayRef<Expr> parts) {
  if (parts.size() == 1) return parts[0];
  llvm::Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(parts[0].type(), parts.size()));
  for (size_t index = 0; index < parts.size(); ++index) {
    vector = parts[0].builder().CreateInsertElement(vector, parts[index].ir(), index);
  }
  return parts[0].with(vector);
}

Expr for_each_lane(llvm::ArrayRef<Expr> operands, llvm::function_ref<Expr(llvm::ArrayRef<Expr>)> operation) {
  llvm::SmallVector<Expr, 4> results;
  const unsigned lanes = std::ranges::max(operands, {}, &Expr::lanes).lanes();
  for (unsigned index = 0; index < lanes; ++index) {
    llvm::SmallVector<Expr, 4> scalars;
    for (const Expr& operand : operands) {
      llvm::Value* known =
          operand.type()->isVectorTy() ? llvm::findScalarElement(operand.ir(), index) : nullptr;
      scalars.push_back(known != nullptr ? operand.with(known) : operand.lane(index));
    }
    results.push_back(operation(scalars));
  }
  return make_vector(results);
}

}  // namespace transom::jit::inline ir
