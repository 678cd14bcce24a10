// Turns the table's patterns into forms.
#include <algorithm>
#include <random>
#include <stdexcept>

#include "support/text.h"
#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

constexpr Family kFamilies[] = {
    {"integer", integer_cases},
    {"carry", carry_cases},
    {"bits", bit_cases},
    {"float", float_cases},
    {"approximate", approximate_cases},
    {"comparison", comparison_cases},
    {"conversion", conversion_cases},
    {"mixed-float", mixed_float_cases, Family::kArithmetic, "sm_120"},
    {"video", video_cases},
    {"atomic", atomic_cases},
    {"memory", memory_cases, Family::kPositional},
    {"async", async_cases, Family::kPositional},
    {"bulk", bulk_cases, Family::kPositional, "sm_120"},
    {"control", control_cases, Family::kPositional},
    {"special", special_register_cases, Family::kPositional},
    {"collective", collective_cases, Family::kPositional},
    {"unsynchronised", unsynchronised_cases, Family::kPositional, "sm_60"},
    {"leaving", leaving_cases, Family::kAlone},
    {"arrival", arrival_cases, Family::kAlone},
    {"trapping", trapping_cases, Family::kTrapping},
};

constexpr std::pair<std::string_view, std::string_view> kChoiceLists[] = {
    {"bits", "b16|b32|b64"},
    {"signed", "s16|s32|s64"},
    {"unsigned", "u16|u32|u64"},
    {"int", "$signed|$unsigned"},
    {"word", "u32|s32"},
    {"long", "$word|u64|s64"},
    {"anyint", "u8|s8|$int"},
    {"data", "b8|$bits|$anyint|f32|f64"},
    {"half", "f16|f16x2"},
    {"bfloat", "bf16|bf16x2"},
    {"eight", "e4m3x2|e5m2x2"},
    {"round", ".rn|.rz|.rm|.rp"},
    {"whole", ".rni|.rzi|.rmi|.rpi"},
    {"order", "eq|ne|lt|le|gt|ge"},
    {"uorder", "$order|lo|ls|hi|hs"},
    {"forder", "$order|equ|neu|ltu|leu|gtu|geu|num|nan"},
    // The types of `set` for floating-point operands, but for those that pack two integer results.
    {"setfloat",
     "(|.ftz).(($word|f32|f16).f32|(u16|s16|$word|f16).f16|f16x2.f16x2)|.($word|f32|f16|bf16).f64|"
     ".bf16.(f16|f32)|.(u16|s16|$word|bf16).bf16|.bf16x2.bf16x2"},
    {"logic", "and|or|xor"},
    {"reduction",
     "($logic).(b32|b64)|(inc|dec).u32|(min|max).($long)|add.($word|u64|f32|f64|noftz.($half|$bfloat))"},
    {"scope", ".cta|.gpu|.sys"},
    {"subword", ".b0|.b1|.b2|.b3|.h0|.h1"},
    {"part", "|||$subword"},
    {"hex", "0|1|2|3|4|5|6|7|8|9|a|b|c|d|e|f"},
    {"oct", "0|1|2|3|4|5|6|7"},
    {"quad", "0|1|2|3"},
    {"halves", ".h<$quad><$quad>"},
    {"bytes", ".b<$oct><$oct><$oct><$oct>"},
    {"hmask", ".h0|.h1|.h10"},
    {"bmask", ".b0|.b1|.b10|.b2|.b20|.b21|.b210|.b3|.b30|.b31|.b310|.b32|.b320|.b321|.b3210"},
};

constexpr std::pair<std::string_view, Rounding> kRoundings[] = {
    {"rz", Rounding::kZero}, {"rzi", Rounding::kZero}, {"rm", Rounding::kDown},  {"rmi", Rounding::kDown},
    {"rp", Rounding::kUp},   {"rpi", Rounding::kUp},   {"rna", Rounding::kAway},
};

std::string with_lists_inserted(std::string pattern) {
  for (size_t start = 0; (start = pattern.find('$')) != std::string::npos;) {
    const size_t end = std::min(pattern.find_first_of("|)>", start), pattern.size());
    const std::string name = pattern.substr(start + 1, end - start - 1);
    const auto* list = std::ranges::find(kChoiceLists, name, [](const auto& entry) { return entry.first; });
    if (list == std::end(kChoiceLists)) throw std::logic_error("there is no list $" + name);
    pattern.replace(start, end - start, list->second);
  }
  return pattern;
}

// The pattern with its first group between these brackets replaced by each choice; nothing if it has none.
std::vector<std::string> choices_for_first_group(const std::string& pattern, char opening) {
  std::vector<std::string> choices;
  const size_t start = pattern.find(opening);
  if (start == std::string::npos) return choices;
  size_t end = start + 1;
  for (size_t depth = 1, choice = end; depth != 0; ++end) {
    const char letter = pattern.at(end);
    depth += (letter == '(' || letter == '<') - (letter == ')' || letter == '>');
    if (depth == 0 || (depth == 1 && letter == '|')) {
      choices.push_back(pattern.substr(0, start) + pattern.substr(choice, end - choice));
      choice = end + 1;
    }
  }
  for (std::string& choice : choices) choice += pattern.substr(end);
  return choices;
}

void expand_into(std::vector<std::string>& forms, std::string pattern, std::mt19937& random) {
  std::vector<std::string> choices = choices_for_first_group(pattern, '(');
  for (const std::string& choice : choices) expand_into(forms, choice, random);
  if (!choices.empty()) return;
  while (!(choices = choices_for_first_group(pattern, '<')).empty())
    pattern = choices[random() % choices.size()];
  forms.push_back(pattern);
}

Register parse_register(const std::string& written, const std::vector<const Type*>& types) {
  const std::vector<std::string> parts = split(written, '/');
  const Type* type = find_type(parts[0]);
  if (parts[0].size() == 1) type = types.at(parts[0][0] - '0');
  if (parts[0] == "wide") type = find_type(types.at(0)->name[0] + std::to_string(2 * types[0]->bits));
  if (type == nullptr) throw std::logic_error("there is no type " + written);
  const unsigned bits = type->bits * type->lanes;
  return {type, parts.size() > 1 ? unsigned(std::stoul(parts[1])) : bits == 8 ? 32 : bits};
}

}  // namespace

std::span<const Family> families() { return kFamilies; }

Reference reference_of(Cases cases, std::string_view start) {
  for (const Case& source : cases) {
    if (source.pattern.starts_with(start)) return source.reference;
  }
  throw std::logic_error("no case starts with " + std::string(start));
}

Form::Form(const Family& family, const Case& source, std::string instruction)
    : family(&family), source(&source), text(std::move(instruction)) {
  // The parentheses of a call are written as "`" and "'", since patterns give them another meaning.
  std::ranges::replace(text, '`', '(');
  std::ranges::replace(text, '\'', ')');
  operands = split(text, ' ');
  if (operands[0].starts_with('@')) std::swap(operands[0], operands[1]);
  words = split(operands[0], '.');
  operands.erase(operands.begin());
  for (std::string& operand : operands) {
    if (operand.ends_with(',')) operand.pop_back();
    if (std::isdigit(operand[0]) != 0) immediate = std::stoull(operand, nullptr, 0);
  }
  for (const std::string& word : words) {
    if (const Type* type = find_type(word)) types.push_back(type);
  }
  for (const auto& [word, mode] : kRoundings) {
    if (is(word)) rounding = mode;
  }
  relations = true_relations(*this);
  for (const std::string& group : split(source.signature, ' ')) {
    const std::vector<std::string> parts = split(group, ':');
    for (const char name : parts[0]) {
      const size_t output = kOutputNames.find(name);
      Register& target = output < outputs.size() ? outputs[output] : inputs.at(kInputNames.find(name));
      target = parse_register(parts.at(1), types);
    }
  }
}

bool Form::is(std::string_view word) const { return std::ranges::find(words, word) != words.end(); }

std::string_view Form::selector(char name) const {
  for (std::string_view operand : operands) {
    if (operand[0] == '-') operand.remove_prefix(1);
    if (operand.size() > 2 && operand[0] == name && operand[1] == '.') return operand.substr(2);
  }
  return {};
}

bool Form::is_negated(char name) const {
  return std::ranges::any_of(operands, [&](const std::string& operand) {
    return (operand[0] == '-' || operand[0] == '!') && operand[1] == name;
  });
}

std::vector<std::string> expand_pattern(std::string_view pattern) {
  std::seed_seq seed(pattern.begin(), pattern.end());
  std::mt19937 random(seed);
  std::vector<std::string> forms;
  expand_into(forms, with_lists_inserted(std::string(pattern)), random);
  return forms;
}

std::vector<Form> forms_of(const Family& family) {
  std::vector<Form> forms;
  for (const Case& source : family.cases()) {
    for (std::string& instruction : expand_pattern(source.pattern))
      forms.emplace_back(family, source, std::move(instruction));
  }
  return forms;
}

}  // namespace transom::conformance
