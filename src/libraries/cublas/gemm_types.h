// The combinations of types that cublasGemmEx and cublasLtMatmul multiply.
#pragma once
#include "libraries/dense/arguments.h"

namespace transom::cublas {

using namespace dense;

// The fast and emulated forms only permit less precision, which we do not use.
inline cudaDataType precision_of(cublasComputeType_t compute) {
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return CUDA_R_16F;
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9: return CUDA_R_32F;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT: return CUDA_R_64F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return CUDA_R_32I;
  }
  // Programs from before CUDA 11, and CuPy, pass a data type.
  const auto type = static_cast<cudaDataType>(compute);
  return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

// Calls `body(In{}, Out{}, Scale{})`, where Scale is the type of alpha and beta; or returns false.
template <class Body>
bool try_gemm_types(cudaDataType a, cudaDataType b, cudaDataType c, cublasComputeType_t compute, Body body) {
  const auto is = [&, precision = precision_of(compute)](cudaDataType in, cudaDataType out,
                                                         cudaDataType sum) {
    return a == in && b == in && c == out && precision == sum;
  };
  if (is(CUDA_R_32F, CUDA_R_32F, CUDA_R_32F)) return body(float{}, float{}, float{}), true;
  if (is(CUDA_R_64F, CUDA_R_64F, CUDA_R_64F)) return body(double{}, double{}, double{}), true;
  if (is(CUDA_C_32F, CUDA_C_32F, CUDA_R_32F))
    return body(ComplexFloat{}, ComplexFloat{}, ComplexFloat{}), true;
  if (is(CUDA_C_64F, CUDA_C_64F, CUDA_R_64F))
    return body(ComplexDouble{}, ComplexDouble{}, ComplexDouble{}), true;
  if (is(CUDA_R_16F, CUDA_R_16F, CUDA_R_16F)) return body(Half{}, Half{}, Half{}), true;
  if (is(CUDA_R_16F, CUDA_R_16F, CUDA_R_32F)) return body(Half{}, Half{}, float{}), true;
  if (is(CUDA_R_16F, CUDA_R_32F, CUDA_R_32F)) return body(Half{}, float{}, float{}), true;
  if (is(CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F)) return body(Bfloat16{}, Bfloat16{}, float{}), true;
  if (is(CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F)) return body(Bfloat16{}, float{}, float{}), true;
  if (is(CUDA_R_8I, CUDA_R_32I, CUDA_R_32I)) return body(int8_t{}, int32_t{}, int32_t{}), true;
  if (is(CUDA_R_8I, CUDA_R_32F, CUDA_R_32F)) return body(int8_t{}, float{}, float{}), true;
  return false;
}

template <class Body>
void with_gemm_types(cudaDataType a, cudaDataType b, cudaDataType c, cublasComputeType_t compute, Body body) {
  require_supported(try_gemm_types(a, b, c, compute, body),
                    "there is no GEMM for this combination of data types and compute type");
}

}  // namespace transom::cublas
