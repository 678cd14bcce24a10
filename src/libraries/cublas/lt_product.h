// cuBLASLt's matmul: a product, by hipBLASLt or gemm(), and a second kernel for what that leaves.
#pragma once
#include "libraries/cublas/lt_operands.h"

namespace transom::cublas {

class LtProduct {
 public:
  struct Data {
    const void *a, *b, *c;
    void* d;
  };

  // Throws unless it is valid and supported.
  LtProduct(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
            cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d, const Data& data = {});

  void run(CUstream stream, const void* alpha, const void* beta) const;

 private:
  void check_shapes() const;
  void check_types() const;
  void check_epilogue() const;

  bool has(unsigned part) const { return (matmul_.epilogue & part) == part; }
  Activation activation() const;
  Element sum_type() const;
  Element bias_type() const;

  template <class S>
  Epilogue<S> epilogue(const void* alpha, const void* beta) const;
  template <class S>
  void run_in(CUstream stream, const void* alpha, const void* beta) const;
  bool fuse_in_rocm(CUstream stream, const Epilogue<float>& epilogue) const;
  void multiply(CUstream stream, const LtTemporary& product) const;

  const Matmul& matmul_;
  const LtMatrix a_, b_, c_, d_;
};

// Whether some product has these types.
bool has_types(cublasComputeType_t compute, cudaDataType scale, cudaDataType a, cudaDataType b,
               cudaDataType c, cudaDataType d);

}  // namespace transom::cublas
