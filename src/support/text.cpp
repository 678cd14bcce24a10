#include "support/text.h"

#include <cxxabi.h>

#include <memory>
#include <ranges>

namespace transom {

std::string format_arguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::vector<std::string> split(std::string_view input, char separator) {
  std::vector<std::string> parts;
  for (auto part : std::views::split(input, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), free);
  return name && symbol.starts_with("_Z") ? name.get() : symbol;
}

}  // namespace transom
