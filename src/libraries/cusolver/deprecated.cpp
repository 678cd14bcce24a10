// The 64-bit routines that CUDA 13 has dropped. Each is its successor without the workspace on the host.
#include <tuple>

#include "libraries/cusolver/handle.h"

namespace transom::cusolver {
namespace {

template <class... Arguments>
std::tuple<Arguments...> arguments_of(cusolverStatus_t (*)(Arguments...));

template <auto kNewer>
using ArgumentsOf = decltype(arguments_of(kNewer));

// Takes the successor's arguments but for the last kOmitted.
template <auto kNewer, size_t kOmitted,
          class = std::make_index_sequence<std::tuple_size_v<ArgumentsOf<kNewer>> - kOmitted>>
struct Older;

template <auto kNewer, size_t kOmitted, size_t... kKept>
struct Older<kNewer, kOmitted, std::index_sequence<kKept...>> {
  template <size_t kIndex>
  using Kept = std::tuple_element_t<kIndex, ArgumentsOf<kNewer>>;

  static void same(Kept<kKept>... kept) { pass_on(kNewer(kept...)); }
  static void solve(Kept<kKept>... kept, int* info) { pass_on(kNewer(kept..., nullptr, 0, info)); }
  static void ask_size(Kept<kKept>... kept) {
    size_t host_bytes = 0;
    pass_on(kNewer(kept..., &host_bytes));
  }
};

}  // namespace
}  // namespace transom::cusolver

using transom::cusolver::Older;

TRANSOM_MATHS_EXPORT_OLD(cusolverDnGetrf, Older<cusolverDnXgetrf, 3>::solve);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnGetrf_bufferSize, Older<cusolverDnXgetrf_bufferSize, 1>::ask_size);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnPotrf, Older<cusolverDnXpotrf, 3>::solve);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnPotrf_bufferSize, Older<cusolverDnXpotrf_bufferSize, 1>::ask_size);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnGeqrf, Older<cusolverDnXgeqrf, 3>::solve);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnGeqrf_bufferSize, Older<cusolverDnXgeqrf_bufferSize, 1>::ask_size);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnSyevd, Older<cusolverDnXsyevd, 3>::solve);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnSyevd_bufferSize, Older<cusolverDnXsyevd_bufferSize, 1>::ask_size);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnGesvd, Older<cusolverDnXgesvd, 3>::solve);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnGesvd_bufferSize, Older<cusolverDnXgesvd_bufferSize, 1>::ask_size);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnGetrs, Older<cusolverDnXgetrs, 0>::same);
TRANSOM_MATHS_EXPORT_OLD(cusolverDnPotrs, Older<cusolverDnXpotrs, 0>::same);
