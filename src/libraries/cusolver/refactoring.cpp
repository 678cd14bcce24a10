// cusolverRf: LU of new values, with known pivots. The pattern has room for all fill, so the incomplete
// factorisation is exact. Everything runs in the null stream.
#include "libraries/cusolver/refactoring.h"

#include "libraries/cusolver/host_csr.h"
// After host_csr.h, which turns off the warnings that these are deprecated.
#include <cusolverRf.h>

#include <set>

#include "libraries/common/device_memory.h"
#include "libraries/common/fields.h"
#include "libraries/sparse/launch.h"

namespace transom::cusolver {
namespace {

using maths::DeviceMemory;

struct Refactoring : maths::Object {
  Refactoring() { stubs::require_context(); }

  const sparse::Sparse& checked() const {
    require(factors.row_count != 0, "the handle has not been set up");
    return factors;
  }

  cusolverRfMatrixFormat_t format = CUSOLVERRF_MATRIX_FORMAT_CSR;
  double zero = 0, boost = 0;
  cusolverRfNumericBoostReport_t report = CUSOLVERRF_NUMERIC_BOOST_NOT_USED;
  // Only the patterns of L and U are used, and there is one algorithm.
  cusolverRfUnitDiagonal_t diagonal = CUSOLVERRF_UNIT_DIAGONAL_STORED_L;
  cusolverRfFactorization_t factorisation = CUSOLVERRF_FACTORIZATION_ALG0;
  cusolverRfTriangularSolve_t substitution = CUSOLVERRF_TRIANGULAR_SOLVE_ALG1;
  cusolverRfResetValuesFastMode_t fast_mode = CUSOLVERRF_RESET_VALUES_FAST_MODE_OFF;

  DeviceMemory starts, columns, values, new_row, new_column;
  sparse::Sparse factors{};  // L, without its diagonal, and U.
  bool is_factored = false;
};

template <class T>
DeviceMemory upload(const T* data, size_t count) {
  require(data != nullptr, "an array is null");
  return DeviceMemory(count * sizeof(T), data);
}

template <class T>
std::vector<T> download(const T* data, int count) {
  require(data != nullptr && count >= 0, "an array is null, or a size is negative");
  std::vector<T> copy(count);
  maths::copy_bytes(nullptr, copy.data(), data, count * sizeof(T));
  cu::StreamSynchronize(nullptr);
  return copy;
}

void reset_values(int n, int entry_count, int* starts, int* columns, double* values, int* /*p*/, int* /*q*/,
                  Refactoring& handle) {
  const sparse::Sparse& factors = handle.checked();
  require(n == factors.row_count && entry_count >= 0 && starts != nullptr && columns != nullptr &&
              values != nullptr,
          "the size is not the one that was set up, or an array is null");
  cu::MemsetD32Async(reinterpret_cast<CUdeviceptr>(factors.values), 0, 2 * factors.entry_count, nullptr);
  maths::launch(nullptr, maths::cover(entry_count),
                PlaceEntries{{{true, n, entry_count, {starts}, {columns}}, values},
                             factors,
                             handle.new_row.as<int>(),
                             handle.new_column.as<int>(),
                             handle.format == CUSOLVERRF_MATRIX_FORMAT_CSC});
  handle.is_factored = false;
}

void set_up_from_host(int n, int entry_count, int* starts, int* columns, double* values, int lower_count,
                      int* lower_starts, int* lower_columns, double*, int upper_count, int* upper_starts,
                      int* upper_columns, double*, int* p, int* q, Refactoring& handle) {
  const HostPattern checked(n, n, entry_count, 0, starts, columns);
  std::vector<std::set<int>> rows(n);
  for (const HostPattern& factor : {HostPattern(n, n, lower_count, 0, lower_starts, lower_columns),
                                    HostPattern(n, n, upper_count, 0, upper_starts, upper_columns)}) {
    factor.for_each([&](int major, int minor, int) {
      if (handle.format == CUSOLVERRF_MATRIX_FORMAT_CSC) std::swap(major, minor);
      rows[major].insert(minor);
    });
  }
  std::vector<int> all_starts{0}, all_columns;
  for (int row = 0; row < n; ++row) {
    rows[row].insert(row);
    all_columns.insert(all_columns.end(), rows[row].begin(), rows[row].end());
    all_starts.push_back(std::ssize(all_columns));
  }
  handle.factors = {};
  handle.new_row = upload(inverse_permutation(p, n).data(), n);
  handle.new_column = upload(inverse_permutation(q, n).data(), n);
  handle.starts = upload(all_starts.data(), n + 1);
  handle.columns = upload(all_columns.data(), all_columns.size());
  handle.values = DeviceMemory(all_columns.size() * sizeof(double));
  handle.factors = {{true, n, std::ssize(all_columns), {handle.starts.as<int>()}, {handle.columns.as<int>()}},
                    handle.values.as<double>()};
  reset_values(n, entry_count, upload(starts, n + 1).as<int>(), upload(columns, entry_count).as<int>(),
               upload(values, entry_count).as<double>(), p, q, handle);
}

void set_up_from_device(int n, int entry_count, int* starts, int* columns, double* values, int lower_count,
                        int* lower_starts, int* lower_columns, double*, int upper_count, int* upper_starts,
                        int* upper_columns, double*, int* p, int* q, Refactoring& handle) {
  set_up_from_host(n, entry_count, download(starts, n + 1).data(), download(columns, entry_count).data(),
                   download(values, entry_count).data(), lower_count, download(lower_starts, n + 1).data(),
                   download(lower_columns, lower_count).data(), nullptr, upper_count,
                   download(upper_starts, n + 1).data(), download(upper_columns, upper_count).data(), nullptr,
                   download(p, n).data(), download(q, n).data(), handle);
}

void analyse_pattern(Refactoring& handle) { handle.checked(); }

void refactor(Refactoring& handle) {
  if (handle.is_factored) return;
  const maths::Scratch scratch(nullptr, 2 * sizeof(unsigned));
  unsigned *zero_pivot = scratch.as<unsigned>(), *was_boosted = zero_pivot + 1;
  cu::MemsetD32Async(reinterpret_cast<CUdeviceptr>(zero_pivot), sparse::kNoZeroPivot, 2, nullptr);
  // Without a boost, a small pivot becomes zero, and is reported as that.
  eliminate(nullptr, sparse::IncompleteLu<double>{{handle.checked(), zero_pivot, nullptr},
                                                  {true, {handle.zero}, {handle.boost}, was_boosted}});
  handle.is_factored = true;
  const std::vector<unsigned> found = download(zero_pivot, 2);
  handle.report =
      found[1] == 1 && handle.boost != 0 ? CUSOLVERRF_NUMERIC_BOOST_USED : CUSOLVERRF_NUMERIC_BOOST_NOT_USED;
  if (found[0] != sparse::kNoZeroPivot) maths::fail_with(CUSOLVER_STATUS_ZERO_PIVOT, "");
}

void solve_refactored(Refactoring& handle, int* p, int* q, int count, double* temporary, int ldt, double* x,
                      int ldx) {
  const int64_t n = handle.checked().row_count;
  require(count >= 0 && ldt >= n && ldx >= n && p != nullptr && q != nullptr && temporary != nullptr &&
              x != nullptr,
          "a size is out of range, or an array is null");
  refactor(handle);
  const sparse::Dense packed{temporary, n, count, 1, ldt}, spread{x, n, count, 1, ldx};
  maths::launch(nullptr, maths::cover(packed.size()), PermuteRows{packed, spread, p, true});
  for (const bool is_lower : {true, false})
    eliminate(nullptr,
              sparse::SolveTriangle<double>{
                  {handle.factors, nullptr, nullptr}, is_lower, is_lower, false, false, packed, packed, {1}});
  maths::launch(nullptr, maths::cover(packed.size()), PermuteRows{packed, spread, q, false});
}

void access_factors(Refactoring& handle, int* entry_count, int** starts, int** columns, double** values) {
  out(entry_count).set(handle.checked().entry_count);
  deref(starts) = handle.starts.as<int>(), deref(columns) = handle.columns.as<int>(),
  deref(values) = handle.values.as<double>();
}

template <auto kFirst, auto kSecond>
void set_pair(Refactoring& handle, maths::FieldOf<kFirst> first, maths::FieldOf<kSecond> second) {
  handle.*kFirst = first, handle.*kSecond = second;
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusolverRfCreate, maths::create<Refactoring, cusolverRfHandle_t>);
TRANSOM_MATHS_EXPORT(cusolverRfDestroy, maths::destroy<Refactoring>);
TRANSOM_MATHS_EXPORT(cusolverRfSetMatrixFormat, set_pair<&Refactoring::format, &Refactoring::diagonal>);
TRANSOM_MATHS_EXPORT(cusolverRfGetMatrixFormat,
                     maths::get_fields<&Refactoring::format, &Refactoring::diagonal>);
TRANSOM_MATHS_EXPORT(cusolverRfSetNumericProperties, set_pair<&Refactoring::zero, &Refactoring::boost>);
TRANSOM_MATHS_EXPORT(cusolverRfGetNumericProperties,
                     maths::get_fields<&Refactoring::zero, &Refactoring::boost>);
TRANSOM_MATHS_EXPORT(cusolverRfSetAlgs, set_pair<&Refactoring::factorisation, &Refactoring::substitution>);
TRANSOM_MATHS_EXPORT(cusolverRfGetAlgs,
                     maths::get_fields<&Refactoring::factorisation, &Refactoring::substitution>);
TRANSOM_MATHS_EXPORT(cusolverRfSetResetValuesFastMode,
                     maths::set_choice<&Refactoring::fast_mode, CUSOLVERRF_RESET_VALUES_FAST_MODE_ON>);
TRANSOM_MATHS_EXPORT(cusolverRfGetResetValuesFastMode, maths::get_field<&Refactoring::fast_mode>);
TRANSOM_MATHS_EXPORT(cusolverRfGetNumericBoostReport, maths::get_field<&Refactoring::report>);
TRANSOM_MATHS_EXPORT(cusolverRfSetupHost, set_up_from_host);
TRANSOM_MATHS_EXPORT(cusolverRfSetupDevice, set_up_from_device);
TRANSOM_MATHS_EXPORT(cusolverRfResetValues, reset_values);
TRANSOM_MATHS_EXPORT(cusolverRfAnalyze, analyse_pattern);
TRANSOM_MATHS_EXPORT(cusolverRfRefactor, refactor);
TRANSOM_MATHS_EXPORT(cusolverRfSolve, solve_refactored);
TRANSOM_MATHS_EXPORT(cusolverRfAccessBundledFactorsDevice, access_factors);

}  // namespace transom::cusolver
