// cusolverSp and cusolverRf, in the order in which programs use them: reorder, factor once, refactor.
#define DISABLE_CUSOLVER_DEPRECATED
#include "sparse_fixtures.h"
// After that, which turns off cuSPARSE's warnings.
#include <cusolverRf.h>
#include <cusolverSp_LOWLEVEL_PREVIEW.h>

#include <algorithm>
#include <catch2/matchers/catch_matchers_vector.hpp>
#include <numeric>

namespace {

using Values = std::vector<double>;
using Catch::Matchers::Approx;

struct WithSolver : WithSparseHandle {
  WithSolver() {
    OK(cusolverSpCreate(&solver));
    OK(cusparseCreateMatDescr(&general));
  }

  Numbers shuffled(int n) {
    Numbers order(n);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    return order;
  }

  cusolverSpHandle_t solver = nullptr;
  cusparseMatDescr_t general = nullptr;
};

Values applied(const Entries<double>& a, const Values& x) {
  Values result(x.size());
  for (size_t row = 0; row < x.size(); ++row) {
    for (int entry = a.major[row]; entry < a.major[row + 1]; ++entry)
      result[row] += a.values[entry] * x[a.minor[entry]];
  }
  return result;
}

TEST_CASE_METHOD(WithSolver, "Reverse Cuthill-McKee finds a shuffled path") {
  constexpr int n = 50;
  const Numbers path = shuffled(n);
  Values dense(n * n);
  for (int step = 1; step < n; ++step)
    dense[path[step] * n + path[step - 1]] = dense[path[step - 1] * n + path[step]] = step;
  Entries a(dense, n, n, CUSPARSE_FORMAT_CSR, 0);
  const int count = std::ssize(a.values);
  Numbers order(n), map(count);
  std::iota(map.begin(), map.end(), 0);
  OK(cusolverSpXcsrsymrcmHost(solver, n, count, general, a.major.data(), a.minor.data(), order.data()));
  OK(cusolverSpXcsrpermHost(solver, n, n, count, general, a.major.data(), a.minor.data(), order.data(),
                            order.data(), map.data(), dense.data()));
  for (int row = 0; row < n; ++row) {
    for (int entry = a.major[row]; entry < a.major[row + 1]; ++entry) {
      CHECK(std::abs(a.minor[entry] - row) == 1);
      CHECK(a.values[map[entry]] == dense[order[row] * n + order[a.minor[entry]]]);
    }
  }
}

TEST_CASE_METHOD(WithSolver, "Factors from the host serve for new values on the GPU") {
  for (int round = 0; round < 4; ++round) {
    const int n = 2 + pick(60);
    // The large entries are off the diagonal, so it must pivot.
    Values dense = thinned(small_values<double>(n * n), *this), work(1), x(n);
    const Numbers large = shuffled(n);
    for (int row = 0; row < n; ++row) dense[row * n + large[row]] = 10 * n;
    Entries a(dense, n, n, CUSPARSE_FORMAT_CSR, 0);
    const int count = std::ssize(a.values);
    const Values expected = small_values<double>(n);
    csrluInfoHost_t info = nullptr;
    OK(cusolverSpCreateCsrluInfoHost(&info));
    OK(cusolverSpXcsrluAnalysisHost(solver, n, count, general, a.major.data(), a.minor.data(), info));
    OK(cusolverSpDcsrluFactorHost(solver, n, count, general, a.values.data(), a.major.data(), a.minor.data(),
                                  info, 1, work.data()));
    OK(cusolverSpDcsrluSolveHost(solver, n, applied(a, expected).data(), x.data(), info, work.data()));
    CHECK_THAT(x, Approx(expected).epsilon(1e-12));

    int lower_count = 0, upper_count = 0;
    OK(cusolverSpXcsrluNnzHost(solver, &lower_count, &upper_count, info));
    Numbers p(n), q(n), lower_starts(n + 1), upper_starts(n + 1), lower_columns(lower_count),
        upper_columns(upper_count);
    Values lower(lower_count), upper(upper_count);
    OK(cusolverSpDcsrluExtractHost(solver, p.data(), q.data(), general, lower.data(), lower_starts.data(),
                                   lower_columns.data(), general, upper.data(), upper_starts.data(),
                                   upper_columns.data(), info, work.data()));
    cusolverRfHandle_t refactoring = nullptr;
    OK(cusolverRfCreate(&refactoring));
    OK(cusolverRfSetupHost(n, count, a.major.data(), a.minor.data(), a.values.data(), lower_count,
                           lower_starts.data(), lower_columns.data(), lower.data(), upper_count,
                           upper_starts.data(), upper_columns.data(), upper.data(), p.data(), q.data(),
                           refactoring));
    OK(cusolverRfAnalyze(refactoring));
    for (double& value : a.values) value += pick(3);
    const DeviceArray starts(a.major), columns(a.minor), rows_order(p), columns_order(q);
    const DeviceArray values(a.values), solution(applied(a, expected)), temporary(x);
    OK(cusolverRfResetValues(n, count, starts.get(), columns.get(), values.get(), rows_order.get(),
                             columns_order.get(), refactoring));
    OK(cusolverRfRefactor(refactoring));
    OK(cusolverRfSolve(refactoring, rows_order.get(), columns_order.get(), 1, temporary.get(), n,
                       solution.get(), n));
    CHECK_THAT(solution.read(), Approx(expected).epsilon(1e-12));
    OK(cusolverRfDestroy(refactoring));
    OK(cusolverSpDestroyCsrluInfoHost(info));
  }
}

}  // namespace
