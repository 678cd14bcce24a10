#include <cublasLt.h>

#include <numbers>

#include "support.h"

// NOLINTBEGIN(performance-unnecessary-copy-initialization): the GPU writes to the copies.
namespace blas_test {
namespace {

Number activate(int epilogue, Number value) {
  const double x = value.real();
  if ((epilogue & CUBLASLT_EPILOGUE_RELU) != 0) return std::max(x, 0.0);
  if ((epilogue & CUBLASLT_EPILOGUE_GELU) == 0) return value;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

// A batch of two, with A stored by rows, and one B for both.
void check_matmul(cublasLtHandle_t handle, char type, cublasLtEpilogue_t epilogue, bool alpha_vector) {
  INFO(type << " with epilogue " << epilogue << ' ' << alpha_vector);
  const int m = 9, n = 5, k = 7;
  const char scale = type == 'h' || type == 'b' ? 's' : type;
  const Buffer a(type, 2 * m * k), b(type, k * n), c(type, 2 * m * n), d(c), before(c), bias(type, m),
      alpha(scale, m), beta(scale, 1);

  cublasLtMatmulDesc_t operation = nullptr;
  REQUIRE(cublasLtMatmulDescCreate(&operation,
                                   real_type(type) == 'd' ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                   data_type(scale)) == 0);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    REQUIRE(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof(decltype(value))) == 0);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.at());
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, before.at());
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{m});
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, int64_t{m} * n);
  if (alpha_vector)
    set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
  const auto layout = [&](int rows, int columns, cublasLtOrder_t order, int64_t stride) {
    cublasLtMatrixLayoutOpaque_t result;
    const int count = 2;
    cublasLtMatrixLayoutInit(&result, data_type(type), rows, columns,
                             order == CUBLASLT_ORDER_ROW ? columns : rows);
    cublasLtMatrixLayoutSetAttribute(&result, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
    cublasLtMatrixLayoutSetAttribute(&result, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
    cublasLtMatrixLayoutSetAttribute(&result, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                     sizeof stride);
    return result;
  };
  auto of_a = layout(m, k, CUBLASLT_ORDER_ROW, m * k), of_b = layout(n, k, CUBLASLT_ORDER_COL, 0),
       of_c = layout(m, n, CUBLASLT_ORDER_COL, m * n);
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulPreferenceInit(&preference);
  cublasLtMatmulHeuristicResult_t choice;
  int choices = 0;
  CHECK(cublasLtMatmulAlgoGetHeuristic(handle, operation, &of_a, &of_a, &of_c, &of_c, &preference, 1, &choice,
                                       &choices) == CUBLAS_STATUS_INVALID_VALUE);
  REQUIRE(cublasLtMatmulAlgoGetHeuristic(handle, operation, &of_a, &of_b, &of_c, &of_c, &preference, 1,
                                         &choice, &choices) == 0);
  REQUIRE(choices == 1);
  const bool in_place = epilogue == CUBLASLT_EPILOGUE_DEFAULT;
  REQUIRE(cublasLtMatmul(handle, operation, alpha.at(), a.at(), &of_a, b.at(), &of_b, beta.at(),
                         (in_place ? d : c).at(), &of_c, d.at(), &of_c, &choice.algo, nullptr, 0,
                         nullptr) == 0);
  cublasLtMatmulDescDestroy(operation);

  Numbers expected = c.read();
  const Numbers alphas = alpha.read(), biases = bias.read();
  for (int member = 0; member < 2; ++member) {
    const Numbers sums = product(part(a.read(), member * m * k, m * k), b.read(), m, n, k, 'T', 'T');
    for (int index = 0; index < m * n; ++index) {
      Number& value = expected[member * m * n + index];
      value = alphas[alpha_vector ? index % m : 0] * sums[index] + beta.read()[0] * value;
      if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) value += biases[index % m];
    }
  }
  if (epilogue == CUBLASLT_EPILOGUE_GELU_AUX_BIAS) check_close(type, before.read(), expected);
  for (Number& value : expected) value = activate(epilogue, value);
  check_close(type, d.read(), expected);
}

}  // namespace

TEST_CASE("cuBLASLt's matmul and its epilogues", "[typed][lt]") {
  cublasLtHandle_t handle = nullptr;
  REQUIRE(cublasLtCreate(&handle) == 0);
  for (const char type : chosen("sdczhb")) {
    check_matmul(handle, type, CUBLASLT_EPILOGUE_DEFAULT, false);
    check_matmul(handle, type, CUBLASLT_EPILOGUE_DEFAULT, true);
    check_matmul(handle, type, CUBLASLT_EPILOGUE_BIAS, false);
    if (is_complex(type)) continue;
    check_matmul(handle, type, CUBLASLT_EPILOGUE_RELU_BIAS, false);
    if (type == 'd') continue;
    check_matmul(handle, type, CUBLASLT_EPILOGUE_GELU, false);
    check_matmul(handle, type, CUBLASLT_EPILOGUE_GELU_AUX_BIAS, true);
  }
  CHECK(cublasLtDestroy(handle) == 0);
}

}  // namespace blas_test
// NOLINTEND(performance-unnecessary-copy-initialization)
