#pragma once
#include <string_view>

namespace transom::emulator {

// Redirects the functions that one loaded library imports. `replacement` gives null for those that stay.
// Throws std::runtime_error.
void replace_imports(void* library, void* (*replacement)(std::string_view name));

}  // namespace transom::emulator
