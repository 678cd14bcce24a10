// What cuBLASLt's products and transforms share: matrices as their layouts describe them.
#pragma once
#include "libraries/cublas/epilogue.h"
#include "libraries/cublas/lt_descriptors.h"
#include "libraries/dense/arguments.h"

namespace transom::cublas {

// A cuBLAS handle, from the other library, may stand for one of ours. Neither holds anything that we need.
inline void require_handle(cublasLtHandle_t handle) {
  if (handle == nullptr) fail_with(CUBLAS_STATUS_NOT_INITIALIZED, "the handle is null");
}

// op(M), checked.
struct LtMatrix : Operand {
  LtMatrix(const Layout& layout, const void* start, cublasOperation_t operation = CUBLAS_OP_N)
      : Operand{start,
                static_cast<Element>(layout.type),
                layout.leading,
                layout.count == 1 ? 0 : layout.batch_stride,
                static_cast<Order>(layout.order),
                layout.batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY,
                transposes(operation),
                operation == CUBLAS_OP_C},
        rows(layout.rows),
        columns(layout.columns),
        count(batch_count(layout.count)) {
    require(rows >= 0 && columns >= 0, "a dimension is negative");
    require(layout.order >= 0 && layout.order <= CUBLASLT_ORDER_COL32_2R_4R4, "an order is unknown");
    require_supported(layout.plane_offset == 0, "planar layouts are not supported");
    const int64_t tile_rows = order == Order::kTiles ? 1 : order == Order::kTuringTiles ? 8 : 32;
    const int64_t least = is_tiled()              ? 32 * align_up(rows, tile_rows)
                          : order == Order::kRows ? columns
                                                  : rows;
    require(leading >= larger<int64_t>(least, 1), "a leading dimension is too small");
    if (is_transposed) std::swap(rows, columns);
  }

  bool is_tiled() const { return order > Order::kRows; }
  // Whether a column of op(M) is contiguous.
  bool is_by_columns() const { return (order == Order::kColumns) != is_transposed; }

  template <class T>
  Matrix<T> view() const {
    Matrix<T> result{static_cast<T*>(const_cast<void*>(data)), rows, columns, place(1, 0), place(0, 1)};
    if (is_pointer_array) result.pointers = static_cast<T* const*>(data);
    return result.batch(count, batch_stride).conjugate(is_conjugated);
  }

  int64_t rows, columns, count;
};

template <class S>
void run_epilogue(CUstream stream, int64_t count, const Epilogue<S>& epilogue) {
  launch_batch(stream, cover(align_up(epilogue.rows, 32) * epilogue.columns), count, epilogue);
}

// A batch in column order, from the stream's pool. Its columns are aligned for the matrix units.
struct LtTemporary {
  LtTemporary(CUstream stream, Element type, int64_t rows, int64_t columns, int32_t count)
      : layout{.type = static_cast<cudaDataType>(type),
               .count = count,
               .rows = static_cast<uint64_t>(rows),
               .columns = static_cast<uint64_t>(columns),
               .leading = static_cast<int64_t>(align_up(larger<int64_t>(rows, 1), 4)),
               .batch_stride = layout.leading * columns},
        memory(stream, saturating_product(saturating_product(layout.leading, columns),
                                          int64_t{count} * size_of(type))) {}

  LtMatrix matrix() const { return {layout, memory.as<void>()}; }

  Layout layout;
  Scratch memory;
};

}  // namespace transom::cublas
