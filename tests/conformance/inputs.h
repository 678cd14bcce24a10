// Test values for a form's operands.
#pragma once
#include "tests/conformance/cases.h"

namespace transom::conformance {

// Starts with every pair of the first two operands' edge values, or with a longer list for a lone operand.
// The other rows are random, and lean towards ties, cancellation, and the limits of narrower types.
std::vector<Row> make_rows(const InputRegisters& inputs, size_t count, unsigned seed);

}  // namespace transom::conformance
