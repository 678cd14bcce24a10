// What cuSPARSE's handles and descriptors stand for.
#pragma once
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#include <tuple>

#include "libraries/common/entry.h"
#include "libraries/common/launch.h"
#include "libraries/cusparse/kernels.h"

namespace transom::cusparse {

struct Handle : maths::Object {
  CUstream stream = nullptr;
  cusparsePointerMode_t pointer_mode = CUSPARSE_POINTER_MODE_HOST;

  template <class T>
  Scalar<T> scalar(const void* pointer) const {
    const T& value = deref(static_cast<const T*>(pointer));
    return pointer_mode == CUSPARSE_POINTER_MODE_HOST ? Scalar<T>{value} : Scalar<T>{T{}, &value};
  }

  // To where the pointer mode says.
  void give(int* result, const int* on_device) const {
    maths::copy_bytes(stream, &deref(result), on_device, sizeof(int));
    if (pointer_mode == CUSPARSE_POINTER_MODE_HOST) cu::StreamSynchronize(stream);
  }

  template <class Kernel>
  void launch(int64_t threads, const Kernel& kernel) const {
    maths::launch(stream, maths::cover(threads), kernel);
  }
};

// The descriptor of the functions that predate the generic API.
struct Attributes : maths::Object {
  cusparseMatrixType_t type = CUSPARSE_MATRIX_TYPE_GENERAL;
  cusparseFillMode_t fill_mode = CUSPARSE_FILL_MODE_LOWER;
  cusparseDiagType_t diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
  cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
};

struct Values : maths::Object {
  void* values;
  cudaDataType type;
};

struct DenseVector : Values {
  int64_t size;

  Dense view() const;
};

struct SparseVector : Values {
  int64_t size, entry_count;
  Indices indices;
};

struct DenseMatrix : Values {
  int64_t rows, columns, leading;
  cusparseOrder_t order;
  int batches = 1;
  int64_t batch_stride = 0;

  Dense view() const;
};

struct SparseMatrix : Values {
  cusparseFormat_t format;
  int64_t rows, columns, entry_count;
  Indices major, minor;  // Of the columns and then the rows in CSC.
  int batches = 1;
  int64_t major_batch_stride = 0, entries_batch_stride = 0;
  int attributes[2] = {};  // The fill mode, and the diagonal's kind.

  bool is_by_columns() const { return format == CUSPARSE_FORMAT_CSC; }
  Sparse view() const;
};

Indices indices(const void* data, cusparseIndexBase_t base, cusparseIndexType_t type = CUSPARSE_INDEX_32I);
// Fails if an array that has elements is null.
void require_arrays(int64_t count, std::initializer_list<const void*> arrays);

// A null descriptor needs no destruction.
template <class Object>
void destroy_descriptor(const void* descriptor) {
  if (descriptor != nullptr) maths::destroy(maths::find<Object>(descriptor));
}

// Calls `body` with a value of the type.
void with_type(cudaDataType type, auto body) {
  switch (type) {
    case CUDA_R_32F: return body(float{});
    case CUDA_R_64F: return body(double{});
    case CUDA_C_32F: return body(maths::Complex<float>{});
    case CUDA_C_64F: return body(maths::Complex<double>{});
    default: maths::require_supported(false, "not supported: types other than single and double precision");
  }
}

// A function that prepares for another. Our kernels need no analysis and take temporary memory from the
// stream's pool, so this only gives a buffer's size where one is asked for: not zero, which programs take for
// a failure.
template <class Declared>
struct Preparation;

template <class... Arguments>
struct Preparation<cusparseStatus_t(cusparseHandle_t, Arguments...)> {
  static void run(Handle&, Arguments... arguments) {
    answer(std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)));
  }
  static void answer(size_t* size) { out(size).set(16); }
  static void answer(int* size) { out(size).set(16); }
  static void answer(auto) {}
};

#define TRANSOM_PREPARATION(name) TRANSOM_MATHS_EXPORT(name, Preparation<decltype(::name)>::run)

}  // namespace transom::cusparse
