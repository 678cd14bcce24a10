// Runs forms on the GPU, and compares the results with their references.
#pragma once
#include "tests/conformance/kernel.h"

namespace transom::conformance {

// Some forms that share a kernel, and the values that they run on.
struct Batch {
  Operands operands;
  std::vector<Trial> trials;
  std::vector<std::vector<Row>> tables;

  std::string ptx() const;
};

// Each case's first form, and about one in `one_in` of the others.
std::vector<Form> sample_forms(std::vector<Form> forms, unsigned one_in, unsigned seed);

// The batches point into `forms`.
std::vector<Batch> make_batches(std::span<const Form> forms, Operands operands, unsigned seed);

// Returns a message for each form that does not translate or gives a wrong result. Throws DriverError if the
// kernel fails while it runs, after which the context is of no use.
std::vector<std::string> run_batch(const Batch& batch);

}  // namespace transom::conformance
