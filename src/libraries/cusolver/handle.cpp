#include "libraries/cusolver/handle.h"

#include "libraries/common/fields.h"
#include "libraries/common/version.h"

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
  stubs::require_context();
  if (info != nullptr) cu::MemsetD32Async(reinterpret_cast<CUdeviceptr>(info), 0, 1, stream);
}

namespace {

int version() { return version_for_soname({{10, 10600}, {11, 11705}}, CUSOLVER_VERSION); }

void choose_algorithm(Options& /*options*/, cusolverDnFunction_t /*function*/, cusolverAlgMode_t algorithm) {
  require(algorithm >= CUSOLVER_ALG_0 && algorithm <= CUSOLVER_ALG_2, "the algorithm is unknown");
}

}  // namespace
}  // namespace transom::cusolver

using namespace transom::cusolver;

TRANSOM_MATHS_EXPORT(cusolverGetVersion, get_version<version>);
TRANSOM_MATHS_EXPORT(cusolverGetProperty, get_property<version>);
TRANSOM_MATHS_EXPORT(cusolverDnCreate, create<Handle, cusolverDnHandle_t>);
TRANSOM_MATHS_EXPORT(cusolverDnDestroy, destroy<Handle>);
TRANSOM_MATHS_EXPORT(cusolverDnSetStream, set_field<&Handle::stream>);
TRANSOM_MATHS_EXPORT(cusolverDnGetStream, get_field<&Handle::stream>);
TRANSOM_MATHS_EXPORT(cusolverDnCreateParams, create<Options, cusolverDnParams_t>);
TRANSOM_MATHS_EXPORT(cusolverDnDestroyParams, destroy<Options>);
TRANSOM_MATHS_EXPORT(cusolverDnSetAdvOptions, choose_algorithm);
