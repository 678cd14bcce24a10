#include "libraries/common/entry.h"

#include <cuda.h>

#include "libraries/common/fallback.h"
#include "support/log.h"
#include "support/recording.h"
#include "support/text.h"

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
    case CUDA_ERROR_NO_DEVICE: return kStatuses.not_initialized;
    default: return kStatuses.execution_failed;
  }
}

int report(const char* function, int status, std::string_view cause) {
  if (!cause.empty()) log::once(log::Level::kError, text("{}: {}", function, cause));
  if (log::enabled(log::Level::kDebug)) log::debug(text("{} returned {}", function, status));
  recording::add_failure(function, status, cause);
  return status;
}

}  // namespace

void fail_with(int status, const std::string& cause) { throw StatusError(status, cause); }

void trace_call(const char* function) {
  if (log::enabled(log::Level::kTrace)) log::write(log::Level::kTrace, function);
  if (!recording::is_on()) return;
  const auto now = recording::Clock::now();
  recording::add(recording::Kind::kCall, function, now, now);
}

int report_exception(const char* function) {
  try {
    throw;
  } catch (const StatusError& error) {
    return report(function, error.code(), error.what());
  } catch (const ApiError& error) {
    return report(function, status_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(function, kStatuses.allocation_failed, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(function, kStatuses.execution_failed, error.what());
  }
}

}  // namespace transom::maths

int transom_not_supported(const char* function) {
  using namespace transom::maths;
  return report(function, kStatuses.not_supported, "not supported: Transom's library lacks this function");
}
