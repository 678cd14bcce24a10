#include "stubs/entry_point.h"

#include <cxxabi.h>

#include <algorithm>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/log.h"
#include "support/recording.h"
#include "support/text.h"

namespace transom::stubs {
namespace {

int report(const EntryPoint& point, int code, std::string_view cause) {
  const std::string line = cause.empty() ? "" : text("{}: {}", point.function, cause);
  if (!line.empty()) log::once(log::Level::kError, line);
  if (log::enabled(log::Level::kDebug)) log::debug(text("{} returned {}", point.function, code));
  if (code != CUDA_ERROR_NOT_READY) recording::add_failure(point.function, code, cause);
  note_failure(code, line.c_str());
  return code;
}

}  // namespace

void enter(const EntryPoint& point) {
  if (log::enabled(log::Level::kTrace)) log::write(log::Level::kTrace, point.function);
  per_thread_default = point.per_thread;
  if (point.needs != Needs::kNothing) provide(point.needs);
}

int report_exception(const EntryPoint& point) {
  try {
    throw;
  } catch (const ApiError& error) {
    return report(point, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return report(point, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(point, CUDA_ERROR_UNKNOWN, error.what());
  } catch (const __cxxabiv1::__forced_unwind&) {
    throw;  // The thread is being cancelled.
  } catch (...) {
    return report(point, CUDA_ERROR_UNKNOWN, "a callback threw an exception");
  }
}

int report_gap(const EntryPoint& point) {
  return report(point, kNotSupportedCode, text("not supported: {}", point.gap));
}

const ErrorCode* find_error(std::span<const ErrorCode> table, int code) {
  const auto found = std::ranges::find(table, code, &ErrorCode::code);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace transom::stubs
