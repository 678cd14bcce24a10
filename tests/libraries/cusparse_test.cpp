// Values are small integers, so host arithmetic gives the exact answer in any order.
#include <algorithm>
#include <numeric>

#include "sparse_fixtures.h"

namespace {

template <class T, class Index>
void check_sparse_product(WithSparseHandle& test, cusparseFormat_t format, cusparseOperation_t on_a,
                          bool is_vector) {
  const auto on_b = static_cast<cusparseOperation_t>(is_vector ? 0 : test.pick(3));
  const int m = 1 + test.pick(40), n = is_vector ? 1 : 1 + test.pick(20), k = 1 + test.pick(50);
  const int batches = is_vector ? 1 : 1 + test.pick(2), base = test.pick(2);
  const bool turns_a = on_a != CUSPARSE_OPERATION_NON_TRANSPOSE,
             turns_b = on_b != CUSPARSE_OPERATION_NON_TRANSPOSE;
  const bool is_repeatable = test.pick(2) == 0, scalars_on_device = test.pick(2) == 0;
  CAPTURE(kSparseType<T>, format, on_a, on_b, m, n, k, batches, base, is_vector, is_repeatable);
  const std::vector<T> dense = thinned(test.small_values<T>(m * k), test);
  const int rows = turns_a ? k : m, columns = turns_a ? m : k;
  const SparseOnDevice<T, Index> a({dense, rows, columns, format, base}, rows, columns, format, base);
  DenseOnDevice<T> b(test, turns_b ? n : k, turns_b ? k : n, batches, !is_vector && test.pick(2) == 0);
  DenseOnDevice<T> c(test, m, n, batches, !is_vector && test.pick(2) == 0);
  const std::vector<T> scalars = test.small_values<T>(2);
  const DeviceArray<T> device_scalars(scalars);
  const T* alpha = scalars_on_device ? device_scalars.get() : scalars.data();
  OK(cusparseSetPointerMode(test.handle, static_cast<cusparsePointerMode_t>(scalars_on_device)));
  if (is_vector) {
    cusparseDnVecDescr_t x = nullptr, y = nullptr;
    OK(cusparseCreateDnVec(&x, k, b.device.get(), kSparseType<T>));
    OK(cusparseCreateDnVec(&y, m, c.device.get(), kSparseType<T>));
    OK(cusparseSpMV(test.handle, on_a, alpha, a.descriptor, x, alpha + 1, y, kSparseType<T>,
                    is_repeatable ? CUSPARSE_SPMV_COO_ALG2 : CUSPARSE_SPMV_ALG_DEFAULT, nullptr));
  } else {
    OK(cusparseSpMM(test.handle, on_a, on_b, alpha, a.descriptor, b.descriptor, alpha + 1, c.descriptor,
                    kSparseType<T>, is_repeatable ? CUSPARSE_SPMM_COO_ALG2 : CUSPARSE_SPMM_ALG_DEFAULT,
                    nullptr));
  }
  for (int index = 0; index < batches * m * n; ++index) {
    const int row = index % m, column = index / m % n, batch = index / m / n;
    T sum{};
    for (int inner = 0; inner < k; ++inner)
      sum += operated(dense[turns_a ? inner * m + row : row * k + inner], on_a) *
             operated(turns_b ? b.at(column, inner, batch) : b.at(inner, column, batch), on_b);
    c.at(row, column, batch) = scalars[0] * sum + scalars[1] * c.at(row, column, batch);
  }
  CHECK((c.device.read() == c.host));
}

template <class T, class Index>
void check_dense_round_trip(WithSparseHandle& test, cusparseFormat_t format) {
  const int rows = 1 + test.pick(300), columns = 1 + test.pick(40), base = test.pick(2);
  CAPTURE(kSparseType<T>, format, rows, columns, base);
  const std::vector<T> dense = thinned(test.small_values<T>(rows * columns), test);
  const Entries<T> entries(dense, rows, columns, format, base);
  DenseOnDevice<T> expanded(test, rows, columns, 1, test.pick(2) == 0);
  const SparseOnDevice<T, Index> given(entries, rows, columns, format, base);
  OK(cusparseSparseToDense(test.handle, given.descriptor, expanded.descriptor, {}, nullptr));
  for (int index = 0; index < rows * columns; ++index)
    expanded.at(index / columns, index % columns) = dense[index];
  CHECK((expanded.device.read() == expanded.host));

  Entries<T> junk = entries;
  std::ranges::fill(junk.major, -7);
  std::ranges::fill(junk.minor, -7);
  std::ranges::fill(junk.values, T{});
  const SparseOnDevice<T, Index> found(junk, rows, columns, format, base);
  OK(cusparseDenseToSparse_analysis(test.handle, expanded.descriptor, found.descriptor, {}, nullptr));
  int64_t sizes[3] = {};
  OK(cusparseSpMatGetSize(found.descriptor, &sizes[0], &sizes[1], &sizes[2]));
  REQUIRE(sizes[2] == std::ssize(entries.values));
  OK(cusparseDenseToSparse_convert(test.handle, expanded.descriptor, found.descriptor, {}, nullptr));
  CHECK((found.major.read() == given.major.read()));
  CHECK((found.minor.read() == given.minor.read()));
  CHECK((found.values.read() == entries.values));
}

}  // namespace

TEST_CASE_METHOD(WithSparseHandle, "SpMV and SpMM agree with the host", "[cusparse]") {
  for (const cusparseFormat_t format : kSparseFormats)
    for (int round = 0; round < 12; ++round) {
      const auto operation = static_cast<cusparseOperation_t>(round % 3);
      check_sparse_product<float, int32_t>(*this, format, operation, round % 2 == 0);
      check_sparse_product<std::complex<double>, int64_t>(*this, format, operation, round % 2 == 0);
    }
}

TEST_CASE_METHOD(WithSparseHandle, "dense matrices convert to each format and back", "[cusparse]") {
  for (const cusparseFormat_t format : kSparseFormats) {
    check_dense_round_trip<float, int32_t>(*this, format);
    check_dense_round_trip<std::complex<double>, int64_t>(*this, format);
  }
}

TEST_CASE_METHOD(WithSparseHandle, "CSR converts to COO and CSC", "[cusparse]") {
  for (int round = 0; round < 8; ++round) {
    const int rows = 1 + pick(30), columns = 1 + pick(30);
    const auto base = static_cast<cusparseIndexBase_t>(round % 2);
    const std::vector<double> dense = thinned(small_values<double>(rows * columns), *this);
    const auto in = [&](cusparseFormat_t format) {
      return Entries<double>(dense, rows, columns, format, base);
    };
    const Entries<double> csr = in(CUSPARSE_FORMAT_CSR), csc = in(CUSPARSE_FORMAT_CSC);
    const int count = csr.values.size();
    const DeviceArray<int> starts(csr.major), minor(csr.minor), each{Numbers(count)};
    const DeviceArray<int> row_starts{Numbers(rows + 1)}, column_starts{Numbers(columns + 1)};
    const DeviceArray<double> values(csr.values), new_values{std::vector<double>(count)};
    OK(cusparseXcsr2coo(handle, starts.get(), count, rows, each.get(), base));
    CHECK(each.read() == in(CUSPARSE_FORMAT_COO).major);
    OK(cusparseXcoo2csr(handle, each.get(), count, rows, row_starts.get(), base));
    CHECK(row_starts.read() == csr.major);
    OK(cusparseCsr2cscEx2(handle, rows, columns, count, values.get(), starts.get(), minor.get(),
                          new_values.get(), column_starts.get(), each.get(), CUDA_R_64F,
                          CUSPARSE_ACTION_NUMERIC, base, CUSPARSE_CSR2CSC_ALG1, nullptr));
    CHECK(column_starts.read() == csc.major);
    CHECK(each.read() == csc.minor);
    CHECK((new_values.read() == csc.values));
  }
}

TEST_CASE_METHOD(WithSparseHandle, "entries sort stably, and their values follow by a gather", "[cusparse]") {
  constexpr int kCount = 333;
  Numbers rows(kCount), columns(kCount), order(kCount);
  for (int index = 0; index < kCount; ++index) rows[index] = index / 111, columns[index] = pick(50);
  const DeviceArray<int> major(rows), minor(columns), permutation(order), starts(Numbers{0, 111, 222, 333});
  std::iota(order.begin(), order.end(), 0);
  OK(cusparseCreateIdentityPermutation(handle, kCount, permutation.get()));
  SECTION("COO by column") {
    OK(cusparseXcoosortByColumn(handle, 3, 50, kCount, major.get(), minor.get(), permutation.get(), nullptr));
    std::ranges::stable_sort(order, {}, [&](int index) { return columns[index]; });
  }
  SECTION("CSR") {
    cusparseMatDescr_t general = nullptr;
    OK(cusparseCreateMatDescr(&general));
    OK(cusparseXcsrsort(handle, 3, 50, kCount, general, starts.get(), minor.get(), permutation.get(),
                        nullptr));
    std::ranges::stable_sort(order, {}, [&](int index) { return rows[index] * 50 + columns[index]; });
  }
  const auto in_order = [&](auto values) {
    for (const int index : order) values.push_back(values[index]);
    return decltype(values)(values.begin() + kCount, values.end());
  };
  CHECK(permutation.read() == order);
  CHECK(major.read() == in_order(rows));
  CHECK(minor.read() == in_order(columns));

  const std::vector<float> values = small_values<float>(kCount);
  const DeviceArray<float> spread(values), packed{std::vector<float>(kCount)};
  cusparseDnVecDescr_t dense = nullptr;
  cusparseSpVecDescr_t sparse = nullptr;
  OK(cusparseCreateDnVec(&dense, kCount, spread.get(), CUDA_R_32F));
  OK(cusparseCreateSpVec(&sparse, kCount, kCount, permutation.get(), packed.get(), CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  OK(cusparseGather(handle, dense, sparse));
  CHECK((packed.read() == in_order(values)));
  OK(cudaMemset(spread.get(), 0, kCount * sizeof(float)));
  OK(cusparseScatter(handle, sparse, dense));
  CHECK((spread.read() == values));
}

TEST_CASE_METHOD(WithSparseHandle, "small entries are counted and dropped", "[cusparse]") {
  const DeviceArray<float> values(std::vector<float>{1, -3, 0, 2, 0.5, 4});
  const DeviceArray<int> starts(Numbers{1, 4, 7}), columns(Numbers{1, 2, 3, 2, 4, 5}), counts{Numbers(2)};
  const DeviceArray<int> new_starts{Numbers(3)}, new_columns{Numbers(3)};
  const DeviceArray<float> new_values{std::vector<float>(3)};
  cusparseMatDescr_t from_one = nullptr;
  int total = 0;
  OK(cusparseCreateMatDescr(&from_one));
  OK(cusparseSetMatIndexBase(from_one, CUSPARSE_INDEX_BASE_ONE));
  OK(cusparseSnnz(handle, CUSPARSE_DIRECTION_ROW, 2, 3, from_one, values.get(), 2, counts.get(), &total));
  CHECK(counts.read() == Numbers{2, 3});
  CHECK(total == 5);
  OK(cusparseSnnz_compress(handle, 2, from_one, values.get(), starts.get(), counts.get(), &total, 1));
  REQUIRE(total == 3);
  OK(cusparseScsr2csr_compress(handle, 2, 5, from_one, values.get(), columns.get(), starts.get(), 6,
                               counts.get(), new_values.get(), new_columns.get(), new_starts.get(), 1));
  CHECK(new_starts.read() == Numbers{1, 2, 4});
  CHECK(new_columns.read() == Numbers{2, 2, 5});
  CHECK((new_values.read() == std::vector<float>{-3, 2, 4}));
}

TEST_CASE_METHOD(WithSparseHandle, "SpMV checks its operands, and ignores y when beta is zero",
                 "[cusparse]") {
  const SparseOnDevice<float, int> a({{2, 0, 3, 0, 0, 0}, 2, 3, CUSPARSE_FORMAT_CSR, 0}, 2, 3,
                                     CUSPARSE_FORMAT_CSR, 0);
  const DeviceArray<float> in(std::vector<float>{1, 10, 100}), out(std::vector<float>{NAN, NAN});
  cusparseDnVecDescr_t x = nullptr, y = nullptr;
  OK(cusparseCreateDnVec(&x, 3, in.get(), CUDA_R_32F));
  OK(cusparseCreateDnVec(&y, 2, out.get(), CUDA_R_32F));
  const auto multiply = [&](cusparseOperation_t operation, cudaDataType type) {
    const float one = 1, zero = 0;
    return cusparseSpMV(handle, operation, &one, a.descriptor, x, &zero, y, type, {}, nullptr);
  };
  OK(multiply(CUSPARSE_OPERATION_NON_TRANSPOSE, CUDA_R_32F));
  CHECK((out.read() == std::vector<float>{302, 0}));
  CHECK(multiply(CUSPARSE_OPERATION_TRANSPOSE, CUDA_R_32F) == CUSPARSE_STATUS_INVALID_VALUE);
  CHECK(multiply(CUSPARSE_OPERATION_NON_TRANSPOSE, CUDA_R_64F) == CUSPARSE_STATUS_NOT_SUPPORTED);
  OK(cusparseDestroyDnVec(x));
  CHECK(multiply(CUSPARSE_OPERATION_NON_TRANSPOSE, CUDA_R_32F) == CUSPARSE_STATUS_INVALID_VALUE);
}
