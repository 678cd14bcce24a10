#pragma once
#include "libraries/common/kernel.h"
#include "libraries/sparse/views.h"

namespace transom::cusolver {

// Copies each entry of a to where it lies in the factors.
struct PlaceEntries {
  sparse::Sparse a, factors;
  const int *new_row, *new_column;
  bool is_by_columns;
  TRANSOM_DEVICE void run() const;
};

// Row i of `packed` is row order[i] of `spread`.
struct PermuteRows {
  sparse::Dense packed, spread;
  const int* order;
  bool gathers;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cusolver
