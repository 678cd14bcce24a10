// On NVIDIA's GPUs the 64-bit bfe and bfi use the whole position and length, though the manual says the low 8
// bits. Source of the fact: vosen/ptx_tests, which is run against NVIDIA hardware.
#include "../check.h"

__global__ void fields(uint64_t* out, uint64_t value, unsigned far, unsigned eight) {
  asm("bfe.u64 %0, %1, %2, %3;" : "=l"(out[0]) : "l"(value), "r"(far), "r"(eight));
  asm("bfe.u64 %0, %1, %2, %3;" : "=l"(out[1]) : "l"(value), "r"(eight), "r"(far));
  asm("bfe.s64 %0, %1, %2, %3;" : "=l"(out[2]) : "l"(value), "r"(far), "r"(eight));
  asm("bfi.b64 %0, %1, %2, %3, %4;" : "=l"(out[3]) : "l"(value), "l"(0ull), "r"(far), "r"(eight));
  asm("bfi.b64 %0, %1, %2, %3, %4;" : "=l"(out[4]) : "l"(value), "l"(0ull), "r"(eight), "r"(far));
}

int main() {
  const uint64_t value = 0x8123456789abc57f;
  uint64_t* out = upload(std::vector<uint64_t>(5));
  fields<<<1, 1>>>(out, value, 256 + 4, 8);
  const auto got = download(out, 5);
  EXPECT(got[0] == 0);
  EXPECT(got[1] == value >> 8);
  EXPECT(got[2] == ~0ull);
  EXPECT(got[3] == 0);
  EXPECT(got[4] == value << 8);
  return pass();
}
