#include "tests/conformance/coverage.h"

#include <algorithm>
#include <set>

#include "support/text.h"
#include "tests/conformance/numbers.h"

namespace transom::conformance {
namespace {

using Words = std::vector<std::string>;

struct TableRow {
  std::string line;
  std::vector<Words> groups;  // The first has the instruction's name, and an empty choice is "none".
  bool is_reached = false;
};

TableRow parse_table_row(const std::string& line) {
  TableRow row{line};
  for (const std::string& group : split(split(line, '\t').at(1), ' '))
    row.groups.push_back(split(group, '|'));
  return row;
}

// Modifiers may come in any order, except that types and layouts keep theirs.
bool fits(const TableRow& row, const Words& words) {
  std::vector<bool> is_used(row.groups.size());
  size_t next_type = 0, next_layout = 0;
  for (const std::string& word : words) {
    size_t unordered = 0;
    size_t& index = find_type(word) != nullptr       ? next_type
                    : word == "row" || word == "col" ? next_layout
                                                     : unordered;
    while (index < is_used.size() && (is_used[index] || std::ranges::count(row.groups[index], word) == 0))
      ++index;
    if (index == is_used.size()) return false;
    is_used[index] = true;
  }
  for (size_t index = 0; index < is_used.size(); ++index) {
    if (!is_used[index] && !row.groups[index][0].empty()) return false;
  }
  return true;
}

}  // namespace

bool is_arithmetic_row(const std::string& line) {
  constexpr std::string_view kFamilyStarts[] = {
      "Integer", "Logic", "Floating", "Approximate", "Comparison", "Conversion", "Pairs", "Video", "Atomics"};
  return std::ranges::any_of(kFamilyStarts, [&](std::string_view start) { return line.starts_with(start); });
}

std::vector<std::string> opcodes_in(std::string_view ptx) {
  std::string code;
  for (const std::string& line : split(ptx, '\n')) code += line.substr(0, line.find("//")) + ' ';
  std::ranges::replace_if(
      code, [](char letter) { return letter == '\t' || letter == '{' || letter == '}'; }, ' ');
  std::vector<std::string> opcodes;
  for (const std::string& statement : split(code, ';')) {
    const Words words = split(statement, ' ');
    const auto first = std::ranges::find_if(words, [](const std::string& word) {
      return !word.empty() && !word.starts_with('@') && !word.ends_with(':');
    });
    if (first != words.end() && !first->starts_with('.')) opcodes.push_back(*first);
  }
  return opcodes;
}

std::vector<std::string> rows_without_opcode(std::string_view table,
                                             const std::vector<std::string>& opcodes) {
  std::vector<TableRow> rows;
  for (const std::string& line : split(table, '\n')) {
    if (!line.empty()) rows.push_back(parse_table_row(line));
  }
  for (const std::string& opcode : std::set(opcodes.begin(), opcodes.end())) {
    const Words words = split(opcode, '.');
    const auto row = std::ranges::find_if(rows, [&](const TableRow& candidate) {
      return candidate.groups[0][0] == words[0] && fits(candidate, words);
    });
    if (row != rows.end()) row->is_reached = true;
  }
  std::vector<std::string> missed;
  for (const TableRow& row : rows) {
    if (!row.is_reached) missed.push_back(row.line);
  }
  return missed;
}

}  // namespace transom::conformance
