// With TRANSOM_ROCBLAS naming the folder of rocm_stand_in.cpp's library.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support.h"

namespace blas_test {
namespace {

int calls_of(const char* function) {
  void* library = dlopen("librocblas.so.4", RTLD_LAZY | RTLD_NOLOAD);
  void* count = library == nullptr ? nullptr : dlsym(library, "stand_in_calls");
  return count == nullptr ? 0 : reinterpret_cast<int (*)(const char*)>(count)(function);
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

  // In the graph, alpha is once on the device, and once on a stack that is gone. asum would wait for the GPU.
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  const Buffer factor('s', Numbers{0}), sum('s', Numbers{0});
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == 0);
  CHECK(cublasSaxpy(handle, 1, &two, x, 1, x + 1, 1) == 0);
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  CHECK(cublasSaxpy(handle, 1, static_cast<float*>(factor.at()), x + 1, 1, x, 1) == 0);
  CHECK(cublasSasum(handle, 2, x, 1, static_cast<float*>(sum.at())) == 0);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == 0);
  CHECK(calls_of("rocblas_saxpy") == 4);
  *static_cast<float*>(factor.at()) = 10;
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == 0);
  REQUIRE(cudaGraphLaunch(executable, stream) == 0);
  CHECK(sum.read() == Numbers{(126 + 2 * 9) + (9 + 10 * (126 + 2 * 9))});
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

TEST_CASE("A launch that the library ignores is not taken for success", "[bridge]") {
  const Buffer x('s', Numbers{1, 2, 3}), y('s', Numbers{5, 6});
  // cuSOLVER's copy of the bridge comes after cuBLAS's, and must watch for both.
  check_routine("trsm", 'd');
  check_cholesky('d');
  // Nothing has run, so the built-in kernel can take over.
  CHECK(call("cublasScopy_v2", {blas_handle(), 2, x, 1, y, 1}) == 0);
  CHECK(y.read() == Numbers{1, 2});
  CHECK(call("cublasScopy_v2", {blas_handle(), 2, x, 2, y, 1}) == CUBLAS_STATUS_EXECUTION_FAILED);
  CHECK(calls_of("rocblas_scopy") == 2);
}

// Each of the rest needs a process of its own.

TEST_CASE("When the library aborts, the built-in kernels take over", "[.aborting]") {
  const Buffer x('s', Numbers{1, 2}), y('s', Numbers{5, 6});
  CHECK(call("cublasSswap_v2", {blas_handle(), 2, x, 1, y, 1}) == 0);
  CHECK(x.read() == Numbers{5, 6});
  CHECK(call("cublasSswap_v2", {blas_handle(), 2, x, 1, y, 1}) == 0);
  CHECK(x.read() == Numbers{1, 2});
  CHECK(calls_of("rocblas_sswap") == 1);
}

TEST_CASE("A GPU that the library has no kernels for gets the built-in ones", "[.other-gpu]") {
  check_gemm_ex('d', 'd', 'd', CUBLAS_COMPUTE_64F);
  CHECK(dlopen("librocblas.so.4", RTLD_LAZY | RTLD_NOLOAD) != nullptr);
  CHECK(calls_of("rocblas_gemm_strided_batched_ex") == 0);
}

TEST_CASE("After the library's kernel faults, a call that waits returns, and the process ends",
          "[.faulting]") {
  const Buffer x('s', Numbers{1});
  const float one = 1;
  float sum = 0;
  REQUIRE(call("cublasSasum_v2", {blas_handle(), 1, x, 1, &sum}) == 0);
  call("cublasSaxpy_v2", {blas_handle(), 1, &one, x, 1, 0x1234560, 1});
  CHECK(call("cublasSasum_v2", {blas_handle(), 1, x, 1, &sum}) == CUBLAS_STATUS_EXECUTION_FAILED);
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

TEST_CASE("The process ends while the library's work waits for the stream", "[.exiting]") {
  const Buffer& x = *new Buffer('s', Numbers{1, 2});
  const float one = 1;
  REQUIRE(call("cublasSaxpy_v2", {blas_handle(), 1, &one, x, 1, x.at(1), 1}) == 0);
  CHECK(x.read() == Numbers{1, 3});
  REQUIRE(cudaLaunchHostFunc(nullptr, [](void*) { pause(); }, nullptr) == 0);
  CHECK(call("cublasSaxpy_v2", {blas_handle(), 1, &one, x, 1, x.at(1), 1}) == 0);
}

}  // namespace blas_test
