#include "libraries/common/device.cuh"
#include "libraries/curand/kernels.h"

namespace transom::curand {

template <class Engine, class Distribution>
TRANSOM_DEVICE void DrawFromLanes<Engine, Distribution>::run() const {
  if (maths::grid_thread() < threads()) run_thread(maths::grid_thread());
}

template <class Word, class Distribution>
TRANSOM_DEVICE void DrawSobol<Word, Distribution>::run() const {
  for (int64_t thread = maths::grid_thread(); thread < threads(); thread += maths::grid_threads())
    run_thread(thread);
}

}  // namespace transom::curand

using namespace transom::curand;

#define TRANSOM_DISTRIBUTIONS(kernel, source, word) \
  TRANSOM_KERNEL(kernel<source, Bits<word>>);       \
  TRANSOM_KERNEL(kernel<source, Uniform<float>>);   \
  TRANSOM_KERNEL(kernel<source, Uniform<double>>);  \
  TRANSOM_KERNEL(kernel<source, Normal<float>>);    \
  TRANSOM_KERNEL(kernel<source, Normal<double>>);   \
  TRANSOM_KERNEL(kernel<source, Tabulated>);        \
  TRANSOM_KERNEL(kernel<source, RoundedNormal>)

TRANSOM_DISTRIBUTIONS(DrawFromLanes, Xorwow, uint32_t);
TRANSOM_DISTRIBUTIONS(DrawFromLanes, Mrg32k3a, uint32_t);
TRANSOM_DISTRIBUTIONS(DrawFromLanes, Philox, uint32_t);
TRANSOM_DISTRIBUTIONS(DrawSobol, uint32_t, uint32_t);
TRANSOM_DISTRIBUTIONS(DrawSobol, uint64_t, uint64_t);
