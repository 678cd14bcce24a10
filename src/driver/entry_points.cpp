// Start-up, error names, and finding the other functions.
#include "core/code/only_sass.h"
#include "core/device/platform.h"
#include "driver/exported.h"
#include "support/log.h"

namespace transom::stubs {

const int kNotSupportedCode = CUDA_ERROR_NOT_SUPPORTED;
const bool kGapsAreOrdinary = false;

void provide(Needs /*needs*/) { core::require_running(); }

}  // namespace transom::stubs

namespace transom::driver {
namespace {

constexpr stubs::ErrorCode kErrors[] = {
#include "generated/driver_errors.inc"
};

void describe_error(CUresult code, const char* stubs::ErrorCode::* field, const char** result) {
  const stubs::ErrorCode* error = stubs::find_error(kErrors, code);
  out(result).set(error == nullptr ? nullptr : error->*field);
  if (error == nullptr) fail(kInvalidValue);
}

}  // namespace

void cuInit(unsigned flags) {
  require_flags(flags, 0);
  core::initialize();
}

void cuDriverGetVersion(int* version) { out(version).set(core::driver_version()); }

void cuGetErrorName(CUresult code, const char** name) {
  core::release_sass_message();
  describe_error(code, &stubs::ErrorCode::name, name);
}

void cuGetErrorString(CUresult code, const char** description) {
  core::release_sass_message();
  describe_error(code, &stubs::ErrorCode::description, description);
}

void cuGetProcAddress_v2(const char* name, void** address, int version, cuuint64_t flags,
                         CUdriverProcAddressQueryResult* status) {
  const std::string_view function = &deref(name);
  out(address).set(nullptr);
  require(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, "the flags are unknown");
  // Newer bindings ask for everything that they know, so this is no cause for a warning.
  if (version > core::driver_version()) fail(kInvalidValue);
  const bool wants_per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  auto found = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  // The table lists a function's versions from old to new, each before its per-thread form.
  for (const stubs::EntryPoint& point : stubs::entry_points()) {
    if (point.function != function) continue;
    if (point.since <= version && (wants_per_thread || !point.per_thread))
      *address = reinterpret_cast<void*>(point.address);
    found = *address == nullptr ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT : CU_GET_PROC_ADDRESS_SUCCESS;
  }
  if (*address == nullptr) log::debug("cuGetProcAddress has no " + std::string(function));
  set_if_wanted(status, found);
}

void cuGetProcAddress(const char* name, void** address, int version, cuuint64_t flags) {
  driver::cuGetProcAddress_v2(name, address, version, flags, nullptr);
  if (*address == nullptr) fail(CUDA_ERROR_NOT_FOUND);
}

// These only signal an attached profiler, and there is none.
void cuProfilerStart() { core::current_context(); }
void cuProfilerStop() { core::current_context(); }

}  // namespace transom::driver
