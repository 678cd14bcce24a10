// The instruction table, which drives dispatch, validation and the coverage page. Each family of instructions
// keeps its rows beside their lowering; table.cpp lists the families.
#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptx-jit/syntax/tree.h"

namespace transom::jit::lower {

class Context;

// `pattern` is the name and then groups of modifiers, such as "add {$rnd} {ftz} f32|f64". An instruction
// matches if it has one modifier from each group, and no others; groups in braces are optional, and `$name`
// is a list from table.cpp. Types, state spaces and layouts must come in order, the rest in any.
// `operands` is as in NVIDIA's manual, such as "d, [a]{, policy}", and bounds their number.
struct Form {
  std::string_view pattern;
  std::string_view operands;
  void (*lower)(Context&);
};

// For a form that is accepted and has no effect. The coverage page marks its row.
void lower_nothing(Context& c);

using Forms = std::span<const Form>;

Forms integer_forms();
Forms bit_forms();
Forms float_forms();
Forms approximate_forms();
Forms comparison_forms();
Forms conversion_forms();
Forms mixed_float_forms();
Forms microscaling_forms();
Forms video_forms();
Forms memory_forms();
Forms atomic_forms();
Forms async_forms();
Forms bulk_forms();
Forms tensor_forms();
Forms cluster_forms();
Forms control_forms();
Forms warp_forms();
Forms barrier_forms();
Forms fragment_forms();
Forms product_forms();

struct Group {
  std::vector<std::string_view> choices;
  bool is_optional = false;
};

// A form, taken apart.
struct Row {
  const Form* form;
  std::string_view family;
  std::string_view name;
  std::vector<Group> groups;
  size_t min_operands;
  size_t max_operands;
};

const std::vector<Row>& instruction_table();
// Instructions of PTX that no row covers.
std::vector<std::string_view> unsupported_instructions();

enum class Rounding { kNearest, kUp, kDown, kZero };  // Numbered as in the MODE register.

// An opcode with its modifiers, such as "ld.global.v2.u32".
struct Operation {
  // Throws Error if no row matches.
  Operation(const ptx::Unit& unit, std::string_view opcode);

  bool has(std::string_view modifier) const;

  std::string_view name;
  std::vector<std::string_view> modifiers;
  std::vector<ptx::Type> types;
  ptx::Space space = ptx::Space::kGeneric;  // The first that it names.
  unsigned vector_length = 1;
  Rounding rounding = Rounding::kNearest;
  const Row* row = nullptr;
};

// Throws Error for an instruction or special register that PTX does not have.
void check_names(const ptx::Unit& unit, const ptx::Body& body);

}  // namespace transom::jit::lower
