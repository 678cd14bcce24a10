// The suite's table. A case is a pattern for many forms of an instruction, with the host's reference for
// them. References follow NVIDIA's "Parallel Thread Execution ISA", and share nothing with the translator.
#pragma once
#include <array>
#include <span>
#include <string>
#include <vector>

#include "tests/conformance/expected.h"

namespace transom::conformance {

struct Point;
using Reference = Expected (*)(const Point&);

// `pattern` is an instruction that reads the registers a, b, c and n, and writes d and e.
//   (x|y)   makes a form for each choice, which may be empty.
//   <x|y>   takes one choice for each form, where every combination would be too many.
//   $name   stands for a list of choices in forms.cpp.
// `signature` gives those registers' types, as in "d:pred ab:0". A digit is one of the opcode's own types,
// `wide` is twice the first, and "/64" widens the register. Types of 8 bits have registers of 32.
// `before` and `after` surround the instruction, in its scope; kernel.cpp lists what else they can use. In
// them, `#` is the type of register a, and `~` the opcode's state space.
struct Case {
  std::string_view pattern;
  std::string_view signature;
  Reference reference;
  std::string_view before;
  std::string_view after;
};

using Cases = std::span<const Case>;

struct Family {
  enum Style {
    kArithmetic,  // Also runs on operands that are uniform or constant.
    kPositional,  // Depends on where the thread is, or on other threads.
    kAlone,       // Affects the whole kernel, so each form has one of its own.
    kTrapping,    // Must fail the launch.
  };
  std::string_view name;
  Cases (*cases)();
  Style style = kArithmetic;
  std::string_view target = "sm_90";
};

std::span<const Family> families();

Cases integer_cases();
Cases carry_cases();
Cases bit_cases();
Cases float_cases();
Cases approximate_cases();
Cases comparison_cases();
Cases conversion_cases();
Cases video_cases();
Cases atomic_cases();
Cases memory_cases();
Cases async_cases();
Cases bulk_cases();
Cases mixed_float_cases();
Cases control_cases();
Cases leaving_cases();
Cases trapping_cases();
Cases special_register_cases();
Cases collective_cases();
Cases unsynchronised_cases();
Cases arrival_cases();

// That of the first case whose pattern starts so.
Reference reference_of(Cases cases, std::string_view start);

constexpr std::string_view kInputNames = "abcn";
constexpr std::string_view kOutputNames = "de";

struct Register {
  const Type* type = nullptr;  // Null if the form does not use it.
  unsigned bits = 0;

  // A single lane counts together with whatever fills the rest of its register.
  unsigned field_bits() const { return type->lanes == 1 ? bits : type->bits; }
  bool operator==(const Register&) const = default;
};

using InputRegisters = std::array<Register, kInputNames.size()>;

// One instruction that a pattern stands for.
struct Form {
  Form(const Family& family, const Case& source, std::string instruction);

  // Whether this is the instruction's name, or one of its modifiers.
  bool is(std::string_view word) const;
  // What follows the dot in an operand such as "-a.h0".
  std::string_view selector(char name) const;
  // Whether the operand has "-" or "!" before it.
  bool is_negated(char name) const;

  const Family* family;
  const Case* source;
  std::string text;
  std::vector<std::string> words;  // Of the opcode.
  std::vector<std::string> operands;
  std::vector<const Type*> types;
  Rounding rounding = Rounding::kNearest;
  int relations = 0;
  uint64_t immediate = 0;  // The last operand that is a number.
  InputRegisters inputs;
  std::array<Register, kOutputNames.size()> outputs;
};

std::vector<std::string> expand_pattern(std::string_view pattern);
std::vector<Form> forms_of(const Family& family);

// One lane of an operand.
struct Value {
  const Type* type = nullptr;
  uint64_t bits = 0;

  Integer integer() const { return extend(bits, type->bits, type->kind == Type::kSigned); }
  Real real() const { return type->decode(bits); }
};

inline Value lane_of(const Register& input, uint64_t bits, unsigned field) {
  if (input.type == nullptr) return {};
  return {input.type, bits >> field % input.type->lanes * input.type->bits & input.type->mask()};
}

// The contents of one thread's input registers.
using Row = std::array<uint64_t, kInputNames.size()>;

// What a reference is asked for: one field of one thread's results. The fields are the lanes of d and then of
// e. An operand with two lanes gives its first to the even fields, and its second to the odd ones.
struct Point {
  bool is(std::string_view word) const { return form.is(word); }
  // The operand's real value, after .ftz if the form has it.
  Real flushed(const Value& value) const {
    return is("ftz") ? value.type->flush(value.real()) : value.real();
  }

  const Form& form;
  const Type& type;  // The result's.
  Value a, b, c, n;
  char output;
  unsigned field;
  unsigned thread;  // In the whole grid, and so its index in `rows`.
  std::span<const Row> rows;
};

// The launch of every kernel whose operands are not uniform.
constexpr std::array<unsigned, 3> kGrid{3, 2, 2}, kBlock{16, 4, 3};
constexpr unsigned kBlockThreads = kBlock[0] * kBlock[1] * kBlock[2];
constexpr unsigned kDynamicSharedBytes = 48;

// Rounds to the result's type, and applies whichever of .ftz, .sat, .relu and .satfinite the form has.
Expected float_result(const Point& x, Real value);
// Which of less, equal, greater and unordered make the form's comparison operator true, as bits.
int true_relations(const Form& form);
bool is_related(const Form& form, Real a, Real b);

}  // namespace transom::conformance
