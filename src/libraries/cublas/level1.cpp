// Operations on vectors. A length below 1 is no error here: it does nothing, or gives 0.
#include "libraries/cublas/handle.h"
#include "libraries/cublas/vectors.h"

namespace transom::cublas {
namespace {

template <class T, class... Factors>
void update(Handle& handle, Update how, int64_t n, const T* x, int64_t incx, const T* y, int64_t incy,
            const Factors*... factors) {
  if (n <= 0) return;
  launch(handle.stream, cover(n),
         UpdateVectors<T>{how, vector<T>(x, n, incx), vector<T>(y, n, incy), {handle.factor<T>(factors)...}});
}

template <class T, class Alpha = T>
void scal(Handle& handle, int64_t n, const Alpha* alpha, T* x, int64_t incx) {
  if (incx > 0) update(handle, Update::kScale, n, x, incx, x, incx, alpha);
}

template <class T>
void axpy(Handle& handle, int64_t n, const T* alpha, const T* x, int64_t incx, T* y, int64_t incy) {
  update(handle, Update::kAxpy, n, x, incx, y, incy, alpha);
}

template <class T, Update kUpdate>
void transfer(Handle& handle, int64_t n, const T* x, int64_t incx, T* y, int64_t incy) {
  update(handle, kUpdate, n, x, incx, y, incy);
}

template <class T, class Sine = T>
void rot(Handle& handle, int64_t n, T* x, int64_t incx, T* y, int64_t incy, const Real<T>* cosine,
         const Sine* sine) {
  update(handle, Update::kRotate, n, x, incx, y, incy, cosine, sine);
}

template <class T>
void rotm(Handle& handle, int64_t n, T* x, int64_t incx, T* y, int64_t incy, const T* h) {
  require(h != nullptr, "the rotation is null");
  update(handle, Update::kRotateModified, n, x, incx, y, incy, h, h + 1, h + 2, h + 3, h + 4);
}

template <class Kernel, class... Operands>
void on_scalars(Handle& handle, Operands*... operands) {
  require(((operands != nullptr) && ...), "a required pointer is null");
  if (handle.scalars_on_device()) return launch(handle.stream, {{1}, {1}}, Kernel{operands...});
  Kernel{operands...}.run();
}

template <class T>
void rotg(Handle& handle, T* a, T* b, Real<T>* cosine, T* sine) {
  on_scalars<MakeRotation<T>>(handle, a, b, cosine, sine);
}

template <class T>
void rotmg(Handle& handle, T* d1, T* d2, T* x1, const T* y1, T* parameters) {
  on_scalars<MakeModifiedRotation<T>>(handle, d1, d2, x1, y1, parameters);
}

template <class T>
void reduce_on_device(CUstream stream, Reduction how, const Matrix<T>& x, const Matrix<T>& y, void* result,
                      int size) {
  constexpr uint64_t kLeastPerBlock = 8 * kBlockSize, kMaxBlocks = 1024;
  const unsigned shares = smaller(divide_up(x.rows, kLeastPerBlock), kMaxBlocks);
  const Temporary<Partial<T>> partials(stream, shares > 1 ? shares : 0, 1);
  ReduceVectors<T> kernel{how, x, y, nullptr, partials.data, size};
  if (shares > 1) {
    launch(stream, {{shares}}, kernel);
    kernel.earlier = partials.data, kernel.x.rows = shares;
  }
  kernel.result = result;
  launch(stream, blocks(1, kernel.x.rows), kernel);
}

// Has `compute` leave a result on the device, and brings it to where the pointer mode wants it.
template <class Compute>
void deliver(Handle& handle, void* result, int size, Compute compute) {
  require(result != nullptr, "the result's pointer is null");
  if (handle.scalars_on_device()) return compute(result);
  const Scratch for_host(handle.stream, size);
  compute(for_host.as<void>());
  copy_bytes(handle.stream, result, for_host.as<void>(), size);
  cu::StreamSynchronize(handle.stream);
}

template <class T>
void reduce(Handle& handle, Reduction how, const Matrix<T>& x, const Matrix<T>& y, void* result, int size) {
  deliver(handle, result, size,
          [&](void* on_device) { reduce_on_device(handle.stream, how, x, y, on_device, size); });
}

template <class T, bool kConjugate = false>
void dot(Handle& handle, int64_t n, const T* x, int64_t incx, const T* y, int64_t incy, T* result) {
  n = larger<int64_t>(n, 0);
  reduce(handle, Reduction::kDot, vector<T>(x, n, incx).conjugate(kConjugate), vector<T>(y, n, incy), result,
         sizeof(T));
}

template <class T, Reduction kReduction, class Result = Real<T>>
void measure(Handle& handle, int64_t n, const T* x, int64_t incx, Result* result) {
  const Matrix<T> values = vector<T>(x, incx > 0 ? larger<int64_t>(n, 0) : 0, incx);
  reduce(handle, kReduction, values, values, result, sizeof(Result));
}

template <class... Types>
void require_alike(cudaDataType first, Types... others) {
  require_supported(((first == others) && ...), "the data types differ");
}

bool is_narrow(cudaDataType type) { return type == CUDA_R_16F || type == CUDA_R_16BF; }

// Vectors of 16-bit numbers are worked on as copies in float.
class Widened : public Temporary<float> {
 public:
  Widened(CUstream stream, cudaDataType type, const void* narrow, int64_t n, int64_t increment)
      : Temporary(stream, larger<int64_t>(n, 0), 1),
        stream_(stream),
        type_(type),
        narrow_(narrow),
        increment_(increment) {}

  float* load() const { return convert(true), data; }
  void store() const { convert(false); }

 private:
  void convert(bool widens) const {
    const auto as = [&]<class T>(T) {
      launch(stream_, cover(rows),
             ConvertVector<T>{vector<T>(static_cast<const T*>(narrow_), rows, increment_), data, widens});
    };
    if (rows != 0) type_ == CUDA_R_16F ? as(Half{}) : as(Bfloat16{});
  }

  CUstream stream_;
  cudaDataType type_;
  const void* narrow_;
  int64_t increment_;
};

void reduce_narrow(Handle& handle, Reduction how, const Widened& x, const Widened& y, cudaDataType type,
                   void* result) {
  x.load();
  if (&y != &x) y.load();
  deliver(handle, result, sizeof(Half), [&](void* on_device) {
    const Widened total(handle.stream, type, on_device, 1, 1);
    reduce_on_device<float>(handle.stream, how, x, y, total.data, sizeof(float));
    total.store();
  });
}

void scal_ex(Handle& handle, int64_t n, const void* alpha, cudaDataType alpha_type, void* x,
             cudaDataType type, int64_t incx, cudaDataType execution_type) {
  if (is_narrow(type)) {
    require_alike(CUDA_R_32F, alpha_type, execution_type);
    const Widened wide(handle.stream, type, x, incx > 0 ? n : 0, incx);
    scal(handle, wide.rows, static_cast<const float*>(alpha), wide.load(), 1);
    return wide.store();
  }
  require_alike(type, alpha_type, execution_type);
  with_type(type,
            [&]<class T>(T) { scal(handle, n, static_cast<const T*>(alpha), static_cast<T*>(x), incx); });
}

void axpy_ex(Handle& handle, int64_t n, const void* alpha, cudaDataType alpha_type, const void* x,
             cudaDataType type, int64_t incx, void* y, cudaDataType y_type, int64_t incy,
             cudaDataType execution_type) {
  require_alike(type, y_type);
  if (is_narrow(type)) {
    require_alike(CUDA_R_32F, alpha_type, execution_type);
    const Widened wide_x(handle.stream, type, x, n, incx), wide_y(handle.stream, type, y, n, incy);
    axpy(handle, n, static_cast<const float*>(alpha), wide_x.load(), 1, wide_y.load(), 1);
    return wide_y.store();
  }
  require_alike(type, alpha_type, execution_type);
  with_type(type, [&]<class T>(T) {
    axpy(handle, n, static_cast<const T*>(alpha), static_cast<const T*>(x), incx, static_cast<T*>(y), incy);
  });
}

template <bool kConjugate>
void dot_ex(Handle& handle, int64_t n, const void* x, cudaDataType type, int64_t incx, const void* y,
            cudaDataType y_type, int64_t incy, void* result, cudaDataType result_type,
            cudaDataType execution_type) {
  require_alike(type, y_type, result_type);
  require_alike(execution_type, is_narrow(type) ? CUDA_R_32F : type);
  if (is_narrow(type)) {
    return reduce_narrow(handle, Reduction::kDot, {handle.stream, type, x, n, incx},
                         {handle.stream, type, y, n, incy}, type, result);
  }
  with_type(type, [&]<class T>(T) {
    dot<T, kConjugate>(handle, n, static_cast<const T*>(x), incx, static_cast<const T*>(y), incy,
                       static_cast<T*>(result));
  });
}

void nrm2_ex(Handle& handle, int64_t n, const void* x, cudaDataType type, int64_t incx, void* result,
             cudaDataType result_type, cudaDataType /*execution_type*/) {
  if (is_narrow(type)) {
    require_alike(type, result_type);
    const Widened wide(handle.stream, type, x, incx > 0 ? n : 0, incx);
    return reduce_narrow(handle, Reduction::kNorm, wide, wide, type, result);
  }
  with_type(type, [&]<class T>(T) {
    require_alike(result_type, sizeof(Real<T>) == 4 ? CUDA_R_32F : CUDA_R_64F);
    measure<T, Reduction::kNorm>(handle, n, static_cast<const T*>(x), incx, static_cast<Real<T>*>(result));
  });
}

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_TWIN(cublasSscal_v2, rocblas_sscal, scal<float>);
TRANSOM_TWIN(cublasSscal_v2_64, rocblas_sscal_64, scal<float>);
TRANSOM_TWIN(cublasDscal_v2, rocblas_dscal, scal<double>);
TRANSOM_TWIN(cublasDscal_v2_64, rocblas_dscal_64, scal<double>);
TRANSOM_TWIN(cublasCscal_v2, rocblas_cscal, scal<ComplexFloat>);
TRANSOM_TWIN(cublasCscal_v2_64, rocblas_cscal_64, scal<ComplexFloat>);
TRANSOM_TWIN(cublasZscal_v2, rocblas_zscal, scal<ComplexDouble>);
TRANSOM_TWIN(cublasZscal_v2_64, rocblas_zscal_64, scal<ComplexDouble>);
TRANSOM_TWIN(cublasCsscal_v2, rocblas_csscal, scal<ComplexFloat, float>);
TRANSOM_TWIN(cublasCsscal_v2_64, rocblas_csscal_64, scal<ComplexFloat, float>);
TRANSOM_TWIN(cublasZdscal_v2, rocblas_zdscal, scal<ComplexDouble, double>);
TRANSOM_TWIN(cublasZdscal_v2_64, rocblas_zdscal_64, scal<ComplexDouble, double>);
TRANSOM_TWIN(cublasSaxpy_v2, rocblas_saxpy, axpy<float>);
TRANSOM_TWIN(cublasSaxpy_v2_64, rocblas_saxpy_64, axpy<float>);
TRANSOM_TWIN(cublasDaxpy_v2, rocblas_daxpy, axpy<double>);
TRANSOM_TWIN(cublasDaxpy_v2_64, rocblas_daxpy_64, axpy<double>);
TRANSOM_TWIN(cublasCaxpy_v2, rocblas_caxpy, axpy<ComplexFloat>);
TRANSOM_TWIN(cublasCaxpy_v2_64, rocblas_caxpy_64, axpy<ComplexFloat>);
TRANSOM_TWIN(cublasZaxpy_v2, rocblas_zaxpy, axpy<ComplexDouble>);
TRANSOM_TWIN(cublasZaxpy_v2_64, rocblas_zaxpy_64, axpy<ComplexDouble>);
TRANSOM_TWIN(cublasScopy_v2, rocblas_scopy, transfer<float, Update::kCopy>);
TRANSOM_TWIN(cublasScopy_v2_64, rocblas_scopy_64, transfer<float, Update::kCopy>);
TRANSOM_TWIN(cublasDcopy_v2, rocblas_dcopy, transfer<double, Update::kCopy>);
TRANSOM_TWIN(cublasDcopy_v2_64, rocblas_dcopy_64, transfer<double, Update::kCopy>);
TRANSOM_TWIN(cublasCcopy_v2, rocblas_ccopy, transfer<ComplexFloat, Update::kCopy>);
TRANSOM_TWIN(cublasCcopy_v2_64, rocblas_ccopy_64, transfer<ComplexFloat, Update::kCopy>);
TRANSOM_TWIN(cublasZcopy_v2, rocblas_zcopy, transfer<ComplexDouble, Update::kCopy>);
TRANSOM_TWIN(cublasZcopy_v2_64, rocblas_zcopy_64, transfer<ComplexDouble, Update::kCopy>);
TRANSOM_TWIN(cublasSswap_v2, rocblas_sswap, transfer<float, Update::kSwap>);
TRANSOM_TWIN(cublasSswap_v2_64, rocblas_sswap_64, transfer<float, Update::kSwap>);
TRANSOM_TWIN(cublasDswap_v2, rocblas_dswap, transfer<double, Update::kSwap>);
TRANSOM_TWIN(cublasDswap_v2_64, rocblas_dswap_64, transfer<double, Update::kSwap>);
TRANSOM_TWIN(cublasCswap_v2, rocblas_cswap, transfer<ComplexFloat, Update::kSwap>);
TRANSOM_TWIN(cublasCswap_v2_64, rocblas_cswap_64, transfer<ComplexFloat, Update::kSwap>);
TRANSOM_TWIN(cublasZswap_v2, rocblas_zswap, transfer<ComplexDouble, Update::kSwap>);
TRANSOM_TWIN(cublasZswap_v2_64, rocblas_zswap_64, transfer<ComplexDouble, Update::kSwap>);
TRANSOM_TWIN(cublasSrot_v2, rocblas_srot, rot<float>);
TRANSOM_TWIN(cublasSrot_v2_64, rocblas_srot_64, rot<float>);
TRANSOM_TWIN(cublasDrot_v2, rocblas_drot, rot<double>);
TRANSOM_TWIN(cublasDrot_v2_64, rocblas_drot_64, rot<double>);
TRANSOM_TWIN(cublasCrot_v2, rocblas_crot, rot<ComplexFloat>);
TRANSOM_TWIN(cublasCrot_v2_64, rocblas_crot_64, rot<ComplexFloat>);
TRANSOM_TWIN(cublasZrot_v2, rocblas_zrot, rot<ComplexDouble>);
TRANSOM_TWIN(cublasZrot_v2_64, rocblas_zrot_64, rot<ComplexDouble>);
TRANSOM_TWIN(cublasCsrot_v2, rocblas_csrot, rot<ComplexFloat, float>);
TRANSOM_TWIN(cublasCsrot_v2_64, rocblas_csrot_64, rot<ComplexFloat, float>);
TRANSOM_TWIN(cublasZdrot_v2, rocblas_zdrot, rot<ComplexDouble, double>);
TRANSOM_TWIN(cublasZdrot_v2_64, rocblas_zdrot_64, rot<ComplexDouble, double>);
TRANSOM_TWIN(cublasSrotm_v2, rocblas_srotm, rotm<float>);
TRANSOM_TWIN(cublasSrotm_v2_64, rocblas_srotm_64, rotm<float>);
TRANSOM_TWIN(cublasDrotm_v2, rocblas_drotm, rotm<double>);
TRANSOM_TWIN(cublasDrotm_v2_64, rocblas_drotm_64, rotm<double>);
TRANSOM_MATHS_EXPORT(cublasSrotg_v2, rotg<float>);
TRANSOM_MATHS_EXPORT(cublasDrotg_v2, rotg<double>);
TRANSOM_MATHS_EXPORT(cublasCrotg_v2, rotg<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZrotg_v2, rotg<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasSrotmg_v2, rotmg<float>);
TRANSOM_MATHS_EXPORT(cublasDrotmg_v2, rotmg<double>);
TRANSOM_TWIN(cublasSdot_v2, rocblas_sdot, dot<float>);
TRANSOM_TWIN(cublasSdot_v2_64, rocblas_sdot_64, dot<float>);
TRANSOM_TWIN(cublasDdot_v2, rocblas_ddot, dot<double>);
TRANSOM_TWIN(cublasDdot_v2_64, rocblas_ddot_64, dot<double>);
TRANSOM_TWIN(cublasCdotu_v2, rocblas_cdotu, dot<ComplexFloat>);
TRANSOM_TWIN(cublasCdotu_v2_64, rocblas_cdotu_64, dot<ComplexFloat>);
TRANSOM_TWIN(cublasZdotu_v2, rocblas_zdotu, dot<ComplexDouble>);
TRANSOM_TWIN(cublasZdotu_v2_64, rocblas_zdotu_64, dot<ComplexDouble>);
TRANSOM_TWIN(cublasCdotc_v2, rocblas_cdotc, dot<ComplexFloat, true>);
TRANSOM_TWIN(cublasCdotc_v2_64, rocblas_cdotc_64, dot<ComplexFloat, true>);
TRANSOM_TWIN(cublasZdotc_v2, rocblas_zdotc, dot<ComplexDouble, true>);
TRANSOM_TWIN(cublasZdotc_v2_64, rocblas_zdotc_64, dot<ComplexDouble, true>);

TRANSOM_TWIN(cublasSasum_v2, rocblas_sasum, measure<float, Reduction::kAbsoluteSum>);
TRANSOM_TWIN(cublasSasum_v2_64, rocblas_sasum_64, measure<float, Reduction::kAbsoluteSum>);
TRANSOM_TWIN(cublasDasum_v2, rocblas_dasum, measure<double, Reduction::kAbsoluteSum>);
TRANSOM_TWIN(cublasDasum_v2_64, rocblas_dasum_64, measure<double, Reduction::kAbsoluteSum>);
TRANSOM_TWIN(cublasScasum_v2, rocblas_scasum, measure<ComplexFloat, Reduction::kAbsoluteSum>);
TRANSOM_TWIN(cublasScasum_v2_64, rocblas_scasum_64, measure<ComplexFloat, Reduction::kAbsoluteSum>);
TRANSOM_TWIN(cublasDzasum_v2, rocblas_dzasum, measure<ComplexDouble, Reduction::kAbsoluteSum>);
TRANSOM_TWIN(cublasDzasum_v2_64, rocblas_dzasum_64, measure<ComplexDouble, Reduction::kAbsoluteSum>);
// rocBLAS's nrm2 adds plain squares, which overflow and underflow long before the norm does.
TRANSOM_MATHS_EXPORT(cublasSnrm2_v2, measure<float, Reduction::kNorm>);
TRANSOM_MATHS_EXPORT(cublasSnrm2_v2_64, measure<float, Reduction::kNorm>);
TRANSOM_MATHS_EXPORT(cublasDnrm2_v2, measure<double, Reduction::kNorm>);
TRANSOM_MATHS_EXPORT(cublasDnrm2_v2_64, measure<double, Reduction::kNorm>);
TRANSOM_MATHS_EXPORT(cublasScnrm2_v2, measure<ComplexFloat, Reduction::kNorm>);
TRANSOM_MATHS_EXPORT(cublasScnrm2_v2_64, measure<ComplexFloat, Reduction::kNorm>);
TRANSOM_MATHS_EXPORT(cublasDznrm2_v2, measure<ComplexDouble, Reduction::kNorm>);
TRANSOM_MATHS_EXPORT(cublasDznrm2_v2_64, measure<ComplexDouble, Reduction::kNorm>);

TRANSOM_TWIN(cublasIsamax_v2, rocblas_isamax, measure<float, Reduction::kGreatest, int>);
TRANSOM_TWIN(cublasIsamax_v2_64, rocblas_isamax_64, measure<float, Reduction::kGreatest, int64_t>);
TRANSOM_TWIN(cublasIsamin_v2, rocblas_isamin, measure<float, Reduction::kLeast, int>);
TRANSOM_TWIN(cublasIsamin_v2_64, rocblas_isamin_64, measure<float, Reduction::kLeast, int64_t>);
TRANSOM_TWIN(cublasIdamax_v2, rocblas_idamax, measure<double, Reduction::kGreatest, int>);
TRANSOM_TWIN(cublasIdamax_v2_64, rocblas_idamax_64, measure<double, Reduction::kGreatest, int64_t>);
TRANSOM_TWIN(cublasIdamin_v2, rocblas_idamin, measure<double, Reduction::kLeast, int>);
TRANSOM_TWIN(cublasIdamin_v2_64, rocblas_idamin_64, measure<double, Reduction::kLeast, int64_t>);
TRANSOM_TWIN(cublasIcamax_v2, rocblas_icamax, measure<ComplexFloat, Reduction::kGreatest, int>);
TRANSOM_TWIN(cublasIcamax_v2_64, rocblas_icamax_64, measure<ComplexFloat, Reduction::kGreatest, int64_t>);
TRANSOM_TWIN(cublasIcamin_v2, rocblas_icamin, measure<ComplexFloat, Reduction::kLeast, int>);
TRANSOM_TWIN(cublasIcamin_v2_64, rocblas_icamin_64, measure<ComplexFloat, Reduction::kLeast, int64_t>);
TRANSOM_TWIN(cublasIzamax_v2, rocblas_izamax, measure<ComplexDouble, Reduction::kGreatest, int>);
TRANSOM_TWIN(cublasIzamax_v2_64, rocblas_izamax_64, measure<ComplexDouble, Reduction::kGreatest, int64_t>);
TRANSOM_TWIN(cublasIzamin_v2, rocblas_izamin, measure<ComplexDouble, Reduction::kLeast, int>);
TRANSOM_TWIN(cublasIzamin_v2_64, rocblas_izamin_64, measure<ComplexDouble, Reduction::kLeast, int64_t>);

TRANSOM_MATHS_EXPORT(cublasScalEx, scal_ex);
TRANSOM_MATHS_EXPORT(cublasScalEx_64, scal_ex);
TRANSOM_MATHS_EXPORT(cublasAxpyEx, axpy_ex);
TRANSOM_MATHS_EXPORT(cublasAxpyEx_64, axpy_ex);
TRANSOM_MATHS_EXPORT(cublasDotEx, dot_ex<false>);
TRANSOM_MATHS_EXPORT(cublasDotEx_64, dot_ex<false>);
TRANSOM_MATHS_EXPORT(cublasDotcEx, dot_ex<true>);
TRANSOM_MATHS_EXPORT(cublasDotcEx_64, dot_ex<true>);
TRANSOM_MATHS_EXPORT(cublasNrm2Ex, nrm2_ex);
TRANSOM_MATHS_EXPORT(cublasNrm2Ex_64, nrm2_ex);
