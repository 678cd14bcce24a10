// Every reduction is a loop of compare-and-swap, which works on every kind of memory.
#include "ptx-jit/device/reductions.h"

namespace transom::device {
namespace {

using abi::ElementType;
using abi::Reduction;
using abi::U16;
using abi::U32;
using abi::U64;

float to_float(U32 bits, ElementType type) {
  if (type == ElementType::kF16) return __builtin_bit_cast(_Float16, static_cast<U16>(bits));
  return __builtin_bit_cast(float, type == ElementType::kBf16 ? bits << 16 : bits);
}

// Single precision has over twice the digits of the narrower types, so rounding a sum twice does no harm.
U32 from_float(float value, ElementType type) {
  const U32 bits = __builtin_bit_cast(U32, value);
  if (__builtin_isnan(value)) return abi::element_bits(type) == 16 ? 0x7fff : 0x7fffffff;
  if (type == ElementType::kF16) return __builtin_bit_cast(U16, static_cast<_Float16>(value));
  return type == ElementType::kBf16 ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : bits;
}

U32 combine_floats(U32 old, U32 operand, ElementType type, Reduction operation) {
  const bool flushes = type == ElementType::kFlushedF32 || type == ElementType::kFlushedTf32;
  const auto flushed = [&](U32 bits) {
    return flushes && (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits;
  };
  const float a = to_float(flushed(old), type);
  const float b = to_float(flushed(operand), type);
  const float result = operation == Reduction::kAdd   ? a + b
                       : operation == Reduction::kMin ? __builtin_fminf(a, b)
                                                      : __builtin_fmaxf(a, b);
  return flushed(from_float(result, type));
}

U64 combine(U64 old, U64 operand, ElementType type, Reduction operation) {
  if (operation == Reduction::kAnd) return old & operand;
  if (operation == Reduction::kOr) return old | operand;
  if (operation == Reduction::kXor) return old ^ operand;
  if (type == ElementType::kF64)
    return __builtin_bit_cast(U64, __builtin_bit_cast(double, old) + __builtin_bit_cast(double, operand));
  if (abi::is_float(type)) return combine_floats(old, operand, type, operation);
  if (operation == Reduction::kAdd) return old + operand;
  if (operation == Reduction::kInc) return old >= operand ? 0 : old + 1;
  if (operation == Reduction::kDec) return old == 0 || old > operand ? operand : old - 1;
  const U64 sign = type == ElementType::kS32 ? 1ULL << 31 : type == ElementType::kS64 ? 1ULL << 63 : 0;
  return ((old ^ sign) < (operand ^ sign)) == (operation == Reduction::kMin) ? old : operand;
}

template <class Word>
[[gnu::always_inline]] void update(char* place, auto change) {
  Word* word = reinterpret_cast<Word*>(place);
  Word old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(word, &old, change(old), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

}  // namespace

bool can_reduce(ElementType type, Reduction operation) {
  const U32 bits = abi::element_bits(type);
  if (operation == Reduction::kInc || operation == Reduction::kDec) return type == ElementType::kU32;
  if (operation >= Reduction::kAnd) return bits >= 32;
  return abi::is_float(type) ? operation == Reduction::kAdd || bits == 16 : bits >= 32;
}

[[gnu::noinline]] void reduce_element(char* target, U64 value, ElementType type, Reduction operation) {
  const U32 bits = abi::element_bits(type);
  if (bits == 64) return update<U64>(target, [=](U64 old) { return combine(old, value, type, operation); });
  const U32 byte = reinterpret_cast<U64>(target) % 4;
  const U32 mask = ~0U >> (32 - bits);
  update<U32>(target - byte, [=](U32 old) {
    const U32 result = combine(old >> 8 * byte & mask, value & mask, type, operation);
    return (old & ~(mask << 8 * byte)) | result << 8 * byte;
  });
}

// ../lower/bulk_copies.cpp calls this by name.
void reduce_value(char* target, U64 value, U32 type, Reduction operation) asm("transom.reduce");
void reduce_value(char* target, U64 value, U32 type, Reduction operation) {
  reduce_element(target, value, static_cast<ElementType>(type), operation);
}

}  // namespace transom::device
