// Conversions between dense, CSR, CSC and COO matrices, and the sorting and moving that go with them.
#include <bit>

#include "libraries/cusparse/steps.h"

namespace transom::cusparse {
namespace {

template <bool kFromCsr>
void convert_legacy_rows(Handle& handle, const int* from, int entry_count, int row_count, int* to,
                         cusparseIndexBase_t base) {
  convert_rows(handle, legacy_pattern(kFromCsr, row_count, entry_count, from, from, base), indices(to, base));
}

void move_vector(const Handle& handle, const SparseVector& packed, const DenseVector& spread, bool gathers) {
  require(packed.type == spread.type && packed.size <= spread.size,
          "the vectors' types or sizes do not agree");
  move_elements(handle, packed.values, spread.values, packed.indices, packed.entry_count, packed.type,
                gathers);
}

void gather(Handle& handle, DenseVector& from, SparseVector& to) { move_vector(handle, to, from, true); }
void scatter(Handle& handle, SparseVector& from, DenseVector& to) { move_vector(handle, from, to, false); }

void identity_permutation(Handle& handle, int count, int* permutation) {
  require_arrays(count, {permutation});
  handle.launch(count, Enumerate{permutation, count});
}

template <bool kByColumn>
void sort_coo(Handle& handle, int, int, int entry_count, int* rows, int* columns, int* permutation, void*) {
  if (kByColumn) std::swap(rows, columns);
  const Pattern pattern = legacy_pattern(false, 0, entry_count, rows, columns, CUSPARSE_INDEX_BASE_ZERO);
  sort_entries(handle, {pattern, permutation},
               {.rows = pattern.rows, .columns = pattern.columns, .tags = permutation});
}

template <bool kByColumn>
void sort_compressed(Handle& handle, int rows, int columns, int entry_count, Attributes& attributes,
                     const int* starts, int* minor, int* permutation, void*) {
  const Pattern pattern =
      legacy_pattern(true, kByColumn ? columns : rows, entry_count, starts, minor, attributes.base);
  sort_entries(handle, {pattern, permutation}, {.columns = pattern.columns, .tags = permutation});
}

void csr_to_csc(Handle& handle, int rows, int columns, int entry_count, const void* values, const int* starts,
                const int* minor, void* new_values, int* new_starts, int* new_minor, cudaDataType type,
                cusparseAction_t action, cusparseIndexBase_t base, cusparseCsr2CscAlg_t, void*) {
  const Pattern from = legacy_pattern(true, rows, entry_count, starts, minor, base);
  const Scratch major(handle.stream, entry_count * sizeof(int)),
      order(handle.stream, entry_count * sizeof(int));
  const Pattern sorted = legacy_pattern(false, columns, entry_count, major.as<int>(), new_minor, base);
  sort_entries(handle, {.from = from, .transposes = true},
               {.rows = sorted.rows, .columns = sorted.columns, .tags = order.as<int>()});
  convert_rows(handle, sorted, indices(new_starts, base));
  if (action == CUSPARSE_ACTION_NUMERIC)
    move_elements(handle, new_values, values, {order.as<int>()}, entry_count, type, true);
}

// The dense matrix, turned so that its rows are those of the sparse one's view.
Dense matching_view(const DenseMatrix& dense, const SparseMatrix& sparse) {
  require(dense.rows == sparse.rows && dense.columns == sparse.columns && dense.type == sparse.type,
          "the matrices' sizes or types do not agree");
  maths::require_supported(dense.batches == 1 && sparse.batches == 1, "not supported: converting a batch");
  return sparse.is_by_columns() ? dense.view().transposed() : dense.view();
}

void sparse_to_dense(Handle& handle, SparseMatrix& from, DenseMatrix& to, cusparseSparseToDenseAlg_t, void*) {
  const Dense dense = matching_view(to, from);
  with_type(from.type, [&]<class T>(T) {
    const Expand<T> expand{from.view(), dense};
    handle.launch(dense.size(), Scale<T>{dense, {T{}}});
    handle.launch(from.entry_count, expand);
  });
}

template <class T>
void find_starts(const Handle& handle, Compress<T> kernel, const Indices& counts, const Indices& starts) {
  kernel.counts = counts;
  handle.launch(kernel.row_count() * kWarp, kernel);
  handle.launch(maths::kBlockSize, Accumulate{counts, starts, kernel.row_count()});
}

// Calls `body` with the kernel that converts, and its starts found: in `to` if that has an array for them.
void with_starts(const Handle& handle, const DenseMatrix& from, const SparseMatrix& to, auto body) {
  const Dense dense = matching_view(from, to);
  const bool has_array = to.format != CUSPARSE_FORMAT_COO && to.major.data != nullptr;
  const Scratch scratch(handle.stream, has_array ? 0 : (dense.rows + 1) * sizeof(int64_t));
  with_type(from.type, [&]<class T>(T) {
    const Compress<T> kernel{.dense = dense,
                             .starts = has_array ? to.major : Indices{scratch.as<void>(), true}};
    find_starts(handle, kernel, kernel.starts, kernel.starts);
    body(kernel);
  });
}

void count_entries(Handle& handle, DenseMatrix& from, SparseMatrix& to, cusparseDenseToSparseAlg_t, void*) {
  with_starts(handle, from, to, [&](const auto& kernel) {
    to.entry_count = read_index(handle, kernel.starts, kernel.row_count());
  });
}

void dense_to_sparse(Handle& handle, DenseMatrix& from, SparseMatrix& to, cusparseDenseToSparseAlg_t, void*) {
  with_starts(handle, from, to, [&](auto kernel) {
    kernel.to = to.view();
    if (to.entry_count != 0) handle.launch(kernel.row_count() * kWarp, kernel);
  });
}

template <class T>
void count_per_row(const Handle& handle, const Compress<T>& kernel, int* counts, int* total) {
  require_arrays(kernel.row_count(), {counts});
  const Scratch starts(handle.stream, (kernel.row_count() + 1) * sizeof(int));
  find_starts(handle, kernel, {counts}, {starts.as<int>()});
  handle.give(total, starts.as<int>() + kernel.row_count());
}

template <class T>
void count_dense(Handle& handle, cusparseDirection_t direction, int rows, int columns, Attributes&,
                 const T* values, int leading, int* counts, int* total) {
  const Dense dense = legacy_dense(values, rows, columns, leading);
  count_per_row(handle,
                Compress<T>{.dense = direction == CUSPARSE_DIRECTION_ROW ? dense : dense.transposed()},
                counts, total);
}

// Only a complex tolerance's real part counts.
template <class T, class Tolerance>
Compress<T> pruning(int rows, const Attributes& attributes, const T* values, const int* starts,
                    const int* columns, Tolerance tolerance) {
  require_arrays(rows, {starts});
  const auto limit = maths::real(std::bit_cast<T>(tolerance));
  require(limit >= 0, "the tolerance is negative");
  const Pattern pattern{true, rows, 0, indices(starts, attributes.base), indices(columns, attributes.base)};
  return {.sparse = {pattern, const_cast<T*>(values)}, .tolerance = limit};
}

template <class T, class Tolerance>
void count_pruned(Handle& handle, int rows, Attributes& attributes, const T* values, const int* starts,
                  int* counts, int* total, Tolerance tolerance) {
  count_per_row(handle, pruning(rows, attributes, values, starts, nullptr, tolerance), counts, total);
}

template <class T, class Tolerance>
void prune(Handle& handle, int rows, int, Attributes& attributes, const T* values, const int* columns,
           const int* starts, int entry_count, const int* counts, T* new_values, int* new_columns,
           int* new_starts, Tolerance tolerance) {
  Compress<T> kernel = pruning(rows, attributes, values, starts, columns, tolerance);
  require_arrays(entry_count, {values, columns});
  require_arrays(rows, {counts});
  kernel.starts = indices(&deref(new_starts), attributes.base);
  kernel.to = {{true, rows, 0, kernel.starts, indices(new_columns, attributes.base)}, new_values};
  handle.launch(maths::kBlockSize, Accumulate{{const_cast<int*>(counts)}, kernel.starts, rows});
  handle.launch(rows * kWarp, kernel);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseXcsr2coo, convert_legacy_rows<true>);
TRANSOM_MATHS_EXPORT(cusparseXcoo2csr, convert_legacy_rows<false>);
TRANSOM_MATHS_EXPORT(cusparseCsr2cscEx2, csr_to_csc);
TRANSOM_MATHS_EXPORT(cusparseSparseToDense, sparse_to_dense);
TRANSOM_MATHS_EXPORT(cusparseDenseToSparse_analysis, count_entries);
TRANSOM_MATHS_EXPORT(cusparseDenseToSparse_convert, dense_to_sparse);
TRANSOM_MATHS_EXPORT(cusparseGather, gather);
TRANSOM_MATHS_EXPORT(cusparseScatter, scatter);
TRANSOM_MATHS_EXPORT(cusparseCreateIdentityPermutation, identity_permutation);
TRANSOM_MATHS_EXPORT(cusparseXcoosortByRow, sort_coo<false>);
TRANSOM_MATHS_EXPORT(cusparseXcoosortByColumn, sort_coo<true>);
TRANSOM_MATHS_EXPORT(cusparseXcsrsort, sort_compressed<false>);
TRANSOM_MATHS_EXPORT(cusparseXcscsort, sort_compressed<true>);
TRANSOM_PREPARATION(cusparseCsr2cscEx2_bufferSize);
TRANSOM_PREPARATION(cusparseSparseToDense_bufferSize);
TRANSOM_PREPARATION(cusparseDenseToSparse_bufferSize);
TRANSOM_PREPARATION(cusparseXcoosort_bufferSizeExt);
TRANSOM_PREPARATION(cusparseXcsrsort_bufferSizeExt);
TRANSOM_PREPARATION(cusparseXcscsort_bufferSizeExt);

TRANSOM_MATHS_EXPORT(cusparseSnnz, count_dense<float>);
TRANSOM_MATHS_EXPORT(cusparseSnnz_compress, count_pruned<float, float>);
TRANSOM_MATHS_EXPORT(cusparseScsr2csr_compress, prune<float, float>);
TRANSOM_MATHS_EXPORT(cusparseDnnz, count_dense<double>);
TRANSOM_MATHS_EXPORT(cusparseDnnz_compress, count_pruned<double, double>);
TRANSOM_MATHS_EXPORT(cusparseDcsr2csr_compress, prune<double, double>);
TRANSOM_MATHS_EXPORT(cusparseCnnz, count_dense<maths::Complex<float> >);
TRANSOM_MATHS_EXPORT(cusparseCnnz_compress, count_pruned<maths::Complex<float>, cuComplex>);
TRANSOM_MATHS_EXPORT(cusparseCcsr2csr_compress, prune<maths::Complex<float>, cuComplex>);
TRANSOM_MATHS_EXPORT(cusparseZnnz, count_dense<maths::Complex<double> >);
TRANSOM_MATHS_EXPORT(cusparseZnnz_compress, count_pruned<maths::Complex<double>, cuDoubleComplex>);
TRANSOM_MATHS_EXPORT(cusparseZcsr2csr_compress, prune<maths::Complex<double>, cuDoubleComplex>);

}  // namespace transom::cusparse
