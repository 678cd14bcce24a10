// PTX's types and state spaces.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

namespace transom::jit::ptx {

struct Type {
  enum class Kind : uint8_t {
    kPredicate,
    kBits,
    kUnsigned,
    kSigned,
    kFloat,
    kBfloat,
    kTf32,
    kE4m3,
    kE5m2,
    kE3m2,
    kE2m3,
    kE2m1,
    kUe4m3,
    kUe8m0,
    kOpaque
  };

  Kind kind = Kind::kBits;
  uint8_t element_bits = 0;
  uint8_t lanes = 1;  // Two in packed types such as .f16x2.

  constexpr unsigned bits() const { return element_bits * lanes; }
  constexpr unsigned bytes() const { return (bits() + 7) / 8; }
  constexpr bool is_signed() const { return kind == Kind::kSigned; }
  constexpr bool is_integer() const { return kind == Kind::kBits || kind == Kind::kUnsigned || is_signed(); }
  constexpr Type element() const { return {kind, element_bits}; }
  constexpr Type doubled() const { return {kind, static_cast<uint8_t>(2 * element_bits)}; }
  bool operator==(const Type&) const = default;
};

constexpr Type bits_type(unsigned bits) { return {Type::Kind::kBits, static_cast<uint8_t>(bits)}; }

inline constexpr Type kPred{Type::Kind::kPredicate, 1};
inline constexpr Type kU32{Type::Kind::kUnsigned, 32};
inline constexpr Type kS32{Type::Kind::kSigned, 32};
inline constexpr Type kU64{Type::Kind::kUnsigned, 64};
inline constexpr Type kF16{Type::Kind::kFloat, 16};
inline constexpr Type kBf16{Type::Kind::kBfloat, 16};
inline constexpr Type kF32{Type::Kind::kFloat, 32};
inline constexpr Type kF64{Type::Kind::kFloat, 64};

enum class Space : uint8_t { kGeneric, kRegister, kGlobal, kConstant, kShared, kLocal, kParameter };

// Both take the word without its dot.
std::optional<Type> parse_type(std::string_view word);
std::optional<Space> parse_space(std::string_view word);

}  // namespace transom::jit::ptx
