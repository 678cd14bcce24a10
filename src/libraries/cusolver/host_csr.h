// cusolverSp's handle, and its matrices on the host.
#pragma once
#define DISABLE_CUSOLVER_DEPRECATED
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusolverSp.h>

#include <vector>

#include "libraries/common/entry.h"

namespace transom::cusolver {

struct SparseHandle : maths::Object {
  cudaStream_t stream = nullptr;
};

// The descriptor belongs to whichever cuSPARSE the application has loaded.
int index_base(cusparseMatDescr_t descriptor);

// A CSR pattern whose indices have been checked.
struct HostPattern {
  HostPattern(int row_count, int column_count, int entry_count, int first_index, const int* row_starts,
              const int* column_indices);

  // Calls `visit(row, column, entry)`, all counted from zero.
  void for_each(auto visit) const {
    for (int row = 0; row < rows; ++row) {
      for (int entry = starts[row] - base; entry < starts[row + 1] - base; ++entry)
        visit(row, columns[entry] - base, entry);
    }
  }

  int rows, base;
  const int *starts, *columns;
};

// Fails unless it is a permutation.
std::vector<int> inverse_permutation(const int* permutation, int size);

}  // namespace transom::cusolver
