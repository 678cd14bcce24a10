// What cuSPARSE's tests share.
#pragma once
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#include <complex>
#include <random>

#include "fixtures.h"

using Numbers = std::vector<int>;

struct WithSparseHandle {
  WithSparseHandle() { OK(cusparseCreate(&handle)); }
  WithSparseHandle(const WithSparseHandle&) = delete;
  WithSparseHandle& operator=(const WithSparseHandle&) = delete;
  ~WithSparseHandle() { cusparseDestroy(handle); }

  int pick(int count) { return static_cast<int>(random() % count); }

  // Never zero.
  template <class T>
  std::vector<T> small_values(size_t count) {
    std::vector<T> values(count);
    for (T& value : values) {
      value = pick(2) == 0 ? 1 + pick(4) : -1 - pick(4);
      if constexpr (!std::is_floating_point_v<T>) value.imag(pick(5) - 2);
    }
    return values;
  }

  cusparseHandle_t handle = nullptr;
  std::mt19937 random{1};
};

template <class T>
constexpr cudaDataType kSparseType = std::is_floating_point_v<T> ? (sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F)
                                                                 : (sizeof(T) == 8 ? CUDA_C_32F : CUDA_C_64F);

// A matrix's entries in one of the formats, found by walking its dense form, which is by rows.
template <class T>
struct Entries {
  Entries(const std::vector<T>& dense, int rows, int columns, cusparseFormat_t format, int base) {
    const bool by_columns = format == CUSPARSE_FORMAT_CSC;
    for (int outer = 0; outer < (by_columns ? columns : rows); ++outer) {
      if (format != CUSPARSE_FORMAT_COO) major.push_back(values.size() + base);
      for (int inner = 0; inner < (by_columns ? rows : columns); ++inner) {
        const T value = dense[by_columns ? inner * columns + outer : outer * columns + inner];
        if (value == T{}) continue;
        if (format == CUSPARSE_FORMAT_COO) major.push_back(outer + base);
        minor.push_back(inner + base);
        values.push_back(value);
      }
    }
    if (format != CUSPARSE_FORMAT_COO) major.push_back(values.size() + base);
  }

  Numbers major, minor;
  std::vector<T> values;
};

template <class T>
std::vector<T> thinned(std::vector<T> values, WithSparseHandle& test) {
  const int one_in = 1 << test.pick(6);
  for (T& value : values)
    if (test.pick(one_in) != 0) value = T{};
  return values;
}

constexpr cusparseFormat_t kSparseFormats[] = {CUSPARSE_FORMAT_CSR, CUSPARSE_FORMAT_CSC, CUSPARSE_FORMAT_COO};

template <class T, class Index>
struct SparseOnDevice {
  SparseOnDevice(const Entries<T>& entries, int rows, int columns, cusparseFormat_t format, int base)
      : major(std::vector<Index>(entries.major.begin(), entries.major.end())),
        minor(std::vector<Index>(entries.minor.begin(), entries.minor.end())),
        values(entries.values) {
    const cusparseIndexType_t width = sizeof(Index) == 4 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    const auto first = static_cast<cusparseIndexBase_t>(base);
    const int64_t count = entries.values.size();
    if (format == CUSPARSE_FORMAT_COO) {
      OK(cusparseCreateCoo(&descriptor, rows, columns, count, major.get(), minor.get(), values.get(), width,
                           first, kSparseType<T>));
    } else {
      OK((format == CUSPARSE_FORMAT_CSR ? cusparseCreateCsr : cusparseCreateCsc)(
          &descriptor, rows, columns, count, major.get(), minor.get(), values.get(), width, width, first,
          kSparseType<T>));
    }
  }

  DeviceArray<Index> major, minor;
  DeviceArray<T> values;
  cusparseSpMatDescr_t descriptor = nullptr;
};

// In either order, with a gap after each line.
template <class T>
struct DenseOnDevice {
  DenseOnDevice(WithSparseHandle& test, int rows, int columns, int batches, bool is_by_rows)
      : by_rows(is_by_rows),
        leading((by_rows ? columns : rows) + 1),
        batch_stride(leading * (by_rows ? rows : columns)),
        host(test.small_values<T>(batch_stride * batches)),
        device(host) {
    OK(cusparseCreateDnMat(&descriptor, rows, columns, leading, device.get(), kSparseType<T>,
                           by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
    OK(cusparseDnMatSetStridedBatch(descriptor, batches, batch_stride));
  }

  T& at(int row, int column, int batch = 0) {
    return host[batch * batch_stride + (by_rows ? row * leading + column : column * leading + row)];
  }

  bool by_rows;
  int leading, batch_stride;
  std::vector<T> host;
  DeviceArray<T> device;
  cusparseDnMatDescr_t descriptor = nullptr;
};

template <class T>
T operated(T value, cusparseOperation_t operation) {
  if constexpr (!std::is_floating_point_v<T>)
    if (operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE) return std::conj(value);
  return value;
}
