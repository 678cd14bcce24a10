#include "ptx-jit/syntax/types.h"

#include <utility>

namespace transom::jit::ptx {

std::optional<Type> parse_type(std::string_view word) {
  using enum Type::Kind;
  static constexpr std::pair<std::string_view, Type> kTypes[] = {
      {"b32", {kBits, 32}},
      {"b64", {kBits, 64}},
      {"pred", kPred},
      {"b16", {kBits, 16}},
      {"b8", {kBits, 8}},
      {"b1", {kBits, 1}},
      {"b128", {kBits, 128}},
      {"u2", {kUnsigned, 2}},
      {"u4", {kUnsigned, 4}},
      {"u8", {kUnsigned, 8}},
      {"u16", {kUnsigned, 16}},
      {"u32", kU32},
      {"u64", kU64},
      {"u16x2", {kUnsigned, 16, 2}},
      {"s2", {kSigned, 2}},
      {"s4", {kSigned, 4}},
      {"s8", {kSigned, 8}},
      {"s16", {kSigned, 16}},
      {"s32", kS32},
      {"s64", {kSigned, 64}},
      {"s16x2", {kSigned, 16, 2}},
      {"f16", kF16},
      {"f16x2", {kFloat, 16, 2}},
      {"f32", kF32},
      {"f32x2", {kFloat, 32, 2}},
      {"f64", kF64},
      {"bf16", kBf16},
      {"bf16x2", {kBfloat, 16, 2}},
      {"tf32", {kTf32, 32}},
      {"e4m3", {kE4m3, 8}},
      {"e4m3x2", {kE4m3, 8, 2}},
      {"e5m2", {kE5m2, 8}},
      {"e5m2x2", {kE5m2, 8, 2}},
      {"e3m2", {kE3m2, 8}},
      {"e3m2x2", {kE3m2, 8, 2}},
      {"e2m3", {kE2m3, 8}},
      {"e2m3x2", {kE2m3, 8, 2}},
      {"e2m1", {kE2m1, 4}},
      {"e2m1x2", {kE2m1, 4, 2}},
      {"ue4m3", {kUe4m3, 8}},
      {"ue8m0", {kUe8m0, 8}},
      {"ue8m0x2", {kUe8m0, 8, 2}},
      {"texref", {kOpaque, 64}},
      {"samplerref", {kOpaque, 64}},
      {"surfref", {kOpaque, 64}},
  };
  for (const auto& [name, type] : kTypes) {
    if (name == word) return type;
  }
  return std::nullopt;
}

std::optional<Space> parse_space(std::string_view word) {
  static constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {"reg", Space::kRegister},  {"global", Space::kGlobal}, {"const", Space::kConstant},
      {"shared", Space::kShared}, {"local", Space::kLocal},   {"param", Space::kParameter},
  };
  word = word.substr(0, word.find(':'));
  for (const auto& [name, space] : kSpaces) {
    if (name == word) return space;
  }
  return std::nullopt;
}

}  // namespace transom::jit::ptx
