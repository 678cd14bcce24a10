#include "emulator/isa/syntax.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "emulator/isa/float_formats.h"

namespace transom::emulator {
namespace {

struct NamedRegister {
  std::string_view name;
  u16 reg;
  u8 count;
};

constexpr NamedRegister kNamedRegisters[] = {
    {"vcc", kVcc, 2},
    {"vcc_lo", kVcc, 1},
    {"vcc_hi", kVcc + 1, 1},
    {"exec", kExec, 2},
    {"exec_lo", kExec, 1},
    {"exec_hi", kExec + 1, 1},
    {"m0", kM0, 1},
    {"src_scc", kScc, 1},
    {"flat_scratch", kFlatScratch, 2},
    {"flat_scratch_lo", kFlatScratch, 1},
    {"flat_scratch_hi", kFlatScratch + 1, 1},
};

constexpr std::pair<std::string_view, u64> kNamedConstants[] = {
    {"null", 0},
    {"src_shared_base", kLdsAperture},
    {"src_shared_limit", kLdsAperture + 0xffffffff},
    {"src_private_base", kScratchAperture},
    {"src_private_limit", kScratchAperture + 0xffffffff},
};

bool unwrap(std::string_view& text, std::string_view open, std::string_view close) {
  if (!text.starts_with(open) || !text.ends_with(close) || text.size() <= open.size() + close.size())
    return false;
  text = text.substr(open.size(), text.size() - open.size() - close.size());
  return true;
}

// Splits at the spaces and commas that no bracket encloses. A word keeps its comma.
std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  words.reserve(8);
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at <= line.size(); ++at) {
    const char c = at < line.size() ? line[at] : ' ';
    depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
    if (c != ' ' || depth != 0) continue;
    if (at > start) words.push_back(line.substr(start, at - start));
    start = at + 1;
  }
  return words;
}

bool is_number(std::string_view text) {
  const char first = text[text.starts_with('-') && text.size() > 1 ? 1 : 0];
  return first >= '0' && first <= '9';
}

u64 real_constant(std::string_view text, Type type) {
  constexpr u64 kInverseTwoPi = 0x3fc45f306dc9c882;
  double value = 0;
  std::from_chars(text.begin(), text.end(), value);
  if (text.starts_with("0.159")) value = std::bit_cast<double>(kInverseTwoPi);
  if (is_wide(type)) return std::bit_cast<u64>(value);
  if (type == kHalf || type == kHalfBits || type == kHalfPair) return half_bits(static_cast<float>(value));
  return std::bit_cast<u32>(static_cast<float>(value));
}

u64 constant(std::string_view text, Type type) {
  if (text.find('.') != std::string_view::npos) return real_constant(text, type);
  const u64 value = parse_integer(text);
  // Inline integers are written in decimal; a literal has only 32 bits.
  if (!text.starts_with("0x") || value >> 32 != 0) return value;
  if (type == kDouble || type == kDoubleBits) return value << 32;
  return type == kInt64 ? static_cast<i32>(value) : value;
}

}  // namespace

void reject(std::string reason) { throw WaveError{WaveError::kIllegalInstruction, std::move(reason)}; }

i64 parse_integer(std::string_view text) {
  const bool negative = unwrap(text, "-", "");
  const int base = unwrap(text, "0x", "") ? 16 : 10;
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end())
    reject("the emulator does not know the operand " + std::string(text));
  return static_cast<i64>(negative ? -value : value);
}

Syntax::Syntax(std::string_view line, u32 first_word, const KernelShape& shape)
    : shape_(shape), first_word_(first_word) {
  std::vector<std::string_view> words = words_of(line);
  if (words.empty()) reject("this is not an instruction");
  for (const std::string_view suffix : {"_dpp", "_sdwa", "_e32", "_e64"}) unwrap(words[0], "", suffix);
  mnemonic_ = words[0];
  bool more_operands = true;
  for (size_t index = 1; index < words.size(); ++index) {
    (more_operands ? operands_ : modifiers_).push_back(words[index]);
    more_operands = more_operands && unwrap(operands_.back(), "", ",");
  }
}

bool Syntax::has_part(std::string_view part) const {
  for (size_t at = mnemonic_.find(part, 1); at != std::string::npos; at = mnemonic_.find(part, at + 1)) {
    const size_t end = at + part.size();
    if (mnemonic_[at - 1] == '_' && (end == mnemonic_.size() || mnemonic_[end] == '_')) return true;
  }
  return false;
}

bool Syntax::has_any_part(std::initializer_list<std::string_view> parts) const {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has_part(part); });
}

bool Syntax::is_any(std::initializer_list<std::string_view> mnemonics) const {
  return std::ranges::find(mnemonics, mnemonic_) != mnemonics.end();
}

bool Syntax::is_transcendental() const {
  return has_any_part({"rcp", "rsq", "sqrt", "exp", "log", "sin", "cos"}) && !has_part("frexp");
}

std::string_view Syntax::operand_text(size_t index) const {
  if (index >= operands_.size()) reject("an operand is missing");
  return operands_[index];
}

Operand Syntax::parse_register(std::string_view text) const {
  for (const NamedRegister& named : kNamedRegisters) {
    if (text == named.name) return scalar_operand(named.reg, named.count);
  }
  Operand operand{.kind = Operand::kVector};
  unsigned base = 0;
  if (unwrap(text, "", ".h")) operand.shift = 16;
  if (operand.shift != 0 || unwrap(text, "", ".l")) operand.width = 16;
  if (unwrap(text, "ttmp", "")) {
    operand.kind = Operand::kScalar;
    base = kTtmp;
  } else if (unwrap(text, "s", "")) {
    operand.kind = Operand::kScalar;
  } else if (unwrap(text, "a", "")) {
    base = shape_.first_accumulator;
  } else {
    unwrap(text, "v", "");
  }
  const size_t colon = unwrap(text, "[", "]") ? text.find(':') : std::string_view::npos;
  const i64 first = parse_integer(text.substr(0, colon));
  operand.reg = base + first;
  operand.count = colon == std::string_view::npos ? 1 : parse_integer(text.substr(colon + 1)) - first + 1;
  if (operand.kind == Operand::kVector && operand.reg + operand.count > shape_.vector_registers) {
    reject("the kernel's descriptor asks for only " + std::to_string(shape_.vector_registers) +
           " vector registers");
  }
  return operand;
}

Operand Syntax::source(size_t index, Type type) const {
  std::string_view text = operand_text(index);
  if (text == "off") return {};
  const bool sign_extend = unwrap(text, "sext(", ")");
  const bool negate = unwrap(text, "neg(", ")") || (!is_number(text) && unwrap(text, "-", ""));
  const bool absolute = unwrap(text, "|", "|");
  unwrap(text, "lit(", ")");  // A literal that could have been an inline constant.
  const auto* named = std::ranges::find(kNamedConstants, text, &std::pair<std::string_view, u64>::first);
  Operand operand{.kind = Operand::kConstant};
  if (named != std::end(kNamedConstants)) {
    operand.value = named->second;
  } else if (is_number(text)) {
    operand.value = constant(text, type);
  } else {
    operand = parse_register(text);
  }
  operand.type = type;
  operand.sign_extend = sign_extend;
  operand.negate = negate;
  operand.absolute = absolute;
  return operand;
}

Operand Syntax::destination(size_t index, Type type) const {
  Operand operand =
      operand_text(index) == "null" ? scalar_operand(kDiscard) : parse_register(operand_text(index));
  operand.type = type;
  return operand;
}

std::optional<std::string_view> Syntax::modifier(std::string_view name) const {
  for (const std::string_view word : modifiers_) {
    if (word == name) return "";
    if (word.starts_with(name) && word[name.size()] == ':') return word.substr(name.size() + 1);
  }
  return std::nullopt;
}

i64 Syntax::number(std::string_view name, i64 otherwise) const {
  const auto text = modifier(name);
  return text ? parse_integer(*text) : otherwise;
}

u32 Syntax::list(std::string_view name, u32 otherwise, unsigned bits) const {
  const auto text = modifier(name);
  if (!text) return otherwise;
  u32 packed = 0;
  for (size_t element = 0; 2 * element + 2 < text->size(); ++element) {
    packed |= static_cast<u32>((*text)[2 * element + 1] - '0') << (element * bits);
  }
  return packed;
}

std::vector<Instruction> decode(std::string_view line, u32 first_word, const KernelShape& shape) {
  if (line.find("/*") != std::string_view::npos) reject("an operand is not allowed there");
  std::vector<Instruction> steps;
  if (const size_t split = line.find(" :: "); split != std::string_view::npos) {
    bind_dual({line.substr(0, split), first_word, shape}, {line.substr(split + 4), first_word, shape}, steps);
    return steps;
  }
  const Syntax syntax(line, first_word, shape);
  if (bind_vector(syntax, steps)) return steps;
  for (const auto bind : {bind_scalar, bind_control, bind_cross_lane, bind_scaled_matrix, bind_matrix,
                          bind_scalar_load, bind_lds, bind_memory}) {
    Instruction instruction;
    if (bind(syntax, instruction)) return {instruction};
  }
  reject();
}

}  // namespace transom::emulator
