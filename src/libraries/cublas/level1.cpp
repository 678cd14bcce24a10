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
  constexpr uint64_t kLeastPerBlock = 8 * kBlockSize, kMostBlocks = 1024;
  const unsigned shares = smaller(divide_up(x.rows, kLeastPerBlock), kMostBlocks);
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

TRANSOM_BLAS_ALL(scal_v2, scal, scal);
TRANSOM_BLAS(Csscal_v2, csscal, scal<ComplexFloat, float>);
TRANSOM_BLAS(Zdscal_v2, zdscal, scal<ComplexDouble, double>);
TRANSOM_BLAS_ALL(axpy_v2, axpy, axpy);
TRANSOM_BLAS_ALL(copy_v2, copy, transfer, Update::kCopy);
TRANSOM_BLAS_ALL(swap_v2, swap, transfer, Update::kSwap);
TRANSOM_BLAS_ALL(rot_v2, rot, rot);
TRANSOM_BLAS(Csrot_v2, csrot, rot<ComplexFloat, float>);
TRANSOM_BLAS(Zdrot_v2, zdrot, rot<ComplexDouble, double>);
TRANSOM_BLAS_REAL(rotm_v2, rotm, rotm);
TRANSOM_EXPORT_FOUR(cublas, rotg_v2, rotg);
TRANSOM_MATHS_EXPORT(cublasSrotmg_v2, rotmg<float>);
TRANSOM_MATHS_EXPORT(cublasDrotmg_v2, rotmg<double>);
TRANSOM_BLAS_REAL(dot_v2, dot, dot);
TRANSOM_BLAS_COMPLEX(dotu_v2, dotu, dot);
TRANSOM_BLAS_COMPLEX(dotc_v2, dotc, dot, true);

TRANSOM_BLAS_REAL(asum_v2, asum, measure, Reduction::kAbsoluteSum);
TRANSOM_BLAS(Scasum_v2, scasum, measure<ComplexFloat, Reduction::kAbsoluteSum>);
TRANSOM_BLAS(Dzasum_v2, dzasum, measure<ComplexDouble, Reduction::kAbsoluteSum>);
// rocBLAS's nrm2 adds plain squares, which overflow and underflow long before the norm does.
TRANSOM_WITH_64(cublasSnrm2_v2, measure<float, Reduction::kNorm>);
TRANSOM_WITH_64(cublasDnrm2_v2, measure<double, Reduction::kNorm>);
TRANSOM_WITH_64(cublasScnrm2_v2, measure<ComplexFloat, Reduction::kNorm>);
TRANSOM_WITH_64(cublasDznrm2_v2, measure<ComplexDouble, Reduction::kNorm>);

#define TRANSOM_POSITION(name, type, reduction)                                     \
  TRANSOM_TWIN(cublasI##name##_v2, rocblas_i##name, measure<type, reduction, int>); \
  TRANSOM_TWIN(cublasI##name##_v2_64, rocblas_i##name##_64, measure<type, reduction, int64_t>)
#define TRANSOM_EXTREMES(letter, type)                        \
  TRANSOM_POSITION(letter##amax, type, Reduction::kGreatest); \
  TRANSOM_POSITION(letter##amin, type, Reduction::kLeast)
TRANSOM_EXTREMES(s, float);
TRANSOM_EXTREMES(d, double);
TRANSOM_EXTREMES(c, ComplexFloat);
TRANSOM_EXTREMES(z, ComplexDouble);

TRANSOM_WITH_64(cublasScalEx, scal_ex);
TRANSOM_WITH_64(cublasAxpyEx, axpy_ex);
TRANSOM_WITH_64(cublasDotEx, dot_ex<false>);
TRANSOM_WITH_64(cublasDotcEx, dot_ex<true>);
TRANSOM_WITH_64(cublasNrm2Ex, nrm2_ex);
