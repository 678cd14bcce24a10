// An LLVM value that can be computed with as in C++: each operator emits the instruction that suits the
// left operand's type and signedness. Vectors work lane by lane, and numbers become constants of that type.
#pragma once
#include <llvm/IR/IRBuilder.h>

#include <concepts>
#include <optional>

namespace transom::jit::inline ir {

class Term;

class Expr {
 public:
  Expr() = default;
  Expr(llvm::IRBuilderBase& builder, llvm::Value* value, bool is_signed = false)
      : builder_(&builder), value_(value), is_signed_(is_signed) {}

  llvm::IRBuilderBase& builder() const { return *builder_; }
  llvm::Value* ir() const { return value_; }
  llvm::Type* type() const { return value_->getType(); }
  unsigned bits() const;  // Of one lane.
  unsigned lanes() const;
  bool is_float() const;
  bool is_signed() const { return is_signed_; }
  // The value, if it is an integer constant.
  std::optional<uint64_t> known() const;

  // Another value with this one's signedness; a number also takes its type.
  Expr with(llvm::Value* value) const { return {*builder_, value, is_signed_}; }
  Expr like(const Term& term) const;

  Expr as_signed(bool is_signed = true) const { return {*builder_, value_, is_signed}; }
  Expr as_unsigned() const { return as_signed(false); }
  Expr as(llvm::Type* type) const;  // These three keep the bits.
  Expr as_bits() const;
  Expr as_float() const;
  Expr resize(unsigned bits) const;    // Of an integer, extending by its signedness.
  Expr to_float(unsigned bits) const;  // Rounds to nearest.
  // Bits `first` and up, extended by the signedness to the full width.
  Expr field(unsigned first, unsigned count) const;
  Expr lane(unsigned index) const;  // A scalar is its own lane 0.

  // Calls an intrinsic that is overloaded on this type alone, with this as its first argument.
  Expr apply(llvm::Intrinsic::ID intrinsic, std::initializer_list<Term> others = {}) const;

 private:
  llvm::IRBuilderBase* builder_ = nullptr;
  llvm::Value* value_ = nullptr;
  bool is_signed_ = false;
};

// A right operand: a value, or a number that has no type yet.
class Term {
 public:
  Term(const Expr& value) : value_(value.ir()) {}
  Term(std::integral auto number) : integer_(static_cast<int64_t>(number)) {}
  Term(double number) : real_(number), is_real_(true) {}

  llvm::Value* as(llvm::Type* type) const;

 private:
  llvm::Value* value_ = nullptr;
  int64_t integer_ = 0;
  double real_ = 0;
  bool is_real_ = false;
};

Expr operator+(const Expr& a, const Term& b);
Expr operator-(const Expr& a, const Term& b);
Expr operator*(const Expr& a, const Term& b);
Expr operator/(const Expr& a, const Term& b);
Expr operator%(const Expr& a, const Term& b);
Expr operator&(const Expr& a, const Term& b);
Expr operator|(const Expr& a, const Term& b);
Expr operator^(const Expr& a, const Term& b);
// As in LLVM, the count must be less than the width.
Expr operator<<(const Expr& a, const Term& b);
Expr operator>>(const Expr& a, const Term& b);
Expr operator-(const Expr& a);
Expr operator~(const Expr& a);

// All false for NaN, but for `!=`.
Expr operator==(const Expr& a, const Term& b);
Expr operator!=(const Expr& a, const Term& b);
Expr operator<(const Expr& a, const Term& b);
Expr operator<=(const Expr& a, const Term& b);
Expr operator>(const Expr& a, const Term& b);
Expr operator>=(const Expr& a, const Term& b);

Expr select(const Expr& condition, const Expr& if_true, const Term& if_false);
// Of a NaN and a number, these give the number.
Expr minimum(const Expr& a, const Term& b);
Expr maximum(const Expr& a, const Term& b);
Expr absolute(const Expr& a);
Expr is_nan(const Expr& a);
Expr fused_multiply_add(const Expr& a, const Term& b, const Term& c);
Expr leading_zeros(const Expr& a);  // The width, for zero.
// Clamps an integer to the range of a narrower type, keeping its width.
Expr clamp_to(const Expr& a, unsigned bits, bool to_signed);

// One part stays a scalar.
Expr make_vector(llvm::ArrayRef<Expr> parts);
// For operations that exist only on scalars. A lane that was inserted into its vector is taken from there.
Expr for_each_lane(llvm::ArrayRef<Expr> operands, llvm::function_ref<Expr(llvm::ArrayRef<Expr>)> operation);

}  // namespace transom::jit::inline ir
