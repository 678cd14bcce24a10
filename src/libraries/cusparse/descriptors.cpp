// Makes, reads and changes the descriptors of vectors and matrices.
#include <cstring>

#include "libraries/common/fields.h"
#include "libraries/cusparse/objects.h"

namespace transom::cusparse {
namespace {

// These functions have no status to return, and answer with the default for a bad descriptor.
template <class Field>
Field attribute_of(cusparseMatDescr_t descriptor, Field Attributes::* field) {
  const auto* found = dynamic_cast<Attributes*>(maths::find_object(reinterpret_cast<uintptr_t>(descriptor)));
  return found != nullptr ? found->*field : Field{};
}

// Publishes a new descriptor, whose other fields the caller fills.
template <class Object, class Descriptor>
Object& describe(Descriptor* descriptor, const void* values, cudaDataType type,
                 std::initializer_list<int64_t> sizes) {
  for (const int64_t size : sizes) require(size >= 0, "a size is negative");
  maths::create<Object>(descriptor);
  auto& object = maths::find<Object>(*descriptor);
  object.values = const_cast<void*>(values);
  object.type = type;
  return object;
}

template <class Descriptor>
void create_dense_vector(Descriptor* descriptor, int64_t size, const void* values, cudaDataType type) {
  describe<DenseVector>(descriptor, values, type, {size}).size = size;
}

template <class Data>
void get_dense_vector(DenseVector& vector, int64_t* size, Data** values, cudaDataType* type) {
  deref(size) = vector.size;
  deref(values) = vector.values;
  deref(type) = vector.type;
}

template <class Descriptor>
void create_sparse_vector(Descriptor* descriptor, int64_t size, int64_t entry_count, const void* places,
                          const void* values, cusparseIndexType_t index_type, cusparseIndexBase_t base,
                          cudaDataType type) {
  const Indices checked = indices(places, base, index_type);
  auto& vector = describe<SparseVector>(descriptor, values, type, {size, entry_count});
  vector.size = size;
  vector.entry_count = entry_count;
  vector.indices = checked;
}

template <class Data>
void get_indices(const Indices& from, Data** data, cusparseIndexType_t* type) {
  deref(data) = from.data;
  deref(type) = from.is_wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
}

template <auto kField>
void get_base(maths::OwnerOf<kField>& object, cusparseIndexBase_t* base) {
  deref(base) = static_cast<cusparseIndexBase_t>((object.*kField).base);
}

template <class Data>
void get_sparse_vector(SparseVector& vector, int64_t* size, int64_t* entry_count, Data** places,
                       Data** values, cusparseIndexType_t* index_type, cusparseIndexBase_t* base,
                       cudaDataType* type) {
  deref(size) = vector.size;
  deref(entry_count) = vector.entry_count;
  get_indices(vector.indices, places, index_type);
  get_base<&SparseVector::indices>(vector, base);
  deref(values) = vector.values;
  deref(type) = vector.type;
}

template <class Descriptor>
void create_dense_matrix(Descriptor* descriptor, int64_t rows, int64_t columns, int64_t leading,
                         const void* values, cudaDataType type, cusparseOrder_t order) {
  require(order == CUSPARSE_ORDER_ROW || order == CUSPARSE_ORDER_COL, "the order is unknown");
  require(leading >= (order == CUSPARSE_ORDER_ROW ? columns : rows), "the leading dimension is too small");
  auto& matrix = describe<DenseMatrix>(descriptor, values, type, {rows, columns});
  matrix.rows = rows;
  matrix.columns = columns;
  matrix.leading = leading;
  matrix.order = order;
}

template <class Data>
void get_dense_matrix(DenseMatrix& matrix, int64_t* rows, int64_t* columns, int64_t* leading, Data** values,
                      cudaDataType* type, cusparseOrder_t* order) {
  deref(rows) = matrix.rows;
  deref(columns) = matrix.columns;
  deref(leading) = matrix.leading;
  deref(values) = matrix.values;
  deref(type) = matrix.type;
  deref(order) = matrix.order;
}

void set_dense_batch(DenseMatrix& matrix, int count, int64_t stride) {
  require(count > 0 && stride >= 0, "the batch's count or stride is out of range");
  matrix.batches = count;
  matrix.batch_stride = stride;
}

void get_dense_batch(DenseMatrix& matrix, int* count, int64_t* stride) {
  deref(count) = matrix.batches;
  deref(stride) = matrix.batch_stride;
}

template <cusparseFormat_t kFormat, class Descriptor>
void create_sparse_matrix(Descriptor* descriptor, int64_t rows, int64_t columns, int64_t entry_count,
                          const void* major, const void* minor, const void* values,
                          cusparseIndexType_t major_type, cusparseIndexType_t minor_type,
                          cusparseIndexBase_t base, cudaDataType type) {
  const Indices checked_major = indices(major, base, major_type),
                checked_minor = indices(minor, base, minor_type);
  auto& matrix = describe<SparseMatrix>(descriptor, values, type, {rows, columns, entry_count});
  matrix.format = kFormat;
  matrix.rows = rows;
  matrix.columns = columns;
  matrix.entry_count = entry_count;
  matrix.major = checked_major;
  matrix.minor = checked_minor;
}

template <class Descriptor>
void create_coo(Descriptor* descriptor, int64_t rows, int64_t columns, int64_t entry_count, const void* major,
                const void* minor, const void* values, cusparseIndexType_t index_type,
                cusparseIndexBase_t base, cudaDataType type) {
  create_sparse_matrix<CUSPARSE_FORMAT_COO>(descriptor, rows, columns, entry_count, major, minor, values,
                                            index_type, index_type, base, type);
}

void require_format(const SparseMatrix& matrix, cusparseFormat_t format) {
  require(matrix.format == format, "the matrix has another format");
}

void get_size(SparseMatrix& matrix, int64_t* rows, int64_t* columns, int64_t* entry_count) {
  deref(rows) = matrix.rows;
  deref(columns) = matrix.columns;
  deref(entry_count) = matrix.entry_count;
}

template <cusparseFormat_t kFormat, class Data>
void get_sparse_matrix(SparseMatrix& matrix, int64_t* rows, int64_t* columns, int64_t* entry_count,
                       Data** major, Data** minor, Data** values, cusparseIndexType_t* major_type,
                       cusparseIndexType_t* minor_type, cusparseIndexBase_t* base, cudaDataType* type) {
  require_format(matrix, kFormat);
  get_size(matrix, rows, columns, entry_count);
  get_indices(matrix.major, major, major_type);
  get_indices(matrix.minor, minor, minor_type);
  get_base<&SparseMatrix::minor>(matrix, base);
  deref(values) = matrix.values;
  deref(type) = matrix.type;
}

template <class Data>
void get_coo(SparseMatrix& matrix, int64_t* rows, int64_t* columns, int64_t* entry_count, Data** major,
             Data** minor, Data** values, cusparseIndexType_t* index_type, cusparseIndexBase_t* base,
             cudaDataType* type) {
  get_sparse_matrix<CUSPARSE_FORMAT_COO>(matrix, rows, columns, entry_count, major, minor, values, index_type,
                                         index_type, base, type);
}

template <cusparseFormat_t kFormat>
void set_pointers(SparseMatrix& matrix, void* major, void* minor, void* values) {
  require_format(matrix, kFormat);
  matrix.major.data = major;
  matrix.minor.data = minor;
  matrix.values = values;
}

void set_sparse_batch(SparseMatrix& matrix, int count, int64_t major_stride, int64_t entries_stride) {
  require(count > 0 && major_stride >= 0 && entries_stride >= 0,
          "the batch's count or stride is out of range");
  matrix.batches = count;
  matrix.major_batch_stride = major_stride;
  matrix.entries_batch_stride = entries_stride;
}

void set_coo_batch(SparseMatrix& matrix, int count, int64_t stride) {
  set_sparse_batch(matrix, count, stride, stride);
}

template <bool kSets>
void copy_attribute(SparseMatrix& matrix, cusparseSpMatAttribute_t attribute, void* data, size_t size) {
  require(static_cast<size_t>(attribute) < std::size(matrix.attributes), "the attribute is unknown");
  require(data != nullptr && size == sizeof(int), "the attribute's data is null, or of another size");
  std::memcpy(kSets ? &matrix.attributes[attribute] : data, kSets ? data : &matrix.attributes[attribute],
              size);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusparseCreateMatDescr, maths::create<Attributes, cusparseMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseDestroyMatDescr, destroy_descriptor<Attributes>);
TRANSOM_MATHS_API decltype(Attributes::type) cusparseGetMatType(cusparseMatDescr_t descriptor) {
  return attribute_of(descriptor, &Attributes::type);
}
TRANSOM_MATHS_EXPORT(cusparseSetMatType,
                     maths::set_choice<&Attributes::type, (CUSPARSE_MATRIX_TYPE_TRIANGULAR)>);
TRANSOM_MATHS_API decltype(Attributes::fill_mode) cusparseGetMatFillMode(cusparseMatDescr_t descriptor) {
  return attribute_of(descriptor, &Attributes::fill_mode);
}
TRANSOM_MATHS_EXPORT(cusparseSetMatFillMode,
                     maths::set_choice<&Attributes::fill_mode, (CUSPARSE_FILL_MODE_UPPER)>);
TRANSOM_MATHS_API decltype(Attributes::diagonal) cusparseGetMatDiagType(cusparseMatDescr_t descriptor) {
  return attribute_of(descriptor, &Attributes::diagonal);
}
TRANSOM_MATHS_EXPORT(cusparseSetMatDiagType,
                     maths::set_choice<&Attributes::diagonal, (CUSPARSE_DIAG_TYPE_UNIT)>);
TRANSOM_MATHS_API decltype(Attributes::base) cusparseGetMatIndexBase(cusparseMatDescr_t descriptor) {
  return attribute_of(descriptor, &Attributes::base);
}
TRANSOM_MATHS_EXPORT(cusparseSetMatIndexBase,
                     maths::set_choice<&Attributes::base, (CUSPARSE_INDEX_BASE_ONE)>);

TRANSOM_MATHS_EXPORT(cusparseDestroyDnVec, destroy_descriptor<DenseVector>);
TRANSOM_MATHS_EXPORT(cusparseDnVecSetValues, maths::set_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseDnVecGetValues, maths::get_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseConstDnVecGetValues, maths::get_field<&Values::values, const void*>);
TRANSOM_MATHS_EXPORT(cusparseDestroySpVec, destroy_descriptor<SparseVector>);
TRANSOM_MATHS_EXPORT(cusparseSpVecSetValues, maths::set_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseSpVecGetValues, maths::get_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseConstSpVecGetValues, maths::get_field<&Values::values, const void*>);
TRANSOM_MATHS_EXPORT(cusparseDestroyDnMat, destroy_descriptor<DenseMatrix>);
TRANSOM_MATHS_EXPORT(cusparseDnMatSetValues, maths::set_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseDnMatGetValues, maths::get_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseConstDnMatGetValues, maths::get_field<&Values::values, const void*>);
TRANSOM_MATHS_EXPORT(cusparseDestroySpMat, destroy_descriptor<SparseMatrix>);
TRANSOM_MATHS_EXPORT(cusparseSpMatSetValues, maths::set_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseSpMatGetValues, maths::get_field<&Values::values>);
TRANSOM_MATHS_EXPORT(cusparseConstSpMatGetValues, maths::get_field<&Values::values, const void*>);

TRANSOM_MATHS_EXPORT(cusparseCreateDnVec, create_dense_vector<cusparseDnVecDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCreateConstDnVec, create_dense_vector<cusparseConstDnVecDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseDnVecGet, get_dense_vector<void>);
TRANSOM_MATHS_EXPORT(cusparseConstDnVecGet, get_dense_vector<const void>);
TRANSOM_MATHS_EXPORT(cusparseCreateSpVec, create_sparse_vector<cusparseSpVecDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCreateConstSpVec, create_sparse_vector<cusparseConstSpVecDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseSpVecGet, get_sparse_vector<void>);
TRANSOM_MATHS_EXPORT(cusparseConstSpVecGet, get_sparse_vector<const void>);
TRANSOM_MATHS_EXPORT(cusparseCreateDnMat, create_dense_matrix<cusparseDnMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCreateConstDnMat, create_dense_matrix<cusparseConstDnMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseDnMatGet, get_dense_matrix<void>);
TRANSOM_MATHS_EXPORT(cusparseConstDnMatGet, get_dense_matrix<const void>);
TRANSOM_MATHS_EXPORT(cusparseCreateCoo, create_coo<cusparseSpMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCreateConstCoo, create_coo<cusparseConstSpMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCooGet, get_coo<void>);
TRANSOM_MATHS_EXPORT(cusparseConstCooGet, get_coo<const void>);
TRANSOM_MATHS_EXPORT(cusparseCreateCsr, create_sparse_matrix<CUSPARSE_FORMAT_CSR, cusparseSpMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCreateConstCsr,
                     create_sparse_matrix<CUSPARSE_FORMAT_CSR, cusparseConstSpMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCsrGet, get_sparse_matrix<CUSPARSE_FORMAT_CSR, void>);
TRANSOM_MATHS_EXPORT(cusparseConstCsrGet, get_sparse_matrix<CUSPARSE_FORMAT_CSR, const void>);
TRANSOM_MATHS_EXPORT(cusparseCreateCsc, create_sparse_matrix<CUSPARSE_FORMAT_CSC, cusparseSpMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCreateConstCsc,
                     create_sparse_matrix<CUSPARSE_FORMAT_CSC, cusparseConstSpMatDescr_t>);
TRANSOM_MATHS_EXPORT(cusparseCscGet, get_sparse_matrix<CUSPARSE_FORMAT_CSC, void>);
TRANSOM_MATHS_EXPORT(cusparseConstCscGet, get_sparse_matrix<CUSPARSE_FORMAT_CSC, const void>);

TRANSOM_MATHS_EXPORT(cusparseSpVecGetIndexBase, get_base<&SparseVector::indices>);
TRANSOM_MATHS_EXPORT(cusparseDnMatSetStridedBatch, set_dense_batch);
TRANSOM_MATHS_EXPORT(cusparseDnMatGetStridedBatch, get_dense_batch);
TRANSOM_MATHS_EXPORT(cusparseSpMatGetFormat, maths::get_field<&SparseMatrix::format>);
TRANSOM_MATHS_EXPORT(cusparseSpMatGetIndexBase, get_base<&SparseMatrix::minor>);
TRANSOM_MATHS_EXPORT(cusparseSpMatGetSize, get_size);
TRANSOM_MATHS_EXPORT(cusparseSpMatGetStridedBatch, maths::get_field<&SparseMatrix::batches>);
TRANSOM_MATHS_EXPORT(cusparseSpMatGetAttribute, copy_attribute<false>);
TRANSOM_MATHS_EXPORT(cusparseSpMatSetAttribute, copy_attribute<true>);
TRANSOM_MATHS_EXPORT(cusparseCsrSetStridedBatch, set_sparse_batch);
TRANSOM_MATHS_EXPORT(cusparseCooSetStridedBatch, set_coo_batch);
TRANSOM_MATHS_EXPORT(cusparseCsrSetPointers, set_pointers<CUSPARSE_FORMAT_CSR>);
TRANSOM_MATHS_EXPORT(cusparseCscSetPointers, set_pointers<CUSPARSE_FORMAT_CSC>);
TRANSOM_MATHS_EXPORT(cusparseCooSetPointers, set_pointers<CUSPARSE_FORMAT_COO>);

}  // namespace transom::cusparse
