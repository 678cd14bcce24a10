#pragma once
#include <format>
#include <string>
#include <string_view>
#include <vector>

namespace transom {

std::string format_arguments(std::string_view pattern, std::format_args arguments);

// std::format, with its machinery compiled once instead of in every source file.
template <class... Arguments>
std::string text(std::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return format_arguments(pattern.get(), std::make_format_args(arguments...));
}

// An empty input has no parts.
std::vector<std::string> split(std::string_view input, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// A C++ symbol as its source names it. Any other stays as it is.
std::string demangled(const std::string& symbol);

}  // namespace transom
