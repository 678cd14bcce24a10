// Eigenvalues and singular values. Every interface but geev leads to Jacobi's method.
#include <algorithm>
#include <vector>

#include "libraries/cusolver/handle.h"

namespace transom::cusolver {
namespace {

struct JacobiInfo : Object {
  ~JacobiInfo() override {
    if (report != nullptr) cu::MemFreeHost.status(report);
  }

  JacobiReport* report_for(int64_t count) {
    stubs::require_context();
    if (report == nullptr)
      cu::MemHostAlloc(reinterpret_cast<void**>(&report), sizeof *report, CU_MEMHOSTALLOC_PORTABLE);
    reported = count == 1;
    return reported ? report : nullptr;
  }

  JacobiLimits limits;
  JacobiReport* report = nullptr;
  bool reported = false;
};

// Without sorting, any order will do, so we always sort.
void allow_any_order(JacobiInfo& /*info*/, int /*sorted*/) {}

template <class T, T JacobiLimits::* kLimit>
void set_limit(JacobiInfo& info, T value) {
  if (value > 0) info.limits.*kLimit = value;
}

template <class T, T JacobiReport::* kField>
void get_report(Handle& handle, JacobiInfo& info, T* value) {
  require_supported(info.reported, "only a single problem reports its residual and sweeps");
  cu::StreamSynchronize(handle.stream);
  out(value).set(info.report->*kField);
}

bool wants_vectors(cusolverEigMode_t mode) {
  require(mode == CUSOLVER_EIG_MODE_VECTOR || mode == CUSOLVER_EIG_MODE_NOVECTOR, "jobz is unknown");
  return mode == CUSOLVER_EIG_MODE_VECTOR;
}

// `work` is packed, and `vectors` may have no rows.
template <class T>
void run_jacobi(CUstream stream, bool eigenvalues, const Temporary<T>& work, const Matrix<T>& vectors,
                const Matrix<Real<T>>& values, int* info, JacobiInfo* options) {
  const Temporary<T> spare(stream, 2, work.columns, work.count);
  assign(stream, vectors, vectors.identity());
  Jacobi<T> kernel{eigenvalues, work, vectors, spare, values, {}, info, nullptr};
  if (options != nullptr) kernel.limits = options->limits, kernel.report = options->report_for(work.count);
  launch_batch(stream, blocks(1, (work.columns + 1) / 2 * 32), work.count, kernel);
}

template <class T>
void eigen(CUstream stream, cusolverEigMode_t mode, cublasFillMode_t fill, int64_t n, T* data, int64_t lda,
           Real<T>* values, int* info, JacobiInfo* options, int64_t count) {
  const Matrix<T> a = matrix<T>(data, n, n, lda).batch(batch_count(count), lda * n);
  const Matrix<T> vectors = a.block(0, 0, wants_vectors(mode) ? n : 0, n);
  const Temporary<T> work(stream, n, n, count);
  assign(stream, work, triangle(fill, a).mirrored(Mirror::kHermitian));
  run_jacobi(stream, true, work, vectors, column(values, n).batch(count, n), info, options);
}

template <class T>
void syevd(Handle& handle, cusolverEigMode_t mode, cublasFillMode_t fill, int64_t n, T* a, int64_t lda,
           Real<T>* values, T* /*workspace*/, int /*size*/, int* info) {
  const Temporary<Real<T>> off_diagonal(handle.stream, matrix<T>(a, n, n, lda).rows, 1);
  const auto job = wants_vectors(mode) ? rocm::Eigenvectors::kOriginal : rocm::Eigenvectors::kNone;
  if (!handle.call_rocm(rocm::kSyevd<T>, job, rocm::from_cuda(fill), n, a, lda, values, off_diagonal.data,
                        info))
    eigen(handle.stream, mode, fill, n, a, lda, values, info, nullptr, 1);
}

template <class T>
void syevj_batched(Handle& handle, cusolverEigMode_t mode, cublasFillMode_t fill, int n, T* a, int lda,
                   Real<T>* values, T* /*workspace*/, int /*size*/, int* info, JacobiInfo& options,
                   int count) {
  eigen(handle.stream, mode, fill, n, a, lda, values, info, &options, count);
}

template <class T>
void syevj(Handle& handle, cusolverEigMode_t mode, cublasFillMode_t fill, int n, T* a, int lda,
           Real<T>* values, T* /*workspace*/, int /*size*/, int* info, JacobiInfo& options) {
  eigen(handle.stream, mode, fill, n, a, lda, values, info, &options, 1);
}

void syevd_64(Handle& handle, cusolverDnParams_t /*options*/, cusolverEigMode_t mode, cublasFillMode_t fill,
              int64_t n, cudaDataType type, void* a, int64_t lda, cudaDataType /*values_type*/, void* values,
              cudaDataType compute, void* /*workspace*/, size_t /*bytes*/, void* /*host_workspace*/,
              size_t /*host_bytes*/, int* info) {
  with_one_type({type, compute}, [&]<class T>(T) {
    syevd<T>(handle, mode, fill, n, static_cast<T*>(a), lda, static_cast<Real<T>*>(values), nullptr, 0, info);
  });
}

void syev_batched_64(Handle& handle, cusolverDnParams_t /*options*/, cusolverEigMode_t mode,
                     cublasFillMode_t fill, int64_t n, cudaDataType type, void* a, int64_t lda,
                     cudaDataType /*values_type*/, void* values, cudaDataType compute, void* /*workspace*/,
                     size_t /*bytes*/, void* /*host_workspace*/, size_t /*host_bytes*/, int* info,
                     int64_t count) {
  with_one_type({type, compute}, [&]<class T>(T) {
    eigen(handle.stream, mode, fill, n, static_cast<T*>(a), lda, static_cast<Real<T>*>(values), info, nullptr,
          count);
  });
}

void geev_64(Handle& handle, cusolverDnParams_t /*options*/, cusolverEigMode_t left, cusolverEigMode_t right,
             int64_t n, cudaDataType type, void* a, int64_t lda, cudaDataType values_type, void* values,
             cudaDataType /*left_type*/, void* /*left_vectors*/, int64_t /*ldvl*/, cudaDataType vectors_type,
             void* vectors, int64_t ldvr, cudaDataType compute, void* /*workspace*/, size_t /*bytes*/,
             void* /*host_workspace*/, size_t /*host_bytes*/, int* info) {
  require_supported(!wants_vectors(left), "left eigenvectors are not computed");
  const bool with_vectors = wants_vectors(right);
  with_one_type({type, with_vectors ? vectors_type : type, compute}, [&]<class T>(T) {
    using R = Real<T>;
    const bool is_interleaved = values_type == (sizeof(R) == 4 ? CUDA_C_32F : CUDA_C_64F);
    require(is_interleaved || values_type == type, "the eigenvalues' type does not suit the matrix's");
    const Matrix<T> input = matrix<T>(static_cast<T*>(a), n, n, lda);
    const Matrix<R> parts = is_interleaved ? matrix<R>(static_cast<R*>(values), 2, n, 2).transposed()
                                           : matrix<R>(static_cast<R*>(values), n, 2, larger<int64_t>(n, 1));
    const int64_t kept = with_vectors ? n : 0;
    const Temporary<Complex<R>> work(handle.stream, n, n), basis(handle.stream, kept, n),
        spare(handle.stream, n, larger<int64_t>(kept, 1));
    launch(handle.stream, blocks(1, larger<int64_t>(n, 1)),
           Schur<T>{input, with_vectors ? matrix<T>(static_cast<T*>(vectors), n, n, ldvr) : Matrix<T>{},
                    parts, work, basis, spare, info});
  });
}

// a = u diag(values) adjoint(v). u and v have as many columns as are wanted, and may overlap a.
template <class T>
void singular(CUstream stream, const Matrix<T>& a, const Matrix<Real<T>>& values, const Matrix<T>& u,
              const Matrix<T>& v, int* info, JacobiInfo* options) {
  if (a.rows < a.columns) return singular(stream, a.adjoint(), values, v, u, info, options);
  const int64_t n = a.columns;
  const Temporary<T> work(stream, a.rows, n, a.count), right(stream, v.columns > 0 ? n : 0, n, a.count);
  assign(stream, work, a);
  run_jacobi(stream, false, work, right, values, info, options);
  // A view's conjugation applies only to reading, so it moves to the source.
  assign(stream, v, right.conjugate(v.conjugated));
  if (u.columns == 0) return;
  // The columns are orthogonal now. Their QR normalises them, and completes them even if some are zero.
  const Temporary<T> tau(stream, n, 1, a.count);
  factor_qr<T>(stream, work, tau);
  assign(stream, u, u.identity());
  launch_batch(stream, cover(n), a.count,
               DiagonalSigns<T>{work.block(0, 0, a.rows, smaller(n, u.columns)), u});
  reflect<T>(stream, work, tau, false, u);
}

template <class T>
void gesvd(Handle& handle, signed char job_u, signed char job_vt, int64_t m, int64_t n, T* a, int64_t lda,
           Real<T>* values, T* u, int64_t ldu, T* vt, int64_t ldvt, T* /*workspace*/, int /*size*/,
           Real<T>* /*real_workspace*/, int* info) {
  constexpr std::string_view kJobs = "ASON";
  using rocm::SingularVectors;
  constexpr SingularVectors kVectors[] = {SingularVectors::kAll, SingularVectors::kSingular,
                                          SingularVectors::kOverwrite, SingularVectors::kNone};
  const size_t left_job = kJobs.find(job_u), right_job = kJobs.find(job_vt);
  require(left_job < kJobs.size() && right_job < kJobs.size() && (job_u != 'O' || job_vt != 'O'),
          "jobu or jobvt is not A, S, O or N, or both are O");
  const Matrix<T> input = matrix<T>(a, m, n, lda);
  const int64_t least = smaller(m, n), u_columns = job_u == 'A' ? m : least,
                vt_rows = job_vt == 'A' ? n : least;
  const Matrix<T> left = job_u == 'N'   ? Matrix<T>{}
                         : job_u == 'O' ? input.block(0, 0, m, least)
                                        : matrix<T>(u, m, u_columns, ldu);
  const Matrix<T> right = job_vt == 'N'   ? Matrix<T>{}
                          : job_vt == 'O' ? input.block(0, 0, least, n)
                                          : matrix<T>(vt, vt_rows, n, ldvt);
  const Temporary<Real<T>> off_diagonal(handle.stream, least, 1);
  if (!handle.call_rocm(rocm::kGesvd<T>, kVectors[left_job], kVectors[right_job], m, n, a, lda, values, u,
                        ldu, vt, ldvt, off_diagonal.data, rocm::WorkMode::kOutOfPlace, info))
    singular(handle.stream, input, column(values, least), left, right.adjoint(), info, nullptr);
}

void gesvd_64(Handle& handle, cusolverDnParams_t /*options*/, signed char job_u, signed char job_vt,
              int64_t m, int64_t n, cudaDataType type, void* a, int64_t lda, cudaDataType /*values_type*/,
              void* values, cudaDataType u_type, void* u, int64_t ldu, cudaDataType vt_type, void* vt,
              int64_t ldvt, cudaDataType compute, void* /*workspace*/, size_t /*bytes*/,
              void* /*host_workspace*/, size_t /*host_bytes*/, int* info) {
  with_one_type({type, u_type, vt_type, compute}, [&]<class T>(T) {
    gesvd<T>(handle, job_u, job_vt, m, n, static_cast<T*>(a), lda, static_cast<Real<T>*>(values),
             static_cast<T*>(u), ldu, static_cast<T*>(vt), ldvt, nullptr, 0, nullptr, info);
  });
}

template <class T>
void singular_batch(Handle& handle, cusolverEigMode_t mode, bool economical, int m, int n, T* a, int lda,
                    Real<T>* values, T* u, int ldu, T* v, int ldv, int* info, JacobiInfo& options,
                    int count) {
  const int least = smaller(m, n);
  const auto members = [&](T* data, int rows, int columns, int64_t leading) {
    return matrix<T>(data, rows, columns, leading).batch(batch_count(count), leading * columns);
  };
  const auto vectors = [&](T* data, int rows, int leading) {
    return wants_vectors(mode) ? members(data, rows, economical ? least : rows, leading) : Matrix<T>{};
  };
  singular(handle.stream, members(a, m, n, lda), column(values, least).batch(count, least),
           vectors(u, m, ldu), vectors(v, n, ldv), info, &options);
}

template <class T>
void gesvdj(Handle& handle, cusolverEigMode_t mode, int economical, int m, int n, T* a, int lda,
            Real<T>* values, T* u, int ldu, T* v, int ldv, T* /*workspace*/, int /*size*/, int* info,
            JacobiInfo& options) {
  singular_batch(handle, mode, economical != 0, m, n, a, lda, values, u, ldu, v, ldv, info, options, 1);
}

template <class T>
void gesvdj_batched(Handle& handle, cusolverEigMode_t mode, int m, int n, T* a, int lda, Real<T>* values,
                    T* u, int ldu, T* v, int ldv, T* /*workspace*/, int /*size*/, int* info,
                    JacobiInfo& options, int count) {
  singular_batch(handle, mode, false, m, n, a, lda, values, u, ldu, v, ldv, info, options, count);
}

// The Frobenius norm of a v - u diag(values), for each member, on the host.
template <class T>
void find_residuals(CUstream stream, const Matrix<T>& a, const Matrix<Real<T>>& values, const Matrix<T>& u,
                    const Matrix<T>& v, double* norms) {
  const Temporary<T> products(stream, u.rows, u.columns, a.count), left(stream, u.rows, u.columns, a.count);
  const Temporary<Real<T>> scales(stream, u.columns, 1, a.count);
  gemm(stream, {1}, a, v, {0}, products);
  assign(stream, left, u);
  assign(stream, scales, values);
  const auto fetch = [&]<class E>(const Temporary<E>& from) {
    std::vector<E> copy(from.rows * from.columns * from.count);
    copy_bytes(stream, copy.data(), from.data, copy.size() * sizeof(E));
    cu::StreamSynchronize(stream);
    return copy;
  };
  const auto found = fetch(products), vectors = fetch(left);
  const auto factors = fetch(scales);
  std::fill_n(norms, a.count, 0);
  for (size_t index = 0; index < found.size(); ++index)
    norms[index / products.batch_stride] +=
        squared_magnitude(found[index] - vectors[index] * factors[index / u.rows]);
  for (int64_t member = 0; member < a.count; ++member) norms[member] = square_root(norms[member]);
}

// The approximation is the exact decomposition, cut short.
template <class T>
void gesvda(Handle& handle, cusolverEigMode_t mode, int rank, int m, int n, const T* data, int lda,
            long long a_stride, Real<T>* values, long long values_stride, T* u, int ldu, long long u_stride,
            T* v, int ldv, long long v_stride, T* /*workspace*/, int /*size*/, int* info, double* residuals,
            int count) {
  require(rank >= 1 && rank <= n && n <= m,
          "the rank is out of range, or the matrix is wider than it is tall");
  const Matrix<T> a = matrix<T>(data, m, n, lda).batch(batch_count(count), a_stride);
  const bool with_vectors = wants_vectors(mode);
  const Matrix<T> left = with_vectors ? matrix<T>(u, m, rank, ldu).batch(count, u_stride) : Matrix<T>{};
  const Matrix<T> right = with_vectors ? matrix<T>(v, n, rank, ldv).batch(count, v_stride) : Matrix<T>{};
  const Temporary<Real<T>> all(handle.stream, n, 1, count);
  singular<T>(handle.stream, a, all, left, right, info, nullptr);
  assign<Real<T>>(handle.stream, column(values, rank).batch(count, values_stride), all);
  if (with_vectors && residuals != nullptr) find_residuals<T>(handle.stream, a, all, left, right, residuals);
}

}  // namespace
}  // namespace transom::cusolver

using namespace transom::cusolver;

TRANSOM_MATHS_EXPORT(cusolverDnSsyevd, syevd<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSsyevd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDsyevd, syevd<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDsyevd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCheevd, syevd<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCheevd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZheevd, syevd<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZheevd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSsyevj, syevj<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSsyevj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDsyevj, syevj<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDsyevj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCheevj, syevj<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCheevj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZheevj, syevj<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZheevj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSsyevjBatched, syevj_batched<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSsyevjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDsyevjBatched, syevj_batched<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDsyevjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCheevjBatched, syevj_batched<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCheevjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZheevjBatched, syevj_batched<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZheevjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSgesvd, gesvd<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSgesvd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDgesvd, gesvd<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDgesvd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCgesvd, gesvd<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCgesvd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZgesvd, gesvd<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZgesvd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSgesvdj, gesvdj<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSgesvdj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDgesvdj, gesvdj<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDgesvdj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCgesvdj, gesvdj<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCgesvdj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZgesvdj, gesvdj<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZgesvdj_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSgesvdjBatched, gesvdj_batched<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSgesvdjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDgesvdjBatched, gesvdj_batched<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDgesvdjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCgesvdjBatched, gesvdj_batched<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCgesvdjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZgesvdjBatched, gesvdj_batched<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZgesvdjBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSgesvdaStridedBatched, gesvda<float>);
TRANSOM_MATHS_EXPORT(cusolverDnDgesvdaStridedBatched, gesvda<double>);
TRANSOM_MATHS_EXPORT(cusolverDnCgesvdaStridedBatched, gesvda<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverDnZgesvdaStridedBatched, gesvda<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSgesvdaStridedBatched_bufferSize);
TRANSOM_WORKSPACE_QUERY(cusolverDnDgesvdaStridedBatched_bufferSize);
TRANSOM_WORKSPACE_QUERY(cusolverDnCgesvdaStridedBatched_bufferSize);
TRANSOM_WORKSPACE_QUERY(cusolverDnZgesvdaStridedBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXsyevBatched, syev_batched_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXsyevBatched_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXsyevd, syevd_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXsyevd_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXgeev, geev_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXgeev_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXgesvd, gesvd_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXgesvd_bufferSize);

TRANSOM_MATHS_EXPORT(cusolverDnCreateSyevjInfo, create<JacobiInfo, syevjInfo_t>);
TRANSOM_MATHS_EXPORT(cusolverDnDestroySyevjInfo, destroy<JacobiInfo>);
TRANSOM_MATHS_EXPORT(cusolverDnXsyevjSetTolerance, set_limit<double, &JacobiLimits::tolerance>);
TRANSOM_MATHS_EXPORT(cusolverDnXsyevjSetMaxSweeps, set_limit<int, &JacobiLimits::max_sweeps>);
TRANSOM_MATHS_EXPORT(cusolverDnXsyevjSetSortEig, allow_any_order);
TRANSOM_MATHS_EXPORT(cusolverDnXsyevjGetResidual, get_report<double, &JacobiReport::residual>);
TRANSOM_MATHS_EXPORT(cusolverDnXsyevjGetSweeps, get_report<int, &JacobiReport::sweeps>);
TRANSOM_MATHS_EXPORT(cusolverDnCreateGesvdjInfo, create<JacobiInfo, gesvdjInfo_t>);
TRANSOM_MATHS_EXPORT(cusolverDnDestroyGesvdjInfo, destroy<JacobiInfo>);
TRANSOM_MATHS_EXPORT(cusolverDnXgesvdjSetTolerance, set_limit<double, &JacobiLimits::tolerance>);
TRANSOM_MATHS_EXPORT(cusolverDnXgesvdjSetMaxSweeps, set_limit<int, &JacobiLimits::max_sweeps>);
TRANSOM_MATHS_EXPORT(cusolverDnXgesvdjSetSortEig, allow_any_order);
TRANSOM_MATHS_EXPORT(cusolverDnXgesvdjGetResidual, get_report<double, &JacobiReport::residual>);
TRANSOM_MATHS_EXPORT(cusolverDnXgesvdjGetSweeps, get_report<int, &JacobiReport::sweeps>);
