#include "libraries/common/device.cuh"
#include "libraries/curand/kernels.h"

namespace transom::curand {

template <class Engine, class Distribution>
TRANSOM_DEVICE void DrawFromLanes<Engine, Distribution>::run() const {
  if (maths::grid_thread() < threads()) run_thread(maths::grid_thread());
}

template <class Distribution>
TRANSOM_DEVICE void DrawFromTwisters<Distribution>::run() const {
  if (maths::grid_thread() < threads()) run_thread(maths::grid_thread());
}

template <class Word, class Distribution>
TRANSOM_DEVICE void DrawSobol<Word, Distribution>::run() const {
  for (int64_t thread = maths::grid_thread(); thread < threads(); thread += maths::grid_threads())
    run_thread(thread);
}

}  // namespace transom::curand

using namespace transom::curand;

// The last argument is the kernel's name, as far as its distribution.
// clang-format off
#define TRANSOM_DISTRIBUTIONS(word, ...)        \
  TRANSOM_KERNEL(__VA_ARGS__ Bits<word>>);      \
  TRANSOM_KERNEL(__VA_ARGS__ Uniform<float>>);  \
  TRANSOM_KERNEL(__VA_ARGS__ Uniform<double>>); \
  TRANSOM_KERNEL(__VA_ARGS__ Normal<float>>);   \
  TRANSOM_KERNEL(__VA_ARGS__ Normal<double>>);  \
  TRANSOM_KERNEL(__VA_ARGS__ Tabulated>);       \
  TRANSOM_KERNEL(__VA_ARGS__ RoundedNormal>)

TRANSOM_DISTRIBUTIONS(uint32_t, DrawFromLanes<Xorwow,);
TRANSOM_DISTRIBUTIONS(uint32_t, DrawFromLanes<Mrg32k3a,);
TRANSOM_DISTRIBUTIONS(uint32_t, DrawFromLanes<Philox,);
TRANSOM_DISTRIBUTIONS(uint32_t, DrawFromTwisters<);
TRANSOM_DISTRIBUTIONS(uint32_t, DrawSobol<uint32_t,);
TRANSOM_DISTRIBUTIONS(uint64_t, DrawSobol<uint64_t,);
// clang-format on
