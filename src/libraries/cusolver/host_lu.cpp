// cusolverSp's LU on the host, which gives cusolverRf its pivots and its pattern.
#include "libraries/cusolver/host_csr.h"
// After host_csr.h, which turns off the warnings that these are deprecated.
#include <cusolverSp_LOWLEVEL_PREVIEW.h>

#include <algorithm>
#include <complex>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

namespace transom::cusolver {
namespace {

using ComplexFloat = maths::Complex<float>;
using ComplexDouble = maths::Complex<double>;
using Wide = std::complex<double>;  // Every type is factored in this one.
using Row = std::map<int, Wide>;

template <class T>
Wide widened(T value) {
  return {maths::real(value), maths::imag(value)};
}

template <class T>
T narrowed(Wide value) {
  using R = maths::Real<T>;
  if constexpr (maths::kIsComplex<T>) {
    return {static_cast<R>(value.real()), static_cast<R>(value.imag())};
  } else {
    return static_cast<R>(value.real());
  }
}

// A transpose(Q) = L U. The rows stay in their order, and each chooses a column for its pivot.
struct Factors : maths::Object {
  const Factors& checked() const {
    require(!order.empty(), "the matrix has not been factored");
    return *this;
  }

  std::vector<Row> lower;  // By step, with the unit diagonal.
  std::vector<Row> upper;  // By A's column.
  std::vector<int> order;  // The column of each step.
};

template <class T>
void factor(SparseHandle&, int n, int entry_count, cusparseMatDescr_t descriptor, const T* values,
            const int* starts, const int* columns, Factors& factors, maths::Real<T> threshold, void*) {
  const HostPattern pattern(n, n, entry_count, index_base(descriptor), starts, columns);
  std::vector<Row> lower(n), upper(n);
  pattern.for_each(
      [&](int row, int column, int entry) { upper[row][column] += widened((&deref(values))[entry]); });
  std::vector<int> order(n), step_of(n);
  std::iota(order.begin(), order.end(), 0);
  std::iota(step_of.begin(), step_of.end(), 0);
  for (int step = 0; step < n; ++step) {
    Row &left = lower[step], &right = upper[step];
    for (const auto& [column, value] : std::exchange(right, {}))
      (step_of[column] < step ? left[step_of[column]] : right[column]) = value;
    // What this adds to `left` lies ahead of the loop. Zeros are kept, since other values will reuse the
    // pattern.
    for (auto& [earlier, multiple] : left) {
      const Wide pivot = upper[earlier][order[earlier]];
      multiple = pivot != 0.0 ? multiple / pivot : 0;
      for (const auto& [column, value] : upper[earlier]) {
        if (column != order[earlier])
          (step_of[column] < step ? left[step_of[column]] : right[column]) -= multiple * value;
      }
    }
    left[step] = 1;
    const auto size = [](const Row::value_type& entry) { return std::abs(entry.second); };
    const auto largest = std::ranges::max_element(right, {}, size), usual = right.find(order[step]);
    if (largest != right.end() &&
        (usual == right.end() || size(*usual) == 0 || size(*usual) < threshold * size(*largest))) {
      std::swap(order[step], order[step_of[largest->first]]);
      step_of[order[step_of[largest->first]]] = step_of[largest->first];
      step_of[largest->first] = step;
    }
    right.try_emplace(order[step]);
  }
  factors.lower = std::move(lower), factors.upper = std::move(upper), factors.order = std::move(order);
}

void analyse(SparseHandle&, int n, int entry_count, cusparseMatDescr_t descriptor, const int* starts,
             const int* columns, Factors& factors) {
  const HostPattern checked(n, n, entry_count, index_base(descriptor), starts, columns);
  factors.order.clear();
}

void buffer_sizes(SparseHandle&, int, int, cusparseMatDescr_t, const void*, const int*, const int*, Factors&,
                  size_t* own, size_t* workspace) {
  out(own).set(0);
  out(workspace).set(1);
}

void zero_pivot(SparseHandle&, Factors& factors, double tolerance, int* position) {
  int step = 0;
  const int n = std::ssize(factors.checked().order);
  while (step < n && std::abs(factors.upper[step][factors.order[step]]) > tolerance) ++step;
  out(position).set(step < n ? step : -1);
}

template <class T>
void solve(SparseHandle&, int n, const T* b, T* x, Factors& factors, void*) {
  require(n == std::ssize(factors.checked().order) && b != nullptr && x != nullptr,
          "the size is not the matrix's, or a vector is null");
  std::vector<Wide> forward(n), result(n);
  for (int step = 0; step < n; ++step) {
    Wide rest = widened(b[step]);
    for (const auto& [earlier, multiple] : factors.lower[step]) rest -= multiple * forward[earlier];
    forward[step] = rest;
  }
  for (int step = n - 1; step >= 0; --step) {
    for (const auto& [column, value] : factors.upper[step]) forward[step] -= value * result[column];
    result[factors.order[step]] = forward[step] / factors.upper[step][factors.order[step]];
  }
  std::ranges::transform(result, x, narrowed<T>);
}

void count_entries(SparseHandle&, int* in_lower, int* in_upper, Factors& factors) {
  const auto count = [](const std::vector<Row>& rows) {
    return std::ranges::distance(rows | std::views::join);
  };
  out(in_lower).set(count(factors.checked().lower));
  out(in_upper).set(count(factors.upper));
}

template <class T>
void write_rows(const std::vector<Row>& rows, int base, T* values, int* starts, int* columns) {
  require(values != nullptr && starts != nullptr && columns != nullptr, "an array is null");
  *starts = base;
  for (const Row& row : rows) {
    for (const auto& [column, value] : row) *columns++ = column + base, *values++ = narrowed<T>(value);
    starts[1] = starts[0] + std::ssize(row), ++starts;
  }
}

template <class T>
void extract(SparseHandle&, int* p, int* q, cusparseMatDescr_t of_lower, T* lower_values, int* lower_starts,
             int* lower_columns, cusparseMatDescr_t of_upper, T* upper_values, int* upper_starts,
             int* upper_columns, Factors& factors, void*) {
  const int n = std::ssize(factors.checked().order);
  const std::vector<int> step_of = inverse_permutation(factors.order.data(), n);
  std::vector<Row> upper(n);
  for (int step = 0; step < n; ++step) {
    for (const auto& [column, value] : factors.upper[step]) upper[step][step_of[column]] = value;
  }
  std::iota(&deref(p), p + n, 0);
  std::ranges::copy(factors.order, &deref(q));
  write_rows(factors.lower, index_base(of_lower), lower_values, lower_starts, lower_columns);
  write_rows(upper, index_base(of_upper), upper_values, upper_starts, upper_columns);
}

template <class T>
void solve_system(SparseHandle& handle, int n, int entry_count, cusparseMatDescr_t descriptor,
                  const T* values, const int* starts, const int* columns, const T* b,
                  maths::Real<T> tolerance, int /*reorder*/, T* x, int* singularity) {
  Factors factors;
  factor(handle, n, entry_count, descriptor, values, starts, columns, factors, 1, nullptr);
  zero_pivot(handle, factors, tolerance, singularity);
  solve(handle, n, b, x, factors, nullptr);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusolverSpCreateCsrluInfoHost, maths::create<Factors, csrluInfoHost_t>);
TRANSOM_MATHS_EXPORT(cusolverSpDestroyCsrluInfoHost, maths::destroy<Factors>);
TRANSOM_MATHS_EXPORT(cusolverSpXcsrluAnalysisHost, analyse);
TRANSOM_MATHS_EXPORT(cusolverSpXcsrluNnzHost, count_entries);
TRANSOM_MATHS_EXPORT(cusolverSpScsrluBufferInfoHost, buffer_sizes);
TRANSOM_MATHS_EXPORT(cusolverSpDcsrluBufferInfoHost, buffer_sizes);
TRANSOM_MATHS_EXPORT(cusolverSpCcsrluBufferInfoHost, buffer_sizes);
TRANSOM_MATHS_EXPORT(cusolverSpZcsrluBufferInfoHost, buffer_sizes);
TRANSOM_MATHS_EXPORT(cusolverSpScsrluFactorHost, factor<float>);
TRANSOM_MATHS_EXPORT(cusolverSpDcsrluFactorHost, factor<double>);
TRANSOM_MATHS_EXPORT(cusolverSpCcsrluFactorHost, factor<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverSpZcsrluFactorHost, factor<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusolverSpScsrluZeroPivotHost, zero_pivot);
TRANSOM_MATHS_EXPORT(cusolverSpDcsrluZeroPivotHost, zero_pivot);
TRANSOM_MATHS_EXPORT(cusolverSpCcsrluZeroPivotHost, zero_pivot);
TRANSOM_MATHS_EXPORT(cusolverSpZcsrluZeroPivotHost, zero_pivot);
TRANSOM_MATHS_EXPORT(cusolverSpScsrluSolveHost, solve<float>);
TRANSOM_MATHS_EXPORT(cusolverSpDcsrluSolveHost, solve<double>);
TRANSOM_MATHS_EXPORT(cusolverSpCcsrluSolveHost, solve<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverSpZcsrluSolveHost, solve<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusolverSpScsrluExtractHost, extract<float>);
TRANSOM_MATHS_EXPORT(cusolverSpDcsrluExtractHost, extract<double>);
TRANSOM_MATHS_EXPORT(cusolverSpCcsrluExtractHost, extract<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverSpZcsrluExtractHost, extract<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusolverSpScsrlsvluHost, solve_system<float>);
TRANSOM_MATHS_EXPORT(cusolverSpDcsrlsvluHost, solve_system<double>);
TRANSOM_MATHS_EXPORT(cusolverSpCcsrlsvluHost, solve_system<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverSpZcsrlsvluHost, solve_system<ComplexDouble>);

}  // namespace transom::cusolver
