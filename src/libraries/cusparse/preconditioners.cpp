// Incomplete factorisations, and the triangular solves that predate the generic interface.
#include <any>

#include "libraries/common/device_memory.h"
#include "libraries/common/elements.h"
#include "libraries/cusparse/steps.h"
#include "libraries/sparse/launch.h"

namespace transom::cusparse {
namespace {

struct Info : maths::Object {
  unsigned* zero_pivot() const {
    require(first_zero.as<void>() != nullptr, "the matrix has not been analysed");
    return first_zero.as<unsigned>();
  }

  maths::DeviceMemory first_zero;  // Counted in rows, not in blocks.
  int side = 1, base = 0;
  std::any boost;  // Of the factorisation's type.
};

void look_for_missing_pivots(const Handle& handle, const Sparse& a, int side, bool is_unit, Info& info) {
  if (info.first_zero.as<void>() == nullptr) info.first_zero = maths::DeviceMemory(sizeof(unsigned));
  require(side >= 1, "the blocks' side is not positive");
  info.side = side, info.base = a.rows.base;
  cu::MemsetD32Async(reinterpret_cast<CUdeviceptr>(info.zero_pivot()), kNoZeroPivot, 1, handle.stream);
  if (!is_unit) handle.launch(a.row_count, FindMissingDiagonal{a, side, info.zero_pivot()});
}

void zero_pivot(Handle& handle, Info& info, int* position) {
  const int64_t row = read_index(handle, {info.zero_pivot()}, 0);
  const int found = row == kNoZeroPivot ? -1 : static_cast<int>(row / info.side + info.base);
  handle.give(position, &found);
  cu::StreamSynchronize(handle.stream);
  if (found >= 0) maths::fail_with(CUSPARSE_STATUS_ZERO_PIVOT, "");
}

void analyse(Handle& handle, cusparseDirection_t, int rows, int count, Attributes& attributes,
             const void* values, const int* starts, const int* columns, int side, Info& info,
             cusparseSolvePolicy_t, void*) {
  look_for_missing_pivots(handle, legacy_csr(rows, count, attributes, values, starts, columns), side, false,
                          info);
}

void analyse_entries(Handle& handle, int rows, int count, Attributes& attributes, const void* values,
                     const int* starts, const int* columns, Info& info, cusparseSolvePolicy_t policy, void*) {
  analyse(handle, {}, rows, count, attributes, values, starts, columns, 1, info, policy, nullptr);
}

void analyse_for_vector(Handle& handle, cusparseDirection_t, cusparseOperation_t, int rows, int count,
                        Attributes& attributes, const void* values, const int* starts, const int* columns,
                        int side, Info& info, cusparseSolvePolicy_t, void*) {
  look_for_missing_pivots(handle, legacy_csr(rows, count, attributes, values, starts, columns), side,
                          attributes.diagonal == CUSPARSE_DIAG_TYPE_UNIT, info);
}

void analyse_for_matrix(Handle& handle, cusparseDirection_t direction, cusparseOperation_t on_a,
                        cusparseOperation_t, int rows, int, int count, Attributes& attributes,
                        const void* values, const int* starts, const int* columns, int side, Info& info,
                        cusparseSolvePolicy_t policy, void*) {
  analyse_for_vector(handle, direction, on_a, rows, count, attributes, values, starts, columns, side, info,
                     policy, nullptr);
}

template <class T>
void set_boost(Handle& handle, Info& info, int is_on, double* tolerance, T* value) {
  info.boost = is_on == 0
                   ? Boost<T>{}
                   : Boost<T>{true, handle.scalar<double>(tolerance), handle.scalar<T>(value), nullptr};
}

template <class T, bool kIsLu>
void factor(Handle& handle, cusparseDirection_t direction, int rows, int count, Attributes& attributes,
            T* values, const int* starts, const int* columns, int side, Info& info, cusparseSolvePolicy_t,
            void*) {
  require_arrays(count, {values});
  Unblocked<T> a(handle, direction, legacy_csr(rows, count, attributes, values, starts, columns), side);
  const Elimination work{a, info.zero_pivot(), nullptr};
  if (kIsLu) {
    const auto* boost = std::any_cast<Boost<T>>(&info.boost);
    eliminate(handle.stream, IncompleteLu<T>{work, boost != nullptr ? *boost : Boost<T>{}});
  } else {
    eliminate(handle.stream, IncompleteCholesky<T>{work});
  }
  a.return_values();
}

template <class T, bool kIsLu>
void factor_entries(Handle& handle, int rows, int count, Attributes& attributes, T* values, const int* starts,
                    const int* columns, Info& info, cusparseSolvePolicy_t policy, void*) {
  factor<T, kIsLu>(handle, {}, rows, count, attributes, values, starts, columns, 1, info, policy, nullptr);
}

template <class T>
void solve_matrix(Handle& handle, cusparseDirection_t direction, cusparseOperation_t on_a,
                  cusparseOperation_t on_both, int rows, int n, int count, const T* alpha,
                  Attributes& attributes, const T* values, const int* starts, const int* columns, int side,
                  Info& info, const T* b, int ldb, T* x, int ldx, cusparseSolvePolicy_t, void*) {
  require_arrays(count, {values});
  maths::require_supported(!conjugates(on_both), "not supported, as in cuSPARSE: conjugating the solution");
  const Unblocked<T> stored(handle, direction, legacy_csr(rows, count, attributes, values, starts, columns),
                            side);
  const bool turns = transposes(on_a);
  const Scratch memory(handle.stream, turns ? SortedCopy::bytes(stored.row_count, stored.entry_count) : 0);
  Sparse a = stored;
  if (turns)
    a = SortedCopy(handle, stored, true, static_cast<cudaDataType>(maths::element_of<T>()),
                   memory.as<void>());
  const auto view = [&](const T* data, int leading) {
    return transposes(on_both) ? legacy_dense(data, n, a.row_count, leading).transposed()
                               : legacy_dense(data, a.row_count, n, leading);
  };
  eliminate(handle.stream, SolveTriangle<T>{{a, info.zero_pivot(), nullptr},
                                            (attributes.fill_mode == CUSPARSE_FILL_MODE_LOWER) != turns,
                                            attributes.diagonal == CUSPARSE_DIAG_TYPE_UNIT,
                                            conjugates(on_a),
                                            false,
                                            view(b, ldb),
                                            view(x, ldx),
                                            handle.scalar<T>(alpha)});
}

template <class T>
void solve_vector(Handle& handle, cusparseDirection_t direction, cusparseOperation_t on_a, int rows,
                  int count, const T* alpha, Attributes& attributes, const T* values, const int* starts,
                  const int* columns, int side, Info& info, const T* b, T* x, cusparseSolvePolicy_t policy,
                  void*) {
  solve_matrix(handle, direction, on_a, CUSPARSE_OPERATION_NON_TRANSPOSE, rows, 1, count, alpha, attributes,
               values, starts, columns, side, info, b, rows * side, x, rows * side, policy, nullptr);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseCreateBsrsv2Info, maths::create<Info, bsrsv2Info_t>);
TRANSOM_MATHS_EXPORT(cusparseDestroyBsrsv2Info, destroy_descriptor<Info>);
TRANSOM_MATHS_EXPORT(cusparseXbsrsv2_zeroPivot, zero_pivot);
TRANSOM_PREPARATION(cusparseSbsrsv2_bufferSize);
TRANSOM_PREPARATION(cusparseDbsrsv2_bufferSize);
TRANSOM_PREPARATION(cusparseCbsrsv2_bufferSize);
TRANSOM_PREPARATION(cusparseZbsrsv2_bufferSize);
TRANSOM_MATHS_EXPORT(cusparseSbsrsv2_analysis, analyse_for_vector);
TRANSOM_MATHS_EXPORT(cusparseDbsrsv2_analysis, analyse_for_vector);
TRANSOM_MATHS_EXPORT(cusparseCbsrsv2_analysis, analyse_for_vector);
TRANSOM_MATHS_EXPORT(cusparseZbsrsv2_analysis, analyse_for_vector);
TRANSOM_MATHS_EXPORT(cusparseSbsrsv2_solve, solve_vector<float>);
TRANSOM_MATHS_EXPORT(cusparseDbsrsv2_solve, solve_vector<double>);
TRANSOM_MATHS_EXPORT(cusparseCbsrsv2_solve, solve_vector<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZbsrsv2_solve, solve_vector<ComplexDouble>);

TRANSOM_MATHS_EXPORT(cusparseCreateBsrsm2Info, maths::create<Info, bsrsm2Info_t>);
TRANSOM_MATHS_EXPORT(cusparseDestroyBsrsm2Info, destroy_descriptor<Info>);
TRANSOM_MATHS_EXPORT(cusparseXbsrsm2_zeroPivot, zero_pivot);
TRANSOM_PREPARATION(cusparseSbsrsm2_bufferSize);
TRANSOM_PREPARATION(cusparseDbsrsm2_bufferSize);
TRANSOM_PREPARATION(cusparseCbsrsm2_bufferSize);
TRANSOM_PREPARATION(cusparseZbsrsm2_bufferSize);
TRANSOM_MATHS_EXPORT(cusparseSbsrsm2_analysis, analyse_for_matrix);
TRANSOM_MATHS_EXPORT(cusparseDbsrsm2_analysis, analyse_for_matrix);
TRANSOM_MATHS_EXPORT(cusparseCbsrsm2_analysis, analyse_for_matrix);
TRANSOM_MATHS_EXPORT(cusparseZbsrsm2_analysis, analyse_for_matrix);
TRANSOM_MATHS_EXPORT(cusparseSbsrsm2_solve, solve_matrix<float>);
TRANSOM_MATHS_EXPORT(cusparseDbsrsm2_solve, solve_matrix<double>);
TRANSOM_MATHS_EXPORT(cusparseCbsrsm2_solve, solve_matrix<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZbsrsm2_solve, solve_matrix<ComplexDouble>);

TRANSOM_MATHS_EXPORT(cusparseCreateCsrilu02Info, maths::create<Info, csrilu02Info_t>);
TRANSOM_MATHS_EXPORT(cusparseDestroyCsrilu02Info, destroy_descriptor<Info>);
TRANSOM_MATHS_EXPORT(cusparseXcsrilu02_zeroPivot, zero_pivot);
TRANSOM_PREPARATION(cusparseScsrilu02_bufferSize);
TRANSOM_PREPARATION(cusparseDcsrilu02_bufferSize);
TRANSOM_PREPARATION(cusparseCcsrilu02_bufferSize);
TRANSOM_PREPARATION(cusparseZcsrilu02_bufferSize);
TRANSOM_MATHS_EXPORT(cusparseScsrilu02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseDcsrilu02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseCcsrilu02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseZcsrilu02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseScsrilu02, factor_entries<float, true>);
TRANSOM_MATHS_EXPORT(cusparseDcsrilu02, factor_entries<double, true>);
TRANSOM_MATHS_EXPORT(cusparseCcsrilu02, factor_entries<ComplexFloat, true>);
TRANSOM_MATHS_EXPORT(cusparseZcsrilu02, factor_entries<ComplexDouble, true>);
TRANSOM_MATHS_EXPORT(cusparseScsrilu02_numericBoost, set_boost<float>);
TRANSOM_MATHS_EXPORT(cusparseDcsrilu02_numericBoost, set_boost<double>);
TRANSOM_MATHS_EXPORT(cusparseCcsrilu02_numericBoost, set_boost<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZcsrilu02_numericBoost, set_boost<ComplexDouble>);

TRANSOM_MATHS_EXPORT(cusparseCreateBsrilu02Info, maths::create<Info, bsrilu02Info_t>);
TRANSOM_MATHS_EXPORT(cusparseDestroyBsrilu02Info, destroy_descriptor<Info>);
TRANSOM_MATHS_EXPORT(cusparseXbsrilu02_zeroPivot, zero_pivot);
TRANSOM_PREPARATION(cusparseSbsrilu02_bufferSize);
TRANSOM_PREPARATION(cusparseDbsrilu02_bufferSize);
TRANSOM_PREPARATION(cusparseCbsrilu02_bufferSize);
TRANSOM_PREPARATION(cusparseZbsrilu02_bufferSize);
TRANSOM_MATHS_EXPORT(cusparseSbsrilu02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseDbsrilu02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseCbsrilu02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseZbsrilu02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseSbsrilu02, factor<float, true>);
TRANSOM_MATHS_EXPORT(cusparseDbsrilu02, factor<double, true>);
TRANSOM_MATHS_EXPORT(cusparseCbsrilu02, factor<ComplexFloat, true>);
TRANSOM_MATHS_EXPORT(cusparseZbsrilu02, factor<ComplexDouble, true>);
TRANSOM_MATHS_EXPORT(cusparseSbsrilu02_numericBoost, set_boost<float>);
TRANSOM_MATHS_EXPORT(cusparseDbsrilu02_numericBoost, set_boost<double>);
TRANSOM_MATHS_EXPORT(cusparseCbsrilu02_numericBoost, set_boost<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZbsrilu02_numericBoost, set_boost<ComplexDouble>);

TRANSOM_MATHS_EXPORT(cusparseCreateCsric02Info, maths::create<Info, csric02Info_t>);
TRANSOM_MATHS_EXPORT(cusparseDestroyCsric02Info, destroy_descriptor<Info>);
TRANSOM_MATHS_EXPORT(cusparseXcsric02_zeroPivot, zero_pivot);
TRANSOM_PREPARATION(cusparseScsric02_bufferSize);
TRANSOM_PREPARATION(cusparseDcsric02_bufferSize);
TRANSOM_PREPARATION(cusparseCcsric02_bufferSize);
TRANSOM_PREPARATION(cusparseZcsric02_bufferSize);
TRANSOM_MATHS_EXPORT(cusparseScsric02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseDcsric02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseCcsric02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseZcsric02_analysis, analyse_entries);
TRANSOM_MATHS_EXPORT(cusparseScsric02, factor_entries<float, false>);
TRANSOM_MATHS_EXPORT(cusparseDcsric02, factor_entries<double, false>);
TRANSOM_MATHS_EXPORT(cusparseCcsric02, factor_entries<ComplexFloat, false>);
TRANSOM_MATHS_EXPORT(cusparseZcsric02, factor_entries<ComplexDouble, false>);

TRANSOM_MATHS_EXPORT(cusparseCreateBsric02Info, maths::create<Info, bsric02Info_t>);
TRANSOM_MATHS_EXPORT(cusparseDestroyBsric02Info, destroy_descriptor<Info>);
TRANSOM_MATHS_EXPORT(cusparseXbsric02_zeroPivot, zero_pivot);
TRANSOM_PREPARATION(cusparseSbsric02_bufferSize);
TRANSOM_PREPARATION(cusparseDbsric02_bufferSize);
TRANSOM_PREPARATION(cusparseCbsric02_bufferSize);
TRANSOM_PREPARATION(cusparseZbsric02_bufferSize);
TRANSOM_MATHS_EXPORT(cusparseSbsric02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseDbsric02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseCbsric02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseZbsric02_analysis, analyse);
TRANSOM_MATHS_EXPORT(cusparseSbsric02, factor<float, false>);
TRANSOM_MATHS_EXPORT(cusparseDbsric02, factor<double, false>);
TRANSOM_MATHS_EXPORT(cusparseCbsric02, factor<ComplexFloat, false>);
TRANSOM_MATHS_EXPORT(cusparseZbsric02, factor<ComplexDouble, false>);

}  // namespace transom::cusparse
