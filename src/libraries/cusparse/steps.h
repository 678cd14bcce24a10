// Steps that several of cuSPARSE's functions take.
#pragma once
#include <optional>

#include "libraries/cusparse/objects.h"

namespace transom::cusparse {

using maths::Scratch;
using ComplexFloat = maths::Complex<float>;
using ComplexDouble = maths::Complex<double>;

inline constexpr int64_t kWarp = 32;

bool transposes(cusparseOperation_t operation);
inline bool conjugates(cusparseOperation_t operation) {
  return operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
}

Pattern legacy_pattern(bool is_compressed, int row_count, int entry_count, const int* rows,
                       const int* columns, cusparseIndexBase_t base);
Sparse legacy_csr(int row_count, int entry_count, const Attributes& attributes, const void* values,
                  const int* starts, const int* columns);
// By columns.
Dense legacy_dense(const void* values, int64_t rows, int64_t columns, int64_t leading);

// Waits for the stream.
int64_t read_index(const Handle& handle, const Indices& array, int64_t index);

void convert_rows(const Handle& handle, const Pattern& from, const Indices& to);
void move_elements(const Handle& handle, const void* packed, const void* spread, const Indices& places,
                   int64_t count, cudaDataType type, bool gathers);

// `items` has room for twice the count. Returns the half that holds the result.
SortItem* sort_items(const Handle& handle, SortItem* items, int64_t count);
// This supplies the items of both `input` and `output`.
void sort_entries(const Handle& handle, MakeSortItems input, UnpackSortItems output);

// A copy of a matrix or of its transpose, as CSR with sorted rows, in memory that the caller supplies.
struct SortedCopy : Sparse {
  static size_t bytes(int64_t rows, int64_t entry_count);

  SortedCopy(const Handle& handle, const Sparse& from, bool transposes, cudaDataType element, void* memory);
  void take_values(const Handle& handle, const void* from) const;

  cudaDataType type;
  Indices order;  // Where each entry came from.
};

// A square-block matrix as CSR. The blocks of side 1 are that already.
template <class T>
class Unblocked : public Sparse {
 public:
  Unblocked(const Handle& handle, cusparseDirection_t direction, const Sparse& blocks, int64_t side)
      : Sparse(blocks), handle_(handle) {
    require(side >= 1 && static_cast<unsigned>(direction) <= CUSPARSE_DIRECTION_COLUMN,
            "the blocks' side or direction is out of range");
    if (side == 1) return;
    row_count *= side, entry_count *= side * side;
    memory_.emplace(handle.stream, entry_count * sizeof(T) + (entry_count + row_count + 2) * sizeof(int64_t));
    rows = {memory_->as<void>(), true}, columns = rows.from(row_count + 1);
    values = columns.from(entry_count).data;
    kernel_ = {blocks, *this, side, direction == CUSPARSE_DIRECTION_ROW, false};
    handle.launch(kernel_.count(), kernel_);
  }

  void return_values() {
    kernel_.returns = true;
    if (memory_) handle_.launch(kernel_.count(), kernel_);
  }

 private:
  const Handle& handle_;
  std::optional<Scratch> memory_;
  ExpandBlocks<T> kernel_{};
};

}  // namespace transom::cusparse
