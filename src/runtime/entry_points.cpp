// Lazy start-up, the last error, versions, and finding the driver's functions.
#include <utility>

#include "runtime/exported.h"

namespace transom::runtime {
namespace {

constexpr stubs::ErrorCode kErrors[] = {
#include "generated/runtime_errors.inc"
};

constinit thread_local cudaError_t last_error = cudaSuccess;

const stubs::ErrorCode& describe(cudaError_t code) {
  static constexpr stubs::ErrorCode kUnknown{0, "unrecognized error code", "unrecognized error code"};
  const stubs::ErrorCode* known = stubs::find_error(kErrors, code);
  return known == nullptr ? kUnknown : *known;
}

}  // namespace

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t code) { return describe(code).name; }

const char* cudaGetErrorString(cudaError_t code) { return describe(code).description; }

void cudaRuntimeGetVersion(int* version) { out(version).set(kVersion); }

void cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned version,
                                      unsigned long long flags, cudaDriverEntryPointQueryResult* status) {
  if (flags == cudaEnableDefault && stubs::per_thread_default) flags = cudaEnablePerThreadDefaultStream;
  cu::GetProcAddress_v2(name, address, version, flags,
                        reinterpret_cast<CUdriverProcAddressQueryResult*>(status));
}

void cudaGetDriverEntryPoint(const char* name, void** address, unsigned long long flags,
                             cudaDriverEntryPointQueryResult* status) {
  runtime::cudaGetDriverEntryPointByVersion(name, address, kVersion, flags, status);
}

// Before CUDA 12, a name that is not found is an error.
void cuda11::cudaGetDriverEntryPoint(const char* name, void** address, unsigned long long flags) {
  runtime::cudaGetDriverEntryPoint(name, address, flags, nullptr);
  if (*address == nullptr) fail(cudaErrorSymbolNotFound);
}

// It converted for GPUs without double precision. Every GPU has that now, so the value stays as it is.
void cuda12::cudaSetDoubleForDevice(const double* value) { deref(value); }

}  // namespace transom::runtime

namespace transom::stubs {

const int kNotSupportedCode = cudaErrorNotSupported;
const bool kGapsAreOrdinary = false;

void provide(Needs needs) {
  if (needs == Needs::kContext) {
    runtime::require_context();
  } else {
    cu::Init(0);
  }
}

int code_of(const ApiError& error) { return error.code(); }

void note_failure(int code, const char* /*line*/) {
  if (code != cudaErrorNotReady) runtime::last_error = static_cast<cudaError_t>(code);
}

}  // namespace transom::stubs
