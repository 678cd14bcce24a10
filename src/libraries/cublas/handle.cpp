// The handle's settings, and copies between host and device.
#include "libraries/cublas/handle.h"

#include "libraries/common/fields.h"
#include "libraries/common/version.h"
#include "libraries/cublas/library.h"

namespace transom::cublas {
namespace {

// Temporaries come from the stream's memory pool, which also works in a capture.
void set_workspace(Handle& /*handle*/, void* workspace, size_t /*bytes*/) {
  require(reinterpret_cast<uintptr_t>(workspace) % 256 == 0, "the workspace is not aligned to 256 bytes");
}

void copy_matrix_async(int64_t rows, int64_t columns, int64_t size, const void* from, int64_t from_leading,
                       void* to, int64_t to_leading, cudaStream_t stream) {
  require(rows >= 0 && columns >= 0 && size > 0 && from_leading > 0 && to_leading > 0,
          "a size or an increment is not positive");
  if (rows == 0 || columns == 0) return;
  if (columns == 1 || (from_leading == rows && to_leading == rows))
    return copy_bytes(stream, to, from, rows * columns * size);
  const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = reinterpret_cast<CUdeviceptr>(from),
                           .srcPitch = static_cast<size_t>(from_leading * size),
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = reinterpret_cast<CUdeviceptr>(to),
                           .dstPitch = static_cast<size_t>(to_leading * size),
                           .WidthInBytes = static_cast<size_t>(rows * size),
                           .Height = static_cast<size_t>(columns)};
  stubs::require_context();
  cu::Memcpy2DAsync_v2(&copy, stream);
}

void copy_matrix(int64_t rows, int64_t columns, int64_t size, const void* from, int64_t from_leading,
                 void* to, int64_t to_leading) {
  stubs::require_context();
  copy_matrix_async(rows, columns, size, from, from_leading, to, to_leading, nullptr);
  cu::StreamSynchronize(nullptr);
}

void copy_vector_async(int64_t n, int64_t size, const void* from, int64_t from_step, void* to,
                       int64_t to_step, cudaStream_t stream) {
  copy_matrix_async(1, n, size, from, from_step, to, to_step, stream);
}

void copy_vector(int64_t n, int64_t size, const void* from, int64_t from_step, void* to, int64_t to_step) {
  copy_matrix(1, n, size, from, from_step, to, to_step);
}

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_MATHS_EXPORT(cublasCreate_v2, create<Handle, cublasHandle_t>);
TRANSOM_MATHS_EXPORT(cublasDestroy_v2, destroy<Handle>);
TRANSOM_MATHS_EXPORT(cublasGetVersion_v2, get_version_of<version>);
TRANSOM_MATHS_EXPORT(cublasGetProperty, get_property<version, kMajorUnit>);
TRANSOM_MATHS_EXPORT(cublasSetWorkspace_v2, set_workspace);
TRANSOM_MATHS_EXPORT(cublasSetStream_v2, set_field<&Handle::stream>);
TRANSOM_MATHS_EXPORT(cublasGetStream_v2, get_field<&Handle::stream>);

TRANSOM_MATHS_EXPORT(cublasGetPointerMode_v2, get_field<&Handle::pointer_mode>);
TRANSOM_MATHS_EXPORT(cublasSetPointerMode_v2, set_choice<&Handle::pointer_mode, CUBLAS_POINTER_MODE_DEVICE>);
TRANSOM_MATHS_EXPORT(cublasGetAtomicsMode, get_field<&Handle::atomics_mode>);
TRANSOM_MATHS_EXPORT(cublasSetAtomicsMode, set_choice<&Handle::atomics_mode, CUBLAS_ATOMICS_ALLOWED>);
TRANSOM_MATHS_EXPORT(cublasGetMathMode, get_field<&Handle::math_mode>);
TRANSOM_MATHS_EXPORT(
    cublasSetMathMode,
    set_choice<&Handle::math_mode, 2 * CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION - 1>);
TRANSOM_MATHS_EXPORT(cublasGetSmCountTarget, get_field<&Handle::multiprocessor_target>);
TRANSOM_MATHS_EXPORT(cublasSetSmCountTarget, set_choice<&Handle::multiprocessor_target, INT32_MAX>);

TRANSOM_MATHS_EXPORT(cublasSetVector, copy_vector);
TRANSOM_MATHS_EXPORT(cublasSetVector_64, copy_vector);
TRANSOM_MATHS_EXPORT(cublasGetVector, copy_vector);
TRANSOM_MATHS_EXPORT(cublasGetVector_64, copy_vector);
TRANSOM_MATHS_EXPORT(cublasSetMatrix, copy_matrix);
TRANSOM_MATHS_EXPORT(cublasSetMatrix_64, copy_matrix);
TRANSOM_MATHS_EXPORT(cublasGetMatrix, copy_matrix);
TRANSOM_MATHS_EXPORT(cublasGetMatrix_64, copy_matrix);
TRANSOM_MATHS_EXPORT(cublasSetVectorAsync, copy_vector_async);
TRANSOM_MATHS_EXPORT(cublasSetVectorAsync_64, copy_vector_async);
TRANSOM_MATHS_EXPORT(cublasGetVectorAsync, copy_vector_async);
TRANSOM_MATHS_EXPORT(cublasGetVectorAsync_64, copy_vector_async);
TRANSOM_MATHS_EXPORT(cublasSetMatrixAsync, copy_matrix_async);
TRANSOM_MATHS_EXPORT(cublasSetMatrixAsync_64, copy_matrix_async);
TRANSOM_MATHS_EXPORT(cublasGetMatrixAsync, copy_matrix_async);
TRANSOM_MATHS_EXPORT(cublasGetMatrixAsync_64, copy_matrix_async);

TRANSOM_MATHS_API size_t cublasGetCudartVersion() { return runtime_version(); }
TRANSOM_MATHS_API const char* cublasGetStatusName(cublasStatus_t status) { return status_name(status); }
TRANSOM_MATHS_API const char* cublasGetStatusString(cublasStatus_t status) {
  return status_description(status);
}
