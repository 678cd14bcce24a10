// The generic interface's triangular solves, and tridiagonal systems.
#include "libraries/cusparse/steps.h"
#include "libraries/sparse/launch.h"

namespace transom::cusparse {
namespace {

// The analysis leaves op(A) in the application's buffer.
struct Analysis : maths::Object {
  std::optional<SortedCopy> matrix;
  bool is_lower = false, is_unit = false;

  const SortedCopy& checked() const {
    if (!matrix) maths::fail_with(CUSPARSE_STATUS_INVALID_VALUE, "the matrix has not been analysed");
    return *matrix;
  }
};

// SpSV's functions are SpSM's, without an operation on the right-hand side.
template <class Operand, class Algorithm, class... Operation>
struct Solver {
  static void size(Handle&, cusparseOperation_t, Operation..., const void*, SparseMatrix& a, Operand&,
                   Operand&, cudaDataType, Algorithm, Analysis&, size_t* bytes) {
    out(bytes).set(SortedCopy::bytes(a.rows, a.entry_count));
  }

  static void analyse(Handle& handle, cusparseOperation_t on_a, Operation..., const void*, SparseMatrix& a,
                      Operand&, Operand&, cudaDataType type, Algorithm, Analysis& analysis, void* buffer) {
    require(a.rows == a.columns, "the matrix is not square");
    maths::require_supported(a.type == type && a.batches == 1,
                             "not supported: a batch, or a matrix of another type than the computation");
    analysis.matrix.emplace(handle, a.view(), transposes(on_a) != a.is_by_columns(), type, buffer);
    analysis.is_lower =
        (a.attributes[CUSPARSE_SPMAT_FILL_MODE] == CUSPARSE_FILL_MODE_LOWER) != transposes(on_a);
    analysis.is_unit = a.attributes[CUSPARSE_SPMAT_DIAG_TYPE] == CUSPARSE_DIAG_TYPE_UNIT;
  }

  static void solve(Handle& handle, cusparseOperation_t on_a, Operation... on_b, const void* alpha,
                    SparseMatrix&, Operand& given, Operand& result, cudaDataType type, Algorithm,
                    Analysis& analysis) {
    const SortedCopy& a = analysis.checked();
    maths::require_supported(a.type == type && given.type == type && result.type == type,
                             "not supported: operands of another type than the computation");
    const Dense b = (transposes(on_b) || ...) ? given.view().transposed() : given.view(), x = result.view();
    require(b.rows == a.row_count && x.rows == b.rows && x.columns == b.columns && x.batches == 1,
            "the operands' sizes do not agree");
    with_type(type, [&]<class T>(T) {
      eliminate(handle.stream, SolveTriangle<T>{{a, nullptr, nullptr},
                                                analysis.is_lower,
                                                analysis.is_unit,
                                                conjugates(on_a),
                                                (conjugates(on_b) || ...),
                                                b,
                                                x,
                                                handle.scalar<T>(alpha)});
    });
  }
};

using VectorSolver = Solver<DenseVector, cusparseSpSVAlg_t>;
using MatrixSolver = Solver<DenseMatrix, cusparseSpSMAlg_t, cusparseOperation_t>;

void update(Handle& handle, Analysis& analysis, void* values, int part) {
  const SortedCopy& a = analysis.checked();
  if (part == CUSPARSE_SPSV_UPDATE_GENERAL) return a.take_values(handle, values);
  require(part == CUSPARSE_SPSV_UPDATE_DIAGONAL && values != nullptr,
          "the part is unknown, or the values are null");
  with_type(a.type,
            [&]<class T>(T) { handle.launch(a.row_count, SetDiagonal<T>{a, static_cast<T*>(values)}); });
}

// Each band's columns are `band_stride` apart.
template <class T>
void solve_tridiagonal(const Handle& handle, const T* below, const T* diagonal, const T* above,
                       int band_stride, const Dense& x) {
  if (x.size() == 0) return;
  require_arrays(x.rows, {below, diagonal, above});
  const auto band = [&](const T* values) {
    return Dense{const_cast<T*>(values), x.rows, x.columns, 1, band_stride};
  };
  const Scratch upper(handle.stream, 3 * x.size() * sizeof(T));
  handle.launch(x.columns,
                SolveTridiagonal<T>{band(below),
                                    band(diagonal),
                                    band(above),
                                    x,
                                    {upper.as<T>(), x.rows, x.columns, x.columns, 1, 3, x.size()}});
}

template <class T>
void gtsv2(Handle& handle, int m, int n, const T* below, const T* diagonal, const T* above, T* b, int ldb,
           void*) {
  solve_tridiagonal(handle, below, diagonal, above, 0, legacy_dense(b, m, n, ldb));
}

template <class T>
void gtsv2_batch(Handle& handle, int m, const T* below, const T* diagonal, const T* above, T* x, int count,
                 int stride, void*) {
  solve_tridiagonal(handle, below, diagonal, above, stride, legacy_dense(x, m, count, stride));
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseSpSV_createDescr, maths::create<Analysis, cusparseSpSVDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseSpSV_destroyDescr, destroy_descriptor<Analysis>);
TRANSOM_MATHS_EXPORT(cusparseSpSV_bufferSize, VectorSolver::size);
TRANSOM_MATHS_EXPORT(cusparseSpSV_analysis, VectorSolver::analyse);
TRANSOM_MATHS_EXPORT(cusparseSpSV_solve, VectorSolver::solve);
TRANSOM_MATHS_EXPORT(cusparseSpSV_updateMatrix, update);
TRANSOM_MATHS_EXPORT(cusparseSpSM_createDescr, maths::create<Analysis, cusparseSpSMDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseSpSM_destroyDescr, destroy_descriptor<Analysis>);
TRANSOM_MATHS_EXPORT(cusparseSpSM_bufferSize, MatrixSolver::size);
TRANSOM_MATHS_EXPORT(cusparseSpSM_analysis, MatrixSolver::analyse);
TRANSOM_MATHS_EXPORT(cusparseSpSM_solve, MatrixSolver::solve);
TRANSOM_MATHS_EXPORT(cusparseSpSM_updateMatrix, update);

TRANSOM_MATHS_EXPORT(cusparseSgtsv2, gtsv2<float>);
TRANSOM_MATHS_EXPORT(cusparseDgtsv2, gtsv2<double>);
TRANSOM_MATHS_EXPORT(cusparseCgtsv2, gtsv2<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZgtsv2, gtsv2<ComplexDouble>);
TRANSOM_PREPARATION(cusparseSgtsv2_bufferSizeExt);
TRANSOM_PREPARATION(cusparseDgtsv2_bufferSizeExt);
TRANSOM_PREPARATION(cusparseCgtsv2_bufferSizeExt);
TRANSOM_PREPARATION(cusparseZgtsv2_bufferSizeExt);
TRANSOM_MATHS_EXPORT(cusparseSgtsv2_nopivot, gtsv2<float>);
TRANSOM_MATHS_EXPORT(cusparseDgtsv2_nopivot, gtsv2<double>);
TRANSOM_MATHS_EXPORT(cusparseCgtsv2_nopivot, gtsv2<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZgtsv2_nopivot, gtsv2<ComplexDouble>);
TRANSOM_PREPARATION(cusparseSgtsv2_nopivot_bufferSizeExt);
TRANSOM_PREPARATION(cusparseDgtsv2_nopivot_bufferSizeExt);
TRANSOM_PREPARATION(cusparseCgtsv2_nopivot_bufferSizeExt);
TRANSOM_PREPARATION(cusparseZgtsv2_nopivot_bufferSizeExt);
TRANSOM_MATHS_EXPORT(cusparseSgtsv2StridedBatch, gtsv2_batch<float>);
TRANSOM_MATHS_EXPORT(cusparseDgtsv2StridedBatch, gtsv2_batch<double>);
TRANSOM_MATHS_EXPORT(cusparseCgtsv2StridedBatch, gtsv2_batch<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZgtsv2StridedBatch, gtsv2_batch<ComplexDouble>);
TRANSOM_PREPARATION(cusparseSgtsv2StridedBatch_bufferSizeExt);
TRANSOM_PREPARATION(cusparseDgtsv2StridedBatch_bufferSizeExt);
TRANSOM_PREPARATION(cusparseCgtsv2StridedBatch_bufferSizeExt);
TRANSOM_PREPARATION(cusparseZgtsv2StridedBatch_bufferSizeExt);

}  // namespace transom::cusparse
