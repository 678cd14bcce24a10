#pragma once
#include "libraries/common/kernel.h"
#include "libraries/sparse/views.h"

namespace transom::cusparse {

using namespace sparse;
using maths::Scalar;

// c = alpha a b + beta c, where a or b may be conjugated.
template <class T>
struct Product {
  Sparse a;
  Dense b, c;
  Scalar<T> alpha, beta;
  bool conjugates_a, conjugates_b;
};

// A team of threads, a power of two up to a warp, sums each element of c.
template <class T>
struct MultiplyByRows : Product<T> {
  int team;
  TRANSOM_DEVICE void run() const;
};

// Adds to c atomically, with a thread for each entry and column. It leaves beta to Scale.
template <class T>
struct MultiplyByEntries : Product<T> {
  bool transposes_a;
  TRANSOM_DEVICE void run() const;
};

// c = alpha a b + beta c, only at c's entries, with a warp for each.
template <class T>
struct SampleProduct {
  Dense a, b;
  Sparse c;
  int64_t batches;
  Scalar<T> alpha, beta;
  bool conjugates_a, conjugates_b;
  TRANSOM_DEVICE void run() const;
};

// c += alpha a b, where c has all the entries that this needs. A warp has a row.
template <class T>
struct MultiplySparse {
  Sparse a, b, c;
  Scalar<T> alpha;
  TRANSOM_DEVICE void run() const;
};

// c = alpha a + beta b, with a thread for each row. Without values, it leaves their counts in c's starts.
template <class T>
struct AddSparse {
  Sparse a, b, c;
  Scalar<T> alpha, beta;
  TRANSOM_DEVICE void run() const;
};

// Gaussian elimination with row exchanges, with a thread for each column of x. The bands have a column for
// each.
template <class T>
struct SolveTridiagonal {
  Dense below, diagonal, above, x;
  Dense upper;  // Room for U's three bands, as a batch.
  TRANSOM_DEVICE void run() const;
};

// A factor of zero clears even NaNs.
template <class T>
struct Scale {
  Dense matrix;
  Scalar<T> factor;
  TRANSOM_DEVICE void run() const;
};

template <class T>
struct Expand {
  Sparse from;
  Dense to;
  TRANSOM_DEVICE void run() const;
};

// A warp for each row finds the elements that exceed `tolerance`: those of `dense`, or if it has no rows,
// those of `sparse`. With `counts` it counts them. Otherwise it writes them to `to`, each row's from its
// `starts`.
template <class T>
struct Compress {
  Dense dense;
  Sparse sparse;
  maths::Real<T> tolerance;
  Indices counts, starts;
  Sparse to;

  constexpr int64_t row_count() const { return dense.rows != 0 ? dense.rows : sparse.row_count; }
  TRANSOM_DEVICE void run() const;
};

// One block turns counts into where each row starts, with the total last. The arrays may be the same.
struct Accumulate {
  Indices counts, starts;
  int64_t count;
  TRANSOM_DEVICE void run() const;
};

// Gives the rows of a pattern in the other format.
struct ConvertRows {
  Pattern from;
  Indices to;

  constexpr int64_t count() const { return from.is_compressed ? from.entry_count : from.row_count + 1; }
  TRANSOM_DEVICE void run() const;
};

// Copies a matrix of square blocks to CSR, or its values back.
template <class T>
struct ExpandBlocks {
  Sparse blocks, to;
  int64_t side;
  bool is_by_rows, returns;

  constexpr int64_t count() const { return to.entry_count + to.row_count + 1; }
  TRANSOM_DEVICE void run() const;
};

// Lowers `first` to the first row that has no entry on the diagonal, times `scale`.
struct FindMissingDiagonal {
  Pattern a;
  int64_t scale;
  unsigned* first;
  TRANSOM_DEVICE void run() const;
};

struct CopyIndices {
  Indices from, to;
  int64_t count;
  TRANSOM_DEVICE void run() const;
};

// Replaces the values that lie on the diagonal.
template <class T>
struct SetDiagonal {
  Sparse a;
  const T* values;
  TRANSOM_DEVICE void run() const;
};

struct Enumerate {
  int* out;
  int64_t count;
  TRANSOM_DEVICE void run() const;
};

// packed[i] = spread[indices[i]], or the reverse.
struct MoveElements {
  char *packed, *spread;
  Indices indices;
  int64_t count;
  int size;
  bool gathers;
  TRANSOM_DEVICE void run() const;
};

// Entries sort by row and then column.
struct SortItem {
  int row, column, tag;
};

// Without tags, each entry's is its number.
struct MakeSortItems {
  Pattern from;
  const int* tags;
  bool transposes;
  SortItem* items;
  TRANSOM_DEVICE void run() const;
};

// For each entry of a, counts its products with those of b. With `items`, it lists their places instead.
struct ListProducts {
  Pattern a, b;
  Indices starts;
  SortItem* items;
  TRANSOM_DEVICE void run() const;
};

// Marks with 1 each sorted item that differs from the last. With `to`, it writes those where `places` says.
struct KeepDistinct {
  const SortItem* items;
  int64_t count;
  Indices places;
  Pattern to;
  TRANSOM_DEVICE void run() const;
};

// Merges neighbouring sorted runs, stably: each item finds its own place by a binary search.
struct MergeRuns {
  const SortItem* from;
  SortItem* to;
  int64_t count, run_length;
  TRANSOM_DEVICE void run() const;
};

// Any of the outputs may be null.
struct UnpackSortItems {
  const SortItem* items;
  int64_t count;
  Indices rows, columns;
  int* tags;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cusparse
