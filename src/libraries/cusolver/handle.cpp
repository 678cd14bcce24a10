#include "libraries/cusolver/handle.h"

const transom::maths::Statuses transom::maths::kStatuses{
    .invalid_value = CUSOLVER_STATUS_INVALID_VALUE,
    .not_supported = CUSOLVER_STATUS_NOT_SUPPORTED,
    .bad_handle = CUSOLVER_STATUS_NOT_INITIALIZED,
    .not_initialized = CUSOLVER_STATUS_NOT_INITIALIZED,
    .allocation_failed = CUSOLVER_STATUS_ALLOC_FAILED,
    .execution_failed = CUSOLVER_STATUS_EXECUTION_FAILED,
};

namespace transom::cusolver {

void Handle::clear(int* info) const {
  ensure_context();
  if (info != nullptr) cu::MemsetD32Async(reinterpret_cast<CUdeviceptr>(info), 0, 1, stream);
}

namespace {

void set_stream(Handle& handle, cudaStream_t stream) { handle.stream = stream; }

void get_stream(Handle& handle, cudaStream_t* stream) { out(stream).set(handle.stream); }

void get_version(int* version) { out(version).set(kSoversion == 11 ? 11705 : CUSOLVER_VERSION); }

void get_property(libraryPropertyType property, int* value) {
  require(property >= MAJOR_VERSION && property <= PATCH_LEVEL, "the property is unknown");
  int version = 0;
  get_version(&version);
  const int parts[] = {version / 1000, version / 100 % 10, version % 100};
  out(value).set(parts[property]);
}

void choose_algorithm(Options& /*options*/, cusolverDnFunction_t /*function*/, cusolverAlgMode_t algorithm) {
  require(algorithm >= CUSOLVER_ALG_0 && algorithm <= CUSOLVER_ALG_2, "the algorithm is unknown");
}

}  // namespace
}  // namespace transom::cusolver

using namespace transom::cusolver;

TRANSOM_MATHS_EXPORT(cusolverGetVersion, get_version);
TRANSOM_MATHS_EXPORT(cusolverGetProperty, get_property);
TRANSOM_MATHS_EXPORT(cusolverDnCreate, create<Handle, cusolverDnHandle_t>);
TRANSOM_MATHS_EXPORT(cusolverDnDestroy, destroy<Handle>);
TRANSOM_MATHS_EXPORT(cusolverDnSetStream, set_stream);
TRANSOM_MATHS_EXPORT(cusolverDnGetStream, get_stream);
TRANSOM_MATHS_EXPORT(cusolverDnCreateParams, create<Options, cusolverDnParams_t>);
TRANSOM_MATHS_EXPORT(cusolverDnDestroyParams, destroy<Options>);
TRANSOM_MATHS_EXPORT(cusolverDnSetAdvOptions, choose_algorithm);
