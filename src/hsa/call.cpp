#include "hsa/call.h"

#include <dlfcn.h>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/text.h"

namespace transom::hsa {
namespace {

void* library = nullptr;

}  // namespace

void use_library(void* rocr) { library = rocr; }

void* find_symbol(const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr)
    fail(CUDA_ERROR_NOT_SUPPORTED, text("ROCr has no {}; it takes ROCm 6 or later", name));
  return symbol;
}

const char* describe_status(hsa_status_t status) {
  const char* description = "unknown HSA status";
  ROCR(hsa_status_string)(status, &description);
  return description;
}

void check(hsa_status_t status, const char* function) {
  if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK) return;
  CUresult code = CUDA_ERROR_UNKNOWN;
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES) code = CUDA_ERROR_OUT_OF_MEMORY;
  if (status == HSA_STATUS_ERROR_INVALID_ARGUMENT) code = CUDA_ERROR_INVALID_VALUE;
  fail(code, text("{} failed: {}", function, describe_status(status)));
}

}  // namespace transom::hsa
