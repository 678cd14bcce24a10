// Sparse results, triangular solves and incomplete factorisations, against dense arithmetic on the host.
#include <catch2/matchers/catch_matchers_vector.hpp>

#include "sparse_fixtures.h"

namespace {

using Dense = std::vector<double>;  // By rows.
using Csr = SparseOnDevice<double, int>;
using Catch::Matchers::Approx;
constexpr auto kAsIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr auto kPolicy = CUSPARSE_SOLVE_POLICY_USE_LEVEL;
constexpr double kOne = 1, kTwo = 2, kZero = 0;

Csr csr(const Dense& dense, int rows, int columns, int base = 0) {
  return {{dense, rows, columns, CUSPARSE_FORMAT_CSR, base}, rows, columns, CUSPARSE_FORMAT_CSR, base};
}

int entry_count(const Csr& matrix) { return static_cast<int>(matrix.values.read().size()); }

Dense dense_of(const Numbers& starts, const Numbers& columns, const Dense& values, int width) {
  Dense dense((starts.size() - 1) * width);
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    for (int entry = starts[row]; entry < starts[row + 1]; ++entry) {
      REQUIRE((entry == starts[row] || columns[entry - 1] < columns[entry]));
      dense[row * width + columns[entry]] = values[entry];
    }
  }
  return dense;
}

Dense times(const Dense& a, const Dense& b, int inner) {
  const size_t rows = a.size() / inner, columns = b.size() / inner;
  Dense result(rows * columns);
  for (size_t index = 0; index < result.size(); ++index) {
    for (int k = 0; k < inner; ++k)
      result[index] += a[index / columns * inner + k] * b[k * columns + index % columns];
  }
  return result;
}

Dense transposed(const Dense& a, int n) {
  Dense result(a.size());
  for (int index = 0; index < n * n; ++index) result[index % n * n + index / n] = a[index];
  return result;
}

Dense triangle(Dense a, int n, bool is_upper, bool has_unit_diagonal) {
  for (int index = 0; index < n * n; ++index) {
    if (is_upper ? index % n < index / n : index % n > index / n) a[index] = 0;
    if (has_unit_diagonal && index % n == index / n) a[index] = 1;
  }
  return a;
}

struct WithMatrices : WithSparseHandle {
  WithMatrices() { OK(cusparseCreateMatDescr(&general)); }

  Dense sparse(int size) { return thinned(small_values<double>(size), *this); }

  // Symmetric, with a dominant diagonal.
  Dense definite(int n) {
    Dense a = sparse(n * n);
    for (int index = 0; index < n * n; ++index)
      a[index] = index % n == index / n ? 5 * n : a[std::min(index, index % n * n + index / n)];
    return a;
  }

  cusparseMatDescr_t general = nullptr;
};

TEST_CASE_METHOD(WithMatrices, "Sparse sums") {
  for (int round = 0; round < 8; ++round) {
    const int m = 1 + pick(90), n = 1 + pick(70);
    const Dense left = sparse(m * n), right = sparse(m * n);
    const Csr a = csr(left, m, n), b = csr(right, m, n);
    const DeviceArray starts(Numbers(m + 1));
    int count = -1;
    OK(cusparseXcsrgeam2Nnz(handle, m, n, general, entry_count(a), a.major.get(), a.minor.get(), general,
                            entry_count(b), b.major.get(), b.minor.get(), general, starts.get(), &count,
                            nullptr));
    const DeviceArray columns{Numbers(count)};
    const DeviceArray values{Dense(count)};
    OK(cusparseDcsrgeam2(handle, m, n, &kOne, general, entry_count(a), a.values.get(), a.major.get(),
                         a.minor.get(), &kTwo, general, entry_count(b), b.values.get(), b.major.get(),
                         b.minor.get(), general, values.get(), starts.get(), columns.get(), nullptr));
    Dense expected(m * n);
    for (int index = 0; index < m * n; ++index) {
      expected[index] = left[index] + 2 * right[index];
      count -= left[index] != 0 || right[index] != 0 ? 1 : 0;
    }
    CHECK(count == 0);
    CHECK(dense_of(starts.read(), columns.read(), values.read(), n) == expected);
  }
}

TEST_CASE_METHOD(WithMatrices, "Products of two sparse matrices") {
  for (int round = 0; round < 8; ++round) {
    const int m = 1 + pick(50), n = 1 + pick(90), k = 1 + pick(40);
    const Dense left = sparse(m * k), right = sparse(k * n);
    const Csr a = csr(left, m, k), b = csr(right, k, n), c = csr(Dense(m * n), m, n);
    cusparseSpGEMMDescr_t plan = nullptr;
    OK(cusparseSpGEMM_createDescr(&plan));
    const auto step = [&](auto function, auto... rest) {
      OK(function(handle, kAsIs, kAsIs, &kOne, a.descriptor, b.descriptor, &kZero, c.descriptor, CUDA_R_64F,
                  CUSPARSE_SPGEMM_DEFAULT, plan, rest...));
    };
    std::vector<std::unique_ptr<DeviceArray<char>>> buffers;
    for (const auto function : {cusparseSpGEMM_workEstimation, cusparseSpGEMM_compute}) {
      size_t bytes = 0;
      step(function, &bytes, nullptr);
      buffers.push_back(std::make_unique<DeviceArray<char>>(std::vector<char>(bytes)));
      step(function, &bytes, buffers.back()->get());
    }
    int64_t rows = 0, width = 0, count = 0;
    OK(cusparseSpMatGetSize(c.descriptor, &rows, &width, &count));
    const DeviceArray columns{Numbers(count)};
    const DeviceArray values{Dense(count)};
    OK(cusparseCsrSetPointers(c.descriptor, c.major.get(), columns.get(), values.get()));
    step(cusparseSpGEMM_copy);
    CHECK(dense_of(c.major.read(), columns.read(), values.read(), n) == times(left, right, k));
    OK(cusparseSpGEMM_destroyDescr(plan));
  }
}

TEST_CASE_METHOD(WithMatrices, "Dense products, sampled by a pattern") {
  for (int round = 0; round < 8; ++round) {
    const int m = 1 + pick(30), n = 1 + pick(30), k = 1 + pick(80), turns_b = pick(2);
    Dense expected = sparse(m * n);
    const Csr c = csr(expected, m, n);
    DenseOnDevice<double> a(*this, m, k, 1, pick(2) == 0);
    DenseOnDevice<double> b(*this, turns_b != 0 ? n : k, turns_b != 0 ? k : n, 1, pick(2) == 0);
    OK(cusparseSDDMM(handle, kAsIs, static_cast<cusparseOperation_t>(turns_b), &kTwo, a.descriptor,
                     b.descriptor, &kOne, c.descriptor, CUDA_R_64F, CUSPARSE_SDDMM_ALG_DEFAULT, nullptr));
    for (int index = 0; index < m * n; ++index) {
      if (expected[index] == 0) continue;
      for (int inner = 0; inner < k; ++inner)
        expected[index] +=
            2 * a.at(index / n, inner) * (turns_b != 0 ? b.at(index % n, inner) : b.at(inner, index % n));
    }
    CHECK(dense_of(c.major.read(), c.minor.read(), c.values.read(), n) == expected);
  }
}

TEST_CASE_METHOD(WithMatrices, "Triangular solves ignore the other triangle") {
  for (int round = 0; round < 16; ++round) {
    const bool is_upper = (round & 1) != 0, is_unit = (round & 2) != 0, turns = (round & 4) != 0;
    const int n = 1 + pick(is_unit ? 12 : 150), width = round < 8 ? 1 : 3;
    CAPTURE(round, n);
    Dense whole = sparse(n * n);
    for (int row = 0; row < n; ++row) whole[row * (n + 1)] = 5 * n;
    const Csr a = csr(whole, n, n, pick(2));
    auto fill = static_cast<cusparseFillMode_t>(is_upper);
    auto diagonal = static_cast<cusparseDiagType_t>(is_unit);
    OK(cusparseSpMatSetAttribute(a.descriptor, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill));
    OK(cusparseSpMatSetAttribute(a.descriptor, CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal));
    const Dense used = triangle(whole, n, is_upper, is_unit), expected = small_values<double>(n * width);
    const DeviceArray b(times(turns ? transposed(used, n) : used, expected, n)), x(Dense(n * width));
    size_t bytes = 0;
    const auto operation = static_cast<cusparseOperation_t>(turns);
    if (width == 1) {
      cusparseDnVecDescr_t in = nullptr, out = nullptr;
      cusparseSpSVDescr_t plan = nullptr;
      OK(cusparseCreateDnVec(&in, n, b.get(), CUDA_R_64F));
      OK(cusparseCreateDnVec(&out, n, x.get(), CUDA_R_64F));
      OK(cusparseSpSV_createDescr(&plan));
      OK(cusparseSpSV_bufferSize(handle, operation, &kOne, a.descriptor, in, out, CUDA_R_64F, {}, plan,
                                 &bytes));
      const DeviceArray buffer{std::vector<char>(bytes)};
      OK(cusparseSpSV_analysis(handle, operation, &kOne, a.descriptor, in, out, CUDA_R_64F, {}, plan,
                               buffer.get()));
      OK(cusparseSpSV_solve(handle, operation, &kOne, a.descriptor, in, out, CUDA_R_64F, {}, plan));
    } else {
      cusparseDnMatDescr_t in = nullptr, out = nullptr;
      cusparseSpSMDescr_t plan = nullptr;
      OK(cusparseCreateDnMat(&in, n, width, width, b.get(), CUDA_R_64F, CUSPARSE_ORDER_ROW));
      OK(cusparseCreateDnMat(&out, n, width, width, x.get(), CUDA_R_64F, CUSPARSE_ORDER_ROW));
      OK(cusparseSpSM_createDescr(&plan));
      OK(cusparseSpSM_bufferSize(handle, operation, kAsIs, &kOne, a.descriptor, in, out, CUDA_R_64F, {}, plan,
                                 &bytes));
      const DeviceArray buffer{std::vector<char>(bytes)};
      OK(cusparseSpSM_analysis(handle, operation, kAsIs, &kOne, a.descriptor, in, out, CUDA_R_64F, {}, plan,
                               buffer.get()));
      OK(cusparseSpSM_solve(handle, operation, kAsIs, &kOne, a.descriptor, in, out, CUDA_R_64F, {}, plan));
    }
    CHECK_THAT(x.read(), Approx(expected).epsilon(1e-12));
  }
}

TEST_CASE_METHOD(WithMatrices, "Incomplete factors give the matrix back, wherever it has an entry") {
  for (int round = 0; round < 8; ++round) {
    const bool is_lu = round % 2 == 0;
    const int n = 1 + pick(80);
    const Dense whole = definite(n);
    const Csr a = csr(whole, n, n);
    const DeviceArray buffer(Dense(1));
    const auto factor = [&](auto info, auto create, auto analyse, auto run, auto zero_pivot) {
      OK(create(&info));
      OK(analyse(handle, n, entry_count(a), general, a.values.get(), a.major.get(), a.minor.get(), info,
                 kPolicy, buffer.get()));
      OK(run(handle, n, entry_count(a), general, a.values.get(), a.major.get(), a.minor.get(), info, kPolicy,
             buffer.get()));
      int position = 0;
      OK(zero_pivot(handle, info, &position));
      CHECK(position == -1);
    };
    if (is_lu) {
      factor(csrilu02Info_t{}, cusparseCreateCsrilu02Info, cusparseDcsrilu02_analysis, cusparseDcsrilu02,
             cusparseXcsrilu02_zeroPivot);
    } else {
      factor(csric02Info_t{}, cusparseCreateCsric02Info, cusparseDcsric02_analysis, cusparseDcsric02,
             cusparseXcsric02_zeroPivot);
    }
    const Dense factors = dense_of(a.major.read(), a.minor.read(), a.values.read(), n);
    const Dense lower = triangle(factors, n, false, is_lu);
    Dense found = times(lower, is_lu ? triangle(factors, n, true, false) : transposed(lower, n), n);
    for (int index = 0; index < n * n; ++index) found[index] *= whole[index] != 0 ? 1 : 0;
    CHECK_THAT(found, Approx(whole).epsilon(1e-12));
  }
}

TEST_CASE_METHOD(WithMatrices, "A zero pivot is reported with its row") {
  const Csr a = csr({1, 0, 0, 0, 2, 4, 0, 1, 2}, 3, 3);
  const DeviceArray buffer(Dense(1));
  csrilu02Info_t info = nullptr;
  OK(cusparseCreateCsrilu02Info(&info));
  OK(cusparseDcsrilu02_analysis(handle, 3, 5, general, a.values.get(), a.major.get(), a.minor.get(), info,
                                kPolicy, buffer.get()));
  OK(cusparseDcsrilu02(handle, 3, 5, general, a.values.get(), a.major.get(), a.minor.get(), info, kPolicy,
                       buffer.get()));
  int position = 0;
  CHECK(cusparseXcsrilu02_zeroPivot(handle, info, &position) == CUSPARSE_STATUS_ZERO_PIVOT);
  CHECK(position == 2);
}

TEST_CASE_METHOD(WithMatrices, "Block matrices multiply and solve") {
  constexpr int kBlock = 3, kBlocks = 7, n = kBlock * kBlocks;
  for (const auto direction : {CUSPARSE_DIRECTION_ROW, CUSPARSE_DIRECTION_COLUMN}) {
    const Csr pattern = csr(definite(kBlocks), kBlocks, kBlocks);
    const Numbers starts = pattern.major.read(), columns = pattern.minor.read();
    Dense whole(n * n), stored = small_values<double>(columns.size() * kBlock * kBlock);
    for (int index = 0; index < std::ssize(stored); ++index) {
      const int entry = index / kBlock / kBlock;
      int row = index / kBlock % kBlock, column = index % kBlock;
      if (direction == CUSPARSE_DIRECTION_COLUMN) std::swap(row, column);
      row += kBlock * static_cast<int>(std::ranges::upper_bound(starts, entry) - starts.begin() - 1);
      column += kBlock * columns[entry];
      whole[row * n + column] = stored[index] += row == column ? 5 * n : 0;
    }
    const Dense expected = small_values<double>(n);
    const DeviceArray values(stored), x(expected), y{Dense(n)}, buffer(Dense(1));
    const int count = entry_count(pattern);
    OK(cusparseDbsrmv(handle, direction, kAsIs, kBlocks, kBlocks, count, &kOne, general, values.get(),
                      pattern.major.get(), pattern.minor.get(), kBlock, x.get(), &kZero, y.get()));
    CHECK(y.read() == times(whole, expected, n));

    const DeviceArray b(times(triangle(whole, n, false, false), expected, n));
    bsrsv2Info_t info = nullptr;
    OK(cusparseCreateBsrsv2Info(&info));
    OK(cusparseDbsrsv2_analysis(handle, direction, kAsIs, kBlocks, count, general, values.get(),
                                pattern.major.get(), pattern.minor.get(), kBlock, info, kPolicy,
                                buffer.get()));
    OK(cusparseDbsrsv2_solve(handle, direction, kAsIs, kBlocks, count, &kOne, general, values.get(),
                             pattern.major.get(), pattern.minor.get(), kBlock, info, b.get(), y.get(),
                             kPolicy, buffer.get()));
    CHECK_THAT(y.read(), Approx(expected).epsilon(1e-12));
  }
}

TEST_CASE_METHOD(WithMatrices, "A tridiagonal solve pivots") {
  constexpr int n = 40;
  Dense below = small_values<double>(n), above = small_values<double>(n), diagonal(n), right(n);
  below.front() = above.back() = 0;
  const Dense expected = small_values<double>(n);
  for (int row = 0; row < n; ++row)
    right[row] = below[row] * expected[(row + n - 1) % n] + above[row] * expected[(row + 1) % n];
  const DeviceArray dl(below), d(diagonal), du(above), b(right), buffer(Dense(1));
  OK(cusparseDgtsv2(handle, n, 1, dl.get(), d.get(), du.get(), b.get(), n, buffer.get()));
  CHECK_THAT(b.read(), Approx(expected).epsilon(1e-9));
}

}  // namespace
