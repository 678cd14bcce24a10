// On NVIDIA's GPUs cvt to f16 does not flush a subnormal f32 input under .ftz, so directed rounding leaves
// one step. Source of the fact: vosen/ptx_tests, which is run against NVIDIA hardware.
#include "../check.h"

__global__ void narrow(uint16_t* out, float above, float below) {
  asm("cvt.rp.ftz.f16.f32 %0, %1;" : "=h"(out[0]) : "f"(above));
  asm("cvt.rm.ftz.f16.f32 %0, %1;" : "=h"(out[1]) : "f"(below));
  asm("cvt.rp.ftz.sat.f16.f32 %0, %1;" : "=h"(out[2]) : "f"(above));
}

int main() {
  uint16_t* out = upload(std::vector<uint16_t>(3));
  narrow<<<1, 1>>>(out, 1e-40f, -1e-40f);
  const auto got = download(out, 3);
  EXPECT(got[0] == 0x0001);
  EXPECT(got[1] == 0x8001);
  EXPECT(got[2] == 0x0001);
  return pass();
}
