#include "libraries/common/elements.cuh"
#include "libraries/cufft/staging.h"

namespace transom::cufft {

template <class T>
TRANSOM_DEVICE void Convert<T>::run() const {
  for (int64_t index = maths::grid_thread(); index < extent.size(); index += maths::grid_threads()) {
    const int64_t first = extent.offset(index) * reals;
    for (int64_t place = first; place < first + reals; ++place)
      maths::store(to_type, to, place, maths::load<T>(from_type, from, place));
  }
}

}  // namespace transom::cufft

TRANSOM_KERNEL(transom::cufft::Convert<float>);
TRANSOM_KERNEL(transom::cufft::Convert<double>);
