// A central routine of each library. cuBLAS and cuSOLVER go through ROCm's libraries where a program's would.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <complex>
#include <numbers>

#include "tests/selftest/memory.h"
#include "tests/selftest/values.h"

namespace transom::selftest {
namespace {

// Not a multiple of any tile.
int matrix_side(Effort effort) { return effort == Effort::kQuick ? 20 : 200; }

struct GemmTypes {
  const char* factors;
  cudaDataType factor_type;
  const char* sums;
  cudaDataType sum_type;
  cublasComputeType_t compute;
};

constexpr GemmTypes kGemmTypes[] = {{"f32", CUDA_R_32F, "f32", CUDA_R_32F, CUBLAS_COMPUTE_32F},
                                    {"f16", CUDA_R_16F, "f32", CUDA_R_32F, CUBLAS_COMPUTE_32F},
                                    {"f64", CUDA_R_64F, "f64", CUDA_R_64F, CUBLAS_COMPUTE_64F}};

struct Gemm {
  Gemm(const GemmTypes& types, int side)
      : one(encode({1}, types.sums)), zero(encode({0}, types.sums)), sums(types.sums) {
    const Values left = small_integers(side * side, 1);
    const Values right = small_integers(side * side, 2);
    wanted = matrix_product(left, right, side);
    a = upload(encode(left, types.factors));
    b = upload(encode(right, types.factors));
    c = upload(encode(left, types.sums));
  }

  void compare(std::string_view what) const {
    expect_equal(what, download_values(c, wanted.size(), sums), wanted);
  }

  std::vector<char> one, zero;
  const char* sums;
  Values wanted;
  char *a, *b, *c;
};

void check_cublas(Effort effort) {
  const int n = matrix_side(effort);
  cublasHandle_t handle = nullptr;
  SUCCEED(cublasCreate(&handle));
  for (const GemmTypes& types : std::span(kGemmTypes).first(effort == Effort::kQuick ? 1 : 3)) {
    const Gemm gemm(types, n);
    SUCCEED(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, gemm.one.data(), gemm.a,
                         types.factor_type, n, gemm.b, types.factor_type, n, gemm.zero.data(), gemm.c,
                         types.sum_type, n, types.compute, CUBLAS_GEMM_DEFAULT));
    gemm.compare(text("cublasGemmEx on {}", types.factors));
  }
  const Values x = small_integers(n * n, 3);
  const double* vector = upload(x);
  double dot = 0;
  SUCCEED(cublasDdot(handle, n * n, vector, 1, vector, 1, &dot));
  expect_equal("cublasDdot", std::array{dot}, matrix_product(x, x, 1));
}

void check_cublas_lt(Effort effort) {
  const int n = matrix_side(effort);
  const GemmTypes& types = kGemmTypes[effort == Effort::kQuick ? 0 : 1];
  const Gemm gemm(types, n);
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t factor = nullptr;
  cublasLtMatrixLayout_t sum = nullptr;
  SUCCEED(cublasLtCreate(&handle));
  SUCCEED(cublasLtMatmulDescCreate(&operation, types.compute, types.sum_type));
  SUCCEED(cublasLtMatrixLayoutCreate(&factor, types.factor_type, n, n, n));
  SUCCEED(cublasLtMatrixLayoutCreate(&sum, types.sum_type, n, n, n));
  SUCCEED(cublasLtMatmul(handle, operation, gemm.one.data(), gemm.a, factor, gemm.b, factor, gemm.zero.data(),
                         gemm.c, sum, gemm.c, sum, nullptr, nullptr, 0, nullptr));
  gemm.compare("cublasLtMatmul");
}

void check_cufft(Effort effort) {
  const int n = effort == Effort::kQuick ? 64 : 4 * 3 * 5 * 7 * 11;
  const Values input = small_integers(2 * n, 1);
  Values wanted;
  for (int64_t k = 0; k < n; ++k) {
    std::complex<double> sum;
    for (int64_t j = 0; j < n; ++j)
      sum += std::complex(input[2 * j], input[2 * j + 1]) *
             std::polar(1.0, -2 * std::numbers::pi * (j * k % n) / n);
    wanted.insert(wanted.end(), {sum.real(), sum.imag()});
  }
  auto* data = reinterpret_cast<cufftComplex*>(upload(encode(input, "f32")));
  cufftHandle plan = 0;
  SUCCEED(cufftPlan1d(&plan, n, CUFFT_C2C, 1));
  SUCCEED(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
  // The results are near 4 sqrt(n), and each of log n passes rounds them to 24 bits.
  expect_equal("cufftExecC2C", download_values(data, 2 * n, "f32"), wanted,
               1e-5 * std::sqrt(n) * std::log2(n));
}

// Philox 4x32 with ten rounds, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
std::array<uint32_t, 4> philox(std::array<uint32_t, 4> x, std::array<uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round, key[0] += 0x9e3779b9, key[1] += 0xbb67ae85) {
    const uint64_t first = uint64_t{0xd2511f53} * x[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * x[2];
    x = {uint32_t(second >> 32) ^ x[1] ^ key[0], uint32_t(second), uint32_t(first >> 32) ^ x[3] ^ key[1],
         uint32_t(first)};
  }
  return x;
}

// Each four numbers come from a subsequence of their own.
void check_curand(Effort effort) {
  constexpr uint32_t kKey = 1234;
  std::vector<unsigned> wanted;
  for (uint32_t subsequence = 0; subsequence < (effort == Effort::kQuick ? 256 : 65536); ++subsequence)
    std::ranges::copy(philox({0, 0, subsequence, 0}, {kKey, 0}), std::back_inserter(wanted));
  unsigned* numbers = upload(std::vector<unsigned>(wanted.size()));
  curandGenerator_t generator = nullptr;
  SUCCEED(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
  SUCCEED(curandSetPseudoRandomGeneratorSeed(generator, kKey));
  SUCCEED(curandGenerate(generator, numbers, wanted.size()));
  expect_equal("curandGenerate", download(numbers, wanted.size()), wanted);
}

// A heavy antidiagonal makes the matrix well conditioned, and makes every step exchange rows.
void check_cusolver(Effort effort) {
  const int n = matrix_side(effort);
  Values matrix = small_integers(n * n, 1);
  for (int row = 0; row < n; ++row) matrix[(n - 1 - row) * n + row] = 8 * n;
  const Values solution = small_integers(n, 2);
  double* factors = upload(matrix);
  double* side = upload(matrix_product(matrix, solution, n));
  int* pivots = upload(std::vector<int>(n));
  int* info = upload(std::vector{-1});
  cusolverDnHandle_t handle = nullptr;
  int workspace = 0;
  SUCCEED(cusolverDnCreate(&handle));
  SUCCEED(cusolverDnDgetrf_bufferSize(handle, n, n, factors, n, &workspace));
  SUCCEED(cusolverDnDgetrf(handle, n, n, factors, n, upload(Values(workspace + 1)), pivots, info));
  expect_equal("the info of cusolverDnDgetrf", download(info, 1), std::array{0});
  SUCCEED(cusolverDnDgetrs(handle, CUBLAS_OP_N, n, 1, factors, n, pivots, side, n, info));
  expect_equal("cusolverDnDgetrs", download(side, n), solution, 1e-11);
}

void check_cusparse(Effort effort) {
  const int n = matrix_side(effort);
  const Values matrix = small_integers(n * n, 1);
  const Values input = small_integers(n, 2);
  std::vector<int> starts{0};
  std::vector<int> columns;
  Values values;
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      if (matrix[column * n + row] == 0) continue;
      columns.push_back(column);
      values.push_back(matrix[column * n + row]);
    }
    starts.push_back(columns.size());
  }
  double* result = upload(input);
  cusparseHandle_t handle = nullptr;
  cusparseSpMatDescr_t a = nullptr;
  cusparseDnVecDescr_t x = nullptr;
  cusparseDnVecDescr_t y = nullptr;
  SUCCEED(cusparseCreate(&handle));
  SUCCEED(cusparseCreateCsr(&a, n, n, values.size(), upload(starts), upload(columns), upload(values),
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  SUCCEED(cusparseCreateDnVec(&x, n, upload(input), CUDA_R_64F));
  SUCCEED(cusparseCreateDnVec(&y, n, result, CUDA_R_64F));
  const double one = 1;
  const double zero = 0;
  const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  size_t bytes = 0;
  SUCCEED(cusparseSpMV_bufferSize(handle, plain, &one, a, x, &zero, y, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT,
                                  &bytes));
  SUCCEED(cusparseSpMV(handle, plain, &one, a, x, &zero, y, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT,
                       upload(std::vector<char>(bytes + 1))));
  expect_equal("cusparseSpMV", download(result, n), matrix_product(matrix, input, n));
}

}  // namespace

void add_library_checks(Checks& checks) {
  checks.insert(checks.end(), {{"libraries/cublas", check_cublas},
                               {"libraries/cublas-lt", check_cublas_lt},
                               {"libraries/cufft", check_cufft},
                               {"libraries/curand", check_curand},
                               {"libraries/cusolver", check_cusolver},
                               {"libraries/cusparse", check_cusparse}});
}

}  // namespace transom::selftest
