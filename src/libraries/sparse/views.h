// Matrices as kernels see them.
#pragma once
#include "libraries/common/numbers.h"

namespace transom::sparse {

// An array of indices of either width, read and written as if they counted from zero.
struct Indices {
  void* data = nullptr;
  bool is_wide = false;
  int base = 0;

  constexpr int64_t operator[](int64_t index) const {
    return (is_wide ? static_cast<int64_t*>(data)[index] : static_cast<int32_t*>(data)[index]) - base;
  }

  constexpr void set(int64_t index, int64_t value) const {
    if (is_wide) {
      static_cast<int64_t*>(data)[index] = value + base;
    } else {
      static_cast<int32_t*>(data)[index] = value + base;
    }
  }

  constexpr Indices from(int64_t index) const {
    return {static_cast<char*>(data) + index * (is_wide ? 8 : 4), is_wide, base};
  }
};

// The first index below `count` for which `is_past` holds, or else `count`.
constexpr int64_t first_where(int64_t count, auto is_past) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = (low + count) / 2;
    if (is_past(middle)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// CSR or COO. A CSC matrix is the CSR of its transpose.
struct Pattern {
  bool is_compressed;
  int64_t row_count, entry_count;
  Indices rows;  // Where each row starts, or else each entry's row.
  Indices columns;

  // COO must be sorted by row for this.
  constexpr int64_t start_of(int64_t row) const {
    return is_compressed ? rows[row]
                         : first_where(entry_count, [&](int64_t entry) { return rows[entry] >= row; });
  }

  // The row's first entry that is not left of `column`. Only for CSR with sorted rows, as is find().
  constexpr int64_t first_from(int64_t row, int64_t column) const {
    const int64_t start = rows[row];
    return start +
           first_where(rows[row + 1] - start, [&](int64_t k) { return columns[start + k] >= column; });
  }

  // Negative if there is no such entry.
  constexpr int64_t find(int64_t row, int64_t column) const {
    const int64_t entry = first_from(row, column);
    return entry < rows[row + 1] && columns[entry] == column ? entry : -1;
  }

  constexpr int64_t row_of(int64_t entry) const {
    return is_compressed ? first_where(row_count, [&](int64_t row) { return rows[row + 1] > entry; })
                         : rows[entry];
  }
};

struct Sparse : Pattern {
  void* values;
  int64_t rows_batch_stride = 0, entries_batch_stride = 0;

  template <class T>
  constexpr T& value(int64_t entry, int64_t batch = 0) const {
    return static_cast<T*>(values)[batch * entries_batch_stride + entry];
  }

  constexpr Pattern pattern(int64_t batch) const {
    return {is_compressed, row_count, entry_count, rows.from(batch * rows_batch_stride),
            columns.from(batch * entries_batch_stride)};
  }
};

struct Place {
  int64_t row, column, batch;
};

struct Dense {
  void* values;
  int64_t rows, columns, row_stride, column_stride;
  int64_t batches = 1, batch_stride = 0;

  constexpr int64_t size() const { return rows * columns * batches; }
  constexpr Dense transposed() const {
    return {values, columns, rows, column_stride, row_stride, batches, batch_stride};
  }

  template <class T>
  constexpr T& at(const Place& place) const {
    return static_cast<T*>(
        values)[place.row * row_stride + place.column * column_stride + place.batch * batch_stride];
  }

  // Numbers the elements in the order of memory.
  constexpr Place place(int64_t index) const {
    if (columns == 1 && batches == 1) return {index, 0, 0};
    const int64_t batch = index / (rows * columns), within = index % (rows * columns);
    return row_stride < column_stride ? Place{within % rows, within / rows, batch}
                                      : Place{within / columns, within % columns, batch};
  }
};

}  // namespace transom::sparse
