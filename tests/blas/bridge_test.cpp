// With TRANSOM_ROCBLAS naming the folder of rocm_stand_in.cpp's library.
#include <dlfcn.h>

#include <atomic>
#include <thread>

#include "support.h"

namespace blas_test {
namespace {

int calls_of(const char* function) {
  void* library = dlopen("librocblas.so.4", RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr
             ? 0
             : reinterpret_cast<int (*)(const char*)>(dlsym(library, "stand_in_calls"))(function);
}

}  // namespace

TEST_CASE("HIP's kernels work on CUDA's memory, in its stream's order", "[bridge]") {
  cublasHandle_t handle = nullptr;
  cudaStream_t stream = nullptr;
  float* x = nullptr;
  REQUIRE(cublasCreate(&handle) == 0);
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == 0);
  REQUIRE(cudaMalloc(reinterpret_cast<void**>(&x), 2 * sizeof(float)) == 0);
  cublasSetStream(handle, stream);
  const Buffer start('s', Numbers{1, 10}), end('s', Numbers{0, 0});
  const float two = 2, three = 3;

  // The stream is held shut until everything is queued, so nothing may run early or wait for the stream.
  std::atomic<bool> open = false;
  REQUIRE(cudaLaunchHostFunc(
              stream, [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); }, &open) == 0);
  CHECK(cudaMemcpyAsync(x, start.at(), 2 * sizeof(float), cudaMemcpyDefault, stream) == 0);
  for (int round = 0; round < 2; ++round) {
    CHECK(cublasSaxpy(handle, 1, &two, x, 1, x + 1, 1) == 0);
    // The stand-in has no scal, so the built-in kernel runs.
    CHECK(cublasSscal(handle, 2, &three, x, 1) == 0);
  }
  CHECK(cudaMemcpyAsync(end.at(), x, 2 * sizeof(float), cudaMemcpyDefault, stream) == 0);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  open = true;
  open.notify_one();
  CHECK(end.read() == Numbers{9, ((10 + 2) * 3 + 2 * 3) * 3});
  CHECK(calls_of("rocblas_saxpy") == 2);

  cudaGraph_t graph = nullptr;
  size_t nodes = 0;
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == 0);
  CHECK(cublasSaxpy(handle, 1, &two, x, 1, x + 1, 1) == 0);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == 0);
  cudaGraphGetNodes(graph, nullptr, &nodes);
  CHECK(nodes == 1);
  CHECK(calls_of("rocblas_saxpy") == 2);
  CHECK(cublasSaxpy(handle, 1, &two, nullptr, 1, x, 1) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasDestroy(handle) == 0);
}

TEST_CASE("Arguments reach rocBLAS and rocSOLVER in their own terms", "[bridge]") {
  check_routine("trsm", 'd');
  check_gemm_ex('d', 'd', 'd', CUBLAS_COMPUTE_64F);
  for (auto* check : {check_lu, check_cholesky, check_qr, check_eigenvalues, check_singular_values})
    check('d');
  for (const char* function :
       {"rocblas_dtrsm", "rocblas_gemm_batched_ex", "rocblas_gemm_strided_batched_ex", "rocsolver_dgetrf",
        "rocsolver_dgetrf_npvt", "rocsolver_dgetrs", "rocsolver_dpotrf", "rocsolver_dpotrs",
        "rocsolver_dgeqrf", "rocsolver_dorgqr", "rocsolver_dormqr", "rocsolver_dsyevd", "rocsolver_dgesvd"}) {
    INFO(function);
    CHECK(calls_of(function) > 0);
  }
}

}  // namespace blas_test
