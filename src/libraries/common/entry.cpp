#include "libraries/common/entry.h"

#include <cuda.h>

#include "libraries/common/fallback.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/recording.h"

namespace transom::maths {
namespace {

struct StatusError : ApiError {
  using ApiError::ApiError;
};

int status_of(int driver_code) {
  switch (driver_code) {
    case CUDA_ERROR_INVALID_VALUE: return kStatuses.invalid_value;
    case CUDA_ERROR_NOT_SUPPORTED: return kStatuses.not_supported;
    case CUDA_ERROR_OUT_OF_MEMORY: return kStatuses.allocation_failed;
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_NO_DEVICE: return kStatuses.not_initialized;
    default: return kStatuses.execution_failed;
  }
}

}  // namespace

void fail_with(int status, const std::string& cause) { throw StatusError(status, cause); }

std::string& last_failure() {
  struct Line : std::string {};
  return thread_state<Line>();
}

void trace_call(const char* function) {
  if (log::enabled(log::Level::kTrace)) log::write(log::Level::kTrace, function);
  if (!recording::is_on()) return;
  const auto now = recording::Clock::now();
  recording::add(recording::Kind::kCall, function, now, now);
}

}  // namespace transom::maths

namespace transom::stubs {

int code_of(const ApiError& error) {
  const bool is_status = dynamic_cast<const maths::StatusError*>(&error) != nullptr;
  return is_status ? error.code() : maths::status_of(error.code());
}

void note_failure(int /*code*/, const char* line) { maths::last_failure() = line != nullptr ? line : ""; }

}  // namespace transom::stubs

int transom_not_supported(const char* function) {
  return transom::stubs::report_failure(
      function, {CUDA_ERROR_NOT_SUPPORTED, "not supported: Transom's library lacks this function"});
}
