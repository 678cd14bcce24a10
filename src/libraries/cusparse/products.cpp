// Products that have a dense operand. A vector is a matrix of one column.
#include <algorithm>
#include <bit>

#include "libraries/cusparse/steps.h"

namespace transom::cusparse {
namespace {

// Threads share a row when it is long, unless their neighbours already read along a row of b.
int team_for(const Sparse& a, const Dense& c) {
  if (c.columns >= 16 && c.column_stride == 1) return 1;
  return std::bit_floor(std::clamp<uint64_t>(a.entry_count / std::max<int64_t>(a.row_count, 1), 1, 32));
}

template <class T>
void multiply_by_rows(const Handle& handle, const Product<T>& product) {
  const int team = team_for(product.a, product.c);
  handle.launch(product.c.size() * team, MultiplyByRows<T>{product, team});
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
    const Product<T> product{
        a, b, c, handle.scalar<T>(alpha), handle.scalar<T>(beta), conjugates(on_a), conjugates(on_b)};
    const bool transposes_view = transposes(on_a) != sparse.is_by_columns();
    if (!transposes_view && (a.is_compressed || is_repeatable)) return multiply_by_rows(handle, product);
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

template <class T>
void bsrmm(Handle& handle, cusparseDirection_t direction, cusparseOperation_t on_a, cusparseOperation_t on_b,
           int block_rows, int n, int block_columns, int block_count, const T* alpha, Attributes& attributes,
           const T* values, const int* starts, const int* columns, int side, const T* b, int ldb,
           const T* beta, T* c, int ldc) {
  maths::require_supported(!transposes(on_a),
                           "not supported, as in cuSPARSE: transposing a matrix of blocks");
  const Unblocked<T> a(handle, direction,
                       legacy_csr(block_rows, block_count, attributes, values, starts, columns), side);
  const int64_t inner = int64_t{block_columns} * side;
  multiply_by_rows(handle, Product<T>{a,
                                      transposes(on_b) ? legacy_dense(b, n, inner, ldb).transposed()
                                                       : legacy_dense(b, inner, n, ldb),
                                      legacy_dense(c, a.row_count, n, ldc), handle.scalar<T>(alpha),
                                      handle.scalar<T>(beta), false, conjugates(on_b)});
}

template <class T>
void bsrmv(Handle& handle, cusparseDirection_t direction, cusparseOperation_t on_a, int block_rows,
           int block_columns, int block_count, const T* alpha, Attributes& attributes, const T* values,
           const int* starts, const int* columns, int side, const T* x, const T* beta, T* y) {
  bsrmm(handle, direction, on_a, CUSPARSE_OPERATION_NON_TRANSPOSE, block_rows, 1, block_columns, block_count,
        alpha, attributes, values, starts, columns, side, x, block_columns * side, beta, y,
        block_rows * side);
}

void sample_product(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* alpha,
                    DenseMatrix& left, DenseMatrix& right, const void* beta, SparseMatrix& result,
                    cudaDataType type, cusparseSDDMMAlg_t, void*) {
  maths::require_supported(
      left.type == type && right.type == type && result.type == type && !result.is_by_columns(),
      "not supported: operands of another type than the computation, or a result in CSC");
  const Dense a = transposes(on_a) ? left.view().transposed() : left.view();
  const Dense b = transposes(on_b) ? right.view().transposed() : right.view();
  require(a.rows == result.rows && b.columns == result.columns && a.columns == b.rows,
          "the operands' sizes do not agree");
  for (const int64_t batches : {a.batches, b.batches})
    require(batches == 1 || batches == result.batches, "the operands' batches do not agree");
  with_type(type, [&]<class T>(T) {
    handle.launch(result.entry_count * result.batches * kWarp,
                  SampleProduct<T>{a, b, result.view(), result.batches, handle.scalar<T>(alpha),
                                   handle.scalar<T>(beta), conjugates(on_a), conjugates(on_b)});
  });
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseSDDMM, sample_product);
TRANSOM_PREPARATION(cusparseSDDMM_bufferSize);
TRANSOM_PREPARATION(cusparseSDDMM_preprocess);
TRANSOM_MATHS_EXPORT(cusparseSbsrmv, bsrmv<float>);
TRANSOM_MATHS_EXPORT(cusparseDbsrmv, bsrmv<double>);
TRANSOM_MATHS_EXPORT(cusparseCbsrmv, bsrmv<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZbsrmv, bsrmv<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusparseSbsrmm, bsrmm<float>);
TRANSOM_MATHS_EXPORT(cusparseDbsrmm, bsrmm<double>);
TRANSOM_MATHS_EXPORT(cusparseCbsrmm, bsrmm<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZbsrmm, bsrmm<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusparseSpMV, multiply_vector);
TRANSOM_MATHS_EXPORT(cusparseSpMM, multiply_matrix);
TRANSOM_PREPARATION(cusparseSpMV_bufferSize);
TRANSOM_PREPARATION(cusparseSpMM_bufferSize);
TRANSOM_PREPARATION(cusparseSpMV_preprocess);
TRANSOM_PREPARATION(cusparseSpMM_preprocess);

}  // namespace transom::cusparse
