// A sample of the conformance suite's forms, the same on every run.
#include <algorithm>
#include <random>

#include "tests/conformance/runner.h"
#include "tests/selftest/checks.h"

namespace transom::selftest {
namespace {

using conformance::Family;
using conformance::Form;
using conformance::Operands;

constexpr unsigned kSeed = 1;

void check_forms(const std::vector<Form>& forms, Operands operands, std::vector<std::string>& faults) {
  for (const conformance::Batch& batch : make_batches(forms, operands, kSeed))
    std::ranges::move(run_batch(batch), std::back_inserter(faults));
}

std::vector<Form> at_most(size_t count, const std::vector<Form>& forms) {
  std::vector<Form> few;
  std::ranges::sample(forms, std::back_inserter(few), count, std::mt19937(kSeed));
  return few;
}

void check_family(const Family& family, Effort effort) {
  const std::vector<Form> forms = sample_forms(forms_of(family), 8, kSeed);
  std::vector<std::string> faults;
  if (effort == Effort::kQuick) {
    check_forms(at_most(family.style == Family::kAlone ? 1 : 4, forms), Operands::kVarying, faults);
  } else {
    check_forms(forms, Operands::kVarying, faults);
    // These run on the scalar unit.
    if (family.style == Family::kArithmetic) check_forms(at_most(48, forms), Operands::kUniform, faults);
  }
  if (!faults.empty()) throw std::runtime_error(join(faults, "\n"));
}

void check_trap(const Family& family) {
  std::vector<std::string> faults;
  try {
    check_forms({forms_of(family).front()}, Operands::kVarying, faults);
  } catch (const testing::DriverError&) {
    return;
  }
  throw std::runtime_error("a trap did not fail the launch\n" + join(faults, "\n"));
}

}  // namespace

void add_conformance_checks(Checks& checks) {
  for (const Family& family : conformance::families()) {
    checks.push_back({text("instructions/{}", family.name), [&family](Effort effort) {
                        family.style == Family::kTrapping ? check_trap(family) : check_family(family, effort);
                      }});
  }
}

}  // namespace transom::selftest
