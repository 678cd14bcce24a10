// Writes the PTX of a kernel that runs many forms, since translating a kernel costs more than a form does.
#pragma once
#include "tests/conformance/cases.h"

namespace transom::conformance {

// AMD's compiler makes different code for each of these.
enum class Operands {
  kVarying,   // Each thread loads a row of its own.
  kUniform,   // Each block does, so the work can move to the scalar unit.
  kConstant,  // As kVarying, but for some operands that are known to the optimiser.
};

struct Trial {
  const Form* form;
  size_t table;                // Which table of rows it reads.
  unsigned constant_mask = 0;  // Bit i: input i is constants[i] in every thread.
  Row constants{};
};

constexpr size_t kCellBytes = 32;
// For each thread: an element of arrays of 1, 2, 4, 8 and 16 bytes, and a cell.
constexpr size_t kScratchBytes = 2 * kCellBytes;

size_t result_count(std::span<const Trial> trials);

// The kernel is `forms(tables, results, scratch)`. Tables follow one another, with a row for each thread.
// Each thread's results follow one another too: 8 bytes for each, of which it writes its register's size.
std::string kernel_text(std::span<const Trial> trials, Operands operands, unsigned threads);

}  // namespace transom::conformance
