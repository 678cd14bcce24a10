// How a maths library fails. Bodies throw: require() and the driver's calls with the driver's codes, which
// kStatuses translates, and fail_with() with one of the library's own.
#pragma once
#include "support/api_error.h"

namespace transom::maths {

struct Statuses {
  int invalid_value;
  int not_supported;
  int bad_handle;
  int not_initialized;  // There is no usable GPU.
  int allocation_failed;
  int execution_failed;  // Any other failure of the driver.
};

// Each library defines this.
extern const Statuses kStatuses;
// The number that ends the file's name: 13 in libcublas.so.13.
extern const int kSoversion;

[[noreturn]] void fail_with(int status, const std::string& cause);

inline void require_supported(bool condition, const char* cause) {
  if (!condition) fail_with(kStatuses.not_supported, cause);
}

}  // namespace transom::maths
