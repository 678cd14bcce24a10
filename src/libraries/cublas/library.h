// What cuBLAS and cuBLASLt both say about themselves.
#pragma once
#include <cublas_v2.h>

namespace transom::cublas {

const char* status_name(cublasStatus_t status);
const char* status_description(cublasStatus_t status);

// As CUBLAS_VERSION and CUDART_VERSION count.
int version();
int runtime_version();
constexpr int kMajorUnit = 10000;

}  // namespace transom::cublas
