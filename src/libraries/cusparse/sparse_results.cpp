// Sums and products of two sparse matrices. Each finds the result's pattern first, and then its values.
#include "libraries/common/device_memory.h"
#include "libraries/common/fields.h"
#include "libraries/cusparse/steps.h"

namespace transom::cusparse {
namespace {

void count_sum(Handle& handle, int rows, int, Attributes& of_a, int a_count, const int* a_starts,
               const int* a_columns, Attributes& of_b, int b_count, const int* b_starts, const int* b_columns,
               Attributes& of_c, int* c_starts, int* total, void*) {
  const Scratch scratch(handle.stream, (rows + 1) * sizeof(int));
  const Indices counts{scratch.as<int>()};
  handle.launch(rows, AddSparse<float>{legacy_csr(rows, a_count, of_a, nullptr, a_starts, a_columns),
                                       legacy_csr(rows, b_count, of_b, nullptr, b_starts, b_columns),
                                       {{true, rows, 0, counts}}});
  handle.launch(maths::kBlockSize, Accumulate{counts, indices(&deref(c_starts), of_c.base), rows});
  handle.launch(maths::kBlockSize, Accumulate{counts, counts, rows});
  handle.give(total, scratch.as<int>() + rows);
}

template <class T>
void add(Handle& handle, int rows, int, const T* alpha, Attributes& of_a, int a_count, const T* a_values,
         const int* a_starts, const int* a_columns, const T* beta, Attributes& of_b, int b_count,
         const T* b_values, const int* b_starts, const int* b_columns, Attributes& of_c, T* c_values,
         int* c_starts, int* c_columns, void*) {
  if (a_count == 0 && b_count == 0) return;
  require_arrays(a_count, {a_values, c_values, c_columns});
  require_arrays(b_count, {b_values, c_values, c_columns});
  handle.launch(rows, AddSparse<T>{legacy_csr(rows, a_count, of_a, a_values, a_starts, a_columns),
                                   legacy_csr(rows, b_count, of_b, b_values, b_starts, b_columns),
                                   legacy_csr(rows, 0, of_c, c_values, c_starts, c_columns),
                                   handle.scalar<T>(alpha), handle.scalar<T>(beta)});
}

// What SpGEMM keeps between its stages.
struct ProductPattern : maths::Object {
  int64_t product_count = 0;
  maths::DeviceMemory memory;
  std::optional<Pattern> entries;  // Sorted COO.
};

struct Operands {
  Operands(cusparseOperation_t on_a, cusparseOperation_t on_b, const SparseMatrix& left,
           const SparseMatrix& right, const SparseMatrix& result)
      : a(left.view()), b(right.view()) {
    for (const SparseMatrix* each : {&left, &right, &result})
      maths::require_supported(each->format == CUSPARSE_FORMAT_CSR && each->type == result.type &&
                                   each->batches == 1 && std::max(each->rows, each->columns) <= INT32_MAX,
                               "not supported: SpGEMM of other than single CSR matrices of one type");
    maths::require_supported(!transposes(on_a) && !transposes(on_b),
                             "not supported, as in cuSPARSE: transposing in SpGEMM");
    require(left.rows == result.rows && right.columns == result.columns && left.columns == right.rows,
            "the operands' sizes do not agree");
    if (b.entry_count == 0) a.entry_count = 0;
  }

  // Also leaves, in `starts`, where the products of each entry of a begin.
  int64_t count_products(const Handle& handle, const Indices& starts) const {
    handle.launch(a.entry_count, ListProducts{a, b, starts, nullptr});
    handle.launch(maths::kBlockSize, Accumulate{starts, starts, a.entry_count});
    return read_index(handle, starts, a.entry_count);
  }

  Sparse a, b;
};

// A stage is called twice: without a buffer, it only gives a size.
bool only_asks(size_t* size, const void* buffer) {
  if (buffer == nullptr) out(size).set(16);
  return buffer == nullptr;
}

void estimate_reusable(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, SparseMatrix& a,
                       SparseMatrix& b, SparseMatrix& c, cusparseSpGEMMAlg_t, ProductPattern& pattern,
                       size_t* size, void* buffer) {
  const Operands operands(on_a, on_b, a, b, c);
  if (only_asks(size, buffer)) return;
  const Scratch starts(handle.stream, (a.entry_count + 1) * sizeof(int64_t));
  pattern.product_count = operands.count_products(handle, {starts.as<void>(), true});
}

// Lists the place of every product, sorts them, and keeps one of each.
void find_pattern(const Handle& handle, const Operands& operands, SparseMatrix& c, ProductPattern& pattern) {
  const Scratch starts(handle.stream, (operands.a.entry_count + 1) * sizeof(int64_t));
  const int64_t count = operands.count_products(handle, {starts.as<void>(), true});
  const Scratch items(handle.stream, 2 * count * sizeof(SortItem)),
      places(handle.stream, (count + 1) * sizeof(int64_t));
  if (count != 0)
    handle.launch(operands.a.entry_count,
                  ListProducts{operands.a, operands.b, {starts.as<void>(), true}, items.as<SortItem>()});
  KeepDistinct keep{sort_items(handle, items.as<SortItem>(), count), count, {places.as<void>(), true}, {}};
  handle.launch(count, keep);
  handle.launch(maths::kBlockSize, Accumulate{keep.places, keep.places, count});
  const int64_t distinct = read_index(handle, keep.places, count);
  if (distinct > INT32_MAX && !c.major.is_wide)
    maths::fail_with(CUSPARSE_STATUS_INSUFFICIENT_RESOURCES,
                     "the product has too many entries for 32-bit offsets");
  pattern.memory = maths::DeviceMemory(2 * distinct * sizeof(int));
  int* const rows = pattern.memory.as<int>();
  pattern.entries = keep.to = {false, c.rows, distinct, {rows}, {rows + distinct}};
  handle.launch(count, keep);
  c.entry_count = distinct;
}

void count_reusable(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, SparseMatrix& a,
                    SparseMatrix& b, SparseMatrix& c, cusparseSpGEMMAlg_t, ProductPattern& pattern,
                    size_t* size, void* buffer, size_t* second_size, void* second, size_t* third_size,
                    void* third) {
  const Operands operands(on_a, on_b, a, b, c);
  only_asks(second_size, second), only_asks(third_size, third);
  if (!only_asks(size, buffer)) find_pattern(handle, operands, c, pattern);
}

void write_pattern(const Handle& handle, const SparseMatrix& c, const ProductPattern& pattern) {
  if (!pattern.entries || pattern.entries->entry_count != c.entry_count)
    maths::fail_with(CUSPARSE_STATUS_INVALID_VALUE, "this product's pattern has not been computed");
  require_arrays(c.entry_count, {c.minor.data});
  convert_rows(handle, *pattern.entries, c.major);
  handle.launch(c.entry_count, CopyIndices{pattern.entries->columns, c.minor, c.entry_count});
}

void copy_reusable(Handle& handle, cusparseOperation_t, cusparseOperation_t, SparseMatrix&, SparseMatrix&,
                   SparseMatrix& c, cusparseSpGEMMAlg_t, ProductPattern& pattern, size_t* size,
                   void* buffer) {
  if (!only_asks(size, buffer)) write_pattern(handle, c, pattern);
}

void find_values(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* alpha,
                 SparseMatrix& a, SparseMatrix& b, const void* beta, SparseMatrix& c, cudaDataType type,
                 cusparseSpGEMMAlg_t, ProductPattern&) {
  const Operands operands(on_a, on_b, a, b, c);
  maths::require_supported(type == c.type, "not supported: operands of another type than the computation");
  with_type(type, [&]<class T>(T) {
    const Sparse result = c.view();
    if (c.entry_count == 0) return;
    handle.launch(c.entry_count, Scale<T>{{c.values, c.entry_count, 1, 1, 0}, handle.scalar<T>(beta)});
    handle.launch(c.rows * kWarp, MultiplySparse<T>{operands.a, operands.b, result, handle.scalar<T>(alpha)});
  });
}

void estimate_work(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void*,
                   SparseMatrix& a, SparseMatrix& b, const void*, SparseMatrix& c, cudaDataType,
                   cusparseSpGEMMAlg_t algorithm, ProductPattern& pattern, size_t* size, void* buffer) {
  estimate_reusable(handle, on_a, on_b, a, b, c, algorithm, pattern, size, buffer);
}

void estimate_memory(Handle&, cusparseOperation_t, cusparseOperation_t, const void*, SparseMatrix&,
                     SparseMatrix&, const void*, SparseMatrix&, cudaDataType, cusparseSpGEMMAlg_t,
                     ProductPattern&, float, size_t* size, void* buffer, size_t* size_to_compute) {
  if (!only_asks(size, buffer)) out(size_to_compute).set(16);
}

void compute(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void*, SparseMatrix& a,
             SparseMatrix& b, const void*, SparseMatrix& c, cudaDataType, cusparseSpGEMMAlg_t,
             ProductPattern& pattern, size_t* size, void* buffer) {
  const Operands operands(on_a, on_b, a, b, c);
  if (!only_asks(size, buffer)) find_pattern(handle, operands, c, pattern);
}

void copy(Handle& handle, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* alpha,
          SparseMatrix& a, SparseMatrix& b, const void* beta, SparseMatrix& c, cudaDataType type,
          cusparseSpGEMMAlg_t algorithm, ProductPattern& pattern) {
  write_pattern(handle, c, pattern);
  find_values(handle, on_a, on_b, alpha, a, b, beta, c, type, algorithm, pattern);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseXcsrgeam2Nnz, count_sum);
TRANSOM_MATHS_EXPORT(cusparseScsrgeam2, add<float>);
TRANSOM_MATHS_EXPORT(cusparseDcsrgeam2, add<double>);
TRANSOM_MATHS_EXPORT(cusparseCcsrgeam2, add<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusparseZcsrgeam2, add<ComplexDouble>);
TRANSOM_PREPARATION(cusparseScsrgeam2_bufferSizeExt);
TRANSOM_PREPARATION(cusparseDcsrgeam2_bufferSizeExt);
TRANSOM_PREPARATION(cusparseCcsrgeam2_bufferSizeExt);
TRANSOM_PREPARATION(cusparseZcsrgeam2_bufferSizeExt);

TRANSOM_MATHS_EXPORT(cusparseSpGEMM_createDescr, maths::create<ProductPattern, cusparseSpGEMMDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseSpGEMM_destroyDescr, destroy_descriptor<ProductPattern>);
TRANSOM_MATHS_EXPORT(cusparseSpGEMM_workEstimation, estimate_work);
TRANSOM_MATHS_EXPORT(cusparseSpGEMM_getNumProducts, maths::get_field<&ProductPattern::product_count>);
TRANSOM_MATHS_EXPORT(cusparseSpGEMM_estimateMemory, estimate_memory);
TRANSOM_MATHS_EXPORT(cusparseSpGEMM_compute, compute);
TRANSOM_MATHS_EXPORT(cusparseSpGEMM_copy, copy);
TRANSOM_MATHS_EXPORT(cusparseSpGEMMreuse_workEstimation, estimate_reusable);
TRANSOM_MATHS_EXPORT(cusparseSpGEMMreuse_nnz, count_reusable);
TRANSOM_MATHS_EXPORT(cusparseSpGEMMreuse_copy, copy_reusable);
TRANSOM_MATHS_EXPORT(cusparseSpGEMMreuse_compute, find_values);

}  // namespace transom::cusparse
