// cuBLASLt's descriptors. The application may hold one in its own memory and copy it, so each is plain data
// that fits the header's opaque struct.
#pragma once
#include <cublasLt.h>

#include "libraries/common/status.h"

namespace transom::cublas {

struct Layout {
  using Opaque = cublasLtMatrixLayoutOpaque_t;
  static constexpr uint32_t kTag = 0x4c61796f;
  uint32_t tag = kTag;
  cudaDataType type{};
  cublasLtOrder_t order = CUBLASLT_ORDER_COL;
  int32_t count = 1;
  uint64_t rows = 0, columns = 0;
  int64_t leading = 0, batch_stride = 0, plane_offset = 0;
  cublasLtBatchMode_t batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
};

enum ScaleOf { kScaleOfA, kScaleOfB, kScaleOfC, kScaleOfD, kScaleOfAuxiliary, kScaleCount };

struct Matmul {
  using Opaque = cublasLtMatmulDescOpaque_t;
  static constexpr uint32_t kTag = 0x4d61746d;
  uint32_t tag = kTag;
  cublasComputeType_t compute{};
  cudaDataType scale_type{};
  cublasLtPointerMode_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t operation_a = CUBLAS_OP_N, operation_b = CUBLAS_OP_N, operation_c = CUBLAS_OP_N;
  cublasFillMode_t fill = CUBLAS_FILL_MODE_FULL;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  // A type of -1 is D's.
  int32_t bias_type = -1, auxiliary_type = -1, multiprocessor_target = 0;
  const void *bias = nullptr, *auxiliary = nullptr;
  int64_t bias_stride = 0, auxiliary_leading = 0, auxiliary_stride = 0, alpha_stride = 0;
  const float* scales[kScaleCount] = {};
  float *d_greatest = nullptr, *auxiliary_greatest = nullptr;
  int32_t a_scale_mode = 0, b_scale_mode = 0;
  int8_t fast_accumulation = 0;
};

static_assert(sizeof(Matmul) <= 23 * sizeof(uint64_t), "it must fit CUDA 11's opaque struct too");

struct Transform {
  using Opaque = cublasLtMatrixTransformDescOpaque_t;
  static constexpr uint32_t kTag = 0x5472616e;
  uint32_t tag = kTag;
  cudaDataType scale_type{};
  cublasLtPointerMode_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t operation_a = CUBLAS_OP_N, operation_b = CUBLAS_OP_N;
};

// These choose among NVIDIA's kernels, and are only kept.
struct Algorithm {
  using Opaque = cublasLtMatmulAlgo_t;
  static constexpr uint32_t kTag = 0x416c676f;
  uint32_t tag = kTag;
  int32_t id = 0;
  uint32_t settings[CUBLASLT_ALGO_CONFIG_STAGES_ID] = {0, 1};
  uint16_t inner_shape = 0, cluster_shape = 0;
};

// There is one algorithm, which needs no workspace and no alignment, so none of this matters.
struct Preference {
  using Opaque = cublasLtMatmulPreferenceOpaque_t;
  static constexpr uint32_t kTag = 0x50726566;
  uint32_t tag = kTag, search_mode = 0, reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignment_a = 256, alignment_b = 256, alignment_c = 256, alignment_d = 256;
  float max_waves = 0;
  uint32_t cuda11_filter = 0;
  uint64_t workspace_bytes = 0, implementations = ~uint64_t{0};
};

template <class T>
T& descriptor(const typename T::Opaque* opaque) {
  static_assert(sizeof(T) <= sizeof(*opaque));
  auto* result = reinterpret_cast<T*>(const_cast<typename T::Opaque*>(opaque));
  require(result != nullptr && result->tag == T::kTag, "a descriptor is null or not initialised");
  return *result;
}

}  // namespace transom::cublas
