// Parsing has two steps, so that compiling one kernel of a large module reads only the bodies it needs.
// Both throw Error, with line and column.
#pragma once
#include <string_view>

#include "ptx-jit/syntax/tree.h"

namespace transom::jit::ptx {

// Reads the declarations, and finds where each body ends. The text must outlive the unit.
void parse_unit(std::string_view source, Unit& unit);

Body parse_body(const Function& function);

}  // namespace transom::jit::ptx
