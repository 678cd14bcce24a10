// NVIDIA leaves this unspecified, but its GPUs give all ones in 32 bits, and PyTorch's and TensorFlow's tests
// have asserted it (pytorch/pytorch#180781, #135330, #165650). nvcc divides 64-bit operands that fit in 32
// bits as u32.
#include "../check.h"

__global__ void divide(long long* out, int a, int zero, long long wide, long long wide_zero) {
  out[0] = unsigned(a) / unsigned(zero);
  out[1] = a / zero;
  out[2] = wide / wide_zero;
}

__global__ void remainders(long long* out, int a, int zero, long long wide, long long wide_zero) {
  out[3] = a % zero;
  out[4] = wide % wide_zero;
}

int main() {
  long long* out = upload(std::vector<long long>(5));
  divide<<<1, 1>>>(out, 7, 0, 7, 0);
  remainders<<<1, 1>>>(out, 7, 0, 7, 0);
  const auto got = download(out, 5);
  EXPECT(got[0] == 0xffffffff);
  EXPECT(got[1] == -1);
  EXPECT(got[2] == 0xffffffff);
  EXPECT(got[3] == -1);
  EXPECT(got[4] == 0xffffffff);
  return pass();
}
