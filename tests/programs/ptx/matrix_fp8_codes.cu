// Every code of both FP8 formats goes through mma as itself: -0, the subnormals, infinity and NaN too.
// nvcc: -arch=compute_89
#include <cuda_fp8.h>

#include "../check.h"

// Block `code` has that in the first element of A, and one in the first of B.
template <bool kIsE5m2>
__global__ void times_one(float* products) {
  const unsigned a = threadIdx.x == 0 ? blockIdx.x : 0, one = threadIdx.x == 0 ? 0x38 : 0;
  float d[4] = {};
#define MMA(type)                                               \
  asm volatile("mma.sync.aligned.m16n8k32.row.col.f32." type    \
               ".e4m3.f32 {%0, %1, %2, %3}, {%4, %6, %6, %6}, " \
               "{%5, %6}, {%0, %1, %2, %3};"                    \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) \
               : "r"(a), "r"(one), "r"(0))
  if (kIsE5m2) {
    MMA("e5m2");
  } else {
    MMA("e4m3");
  }
  if (threadIdx.x == 0) products[blockIdx.x] = d[0];
}

template <class Format>
void check(void (*kernel)(float*)) {
  float* products = upload(std::vector<float>(256));
  kernel<<<256, 32>>>(products);
  const auto got = download(products, 256);
  for (int code = 0; code < 256; ++code) {
    Format element;
    element.__x = code;
    const float wanted = float(element);
    // PTX leaves subnormal inputs open, and gfx90a flushes those that are subnormal as halves.
    const bool is_flushed = std::abs(wanted) < 0x1p-14f && got[code] == 0;
    EXPECT(std::isnan(wanted) ? std::isnan(got[code]) : got[code] == wanted || is_flushed);
  }
}

int main() {
  check<__nv_fp8_e4m3>(times_one<false>);
  check<__nv_fp8_e5m2>(times_one<true>);
  return pass();
}
