// A few functions with rocBLAS's and rocSOLVER's interface. saxpy is a HIP kernel. The others wait for their
// HIP stream, and then use OpenBLAS on managed memory. tools/check_rocm_signatures.py compares this file with
// AMD's headers.
#include <cblas.h>
#include <lapacke.h>

#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

using rocblas_int = int32_t;
using rocblas_stride = int64_t;
struct State {
  bool is_query = false, has_scalars_on_device = false;
  size_t wanted_bytes = 0;
  float* workspace = nullptr;
};
using rocblas_handle = State*;

enum rocblas_status {
  rocblas_status_success = 0,
  rocblas_status_not_implemented = 2,
  rocblas_status_invalid_pointer = 3,
  rocblas_status_internal_error = 6,
  rocblas_status_size_unchanged = 10,
};
enum rocblas_pointer_mode : int { rocblas_pointer_mode_device = 1 };
enum rocblas_operation : int { rocblas_operation_none = 111 };
enum rocblas_fill : int { rocblas_fill_upper = 121 };
enum rocblas_diagonal : int { rocblas_diagonal_non_unit = 131 };
enum rocblas_side : int { rocblas_side_left = 141 };
enum rocblas_datatype : int { rocblas_datatype_f64_r = 152 };
enum rocblas_svect : int { rocblas_svect_all = 191 };
enum rocblas_workmode : int { rocblas_outofplace = 201 };
enum rocblas_evect : int { rocblas_evect_original = 211 };
enum rocblas_gemm_algo : int { rocblas_gemm_algo_standard = 0 };

// The toolchain has HIP's libraries, but not its headers.
extern "C" {
int hipStreamSynchronize(void* stream);
int hipMemcpyAsync(void* to, const void* from, size_t size, int kind, void* stream);
int hipModuleLoadData(void** module, const void* image);
int hipModuleGetFunction(void** function, void* module, const char* name);
int hipModuleLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream,
                          void** arguments, void** extra);
int hiprtcCreateProgram(void** program, const char* source, const char* name, int headers,
                        const char** contents, const char** names);
int hiprtcCompileProgram(void* program, int count, const char** options);
int hiprtcGetCodeSize(void* program, size_t* size);
int hiprtcGetCode(void* program, char* code);
}

namespace {

constexpr int kByColumns = LAPACK_COL_MAJOR;
std::map<std::string, int> calls;

rocblas_status finish(int info) { return info < 0 ? rocblas_status_internal_error : rocblas_status_success; }

rocblas_status begin(rocblas_handle handle, const char* function, bool waits = true) {
  if (handle->is_query) return rocblas_status_size_unchanged;
  ++calls[function];
  return finish(waits ? -hipStreamSynchronize(nullptr) : 0);
}

char letter(rocblas_operation operation) { return "NTC"[operation - rocblas_operation_none]; }
char letter(rocblas_fill fill) { return "UL"[fill - rocblas_fill_upper]; }
char letter(rocblas_side side) { return "LR"[side - rocblas_side_left]; }
char letter(rocblas_svect job) { return "ASON"[job - rocblas_svect_all]; }

void* compile_axpy() {
  void *program = nullptr, *module = nullptr, *function = nullptr;
  hiprtcCreateProgram(
      &program,
      R"(extern "C" __global__ void axpy(const float* a, const float* x, int incx, float* y, int incy) {
    y[blockIdx.x * incy] += *a * x[blockIdx.x * incx]; })",
      "axpy.hip", 0, nullptr, nullptr);
  hiprtcCompileProgram(program, 0, nullptr);
  size_t size = 0;
  hiprtcGetCodeSize(program, &size);
  static std::vector<char> code(size);
  hiprtcGetCode(program, code.data());
  hipModuleLoadData(&module, code.data());
  hipModuleGetFunction(&function, module, "axpy");
  return function;
}

// Alpha goes through the workspace.
int launch_axpy(rocblas_handle handle, unsigned block, int n, const float* alpha, const float* x, int incx,
                float* y, int incy) {
  static void* const kernel = compile_axpy();
  constexpr int kFromHost = 1, kFromDevice = 3;
  hipMemcpyAsync(handle->workspace, alpha, sizeof *alpha,
                 handle->has_scalars_on_device ? kFromDevice : kFromHost, nullptr);
  void* arguments[] = {static_cast<void*>(&handle->workspace), &x, &incx, &y, &incy};
  return hipModuleLaunchKernel(kernel, n, 1, 1, block, 1, 1, 0, nullptr, arguments, nullptr);
}

}  // namespace

extern "C" {

int stand_in_calls(const char* function) { return calls[function]; }

rocblas_status rocblas_create_handle(rocblas_handle* handle) {
  *handle = new State();
  return rocblas_status_success;
}

rocblas_status rocblas_set_atomics_mode(rocblas_handle /*handle*/, int /*mode*/) {
  return rocblas_status_success;
}

rocblas_status rocblas_set_pointer_mode(rocblas_handle handle, rocblas_pointer_mode pointer_mode) {
  handle->has_scalars_on_device = pointer_mode == rocblas_pointer_mode_device;
  return rocblas_status_success;
}

rocblas_status rocblas_start_device_memory_size_query(rocblas_handle handle) {
  handle->is_query = true;
  return rocblas_status_success;
}

rocblas_status rocblas_stop_device_memory_size_query(rocblas_handle handle, size_t* size) {
  handle->is_query = false;
  *size = std::exchange(handle->wanted_bytes, 0);
  return rocblas_status_success;
}

rocblas_status rocblas_set_workspace(rocblas_handle handle, void* addr, size_t size) {
  handle->workspace = size == 0 ? nullptr : static_cast<float*>(addr);
  return rocblas_status_success;
}

rocblas_status rocblas_saxpy(rocblas_handle handle, rocblas_int n, const float* alpha, const float* x,
                             rocblas_int incx, float* y, rocblas_int incy) {
  if (x == nullptr) return rocblas_status_invalid_pointer;
  if (handle->is_query) handle->wanted_bytes = sizeof *alpha;
  if (const rocblas_status early = begin(handle, __func__, false)) return early;
  return finish(-launch_axpy(handle, 1, n, alpha, x, incx, y, incy));
}

// Of its n launches the last fails, unnoticed. With an increment of 2, it waits after each.
rocblas_status rocblas_scopy(rocblas_handle handle, rocblas_int n, const float* x, rocblas_int incx, float* y,
                             rocblas_int incy) {
  if (handle->is_query) handle->wanted_bytes = sizeof *x;
  if (const rocblas_status early = begin(handle, __func__, false)) return early;
  const float one = 1;
  for (int left = n; left > 0; --left) {
    launch_axpy(handle, left == 1 ? 2048 : 1, 1, &one, x, incx, y, incy);
    if (incx == 2) hipStreamSynchronize(nullptr);
  }
  return rocblas_status_success;
}

void rocblas_abort() { std::abort(); }

rocblas_status rocblas_sswap(rocblas_handle handle, rocblas_int n, float* x, rocblas_int incx, float* y,
                             rocblas_int incy) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  if (n > 1) rocblas_abort();
  cblas_sswap(n, x, incx, y, incy);
  return rocblas_status_success;
}

rocblas_status rocblas_sasum(rocblas_handle handle, rocblas_int n, const float* x, rocblas_int incx,
                             float* result) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  *result = cblas_sasum(n, x, incx);
  return rocblas_status_success;
}

// CBLAS numbers its options as rocBLAS does.
rocblas_status rocblas_dtrsm(rocblas_handle handle, rocblas_side side, rocblas_fill uplo,
                             rocblas_operation transA, rocblas_diagonal diag, rocblas_int m, rocblas_int n,
                             const double* alpha, const double* A, rocblas_int lda, double* B,
                             rocblas_int ldb) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  cblas_dtrsm(CblasColMajor, CBLAS_SIDE(side), CBLAS_UPLO(uplo), CBLAS_TRANSPOSE(transA), CBLAS_DIAG(diag), m,
              n, *alpha, A, lda, B, ldb);
  return rocblas_status_success;
}

rocblas_status rocblas_gemm_strided_batched_ex(
    rocblas_handle handle, rocblas_operation transA, rocblas_operation transB, rocblas_int m, rocblas_int n,
    rocblas_int k, const void* alpha, const void* a, rocblas_datatype a_type, rocblas_int lda,
    rocblas_stride stride_a, const void* b, rocblas_datatype b_type, rocblas_int ldb, rocblas_stride stride_b,
    const void* beta, const void* c, rocblas_datatype c_type, rocblas_int ldc, rocblas_stride stride_c,
    void* d, rocblas_datatype d_type, rocblas_int ldd, rocblas_stride stride_d, rocblas_int batch_count,
    rocblas_datatype compute_type, rocblas_gemm_algo algo, int32_t solution_index, uint32_t flags) {
  for (const rocblas_datatype type : {a_type, b_type, c_type, d_type, compute_type}) {
    if (type != rocblas_datatype_f64_r) return rocblas_status_not_implemented;
  }
  if (c != d || ldc != ldd || stride_c != stride_d || (algo | solution_index | flags) != 0) return finish(-1);
  if (const rocblas_status early = begin(handle, __func__)) return early;
  using Doubles = const double*;
  for (int member = 0; member < batch_count; ++member) {
    cblas_dgemm(CblasColMajor, CBLAS_TRANSPOSE(transA), CBLAS_TRANSPOSE(transB), m, n, k, *Doubles(alpha),
                Doubles(a) + member * stride_a, lda, Doubles(b) + member * stride_b, ldb, *Doubles(beta),
                static_cast<double*>(d) + member * stride_d, ldd);
  }
  return rocblas_status_success;
}

rocblas_status rocblas_gemm_batched_ex(
    rocblas_handle handle, rocblas_operation transA, rocblas_operation transB, rocblas_int m, rocblas_int n,
    rocblas_int k, const void* alpha, const void* a, rocblas_datatype a_type, rocblas_int lda, const void* b,
    rocblas_datatype b_type, rocblas_int ldb, const void* beta, const void* c, rocblas_datatype c_type,
    rocblas_int ldc, void* d, rocblas_datatype d_type, rocblas_int ldd, rocblas_int batch_count,
    rocblas_datatype compute_type, rocblas_gemm_algo algo, int32_t solution_index, uint32_t flags) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  rocblas_status status = rocblas_status_success;
  for (int member = 0; member < batch_count; ++member) {
    const auto of = [&](const void* array) { return static_cast<void* const*>(array)[member]; };
    status = rocblas_gemm_strided_batched_ex(handle, transA, transB, m, n, k, alpha, of(a), a_type, lda, 0,
                                             of(b), b_type, ldb, 0, beta, of(c), c_type, ldc, 0, of(d),
                                             d_type, ldd, 0, 1, compute_type, algo, solution_index, flags);
  }
  return status;
}

rocblas_status rocsolver_dgetrf(rocblas_handle handle, rocblas_int m, rocblas_int n, double* A,
                                rocblas_int lda, rocblas_int* ipiv, rocblas_int* info) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(*info = LAPACKE_dgetrf(kByColumns, m, n, A, lda, ipiv));
}

// LAPACK has none, so this shows that the built-in kernels take over.
rocblas_status rocsolver_dgetrf_npvt(rocblas_handle handle, rocblas_int m, rocblas_int n, double* A,
                                     rocblas_int lda, rocblas_int* info) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return n >= 0 && lda >= m && A != nullptr && info != nullptr ? rocblas_status_not_implemented : finish(-1);
}

rocblas_status rocsolver_dgetrs(rocblas_handle handle, rocblas_operation trans, rocblas_int n,
                                rocblas_int nrhs, double* A, rocblas_int lda, const rocblas_int* ipiv,
                                double* B, rocblas_int ldb) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(LAPACKE_dgetrs(kByColumns, letter(trans), n, nrhs, A, lda, ipiv, B, ldb));
}

rocblas_status rocsolver_dpotrf(rocblas_handle handle, rocblas_fill uplo, rocblas_int n, double* A,
                                rocblas_int lda, rocblas_int* info) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(*info = LAPACKE_dpotrf(kByColumns, letter(uplo), n, A, lda));
}

rocblas_status rocsolver_dpotrs(rocblas_handle handle, rocblas_fill uplo, rocblas_int n, rocblas_int nrhs,
                                double* A, rocblas_int lda, double* B, rocblas_int ldb) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(LAPACKE_dpotrs(kByColumns, letter(uplo), n, nrhs, A, lda, B, ldb));
}

rocblas_status rocsolver_dgeqrf(rocblas_handle handle, rocblas_int m, rocblas_int n, double* A,
                                rocblas_int lda, double* ipiv) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(LAPACKE_dgeqrf(kByColumns, m, n, A, lda, ipiv));
}

rocblas_status rocsolver_dorgqr(rocblas_handle handle, rocblas_int m, rocblas_int n, rocblas_int k, double* A,
                                rocblas_int lda, double* ipiv) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(LAPACKE_dorgqr(kByColumns, m, n, k, A, lda, ipiv));
}

rocblas_status rocsolver_dormqr(rocblas_handle handle, rocblas_side side, rocblas_operation trans,
                                rocblas_int m, rocblas_int n, rocblas_int k, double* A, rocblas_int lda,
                                double* ipiv, double* C, rocblas_int ldc) {
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(LAPACKE_dormqr(kByColumns, letter(side), letter(trans), m, n, k, A, lda, ipiv, C, ldc));
}

rocblas_status rocsolver_dsyevd(rocblas_handle handle, rocblas_evect evect, rocblas_fill uplo, rocblas_int n,
                                double* A, rocblas_int lda, double* D, double* E, rocblas_int* info) {
  if (E == nullptr) return rocblas_status_invalid_pointer;
  if (const rocblas_status early = begin(handle, __func__)) return early;
  return finish(
      *info = LAPACKE_dsyevd(kByColumns, "V.N"[evect - rocblas_evect_original], letter(uplo), n, A, lda, D));
}

rocblas_status rocsolver_dgesvd(rocblas_handle handle, rocblas_svect left_svect, rocblas_svect right_svect,
                                rocblas_int m, rocblas_int n, double* A, rocblas_int lda, double* S,
                                double* U, rocblas_int ldu, double* V, rocblas_int ldv, double* E,
                                rocblas_workmode fast_alg, rocblas_int* info) {
  if (E == nullptr || fast_alg != rocblas_outofplace) return finish(-1);
  if (const rocblas_status early = begin(handle, __func__)) return early;
  std::vector<double> spare(n);
  return finish(*info = LAPACKE_dgesvd(kByColumns, letter(left_svect), letter(right_svect), m, n, A, lda, S,
                                       U, ldu, V, ldv, spare.data()));
}

}  // extern "C"
