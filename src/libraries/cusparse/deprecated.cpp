// The moves and conversions that CUDA 12 dropped, in terms of the generic functions that took their place.
#include <memory>

#include "libraries/cusparse/objects.h"

namespace transom::cusparse {
namespace {

using maths::pass_on;

// A descriptor that lasts for one call.
template <auto kDestroy, class Object, class... Parameters, class... Arguments>
auto temporary(cusparseStatus_t (*create)(Object**, Parameters...), Arguments... arguments) {
  Object* made = nullptr;
  pass_on(create(&made, arguments...));
  return std::unique_ptr<Object, decltype(kDestroy)>(made, kDestroy);
}

constexpr cusparseIndexType_t kInt = CUSPARSE_INDEX_32I;

// The dense vector's length is not given.
template <cudaDataType kType, bool kGathers>
void move_entries(cusparseHandle_t handle, int count, void* spread, void* packed, int* places,
                  cusparseIndexBase_t base) {
  const auto dense = temporary<cusparseDestroyDnVec>(cusparseCreateDnVec, INT32_MAX, spread, kType);
  const auto sparse = temporary<cusparseDestroySpVec>(cusparseCreateSpVec, INT32_MAX, count, places, packed,
                                                      kInt, base, kType);
  pass_on(kGathers ? cusparseGather(handle, dense.get(), sparse.get())
                   : cusparseScatter(handle, sparse.get(), dense.get()));
}

template <cudaDataType kType>
void scatter_entries(cusparseHandle_t handle, int count, void* packed, int* places, void* spread,
                     cusparseIndexBase_t base) {
  move_entries<kType, false>(handle, count, spread, packed, places, base);
}

// CSC's arrays come in the other order than CSR's.
template <cudaDataType kType, bool kByColumns>
struct Conversions {
  static auto sparse_matrix(int rows, int columns, cusparseMatDescr_t attributes, int entry_count,
                            void* values, int* row_array, int* column_array) {
    return temporary<cusparseDestroySpMat>(kByColumns ? cusparseCreateCsc : cusparseCreateCsr, rows, columns,
                                           entry_count, kByColumns ? column_array : row_array,
                                           kByColumns ? row_array : column_array, values, kInt, kInt,
                                           maths::find<Attributes>(attributes).base, kType);
  }

  static auto dense_matrix(int rows, int columns, void* values, int leading) {
    return temporary<cusparseDestroyDnMat>(cusparseCreateDnMat, rows, columns, leading, values, kType,
                                           CUSPARSE_ORDER_COL);
  }

  // The number of entries is not given either.
  static void to_dense(cusparseHandle_t handle, int rows, int columns, cusparseMatDescr_t attributes,
                       void* values, int* row_array, int* column_array, void* dense, int leading) {
    require(rows >= 0 && columns >= 0, "a size is negative");
    CUstream stream = maths::find<Handle>(handle).stream;
    int end = 0;
    maths::copy_bytes(stream, &end, kByColumns ? &deref(column_array) + columns : &deref(row_array) + rows,
                      sizeof end);
    cu::StreamSynchronize(stream);
    const int entry_count = end - maths::find<Attributes>(attributes).base;
    const auto from = sparse_matrix(rows, columns, attributes, entry_count, values, row_array, column_array);
    pass_on(cusparseSparseToDense(handle, from.get(), dense_matrix(rows, columns, dense, leading).get(),
                                  CUSPARSE_SPARSETODENSE_ALG_DEFAULT, nullptr));
  }

  static void to_sparse(cusparseHandle_t handle, int rows, int columns, cusparseMatDescr_t attributes,
                        void* dense, int leading, const int* /*counts*/, void* values, int* row_array,
                        int* column_array) {
    const auto from = dense_matrix(rows, columns, dense, leading);
    const auto to = sparse_matrix(rows, columns, attributes, 0, values, row_array, column_array);
    for (const auto step : {cusparseDenseToSparse_analysis, cusparseDenseToSparse_convert})
      pass_on(step(handle, from.get(), to.get(), CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, nullptr));
  }
};

}  // namespace

TRANSOM_MATHS_EXPORT_OLD(cusparseSgthr, move_entries<CUDA_R_32F, true>);
TRANSOM_MATHS_EXPORT_OLD(cusparseSsctr, scatter_entries<CUDA_R_32F>);
TRANSOM_MATHS_EXPORT_OLD(cusparseScsr2dense, Conversions<CUDA_R_32F, false>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseScsc2dense, Conversions<CUDA_R_32F, true>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseSdense2csr, Conversions<CUDA_R_32F, false>::to_sparse);
TRANSOM_MATHS_EXPORT_OLD(cusparseSdense2csc, Conversions<CUDA_R_32F, true>::to_sparse);
TRANSOM_MATHS_EXPORT_OLD(cusparseDgthr, move_entries<CUDA_R_64F, true>);
TRANSOM_MATHS_EXPORT_OLD(cusparseDsctr, scatter_entries<CUDA_R_64F>);
TRANSOM_MATHS_EXPORT_OLD(cusparseDcsr2dense, Conversions<CUDA_R_64F, false>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseDcsc2dense, Conversions<CUDA_R_64F, true>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseDdense2csr, Conversions<CUDA_R_64F, false>::to_sparse);
TRANSOM_MATHS_EXPORT_OLD(cusparseDdense2csc, Conversions<CUDA_R_64F, true>::to_sparse);
TRANSOM_MATHS_EXPORT_OLD(cusparseCgthr, move_entries<CUDA_C_32F, true>);
TRANSOM_MATHS_EXPORT_OLD(cusparseCsctr, scatter_entries<CUDA_C_32F>);
TRANSOM_MATHS_EXPORT_OLD(cusparseCcsr2dense, Conversions<CUDA_C_32F, false>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseCcsc2dense, Conversions<CUDA_C_32F, true>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseCdense2csr, Conversions<CUDA_C_32F, false>::to_sparse);
TRANSOM_MATHS_EXPORT_OLD(cusparseCdense2csc, Conversions<CUDA_C_32F, true>::to_sparse);
TRANSOM_MATHS_EXPORT_OLD(cusparseZgthr, move_entries<CUDA_C_64F, true>);
TRANSOM_MATHS_EXPORT_OLD(cusparseZsctr, scatter_entries<CUDA_C_64F>);
TRANSOM_MATHS_EXPORT_OLD(cusparseZcsr2dense, Conversions<CUDA_C_64F, false>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseZcsc2dense, Conversions<CUDA_C_64F, true>::to_dense);
TRANSOM_MATHS_EXPORT_OLD(cusparseZdense2csr, Conversions<CUDA_C_64F, false>::to_sparse);
TRANSOM_MATHS_EXPORT_OLD(cusparseZdense2csc, Conversions<CUDA_C_64F, true>::to_sparse);

}  // namespace transom::cusparse
