#include "stubs/boundary.h"

#include <cxxabi.h>

#include "stubs/cuda_driver.h"
#include "support/log.h"
#include "support/recording.h"
#include "support/text.h"

namespace transom::stubs {

int report_failure(const char* function, const ApiError& error) {
  const int code = code_of(error);
  const std::string_view cause = error.what();
  const std::string line = cause.empty() ? "" : text("{}: {}", function, cause);
  if (!line.empty()) log::once(log::Level::kError, line);
  if (log::enabled(log::Level::kDebug)) log::debug(text("{} returned {}", function, code));
  // With no cause, it is an ordinary answer, or has been recorded where it arose.
  if (!cause.empty()) recording::add_failure(function, code, cause);
  note_failure(code, line.c_str());
  return code;
}

int report_exception(const char* function) {
  try {
    throw;
  } catch (const ApiError& error) {
    return report_failure(function, error);
  } catch (const std::bad_alloc&) {
    return report_failure(function, {CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory"});
  } catch (const std::exception& error) {
    return report_failure(function, {CUDA_ERROR_UNKNOWN, error.what()});
  } catch (const __cxxabiv1::__forced_unwind&) {
    throw;  // The thread is being cancelled.
  } catch (...) {
    return report_failure(function, {CUDA_ERROR_UNKNOWN, "a callback threw an exception"});
  }
}

}  // namespace transom::stubs
