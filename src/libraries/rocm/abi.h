// As much of rocBLAS's and rocSOLVER's interface as we call. Transom builds without their headers.
#pragma once
#include <cublas_v2.h>

#include "libraries/common/numbers.h"

namespace transom::rocm {

using maths::Real;

using Int = int32_t;
using Stride = int64_t;

enum class Status {
  kSuccess = 0,
  kNotImplemented = 2,
  kInvalidPointer = 3,
  kInvalidSize = 4,
  kSizeIncreased = 9,
  kSizeUnchanged = 10,
  kInvalidValue = 11,
  kArchitectureMismatch = 15,
};
enum class AtomicsMode { kNotAllowed = 0 };
enum class GemmAlgorithm { kStandard = 0 };
enum class Operation { kInvalid = 0, kNone = 111, kTranspose, kConjugateTranspose };
enum class Fill { kInvalid = 0, kUpper = 121, kLower };
enum class Diagonal { kInvalid = 0, kNonUnit = 131, kUnit };
enum class Side { kInvalid = 0, kLeft = 141, kRight };
enum class Datatype {
  kF16 = 150,
  kF32,
  kF64,
  kComplexF32 = 154,
  kComplexF64,
  kI8 = 160,
  kI32 = 162,
  kBf16 = 168
};
enum class SingularVectors { kAll = 191, kSingular, kOverwrite, kNone };
enum class WorkMode { kOutOfPlace = 201 };
enum class Eigenvectors { kOriginal = 211, kNone = 213 };

// A value that cuBLAS does not know becomes one that rocBLAS refuses.
inline Operation from_cuda(cublasOperation_t operation) {
  switch (operation) {
    case CUBLAS_OP_N: return Operation::kNone;
    case CUBLAS_OP_T: return Operation::kTranspose;
    case CUBLAS_OP_C: return Operation::kConjugateTranspose;
    default: return Operation::kInvalid;
  }
}
inline Fill from_cuda(cublasFillMode_t fill) {
  if (fill == CUBLAS_FILL_MODE_UPPER) return Fill::kUpper;
  return fill == CUBLAS_FILL_MODE_LOWER ? Fill::kLower : Fill::kInvalid;
}
inline Diagonal from_cuda(cublasDiagType_t diagonal) {
  if (diagonal == CUBLAS_DIAG_UNIT) return Diagonal::kUnit;
  return diagonal == CUBLAS_DIAG_NON_UNIT ? Diagonal::kNonUnit : Diagonal::kInvalid;
}
inline Side from_cuda(cublasSideMode_t side) {
  if (side == CUBLAS_SIDE_LEFT) return Side::kLeft;
  return side == CUBLAS_SIDE_RIGHT ? Side::kRight : Side::kInvalid;
}
template <class T>
  requires std::is_integral_v<T> || std::is_pointer_v<T>
T from_cuda(T argument) {
  return argument;
}

template <class T, class Choice>
constexpr Choice by_type(Choice single, Choice twice, Choice complex, Choice complex_twice) {
  if (std::is_same_v<Real<T>, float>) return maths::kIsComplex<T> ? complex : single;
  return maths::kIsComplex<T> ? complex_twice : twice;
}

template <class T>
constexpr Datatype datatype_of() {
  using enum Datatype;
  if (std::is_same_v<T, int8_t>) return kI8;
  if (std::is_same_v<T, int32_t>) return kI32;
  if (std::is_same_v<T, maths::Half>) return kF16;
  if (std::is_same_v<T, maths::Bfloat16>) return kBf16;
  return by_type<T>(kF32, kF64, kComplexF32, kComplexF64);
}

// A function that takes a rocBLAS handle and then these parameters, and returns a Status.
template <class... Parameters>
struct BlasFunction {
  const char* name;
};

// clang-format off
inline constexpr BlasFunction<
    Operation, Operation, Int, Int, Int,  // Of A and B; m, n and k.
    const void*,                          // Alpha.
    const void*, Datatype, Int,           // A, with its leading dimension.
    const void*, Datatype, Int,           // B.
    const void*,                          // Beta.
    const void*, Datatype, Int,           // C.
    void*, Datatype, Int,                 // The result.
    Int, Datatype,                        // The batch's size, and the type of the sums.
    GemmAlgorithm, int32_t, uint32_t>     // Then a solution and flags.
    kGemmBatchedEx{"rocblas_gemm_batched_ex"};
// The same, with a stride after each matrix.
inline constexpr BlasFunction<
    Operation, Operation, Int, Int, Int,
    const void*, const void*, Datatype, Int, Stride, const void*, Datatype, Int, Stride,
    const void*, const void*, Datatype, Int, Stride, void*, Datatype, Int, Stride,
    Int, Datatype, GemmAlgorithm, int32_t, uint32_t>
    kGemmStridedBatchedEx{"rocblas_gemm_strided_batched_ex"};
// clang-format on

// These take LAPACK's arguments, less the workspace.
template <class T>
inline constexpr BlasFunction<Int, Int, T*, Int, Int*, Int*> kGetrf{
    by_type<T>("rocsolver_sgetrf", "rocsolver_dgetrf", "rocsolver_cgetrf", "rocsolver_zgetrf")};
template <class T>
inline constexpr BlasFunction<Int, Int, T*, Int, Int*> kGetrfNoPivots{by_type<T>(
    "rocsolver_sgetrf_npvt", "rocsolver_dgetrf_npvt", "rocsolver_cgetrf_npvt", "rocsolver_zgetrf_npvt")};
template <class T>
inline constexpr BlasFunction<Operation, Int, Int, const T*, Int, const Int*, T*, Int> kGetrs{
    by_type<T>("rocsolver_sgetrs", "rocsolver_dgetrs", "rocsolver_cgetrs", "rocsolver_zgetrs")};
template <class T>
inline constexpr BlasFunction<Fill, Int, T*, Int, Int*> kPotrf{
    by_type<T>("rocsolver_spotrf", "rocsolver_dpotrf", "rocsolver_cpotrf", "rocsolver_zpotrf")};
template <class T>
inline constexpr BlasFunction<Fill, Int, Int, const T*, Int, T*, Int> kPotrs{
    by_type<T>("rocsolver_spotrs", "rocsolver_dpotrs", "rocsolver_cpotrs", "rocsolver_zpotrs")};
template <class T>
inline constexpr BlasFunction<Int, Int, T*, Int, T*> kGeqrf{
    by_type<T>("rocsolver_sgeqrf", "rocsolver_dgeqrf", "rocsolver_cgeqrf", "rocsolver_zgeqrf")};
template <class T>
inline constexpr BlasFunction<Int, Int, Int, T*, Int, const T*> kOrgqr{
    by_type<T>("rocsolver_sorgqr", "rocsolver_dorgqr", "rocsolver_cungqr", "rocsolver_zungqr")};
template <class T>
inline constexpr BlasFunction<Side, Operation, Int, Int, Int, const T*, Int, const T*, T*, Int> kOrmqr{
    by_type<T>("rocsolver_sormqr", "rocsolver_dormqr", "rocsolver_cunmqr", "rocsolver_zunmqr")};
// These also take room for the off-diagonal.
template <class T>
inline constexpr BlasFunction<Eigenvectors, Fill, Int, T*, Int, Real<T>*, Real<T>*, Int*> kSyevd{
    by_type<T>("rocsolver_ssyevd", "rocsolver_dsyevd", "rocsolver_cheevd", "rocsolver_zheevd")};
template <class T>
inline constexpr BlasFunction<SingularVectors, SingularVectors, Int, Int, T*, Int, Real<T>*, T*, Int, T*, Int,
                              Real<T>*, WorkMode, Int*>
    kGesvd{by_type<T>("rocsolver_sgesvd", "rocsolver_dgesvd", "rocsolver_cgesvd", "rocsolver_zgesvd")};

}  // namespace transom::rocm
