// transom-selftest              lists the checks
// transom-selftest NAME EFFORT  runs one, quick or full, and prints why if it does not pass
#include <algorithm>
#include <iostream>

#include "cli/selftest_status.h"
#include "tests/selftest/checks.h"

extern "C" const char __start_transom_ptx[];

namespace transom::selftest {

void require_status(int status, const char* call) {
  const std::string_view written = call;
  if (status != 0)
    throw std::runtime_error(text("{} returned {}", written.substr(0, written.find('(')), status));
}

int device_attribute(CUdevice_attribute attribute) {
  int value = 0;
  SUCCEED(cuDeviceGetAttribute(&value, attribute, 0));
  return value;
}

CUfunction built_in_kernel(const char* name) {
  static CUmodule module = nullptr;
  if (module == nullptr) SUCCEED(cuModuleLoadData(&module, __start_transom_ptx));
  CUfunction function = nullptr;
  SUCCEED(cuModuleGetFunction(&function, module, name));
  return function;
}

}  // namespace transom::selftest

int main(int count, char** words) try {
  using namespace transom::selftest;
  Checks checks;
  for (const auto add : {add_conformance_checks, add_matrix_checks, add_atomic_checks, add_coherence_checks,
                         add_library_checks})
    add(checks);
  if (count == 1) {
    for (const Check& check : checks) std::cout << check.name << '\n';
    return 0;
  }
  const auto check = std::ranges::find(checks, words[1], &Check::name);
  if (count != 3 || check == checks.end()) throw std::runtime_error("run this with `transom selftest`");
  transom::testing::use_gpu();
  check->run(words[2] == std::string_view("quick") ? Effort::kQuick : Effort::kFull);
  return 0;
} catch (const transom::selftest::Skipped& reason) {
  std::cout << reason.what() << '\n' << std::flush;
  return transom::cli::kCheckSkipped;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n' << std::flush;
  return 1;
}
