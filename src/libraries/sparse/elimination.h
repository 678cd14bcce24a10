// Triangular solves and factorisations without fill, which cuSPARSE and cusolverRf share.
//
// A row needs the results of others. Each block is one warp, which takes the next row from a counter and
// waits for those that it needs. They were taken earlier, so by blocks that are running.
#pragma once
#include "libraries/common/kernel.h"
#include "libraries/sparse/views.h"

namespace transom::sparse {

inline constexpr unsigned kNoZeroPivot = ~0u;

struct Elimination {
  Sparse a;              // CSR.
  unsigned* zero_pivot;  // Is lowered to the first row that has one. May be null.
  unsigned* progress;    // The counter, and then whether each row is done.
};

// x = alpha inverse(a) b, for a triangle of a, whose rows need not be sorted. x may be b.
template <class T>
struct SolveTriangle : Elimination {
  bool is_lower, is_unit, conjugates_a, conjugates_b;
  Dense b, x;
  maths::Scalar<T> alpha;
  TRANSOM_DEVICE void run() const;
};

// A pivot that is no larger than `tolerance` becomes `value`.
template <class T>
struct Boost {
  bool is_on;
  maths::Scalar<double> tolerance;
  maths::Scalar<T> value;
  unsigned* was_used;  // May be null.
};

// In place, with a unit diagonal in L.
template <class T>
struct IncompleteLu : Elimination {
  Boost<T> boost;
  TRANSOM_DEVICE void run() const;
};

// In place, in the lower triangle.
template <class T>
struct IncompleteCholesky : Elimination {
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::sparse
