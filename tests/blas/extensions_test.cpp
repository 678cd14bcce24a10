// What cuBLAS adds to BLAS, and how it behaves as a library.
#include <dlfcn.h>

#include "support.h"
#include "support/host.h"

namespace blas_test {
namespace {

constexpr cublasOperation_t kN = CUBLAS_OP_N, kT = CUBLAS_OP_T;

// alpha op(a) op(b) + beta c, for each of `count` packed members.
Numbers batch_product(Number alpha, const Buffer& a, const Buffer& b, Number beta, Numbers c, int m, int n,
                      int k, int count, const char* operations = "NN") {
  const Numbers left = a.read(), right = b.read();
  for (int member = 0; member < count; ++member) {
    const Numbers one = product(part(left, member * m * k, m * k), part(right, member * k * n, k * n), m, n,
                                k, operations[0], operations[1]);
    for (int index = 0; index < m * n; ++index)
      c[member * m * n + index] = alpha * one[index] + beta * c[member * m * n + index];
  }
  return c;
}

}  // namespace

void check_gemm_ex(char in, char out, char scale, cublasComputeType_t compute) {
  // Sizes with whole, aligned runs, and sizes without.
  for (const std::string operations : {"TN", "NT", "NN"}) {
    INFO(in << out << scale << ' ' << operations);
    const int m = operations == "NN" ? 67 : 48, n = operations == "NN" ? 35 : 16,
              k = operations == "NN" ? 37 : 80;
    const Buffer a(in, 2 * m * k), b(in, 2 * k * n), c(out, 2 * m * n), alpha(scale, Numbers{2}),
        beta(scale, Numbers{-1});
    const cublasOperation_t op_a = operations[0] == 'N' ? kN : kT, op_b = operations[1] == 'N' ? kN : kT;
    const int lda = op_a == kN ? m : k, ldb = op_b == kN ? k : n;
    const cudaDataType from = data_type(in), to = data_type(out);
    const Numbers expected =
        batch_product(2, a, b, -1, c.read(), m, n, k, operations == "NN" ? 1 : 2, operations.c_str());
    if (operations == "TN") {
      REQUIRE(cublasGemmStridedBatchedEx(blas_handle(), op_a, op_b, m, n, k, alpha.at(), a.at(), from, lda,
                                         m * k, b.at(), from, ldb, k * n, beta.at(), c.at(), to, m, m * n, 2,
                                         compute, CUBLAS_GEMM_DEFAULT) == 0);
    } else if (operations == "NT") {
      REQUIRE(call("cublasGemmBatchedEx", {blas_handle(),
                                           op_a,
                                           op_b,
                                           m,
                                           n,
                                           k,
                                           alpha,
                                           a.pointers(2, m * k),
                                           from,
                                           lda,
                                           b.pointers(2, k * n),
                                           from,
                                           ldb,
                                           beta,
                                           c.pointers(2, m * n),
                                           to,
                                           m,
                                           2,
                                           compute,
                                           -1}) == 0);
    } else {
      REQUIRE(cublasGemmEx(blas_handle(), op_a, op_b, m, n, k, alpha.at(), a.at(), from, lda, b.at(), from,
                           ldb, beta.at(), c.at(), to, m, compute, CUBLAS_GEMM_DEFAULT_TENSOR_OP) == 0);
    }
    check_close(out, c.read(), expected);
  }
}

TEST_CASE("GEMM with mixed types", "[blas][typed]") {
  for (const char type : chosen("sdczhbi")) {
    if (type == 'h') check_gemm_ex('h', 'h', 'h', CUBLAS_COMPUTE_16F);
    if (type == 'h' || type == 'b' || type == 'i') check_gemm_ex(type, 's', 's', CUBLAS_COMPUTE_32F);
    if (type == 'i') {
      check_gemm_ex('i', 'w', 'w', CUBLAS_COMPUTE_32I);
    } else {
      check_gemm_ex(type, type, type == 'h' || type == 'b' ? 's' : type,
                    real_type(type) == 'd' ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F);
    }
  }
}

TEST_CASE("GEMM on the matrix units, with each tile, each layout and ragged edges", "[matrix-units]") {
  for (const char in : chosen("hbisd")) {
    const char out = in == 'i' ? 'w' : in == 'd' ? in : 's';
    for (const auto [m, n, k] :
         {std::array{48, 16, 400}, {496, 48, 80}, {240, 240, 48}, {144, 80, 16}, {112, 112, 208}}) {
      for (const char* operations : {"NN", "NT", "TN", "TT"}) {
        INFO(in << ' ' << operations << ' ' << m << ' ' << n << ' ' << k);
        const Buffer a(in, m * k), b(in, k * n), c(out, m * n), scalars(out, Numbers{2, -1});
        const Numbers expected = batch_product(2, a, b, -1, c.read(), m, n, k, 1, operations);
        const bool plain_a = operations[0] == 'N', plain_b = operations[1] == 'N';
        REQUIRE(cublasGemmEx(blas_handle(), plain_a ? kN : kT, plain_b ? kN : kT, m, n, k, scalars.at(0),
                             a.at(), data_type(in), plain_a ? m : k, b.at(), data_type(in), plain_b ? k : n,
                             scalars.at(1), c.at(), data_type(out), m,
                             in == 'i'   ? CUBLAS_COMPUTE_32I
                             : in == 'd' ? CUBLAS_COMPUTE_64F
                                         : CUBLAS_COMPUTE_32F,
                             CUBLAS_GEMM_DEFAULT) == 0);
        check_close(out, c.read(), expected);
      }
    }
  }
}

TEST_CASE("A graph of GEMM and dot reads its scalars when it runs, and has no host in it", "[captured]") {
  const int m = 40, n = 24, k = 32;
  const Buffer a('s', m * k), b('s', k * n), c('s', m * n), scalars('s', Numbers{0, 0, 0});
  cublasHandle_t handle = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cublasCreate(&handle) == 0);
  REQUIRE(cudaStreamCreate(&stream) == 0);
  cublasSetStream(handle, stream);
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == 0);
  CHECK(call("cublasSgemm_v2", {handle, kN, kN, m, n, k, scalars.at(0), a, m, b, k, scalars.at(1), c, m}) ==
        0);
  CHECK(call("cublasSdot_v2", {handle, m * n, c, 1, c, 1, scalars.at(2)}) == 0);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == 0);
  std::vector<cudaGraphNode_t> nodes(64);
  size_t count = nodes.size();
  REQUIRE(cudaGraphGetNodes(graph, nodes.data(), &count) == 0);
  for (size_t index = 0; index < count; ++index) {
    cudaGraphNodeType type{};
    cudaGraphNodeGetType(nodes[index], &type);
    CHECK(type != cudaGraphNodeTypeHost);
  }
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == 0);
  CHECK(cublasDestroy(handle) == 0);
  for (const float alpha : {2.0F, -3.0F}) {
    const Numbers expected = batch_product(alpha, a, b, 1, c.read(), m, n, k, 1);
    *static_cast<float*>(scalars.at(0)) = alpha;
    *static_cast<float*>(scalars.at(1)) = 1;
    REQUIRE(cudaGraphLaunch(executable, stream) == 0);
    check_close('s', c.read(), expected);
    check_close('s', part(scalars.read(), 2, 1), product(expected, expected, 1, 1, m * n));
  }
}

TEST_CASE("A batch that is large enough for the large tiles, with beta 0 over NaN") {
  const int m = 130, n = 129, k = 9, count = 16;
  const Buffer a('s', m * k * count), b('s', k * n * count), c('s', Numbers(m * n * count, NAN)),
      scalars('s', Numbers{1, 0});
  REQUIRE(call("cublasSgemmStridedBatched", {blas_handle(), kN, kN, m, n, k, scalars.at(0), a, m, m * k, b, k,
                                             k * n, scalars.at(1), c, m, m * n, count}) == 0);
  check_close('s', c.read(), batch_product(1, a, b, 0, Numbers(m * n * count), m, n, k, count));
}

TEST_CASE("Batched products, geam, dgmm and packing", "[blas][typed]") {
  for (const char type : chosen("sdcz")) {
    const int m = 5, n = 4, k = 3;
    const auto run = [&](const char* name, std::vector<Word> arguments) {
      arguments.insert(arguments.begin(), blas_handle());
      REQUIRE(call(typed("cublas", type, name), arguments) == 0);
    };
    const Buffer a(type, 2 * m * m), b(type, 2 * m * m), c(type, 2 * m * n), y(type, 2 * m), scalars(type, 2);
    const Numbers left = a.read(), right = b.read();
    const Number alpha = scalars.read()[0], beta = scalars.read()[1];
    Numbers expected = batch_product(alpha, a, b, beta, c.read(), m, n, k, 2);
    run("gemmBatched", {kN, kN, m, n, k, scalars, a.pointers(2, m * k), m, b.pointers(2, k * n), k,
                        scalars.at(1), c.pointers(2, m * n), m, 2});
    check_close(type, c.read(), expected);

    const Numbers once = batch_product(alpha, a, b, beta, y.read(), m, 1, k, 2);
    run("gemvBatched", {kN, m, k, scalars, a.pointers(2, m * k), m, b.pointers(2, k), 1, scalars.at(1),
                        y.pointers(2, m), 1, 2});
    check_close(type, y.read(), once);
    run("gemvStridedBatched", {kN, m, k, scalars, a, m, m * k, b, 1, k, scalars.at(1), y, 1, m, 2});
    check_close(type, y.read(), batch_product(alpha, a, b, beta, once, m, 1, k, 2));

    const auto check_elements = [&](auto element) {
      for (int index = 0; index < m * n; ++index) expected[index] = element(index % m, index / m);
      check_close(type, c.read(), expected);
    };
    run("geam", {CUBLAS_OP_C, kN, m, n, scalars, a, n, scalars.at(1), b, m, c, m});
    check_elements(
        [&](int i, int j) { return alpha * std::conj(left[j + i * n]) + beta * right[i + j * m]; });
    run("dgmm", {CUBLAS_SIDE_LEFT, m, n, a, m, b, -2, c, m});
    check_elements([&](int i, int j) { return left[i + j * m] * right[2 * (m - 1 - i)]; });
    run("dgmm", {CUBLAS_SIDE_RIGHT, m, n, a, m, b, 1, c, m});
    check_elements([&](int i, int j) { return left[i + j * m] * right[j]; });

    const Buffer packed(type, 3), square(type, Numbers(4));
    run("trttp", {CUBLAS_FILL_MODE_LOWER, 2, a, m, packed});
    run("tpttr", {CUBLAS_FILL_MODE_UPPER, 2, packed, square, 2});
    CHECK(square.read() == Numbers{left[0], 0, left[1], left[m + 1]});
  }
}

TEST_CASE("The Ex functions of level 1 take 16-bit vectors") {
  for (const char type : {'h', 'b'}) {
    const cudaDataType stored = data_type(type);
    const Buffer x(type, Numbers{3, 9, 4, 9, 12}), y(type, Numbers{1, 2, -3}), result(type, Numbers{7, 7});
    const float alpha = 0.5;
    cublasHandle_t handle = blas_handle();
    CHECK(cublasDotEx(handle, 3, x.at(), stored, 2, y.at(), stored, -1, result.at(), stored, CUDA_R_32F) ==
          0);
    CHECK(result.read() == Numbers{-9 + 8 + 12, 7});
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    CHECK(cublasNrm2Ex(handle, 3, x.at(), stored, 2, result.at(1), stored, CUDA_R_32F) == 0);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
    CHECK(result.read() == Numbers{11, 13});
    CHECK(cublasAxpyEx(handle, 3, &alpha, CUDA_R_32F, y.at(), stored, 1, x.at(), stored, -2, CUDA_R_32F) ==
          0);
    CHECK(x.read() == Numbers{1.5, 9, 5, 9, 12.5});
    CHECK(cublasScalEx(handle, 2, &alpha, CUDA_R_32F, y.at(), stored, 2, CUDA_R_32F) == 0);
    CHECK(y.read() == Numbers{0.5, 2, -1.5});
  }
}

TEST_CASE("Batched LU, solving and inversion", "[blas][typed]") {
  for (const char type : chosen("sdcz")) {
    const int n = 6, size = n * n;
    Numbers values = random_numbers(type, 2 * size), identity(size);
    for (int i = 0; i < n; ++i) identity[i * (n + 1)] = 1, values[size + 2 * n + i] = 0;
    const Buffer a(type, values), inverse(type, 2 * size), b(type, n), pivots('w', 2 * n), info('w', 2);
    const Numbers right_side = b.read();
    const auto run = [&](const char* name, const std::vector<Word>& arguments) {
      REQUIRE(call(typed("cublas", type, name), arguments) == 0);
    };
    const auto check_inverse = [&] {
      CHECK(info.read() == Numbers{0, 3});
      check_close(type, product(values, inverse.read(), n, n, n), identity, 20);
      cudaMemset(info.at(), 1, 8);
      cudaMemset(inverse.at(), 0, size * 4);
    };
    run("matinvBatched", {blas_handle(), n, a.pointers(2, size), n, inverse.pointers(2, size), n, info, 2});
    check_inverse();
    run("getrfBatched", {blas_handle(), n, a.pointers(2, size), n, pivots, info, 2});
    CHECK(info.read() == Numbers{0, 3});
    run("getriBatched",
        {blas_handle(), n, a.pointers(2, size), n, pivots, inverse.pointers(2, size), n, info, 2});
    check_inverse();
    int refused = 1;
    run("getrsBatched",
        {blas_handle(), CUBLAS_OP_C, n, 1, a.pointers(1, 0), n, pivots, b.pointers(1, 0), n, &refused, 1});
    CHECK(refused == 0);
    check_close(type, product(values, b.read(), n, 1, n, 'C'), right_side, 20);
  }
}

TEST_CASE("Calls are captured into graphs, and read device scalars when replayed") {
  cublasHandle_t handle = nullptr;
  cudaStream_t stream = nullptr;
  REQUIRE(cublasCreate(&handle) == 0);
  REQUIRE(cudaStreamCreate(&stream) == 0);
  cublasSetStream(handle, stream);
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  const Buffer x('s', Numbers(3000, 1)), sum('s', Numbers{0});
  auto *values = static_cast<float*>(x.at()), *total = static_cast<float*>(sum.at());
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == 0);
  CHECK(cublasSasum(handle, 3000, values, 1, total) == 0);
  CHECK(cublasSscal(handle, 1, total, values, 1) == 0);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == 0);
  CHECK(sum.read()[0] == 0.0);
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == 0);
  for (int launch = 0; launch < 2; ++launch) REQUIRE(cudaGraphLaunch(executable, stream) == 0);
  CHECK(sum.read()[0] == 5999.0);
  CHECK(cublasDestroy(handle) == 0);
  CHECK(cublasSscal(handle, 1, total, values, 1) == CUBLAS_STATUS_NOT_INITIALIZED);
}

TEST_CASE("Strided copies to and from the device") {
  const float from[] = {1, 2, 3, 4, 5, 6};
  std::vector<float> back(4);
  const Buffer device('s', Numbers(6));
  REQUIRE(cublasSetVector(3, 4, from, 2, device.at(), 1) == 0);
  REQUIRE(cublasGetMatrix(1, 2, 4, device.at(), 2, back.data(), 3) == 0);
  CHECK(back == std::vector<float>{1, 0, 0, 5});
}

TEST_CASE("Bad arguments and missing functions give cuBLAS's statuses") {
  float one = 1;
  cublasHandle_t handle = blas_handle();
  CHECK(cublasSgemm(handle, kN, kN, 2, 2, 2, &one, &one, 1, &one, 2, &one, &one, 2) ==
        CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasSgemm(handle, kN, kN, -1, 2, 2, &one, &one, 2, &one, 2, &one, &one, 2) ==
        CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasSgemv(handle, kN, 1, 1, &one, &one, 1, &one, 0, &one, &one, 1) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasSaxpy(handle, 1, nullptr, &one, 1, &one, 1) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasSaxpy(nullptr, 1, &one, &one, 1, &one, 1) == CUBLAS_STATUS_NOT_INITIALIZED);
  CHECK(cublasSgemmEx(handle, kN, kN, 1, 1, 1, &one, &one, CUDA_R_64F, 1, &one, CUDA_R_32F, 1, &one, &one,
                      CUDA_R_32F, 1) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(call("cublasXtCreate", {nullptr}) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(std::string(cublasGetStatusName(CUBLAS_STATUS_ALLOC_FAILED)) == "CUBLAS_STATUS_ALLOC_FAILED");
}

TEST_CASE("CUDA 12's libraries have their own symbol versions and version numbers") {
  for (const auto& [file, function, major] : {std::tuple{"libcublas.so.12", "cublasGetProperty", 12},
                                              {"libcublasLt.so.12", "cublasLtGetProperty", 12},
                                              {"libcusolver.so.11", "cusolverGetProperty", 11}}) {
    void* library = dlopen((transom::library_directory() / file).c_str(), RTLD_NOW);
    REQUIRE(library != nullptr);
    auto* get_property = reinterpret_cast<decltype(&cublasGetProperty)>(dlvsym(library, function, file));
    int value = 0;
    REQUIRE(get_property != nullptr);
    CHECK(get_property(MAJOR_VERSION, &value) == 0);
    CHECK(value == major);
  }
}

}  // namespace blas_test
