#include "libraries/cublas/library.h"

#include "libraries/common/version.h"

const transom::maths::Statuses transom::maths::kStatuses{
    .invalid_value = CUBLAS_STATUS_INVALID_VALUE,
    .not_supported = CUBLAS_STATUS_NOT_SUPPORTED,
    .bad_handle = CUBLAS_STATUS_NOT_INITIALIZED,
    .not_initialized = CUBLAS_STATUS_NOT_INITIALIZED,
    .allocation_failed = CUBLAS_STATUS_ALLOC_FAILED,
    .execution_failed = CUBLAS_STATUS_EXECUTION_FAILED,
};

namespace transom::cublas {
namespace {

struct StatusText {
  cublasStatus_t status;
  const char *name, *description;
};

const StatusText& text_of(cublasStatus_t status) {
#define ROW(name, description)                                \
  {                                                           \
    CUBLAS_STATUS_##name, "CUBLAS_STATUS_" #name, description \
  }
  static constexpr StatusText kTexts[] = {
      ROW(SUCCESS, "success"),
      ROW(NOT_INITIALIZED, "the handle is invalid, or there is no usable GPU"),
      ROW(ALLOC_FAILED, "memory could not be allocated"),
      ROW(INVALID_VALUE, "an argument is invalid"),
      ROW(ARCH_MISMATCH, "the GPU lacks a feature"),
      ROW(MAPPING_ERROR, "GPU memory could not be reached"),
      ROW(EXECUTION_FAILED, "a kernel could not run"),
      ROW(INTERNAL_ERROR, "an internal operation failed"),
      ROW(NOT_SUPPORTED, "the operation is not supported"),
      ROW(LICENSE_ERROR, "a licence is missing"),
  };
#undef ROW
  static constexpr StatusText kUnknown{{}, "unknown status", "unknown status"};
  for (const StatusText& text : kTexts) {
    if (text.status == status) return text;
  }
  return kUnknown;
}

}  // namespace

const char* status_name(cublasStatus_t status) { return text_of(status).name; }
const char* status_description(cublasStatus_t status) { return text_of(status).description; }

int version() { return maths::version_for_soname({{11, 111103}, {12, 120901}}, CUBLAS_VERSION); }
int runtime_version() { return maths::version_for_soname({{11, 11080}, {12, 12090}}, 13000); }

}  // namespace transom::cublas
