// What transom-jit can be asked to do.
#pragma once
#include <string>

#include "ptx-jit/client/protocol.h"

namespace transom::jit {

// Throws Error.
Reply perform(const Job& job);

// Both come from the instruction table: docs/ptx-coverage.md, and the rows for tests to read.
std::string coverage_page();
std::string table_listing();

}  // namespace transom::jit
