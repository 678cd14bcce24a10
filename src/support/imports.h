// Redirects the functions that one loaded library imports.
#pragma once
#include <algorithm>
#include <span>
#include <string_view>

namespace transom {

// `replacement` gives null for those that stay. Throws std::runtime_error.
void replace_imports(void* library, void* (*replacement)(std::string_view name));

// For a table of replacements.
using ImportRow = std::pair<std::string_view, void*>;

template <class Function>
ImportRow import_row(std::string_view name, Function* function) {
  return {name, reinterpret_cast<void*>(function)};
}

inline void* find_import(std::span<const ImportRow> rows, std::string_view name) {
  const auto found = std::ranges::find(rows, name, &ImportRow::first);
  return found != rows.end() ? found->second : nullptr;
}

}  // namespace transom
