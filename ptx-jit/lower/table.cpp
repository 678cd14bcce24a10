#include "ptx-jit/lower/table.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_set>

#include "ptx-jit/lower/images.h"
#include "ptx-jit/lower/special_registers.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

constexpr std::pair<std::string_view, Forms (*)()> kFamilies[] = {
    {"Integer arithmetic", integer_forms},
    {"Logic and bit fields", bit_forms},
    {"Floating-point arithmetic", float_forms},
    {"Approximate functions", approximate_forms},
    {"Comparison and selection", comparison_forms},
    {"Conversion", conversion_forms},
    {"Pairs of floats and mixed precision", mixed_float_forms},
    {"Microscaling formats", microscaling_forms},
    {"Video", video_forms},
    {"Data movement", memory_forms},
    {"Atomics and fences", atomic_forms},
    {"Asynchronous copies and mbarrier", async_forms},
    {"Bulk copies and reductions", bulk_forms},
    {"Tensor copies and tensor maps", tensor_forms},
    {"Clusters", cluster_forms},
    {"Textures", texture_forms},
    {"Surfaces", surface_forms},
    {"Control flow", control_forms},
    {"Warps", warp_forms},
    {"Barriers", barrier_forms},
    {"Matrix fragments", fragment_forms},
    {"Matrix multiplication", product_forms},
};

constexpr std::pair<std::string_view, std::string_view> kLists[] = {
    {"$rnd", "rn|rz|rm|rp"},
    {"$irnd", "rni|rzi|rmi|rpi"},
    {"$bits", "b16|b32|b64"},
    {"$int", "u16|u32|u64|s16|s32|s64"},
    {"$word", "u32|s32"},
    {"$words", "u32|s32|u64|s64"},
    {"$byte", "u8|s8"},
    {"$half", "f16|f16x2"},
    {"$bfloat", "bf16|bf16x2"},
    {"$fp8", "e4m3x2|e5m2x2"},
    {"$cmp", "eq|ne|lt|le|gt|ge"},
    {"$ucmp", "lo|ls|hi|hs"},
    {"$fcmp", "equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"$bool", "and|or|xor"},
    {"$data", "b8|b16|b32|b64|b128|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"},
    {"$vec", "v2|v4|v8"},
    {"$geom", "1d|2d|3d|a1d|a2d|cube|acube"},
    // A cluster is one block, so all of its shared memory is the block's own.
    {"$shared", "shared|shared::cta|shared::cluster"},
    {"$own_shared", "shared|shared::cta"},
    {"$rank", "1d|2d|3d|4d|5d"},
    {"$bytes", "mbarrier::complete_tx::bytes"},
    {"$reduction", "add|min|max|inc|dec|and|or|xor"},
    {"$fp6_fp4", "e2m3x2|e3m2x2|e2m1x2"},
    {"$f8f6f4", "e4m3|e5m2|e3m2|e2m3|e2m1"},
    {"$sem", "relaxed|acquire|release|acq_rel"},
    {"$scope", "cta|cluster|gpu|sys"},
    {"$l1", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
    {"$l2", "L2::evict_normal|L2::evict_unchanged|L2::evict_first|L2::evict_last"},
    {"$k16", "m16n16k16|m8n32k16|m32n8k16"},
    {"$sparse", "sp|sp::ordered_metadata"},
    {"$prefetch", "L2::64B|L2::128B|L2::256B"},
};

// These, with the rows' names, are all the instructions of PTX up to kNewestVersion.
constexpr std::string_view kOtherNames = "multimem tcgen05 wgmma";
constexpr uint32_t kNewestVersion = 91;

std::vector<std::string_view> words_of(std::string_view input, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = 0; (start = input.find_first_not_of(separators, start)) != std::string_view::npos;) {
    words.push_back(input.substr(start, input.find_first_of(separators, start) - start));
    start += words.back().size();
  }
  return words;
}

bool contains_word(const std::vector<std::string_view>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

Group parse_group(std::string_view written) {
  Group group{.is_optional = written.starts_with('{')};
  for (std::string_view choice : words_of(written, "{|}")) {
    if (choice.starts_with('$')) {
      const auto* list = std::ranges::find(kLists, choice, [](const auto& entry) { return entry.first; });
      if (list == std::end(kLists)) throw std::logic_error(text("the instruction table lacks {}", choice));
      choice = list->second;
    }
    for (const std::string_view word : words_of(choice, "|")) group.choices.push_back(word);
  }
  return group;
}

Row parse_row(const Form& form, std::string_view family) {
  const std::vector<std::string_view> words = words_of(form.pattern, " ");
  Row row{&form, family, words[0]};
  for (size_t index = 1; index < words.size(); ++index) row.groups.push_back(parse_group(words[index]));
  row.max_operands = words_of(form.operands, ",").size();
  row.min_operands = row.max_operands;
  for (size_t at = 0; (at = form.operands.find("{,", at)) != std::string_view::npos; ++at) --row.min_operands;
  if (form.operands.starts_with('{')) row.min_operands = 0;
  return row;
}

// Modifiers of the same class, if not zero, keep their order.
int order_class(std::string_view modifier) {
  return ptx::parse_type(modifier)                ? 1
         : ptx::parse_space(modifier)             ? 2
         : modifier == "row" || modifier == "col" ? 3
                                                  : 0;
}

bool matches(const Row& row, const std::vector<std::string_view>& modifiers) {
  std::vector<bool> filled(row.groups.size());
  size_t earliest[4] = {};
  for (const std::string_view modifier : modifiers) {
    const int order = order_class(modifier);
    size_t index = earliest[order];
    while (index < filled.size() && (filled[index] || !contains_word(row.groups[index].choices, modifier)))
      ++index;
    if (index == filled.size()) return false;
    filled[index] = true;
    if (order != 0) earliest[order] = index;
  }
  for (size_t index = 0; index < filled.size(); ++index) {
    if (!filled[index] && !row.groups[index].is_optional) return false;
  }
  return true;
}

[[noreturn]] void refuse(const ptx::Unit& unit, std::string_view opcode, const Operation& operation) {
  std::vector<std::string_view> unknown = operation.modifiers;
  bool has_rows = false;
  for (const Row& row : instruction_table()) {
    if (row.name != operation.name) continue;
    has_rows = true;
    for (const Group& group : row.groups) {
      std::erase_if(unknown,
                    [&](std::string_view modifier) { return contains_word(group.choices, modifier); });
    }
  }
  const std::string reason = !has_rows         ? ""
                             : unknown.empty() ? " with this combination of modifiers"
                                               : " with the modifier " + ptx::quoted(text(".{}", unknown[0]));
  unit.fail(opcode, text("instruction {} is not supported{}", ptx::quoted(opcode), reason),
            Error::Kind::kUnsupported);
}

}  // namespace

void lower_nothing(Context& /*c*/) {}

const std::vector<Row>& instruction_table() {
  static const std::vector<Row> table = [] {
    std::vector<Row> rows;
    for (const auto& [family, forms] : kFamilies) {
      for (const Form& form : forms()) rows.push_back(parse_row(form, family));
    }
    return rows;
  }();
  return table;
}

std::vector<std::string_view> unsupported_instructions() { return words_of(kOtherNames, " "); }

Operation::Operation(const ptx::Unit& unit, std::string_view opcode)
    : modifiers(words_of(opcode, ". \t\r\n")) {
  name = modifiers.front();
  modifiers.erase(modifiers.begin());
  const auto found = std::ranges::find_if(instruction_table(), [&](const Row& candidate) {
    return candidate.name == name && matches(candidate, modifiers);
  });
  if (found == instruction_table().end()) refuse(unit, opcode, *this);
  row = &*found;
  for (const std::string_view modifier : modifiers) {
    if (const auto type = ptx::parse_type(modifier)) types.push_back(*type);
    if (space == ptx::Space::kGeneric) space = ptx::parse_space(modifier).value_or(space);
    if (modifier == "v2" || modifier == "v4" || modifier == "v8") vector_length = modifier[1] - '0';
    if (modifier == "rp" || modifier == "rpi") rounding = Rounding::kUp;
    if (modifier == "rm" || modifier == "rmi") rounding = Rounding::kDown;
    if (modifier == "rz" || modifier == "rzi") rounding = Rounding::kZero;
  }
}

bool Operation::has(std::string_view modifier) const { return contains_word(modifiers, modifier); }

void check_names(const ptx::Unit& unit, const ptx::Body& body) {
  static const auto known = [] {
    std::unordered_set<std::string_view> names;
    for (const std::string_view name : unsupported_instructions()) names.insert(name);
    for (const Row& row : instruction_table()) names.insert(row.name);
    return names;
  }();
  if (unit.version > kNewestVersion) return;
  for (const ptx::Instruction& instruction : body.instructions) {
    const std::string_view name = instruction.opcode.substr(0, instruction.opcode.find_first_of(". \t\r\n"));
    if (!known.contains(name)) unit.fail(name, text("{} is not a PTX instruction", ptx::quoted(name)));
    for (const ptx::Operand& operand : instruction.operands) {
      ptx::for_each_part(operand, [&](const ptx::Operand& part) {
        if (part.kind == ptx::Operand::Kind::kSpecial && !is_special_register(part.text)) {
          unit.fail(part.text, text("{} is not declared", ptx::quoted(part.text)));
        }
      });
    }
  }
}

}  // namespace transom::jit::lower
