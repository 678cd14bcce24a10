#include "emulator/isa/vector_table.h"

#include <algorithm>

#include "support/text.h"

namespace transom::emulator {

void VectorTable::add(std::string_view suffix, Type type, std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    std::string signature(row.signature);
    std::ranges::replace(signature, '#', static_cast<char>(type));
    for (std::string& name : split(row.names, ' ')) {
      if (const size_t mark = name.find('#'); mark != std::string::npos) name.replace(mark, 1, suffix);
      operations_.insert_or_assign(name, VectorOperation{signature, row.compute, row.saturating});
    }
  }
}

void VectorTable::ignore_mode(std::string_view names) {
  for (const std::string& name : split(names, ' ')) operations_.at(name).ignores_mode = true;
}

const VectorOperation* VectorTable::find(const std::string& name) const {
  const auto found = operations_.find(name);
  return found == operations_.end() ? nullptr : &found->second;
}

const VectorTable& vector_table() {
  static const VectorTable* const table = [] {
    auto* rows = new VectorTable;
    for (const auto add : {add_integer_operations, add_float_operations, add_division_operations,
                           add_coarse_approximations, add_conversions, add_dot_products}) {
      add(*rows);
    }
    return rows;
  }();
  return *table;
}

}  // namespace transom::emulator
