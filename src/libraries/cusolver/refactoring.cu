#include "libraries/common/device.cuh"
#include "libraries/cusolver/refactoring.h"

namespace transom::cusolver {

TRANSOM_DEVICE void PlaceEntries::run() const {
  for (int64_t entry = maths::grid_thread(); entry < a.entry_count; entry += maths::grid_threads()) {
    const int64_t major = a.row_of(entry), minor = a.columns[entry];
    const int64_t place =
        factors.find(new_row[is_by_columns ? minor : major], new_column[is_by_columns ? major : minor]);
    if (place >= 0) factors.value<double>(place) = a.value<double>(entry);
  }
}

TRANSOM_DEVICE void PermuteRows::run() const {
  for (int64_t index = maths::grid_thread(); index < packed.size(); index += maths::grid_threads()) {
    const sparse::Place place = packed.place(index);
    double &here = packed.at<double>(place), &there = spread.at<double>({order[place.row], place.column, 0});
    (gathers ? here : there) = gathers ? there : here;
  }
}

}  // namespace transom::cusolver

TRANSOM_KERNEL(transom::cusolver::PlaceEntries);
TRANSOM_KERNEL(transom::cusolver::PermuteRows);
