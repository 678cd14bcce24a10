#pragma once
#include "libraries/common/kernel.h"
#include "libraries/cusparse/views.h"

namespace transom::cusparse {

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
