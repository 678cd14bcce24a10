// A built-in kernel is a struct of its arguments, declared in a header that host and device code share:
//
//   template <class T>
//   struct Fill {
//     T* x;
//     int64_t n;
//     TRANSOM_DEVICE void run() const;
//   };
//
// A .cu file includes device.cuh, defines run(), and names each instance at its top level:
// `TRANSOM_KERNEL(Fill<float>);`. The host then calls `launch(stream, cover(n), Fill<float>{x, n})`.
#pragma once
#include "libraries/common/numbers.h"

namespace transom::maths {

// No block is larger, which leaves each thread enough registers.
inline constexpr unsigned kBlockSize = 256;

// The kernel's name in PTX starts with this class's mangled name, which is how the host finds it.
template <class Arguments>
struct Kernel {
#ifdef __CUDA__
  // For a call, clang would copy the arguments a byte at a time.
  __attribute__((global, launch_bounds(kBlockSize))) static void run(const Arguments arguments) {
    [[clang::always_inline]] arguments.run();
  }
#endif
};

}  // namespace transom::maths
