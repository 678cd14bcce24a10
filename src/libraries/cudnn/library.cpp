// cuDNN's handle, and what it says about itself.
#include <cstdio>

#include "libraries/common/fields.h"
#include "libraries/common/version.h"
#include "libraries/cudnn/tensor.h"

const transom::maths::Statuses transom::maths::kStatuses{
    .invalid_value = CUDNN_STATUS_BAD_PARAM,
    .not_supported = CUDNN_STATUS_NOT_SUPPORTED,
    .bad_handle = CUDNN_STATUS_BAD_PARAM,
    .not_initialized = CUDNN_STATUS_NOT_INITIALIZED,
    .allocation_failed = CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
    .execution_failed = CUDNN_STATUS_EXECUTION_FAILED,
};

namespace transom::cudnn {
namespace {

int version() { return CUDNN_VERSION; }

// The parts are one library here, so their versions agree.
void check_versions() {}

// Only batch norm's fastest mode reports an overflow this way, and we have no such mode.
void query_runtime_error(Handle& handle, cudnnStatus_t* found, cudnnErrQueryMode_t mode,
                         const void* /*tag*/) {
  if (mode == CUDNN_ERRQUERY_BLOCKING) cu::StreamSynchronize(handle.stream);
  out(found).set(CUDNN_STATUS_SUCCESS);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreate, create<Handle, cudnnHandle_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroy, destroy_if_any<Handle, cudnnHandle_t>);
TRANSOM_MATHS_EXPORT(cudnnSetStream, set_field<&Handle::stream>);
TRANSOM_MATHS_EXPORT(cudnnGetStream, get_field<&Handle::stream>);
TRANSOM_MATHS_EXPORT(cudnnGetProperty, get_property<version, 10000>);
TRANSOM_MATHS_EXPORT(cudnnQueryRuntimeError, query_runtime_error);
TRANSOM_MATHS_EXPORT(cudnnGraphVersionCheck, check_versions);
TRANSOM_MATHS_EXPORT(cudnnOpsVersionCheck, check_versions);
TRANSOM_MATHS_EXPORT(cudnnCnnVersionCheck, check_versions);
TRANSOM_MATHS_EXPORT(cudnnAdvVersionCheck, check_versions);

}  // namespace transom::cudnn

TRANSOM_MATHS_API size_t cudnnGetVersion() { return CUDNN_VERSION; }
TRANSOM_MATHS_API size_t cudnnGetMaxDeviceVersion() { return CUDNN_MAX_DEVICE_VERSION; }
// One soname serves CUDA 12 and 13.
TRANSOM_MATHS_API size_t cudnnGetCudartVersion() { return 12090; }

TRANSOM_MATHS_API const char* cudnnGetErrorString(cudnnStatus_t status) {
#define NAME(name) \
  case CUDNN_STATUS_##name: return "CUDNN_STATUS_" #name
  switch (status) {
    NAME(SUCCESS);
    NAME(NOT_INITIALIZED);
    NAME(BAD_PARAM);
    NAME(BAD_PARAM_NOT_FINALIZED);
    NAME(NOT_SUPPORTED);
    NAME(INTERNAL_ERROR);
    NAME(INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
    NAME(EXECUTION_FAILED);
    default: return "CUDNN_UNKNOWN_STATUS";
  }
#undef NAME
}

TRANSOM_MATHS_API void cudnnGetLastErrorString(char* message, size_t max_size) {
  std::string& line = transom::maths::last_failure();
  if (message != nullptr) std::snprintf(message, max_size, "%s", line.c_str());
  line.clear();
}
