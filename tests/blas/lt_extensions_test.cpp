// cuBLASLt's FP8, gradient epilogues, tiled layouts and transforms, against host arithmetic.
#include <cublasLt.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "support.h"

namespace blas_test {
namespace {

template <class T>
class Managed {
 public:
  explicit Managed(size_t count) {
    REQUIRE(cudaMallocManaged(reinterpret_cast<void**>(&data_), count * sizeof(T)) == 0);
    std::fill_n(data_, count, T{});
  }
  Managed(const Managed&) = delete;
  Managed& operator=(const Managed&) = delete;
  ~Managed() { cudaFree(data_); }

  T* get() const { return data_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
};

cublasLtHandle_t lt_handle() { return reinterpret_cast<cublasLtHandle_t>(blas_handle()); }

cublasLtMatrixLayoutOpaque_t layout_of(cudaDataType type, int rows, int columns, int leading,
                                       cublasLtOrder_t order = CUBLASLT_ORDER_COL) {
  cublasLtMatrixLayoutOpaque_t layout;
  cublasLtMatrixLayoutInit(&layout, type, rows, columns, leading);
  cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
  return layout;
}

struct LtOperation {
  explicit LtOperation(cublasComputeType_t compute = CUBLAS_COMPUTE_32F, cudaDataType scale = CUDA_R_32F) {
    cublasLtMatmulDescInit(&descriptor, compute, scale);
  }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    REQUIRE(cublasLtMatmulDescSetAttribute(&descriptor, attribute, static_cast<void*>(&value), sizeof(T)) ==
            0);
  }

  using Layout = cublasLtMatrixLayoutOpaque_t;
  int run(const void* alpha, const void* a, Layout of_a, const void* b, Layout of_b, const void* beta,
          const void* c, Layout of_c, void* d, Layout of_d) {
    const int status = cublasLtMatmul(lt_handle(), &descriptor, alpha, a, &of_a, b, &of_b, beta, c, &of_c, d,
                                      &of_d, nullptr, nullptr, 0, nullptr);
    return status != 0 ? status : cudaDeviceSynchronize();
  }

  cublasLtMatmulDescOpaque_t descriptor{};
};

// By the OCP's specification. Not for the codes of infinity and NaN.
double fp8_value(uint8_t code, bool is_e5m2) {
  const int mantissa_bits = is_e5m2 ? 2 : 3, bias = is_e5m2 ? 15 : 7;
  const int exponent = (code & 0x7f) >> mantissa_bits, mantissa = code & ((1 << mantissa_bits) - 1);
  const double size = std::ldexp(exponent == 0 ? mantissa : mantissa + (1 << mantissa_bits),
                                 std::max(exponent, 1) - bias - mantissa_bits);
  return code >= 0x80 ? -size : size;
}

void check_fp8(bool a_is_e5m2, bool b_is_e5m2, bool by_line, int m, int n) {
  CAPTURE(a_is_e5m2, b_is_e5m2, by_line, m, n);
  const int k = 80, leading = 144;
  const Managed<uint8_t> a(m * k), b(k * n), narrow(leading * n);
  const Managed<float> d(leading * n), scales(m + n + 1), greatest(1);
  const Managed<uint16_t> zeros(leading * n);
  const auto random_code = [](bool is_e5m2) {
    return random_between(0, 1) << 7 | (is_e5m2 ? random_between(40, 80) : random_between(0, 0x7e));
  };
  for (int index = 0; index < m * k; ++index) a[index] = random_code(a_is_e5m2);
  for (int index = 0; index < k * n; ++index) b[index] = random_code(b_is_e5m2);
  for (int index = 0; index < m + n; ++index) scales[index] = random_between(1, 9) / 64.0F;
  scales[m + n] = 0.25;

  LtOperation operation;
  operation.set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  operation.set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.get());
  operation.set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.get() + m);
  for (const auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE})
    operation.set(
        mode, by_line ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F);
  const auto format = [](bool is_e5m2) { return is_e5m2 ? CUDA_R_8F_E5M2 : CUDA_R_8F_E4M3; };
  const auto of_a = layout_of(format(a_is_e5m2), k, m, k), of_b = layout_of(format(b_is_e5m2), k, n, k);
  const auto of = [&](cudaDataType type) { return layout_of(type, m, n, leading); };
  const float one = 1, zero = 0;
  REQUIRE(operation.run(&one, a.get(), of_a, b.get(), of_b, &zero, d.get(), of(CUDA_R_32F), d.get(),
                        of(CUDA_R_32F)) == 0);
  operation.set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, scales.get() + m + n);
  operation.set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, greatest.get());
  REQUIRE(operation.run(&one, a.get(), of_a, b.get(), of_b, &zero, zeros.get(), of(CUDA_R_16BF), narrow.get(),
                        of(CUDA_R_8F_E4M3)) == 0);

  double most = 0;
  int wrong = 0, wrong_narrow = 0;
  for (int index = 0; index < m * n; ++index) {
    const int i = index % m, j = index / m;
    double sum = 0, size = 0;
    for (int step = 0; step < k; ++step) {
      const double term = fp8_value(a[step + i * k], a_is_e5m2) * fp8_value(b[step + j * k], b_is_e5m2) *
                          scales[by_line ? i : 0] * scales[m + (by_line ? j : 0)];
      sum += term, size += std::abs(term);
    }
    most = std::max(most, std::abs(sum));
    wrong += !(std::abs(d[i + j * leading] - sum) <= 1e-5 * size);
    const double saturated = std::clamp(sum / 4, -448.0, 448.0);
    wrong_narrow += !(std::abs(fp8_value(narrow[i + j * leading], false) - saturated) <=
                      std::abs(saturated) / 16 + 1e-3 + 1e-5 * size);
  }
  CHECK(wrong == 0);
  CHECK(wrong_narrow == 0);
  CHECK(std::abs(greatest[0] - most) < 1e-4 * most);
}

double gelu_of(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

Numbers row_sums(const Numbers& matrix, int rows) {
  Numbers sums(rows);
  for (size_t index = 0; index < matrix.size(); ++index) sums[index % rows] += matrix[index];
  return sums;
}

}  // namespace

TEST_CASE("cuBLASLt multiplies FP8, with its scales", "[matrix-units]") {
  check_fp8(false, false, false, 48, 32);
  check_fp8(true, false, true, 18, 7);
  check_fp8(false, true, false, 32, 16);
}

TEST_CASE("cuBLASLt's epilogues for training", "[lt]") {
  const int m = 37, n = 6, k = 5;
  const Buffer a('s', m * k), b('s', n * k), d('s', m * n), bias('s', m), input('s', m * n),
      other('s', m * k);
  const Managed<uint8_t> bits(128 / 8 * n);
  const float one = 1, zero = 0;
  const auto run = [&](cublasLtEpilogue_t epilogue, const Buffer& left, void* auxiliary, int64_t leading) {
    LtOperation operation;
    operation.set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
    operation.set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
    operation.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.at());
    operation.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, auxiliary);
    operation.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, leading);
    const auto of_d = layout_of(CUDA_R_32F, m, n, m);
    REQUIRE(operation.run(&one, left.at(), layout_of(CUDA_R_32F, m, k, m), b.at(),
                          layout_of(CUDA_R_32F, n, k, n), &zero, d.at(), of_d, d.at(), of_d) == 0);
    return product(left.read(), b.read(), m, n, k, 'N', 'T');
  };

  const Numbers forward = run(CUBLASLT_EPILOGUE_RELU_AUX, a, bits.get(), 128);
  Numbers expected = run(CUBLASLT_EPILOGUE_DRELU_BGRAD, other, bits.get(), 128);
  for (int index = 0; index < m * n; ++index) {
    const int bit = index % m + index / m * 128;
    CHECK((bits[bit / 8] >> bit % 8 & 1) == (forward[index].real() > 0));
    if (forward[index].real() <= 0) expected[index] = 0;
  }
  check_close('s', d.read(), expected);
  check_close('s', bias.read(), row_sums(expected, m));

  expected = run(CUBLASLT_EPILOGUE_DGELU_BGRAD, a, input.at(), m);
  const Numbers inputs = input.read();
  for (int index = 0; index < m * n; ++index)
    expected[index] *= (gelu_of(inputs[index].real() + 1e-5) - gelu_of(inputs[index].real() - 1e-5)) / 2e-5;
  check_close('s', d.read(), expected);
  check_close('s', bias.read(), row_sums(expected, m));

  expected = run(CUBLASLT_EPILOGUE_BGRADA, a, nullptr, 0);
  check_close('s', d.read(), expected);
  check_close('s', bias.read(), row_sums(a.read(), m));
  run(CUBLASLT_EPILOGUE_BGRADB, a, nullptr, 0);
  check_close('s', part(bias.read(), 0, n), row_sums(b.read(), n));
}

TEST_CASE("cuBLASLt transforms integers into tiles, multiplies them, and transforms the result back",
          "[lt]") {
  const int m = 9, n = 40, k = 36;
  const Managed<int8_t> a(m * k), b(n * k), tiled_a(2 * 32 * m), tiled_b(2 * 32 * 64);
  const Managed<int32_t> tiled(2 * 32 * m), result(m * n);
  for (int index = 0; index < m * k; ++index) a[index] = static_cast<int8_t>(random_between(-128, 127));
  for (int index = 0; index < n * k; ++index) b[index] = static_cast<int8_t>(random_between(-128, 127));
  cublasLtMatrixTransformDescOpaque_t transform;
  cublasLtMatrixTransformDescInit(&transform, CUDA_R_32F);
  const auto reorder = [&](const void* from, auto of_from, void* to, auto of_to) {
    const float one = 1;
    REQUIRE(cublasLtMatrixTransform(lt_handle(), &transform, &one, from, &of_from, nullptr, nullptr, nullptr,
                                    to, &of_to, nullptr) == 0);
    REQUIRE(cudaDeviceSynchronize() == 0);
  };
  for (const auto order : {CUBLASLT_ORDER_COL4_4R2_8C, CUBLASLT_ORDER_COL32_2R_4R4}) {
    const auto of_a = layout_of(CUDA_R_8I, m, k, 32 * m, CUBLASLT_ORDER_COL32),
               of_b = layout_of(CUDA_R_8I, n, k, 32 * 64, order),
               of_d = layout_of(CUDA_R_32I, m, n, 32 * m, CUBLASLT_ORDER_COL32);
    reorder(a.get(), layout_of(CUDA_R_8I, m, k, k, CUBLASLT_ORDER_ROW), tiled_a.get(), of_a);
    reorder(b.get(), layout_of(CUDA_R_8I, n, k, k, CUBLASLT_ORDER_ROW), tiled_b.get(), of_b);
    CHECK(tiled_a[32 * m + 3 * 32 + 2] == a[3 * k + 34]);
    // The manual's formula, for row 11 and column 5.
    if (order == CUBLASLT_ORDER_COL32_2R_4R4)
      CHECK(tiled_b[((11 % 8 / 2 * 4 + 11 / 8) * 2 + 11 % 2) * 32 + 5] == b[11 * k + 5]);
    LtOperation operation(CUBLAS_COMPUTE_32I, CUDA_R_32I);
    operation.set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
    const int32_t one = 1, zero = 0;
    REQUIRE(operation.run(&one, tiled_a.get(), of_a, tiled_b.get(), of_b, &zero, tiled.get(), of_d,
                          tiled.get(), of_d) == 0);
    reorder(tiled.get(), of_d, result.get(), layout_of(CUDA_R_32I, m, n, m));
    std::vector<int32_t> expected(m * n);
    for (int index = 0; index < m * n; ++index) {
      for (int step = 0; step < k; ++step)
        expected[index] += a[index % m * k + step] * b[index / m * k + step];
    }
    CHECK(std::ranges::equal(expected, std::span(result.get(), m * n)));
  }
}

TEST_CASE("cuBLASLt's algorithm keeps its settings", "[lt]") {
  int id = -1, count = 0;
  const auto ids = [&](cudaDataType a) {
    return cublasLtMatmulAlgoGetIds(lt_handle(), CUBLAS_COMPUTE_32F, CUDA_R_32F, a, CUDA_R_16F, CUDA_R_16F,
                                    CUDA_R_16F, 1, &id, &count);
  };
  CHECK((ids(CUDA_R_64F) == 0 && count == 0));
  REQUIRE((ids(CUDA_R_16F) == 0 && count == 1));
  cublasLtMatmulAlgo_t algorithm;
  REQUIRE(cublasLtMatmulAlgoInit(lt_handle(), CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F,
                                 CUDA_R_16F, CUDA_R_16F, id, &algorithm) == 0);
  uint32_t splits = 4, found = 0;
  size_t size = 1;
  CHECK(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &splits,
                                             sizeof splits) == 0);
  CHECK(cublasLtMatmulAlgoConfigGetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &found,
                                             sizeof found, &size) == 0);
  CHECK(found == splits);
  CHECK(cublasLtMatmulAlgoCapGetAttribute(&algorithm, CUBLASLT_ALGO_CAP_TILE_IDS, nullptr, 0, &size) == 0);
  CHECK(size == 0);
}

}  // namespace blas_test
