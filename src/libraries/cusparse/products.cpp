// SpMV and SpMM. A vector is a matrix of one column.
#include <algorithm>
#include <bit>

#include "libraries/cusparse/objects.h"

namespace transom::cusparse {
namespace {

bool transposes(cusparseOperation_t operation) {
  require(static_cast<unsigned>(operation) <= CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE,
          "an operation is unknown");
  return operation != CUSPARSE_OPERATION_NON_TRANSPOSE;
}

// Threads share a row when it is long, unless their neighbours already read along a row of b.
int team_for(const Sparse& a, const Dense& c) {
  if (c.columns >= 16 && c.column_stride == 1) return 1;
  return std::bit_floor(std::clamp<uint64_t>(a.entry_count / std::max<int64_t>(a.row_count, 1), 1, 32));
}

// Only a repeatable product relies on a COO matrix being sorted.
template <class Operand>
void multiply(const Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* alpha,
              const SparseMatrix& sparse, const Operand& in, const void* beta, const Operand& result,
              cudaDataType type, bool is_repeatable) {
  maths::require_supported(sparse.type == type && in.type == type && result.type == type,
                           "not supported: operands of another type than the computation");
  const Sparse a = sparse.view();
  const Dense b = transposes(on_b) ? in.view().transposed() : in.view(), c = result.view();
  require(c.rows == (transposes(on_a) ? sparse.columns : sparse.rows) &&
              b.rows == (transposes(on_a) ? sparse.rows : sparse.columns) && b.columns == c.columns,
          "the operands' sizes do not agree");
  for (const int64_t batches : {int64_t{sparse.batches}, b.batches})
    require(batches == 1 || batches == c.batches, "the operands' batches do not agree");
  with_type(type, [&]<class T>(T) {
    const Product<T> product{a,
                             b,
                             c,
                             handle.scalar<T>(alpha),
                             handle.scalar<T>(beta),
                             on_a == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE,
                             on_b == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE};
    const bool transposes_view = transposes(on_a) != sparse.is_by_columns();
    if (!transposes_view && (a.is_compressed || is_repeatable)) {
      const int team = team_for(a, c);
      return handle.launch(c.size() * team, MultiplyByRows<T>{product, team});
    }
    handle.launch(c.size(), Scale<T>{c, product.beta});
    handle.launch(a.entry_count * c.columns * c.batches, MultiplyByEntries<T>{product, transposes_view});
  });
}

void multiply_vector(Handle& handle, cusparseOperation_t on_a, const void* alpha, SparseMatrix& a,
                     DenseVector& x, const void* beta, DenseVector& y, cudaDataType type,
                     cusparseSpMVAlg_t algorithm, void*) {
  multiply(handle, on_a, CUSPARSE_OPERATION_NON_TRANSPOSE, alpha, a, x, beta, y, type,
           algorithm == CUSPARSE_SPMV_COO_ALG2);
}

void multiply_matrix(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* alpha,
                     SparseMatrix& a, DenseMatrix& b, const void* beta, DenseMatrix& c, cudaDataType type,
                     cusparseSpMMAlg_t algorithm, void*) {
  multiply(handle, on_a, on_b, alpha, a, b, beta, c, type, algorithm == CUSPARSE_SPMM_COO_ALG2);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseSpMV, multiply_vector);
TRANSOM_MATHS_EXPORT(cusparseSpMM, multiply_matrix);
TRANSOM_PREPARATION(cusparseSpMV_bufferSize);
TRANSOM_PREPARATION(cusparseSpMM_bufferSize);
TRANSOM_PREPARATION(cusparseSpMV_preprocess);
TRANSOM_PREPARATION(cusparseSpMM_preprocess);

}  // namespace transom::cusparse
