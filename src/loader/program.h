// The program that the loader is starting. None of its code has run yet, so it can still be started again.
#pragma once
#include <string_view>

namespace transom::loader {

// Both end with a null pointer.
struct Program {
  char** arguments;
  char** environment;

  // Where the variable's value starts, or null.
  char* variable(std::string_view name) const;
  std::string_view value_of(std::string_view name) const;

  // With one more argument at the front, or one variable replaced. Returns only if it cannot.
  void restart(const char* argument, const char* assignment) const;
};

}  // namespace transom::loader
