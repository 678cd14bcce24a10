#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {
namespace {

void lower_add(Context& c) {
  const Expr a = c.source(1);
  const Expr b = c.source(2);
  if (c.has("sat")) return c.result(a.apply(c.is("add") ? intrinsic::sadd_sat : intrinsic::ssub_sat, {b}));
  c.result(c.is("add") ? a + b : a - b);
}

Expr product(Context& c) {
  Expr a = c.source(1);
  Expr b = c.source(2);
  const unsigned bits = a.bits();
  const bool is_24_bit = c.is("mul24") || c.is("mad24");
  if (is_24_bit) {
    a = a.field(0, 24);
    b = b.field(0, 24);
  }
  if (c.has("lo")) return a * b;
  const Expr whole = a.resize(2 * bits) * b.resize(2 * bits);
  return c.has("wide") ? whole : (whole >> (is_24_bit ? 16 : bits)).resize(bits);
}

void lower_multiply(Context& c) { c.result(product(c)); }

void lower_multiply_add(Context& c) {
  const Expr term = product(c);
  const Expr addend = c.source(3, c.has("wide") ? c.type().doubled() : c.type());
  c.result(c.has("sat") ? term.apply(intrinsic::sadd_sat, {addend}) : term + addend);
}

// NVIDIA's hardware subtracts by adding the complement, so its flag is the inverse of a borrow. That shows
// only in chains that mix addition with subtraction.
void add_with_carry(Context& c, const Expr& a, const Expr& b, bool subtracts) {
  const auto step = [&](const Expr& left, const Expr& right) {
    llvm::Value* both =
        left.apply(subtracts ? intrinsic::usub_with_overflow : intrinsic::uadd_with_overflow, {right}).ir();
    return std::pair(left.with(c.builder().CreateExtractValue(both, 0)),
                     c.wrap(c.builder().CreateExtractValue(both, 1)));
  };
  auto [sum, carry] = step(a, b);
  if (c.operation().name.ends_with('c')) {
    const auto [total, second_carry] =
        step(sum, (c.read_register(Context::kCarryRegister, ptx::kPred) ^ subtracts).resize(a.bits()));
    sum = total;
    carry = carry | second_carry;
  }
  c.result(sum);
  if (c.has("cc")) c.write_register(Context::kCarryRegister, ptx::kPred, carry ^ subtracts);
}

void lower_add_carry(Context& c) {
  add_with_carry(c, c.source(1), c.source(2), c.operation().name.starts_with("sub"));
}
void lower_multiply_add_carry(Context& c) { add_with_carry(c, product(c), c.source(3), false); }

// Dividing by zero gives all ones on NVIDIA's hardware, and nvcc moves divisions above the tests that guard
// them. LLVM would take the division as proof that the divisor is not zero, and drop the test.
void lower_divide(Context& c) {
  const Expr a = c.source(1);
  const Expr b = c.source(2);
  if (b.known() == 0) return c.result(a.like(-1));
  if (a.is_signed() && b.known() && b.known() == b.like(-1).known())
    return c.result(c.is("div") ? -a : a.like(0));
  Expr divisor = b.known() ? b : maximum(b.as_unsigned(), 1);
  // The lowest number by -1 wraps round, which LLVM takes never to happen. By 1, the results are the same.
  if (a.is_signed() && a.known() == uint64_t{1} << (a.bits() - 1)) divisor = select(b != -1, divisor, 1);
  const Expr outcome = a.with(c.builder().CreateFreeze((c.is("div") ? a / divisor : a % divisor).ir()));
  c.result(select(b != 0, outcome, -1));
}

void lower_absolute(Context& c) { c.result(absolute(c.source(1))); }
void lower_negate(Context& c) { c.result(-c.source(1)); }

void lower_extreme(Context& c) {
  const Expr chosen = c.is("min") ? minimum(c.source(1), c.source(2)) : maximum(c.source(1), c.source(2));
  c.result(c.has("relu") ? maximum(chosen, 0) : chosen);
}

void lower_absolute_difference(Context& c) {
  const Expr a = c.source(1);
  const Expr b = c.source(2);
  c.result(maximum(a, b) - minimum(a, b) + c.source(3));
}

void lower_dot_product(Context& c) {
  const Expr a = c.source(1, c.type(0));
  const Expr b = c.source(2, c.type(1));
  Expr sum = c.source(3, ptx::kU32);
  const Expr no_clamp = c.truth(false);
  if (c.is("dp4a")) {
    if (!a.is_signed() && !b.is_signed())
      return c.result(c.call(intrinsic::amdgcn_udot4, {a, b, sum, no_clamp}));
    if (c.gpu().has_mixed_sign_dot) {
      return c.result(c.call(intrinsic::amdgcn_sudot4,
                             {c.truth(a.is_signed()), a, c.truth(b.is_signed()), b, sum, no_clamp}));
    }
    if (a.is_signed() && b.is_signed())
      return c.result(c.call(intrinsic::amdgcn_sdot4, {a, b, sum, no_clamp}));
  }
  const unsigned width = c.is("dp4a") ? 8 : 16;
  for (unsigned index = 0; index < 32 / width; ++index) {
    sum = sum + a.field(index * width, width) * b.field(8 * index + (c.has("hi") ? 16 : 0), 8);
  }
  c.result(sum);
}

constexpr Form kIntegerForms[] = {
    {"add $int|u16x2|s16x2", "d, a, b", lower_add},
    {"add sat s32", "d, a, b", lower_add},
    {"sub $int", "d, a, b", lower_add},
    {"sub sat s32", "d, a, b", lower_add},
    {"mul lo|hi $int", "d, a, b", lower_multiply},
    {"mul wide u16|s16|$word", "d, a, b", lower_multiply},
    {"mul24 lo|hi $word", "d, a, b", lower_multiply},
    {"mad lo|hi $int", "d, a, b, c", lower_multiply_add},
    {"mad wide u16|s16|$word", "d, a, b, c", lower_multiply_add},
    {"mad hi sat s32", "d, a, b, c", lower_multiply_add},
    {"mad24 lo|hi $word", "d, a, b, c", lower_multiply_add},
    {"mad24 hi sat s32", "d, a, b, c", lower_multiply_add},
    {"add cc $words", "d, a, b", lower_add_carry},
    {"addc {cc} $words", "d, a, b", lower_add_carry},
    {"sub cc $words", "d, a, b", lower_add_carry},
    {"subc {cc} $words", "d, a, b", lower_add_carry},
    {"mad lo|hi cc $words", "d, a, b, c", lower_multiply_add_carry},
    {"madc lo|hi {cc} $words", "d, a, b, c", lower_multiply_add_carry},
    {"div $int", "d, a, b", lower_divide},
    {"rem $int", "d, a, b", lower_divide},
    {"abs s16|s32|s64", "d, a", lower_absolute},
    {"neg s16|s32|s64", "d, a", lower_negate},
    {"min $int|u16x2|s16x2", "d, a, b", lower_extreme},
    {"min relu s32|s16x2", "d, a, b", lower_extreme},
    {"max $int|u16x2|s16x2", "d, a, b", lower_extreme},
    {"max relu s32|s16x2", "d, a, b", lower_extreme},
    {"sad $int", "d, a, b, c", lower_absolute_difference},
    {"dp4a $word $word", "d, a, b, c", lower_dot_product},
    {"dp2a lo|hi $word $word", "d, a, b, c", lower_dot_product},
};

}  // namespace

Forms integer_forms() { return kIntegerForms; }

}  // namespace transom::jit::lower
