// The handle's settings, and what cuSPARSE says about itself.
#include "libraries/common/fields.h"
#include "libraries/common/version.h"
#include "libraries/cusparse/objects.h"

const transom::maths::Statuses transom::maths::kStatuses = {
    .invalid_value = CUSPARSE_STATUS_INVALID_VALUE,
    .not_supported = CUSPARSE_STATUS_NOT_SUPPORTED,
    .bad_handle = CUSPARSE_STATUS_INVALID_VALUE,
    .not_initialized = CUSPARSE_STATUS_NOT_INITIALIZED,
    .allocation_failed = CUSPARSE_STATUS_ALLOC_FAILED,
    .execution_failed = CUSPARSE_STATUS_EXECUTION_FAILED,
};

namespace transom::cusparse {
namespace {

void create_handle(cusparseHandle_t* handle) {
  stubs::require_context();
  maths::create<Handle>(handle);
}

int version() { return maths::version_for_soname({{11, 11705}}, CUSPARSE_VERSION); }

struct StatusText {
  const char *name, *description;
};

StatusText status_text(cusparseStatus_t status) {
  static constexpr StatusText kTexts[] = {
      {"CUSPARSE_STATUS_SUCCESS", "success"},
      {"CUSPARSE_STATUS_NOT_INITIALIZED", "initialization error"},
      {"CUSPARSE_STATUS_ALLOC_FAILED", "out of memory"},
      {"CUSPARSE_STATUS_INVALID_VALUE", "invalid value"},
      {"CUSPARSE_STATUS_ARCH_MISMATCH", "architecture mismatch"},
      {"CUSPARSE_STATUS_MAPPING_ERROR", "mapping error"},
      {"CUSPARSE_STATUS_EXECUTION_FAILED", "execution failed"},
      {"CUSPARSE_STATUS_INTERNAL_ERROR", "internal error"},
      {"CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED", "matrix type not supported"},
      {"CUSPARSE_STATUS_ZERO_PIVOT", "zero pivot"},
      {"CUSPARSE_STATUS_NOT_SUPPORTED", "operation not supported"},
      {"CUSPARSE_STATUS_INSUFFICIENT_RESOURCES", "insufficient resources"},
  };
  constexpr const char* kUnknown = "unrecognized error code";
  return static_cast<size_t>(status) < std::size(kTexts) ? kTexts[status] : StatusText{kUnknown, kUnknown};
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseCreate, create_handle);
TRANSOM_MATHS_EXPORT(cusparseDestroy, maths::destroy<Handle>);
TRANSOM_MATHS_EXPORT(cusparseGetVersion, maths::get_version_of<version>);
TRANSOM_MATHS_EXPORT(cusparseGetProperty, maths::get_property<version>);
TRANSOM_MATHS_EXPORT(cusparseGetStream, maths::get_field<&Handle::stream>);
TRANSOM_MATHS_EXPORT(cusparseSetStream, maths::set_field<&Handle::stream>);
TRANSOM_MATHS_EXPORT(cusparseGetPointerMode, maths::get_field<&Handle::pointer_mode>);
TRANSOM_MATHS_EXPORT(cusparseSetPointerMode,
                     maths::set_choice<&Handle::pointer_mode, CUSPARSE_POINTER_MODE_DEVICE>);
TRANSOM_MATHS_API const char* cusparseGetErrorName(cusparseStatus_t status) {
  return status_text(status).name;
}
TRANSOM_MATHS_API const char* cusparseGetErrorString(cusparseStatus_t status) {
  return status_text(status).description;
}

}  // namespace transom::cusparse
