// Compares the translator's instruction table with the instructions that tests run.
#pragma once
#include <string>
#include <vector>

namespace transom::conformance {

// The opcodes, such as "ld.global.u32", of the instructions in a PTX text.
std::vector<std::string> opcodes_in(std::string_view ptx);

// Takes the output of `transom-jit --forms`, and returns those of its lines that no opcode reaches. As in the
// translator, an opcode reaches only the first row that it fits.
std::vector<std::string> rows_without_opcode(std::string_view table, const std::vector<std::string>& opcodes);

// Takes one of those lines.
bool is_arithmetic_row(const std::string& line);

}  // namespace transom::conformance
