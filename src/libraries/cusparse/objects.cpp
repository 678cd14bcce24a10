#include "libraries/cusparse/objects.h"

namespace transom::cusparse {

Indices indices(const void* data, cusparseIndexBase_t base, cusparseIndexType_t type) {
  require(base == CUSPARSE_INDEX_BASE_ZERO || base == CUSPARSE_INDEX_BASE_ONE,
          "the index base is not 0 or 1");
  maths::require_supported(type == CUSPARSE_INDEX_32I || type == CUSPARSE_INDEX_64I,
                           "not supported: indices of other than 32 or 64 bits");
  return {const_cast<void*>(data), type == CUSPARSE_INDEX_64I, base};
}

void require_arrays(int64_t count, std::initializer_list<const void*> arrays) {
  require(count >= 0, "a size is negative");
  for (const void* array : arrays) require(count == 0 || array != nullptr, "an array is null");
}

Dense DenseVector::view() const {
  require_arrays(size, {values});
  return {values, size, 1, 1, size};
}

Dense DenseMatrix::view() const {
  require_arrays(rows * columns, {values});
  const bool by_rows = order == CUSPARSE_ORDER_ROW;
  return {values,
          rows,
          columns,
          by_rows ? leading : 1,
          by_rows ? 1 : leading,
          batches,
          batches == 1 ? 0 : batch_stride};
}

Sparse SparseMatrix::view() const {
  require_arrays(entry_count, {major.data, minor.data, values});
  // A matrix with no entries may have no offsets either, and is then just as well a COO.
  const bool is_compressed = format != CUSPARSE_FORMAT_COO && major.data != nullptr;
  return {{is_compressed, is_by_columns() ? columns : rows, entry_count, major, minor},
          values,
          batches == 1 ? 0 : major_batch_stride,
          batches == 1 ? 0 : entries_batch_stride};
}

}  // namespace transom::cusparse
