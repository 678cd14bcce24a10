// The checks of `transom selftest`, which runs each in a process of its own. A check passes by returning.
#pragma once
#include <cmath>
#include <functional>

#include "support/text.h"
#include "tests/conformance/gpu.h"

namespace transom::selftest {

enum class Effort { kQuick, kFull };

struct Check {
  std::string name;
  std::function<void(Effort)> run;
};

using Checks = std::vector<Check>;

void add_conformance_checks(Checks& checks);
void add_matrix_checks(Checks& checks);
void add_atomic_checks(Checks& checks);
void add_coherence_checks(Checks& checks);
void add_library_checks(Checks& checks);

// The GPU does not claim what the check needs.
struct Skipped : std::runtime_error {
  using runtime_error::runtime_error;
};

// Every library's status for success is zero.
void require_status(int status, const char* call);
#define SUCCEED(call) transom::selftest::require_status(call, #call)

int device_attribute(CUdevice_attribute attribute);
// Of kernels.cu.
CUfunction built_in_kernel(const char* name);

// Throws if any element differs by more than the tolerance.
template <class Got, class Wanted>
void expect_equal(std::string_view what, const Got& got, const Wanted& wanted, double tolerance = 0) {
  size_t wrong = 0;
  std::string first;
  for (size_t index = 0; index < wanted.size(); ++index) {
    const auto value = got[index];
    if (value == wanted[index] || (tolerance != 0 && std::abs(double(value) - wanted[index]) <= tolerance))
      continue;
    if (wrong++ == 0) first = text("element {} is {}, not {}", index, value, wanted[index]);
  }
  if (wrong != 0) throw std::runtime_error(text("{}: {} of {} wrong; {}", what, wrong, wanted.size(), first));
}

}  // namespace transom::selftest
