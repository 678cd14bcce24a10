#include "libraries/cusparse/steps.h"

#include "libraries/common/elements.h"
#include "support/arithmetic.h"

namespace transom::cusparse {

bool transposes(cusparseOperation_t operation) {
  require(static_cast<unsigned>(operation) <= CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE,
          "an operation is unknown");
  return operation != CUSPARSE_OPERATION_NON_TRANSPOSE;
}

Pattern legacy_pattern(bool is_compressed, int row_count, int entry_count, const int* rows,
                       const int* columns, cusparseIndexBase_t base) {
  require(row_count >= 0, "a size is negative");
  require_arrays(entry_count, {rows, columns});
  return {is_compressed, row_count, entry_count, indices(rows, base), indices(columns, base)};
}

Sparse legacy_csr(int row_count, int entry_count, const Attributes& attributes, const void* values,
                  const int* starts, const int* columns) {
  if (attributes.type != CUSPARSE_MATRIX_TYPE_GENERAL && attributes.type != CUSPARSE_MATRIX_TYPE_TRIANGULAR)
    maths::fail_with(CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED,
                     "the matrix's type is symmetric or Hermitian");
  require_arrays(row_count, {starts});
  return {legacy_pattern(true, row_count, entry_count, starts, columns, attributes.base),
          const_cast<void*>(values)};
}

Dense legacy_dense(const void* values, int64_t rows, int64_t columns, int64_t leading) {
  require(rows >= 0 && leading >= rows, "a size is negative, or the leading dimension is too small");
  require_arrays(rows * columns, {values});
  return {const_cast<void*>(values), rows, columns, 1, leading};
}

int64_t read_index(const Handle& handle, const Indices& array, int64_t index) {
  int64_t value = 0;
  maths::copy_bytes(handle.stream, &value, array.from(index).data,
                    array.is_wide ? sizeof(int64_t) : sizeof(int32_t));
  cu::StreamSynchronize(handle.stream);
  return value - array.base;
}

void convert_rows(const Handle& handle, const Pattern& from, const Indices& to) {
  const ConvertRows kernel{from, to};
  require_arrays(kernel.count(), {to.data});
  handle.launch(kernel.count(), kernel);
}

void move_elements(const Handle& handle, const void* packed, const void* spread, const Indices& places,
                   int64_t count, cudaDataType type, bool gathers) {
  const int size = size_of(static_cast<maths::Element>(type));
  maths::require_supported(size != 0, "not supported: the type of the elements");
  require_arrays(count, {packed, spread, places.data});
  handle.launch(count,
                MoveElements{static_cast<char*>(const_cast<void*>(packed)),
                             static_cast<char*>(const_cast<void*>(spread)), places, count, size, gathers});
}

SortItem* sort_items(const Handle& handle, SortItem* items, int64_t count) {
  SortItem* merged = items + count;
  for (int64_t run_length = 1; run_length < count; run_length *= 2) {
    handle.launch(count, MergeRuns{items, merged, count, run_length});
    std::swap(items, merged);
  }
  return items;
}

void sort_entries(const Handle& handle, MakeSortItems input, UnpackSortItems output) {
  const int64_t count = input.from.entry_count;
  const Scratch scratch(handle.stream, 2 * count * sizeof(SortItem));
  input.items = scratch.as<SortItem>();
  handle.launch(count, input);
  output.items = sort_items(handle, input.items, count);
  output.count = count;
  handle.launch(count, output);
}

size_t SortedCopy::bytes(int64_t rows, int64_t entry_count) {
  return (rows + 1 + 2 * entry_count) * sizeof(int) + (entry_count + 1) * sizeof(ComplexDouble);
}

SortedCopy::SortedCopy(const Handle& handle, const Sparse& from, bool transposes, cudaDataType element,
                       void* memory)
    : Sparse{{true, from.row_count, from.entry_count, {memory}, {}}, nullptr}, type(element) {
  maths::require_supported(std::max(row_count, entry_count) <= INT32_MAX,
                           "not supported: 2^31 rows or entries");
  require(memory != nullptr, "the buffer is null");
  columns = rows.from(row_count + 1), order = columns.from(entry_count);
  values = reinterpret_cast<void*>(align_up(reinterpret_cast<uintptr_t>(order.from(entry_count).data), 16));
  // Each entry's row lies where its value will.
  const Pattern sorted{false, row_count, entry_count, {values}, columns};
  sort_entries(handle, {.from = from, .transposes = transposes},
               {.rows = sorted.rows, .columns = columns, .tags = static_cast<int*>(order.data)});
  convert_rows(handle, sorted, rows);
  take_values(handle, from.values);
}

void SortedCopy::take_values(const Handle& handle, const void* from) const {
  move_elements(handle, values, from, order, entry_count, type, true);
}

}  // namespace transom::cusparse
