// The barrier of a cooperative grid, for code that expects it from NVIDIA's libcudadevrt.a.
#pragma once
#include <array>
#include <string_view>

namespace transom::jit {

inline constexpr std::array<std::string_view, 2> kGridBarrierFunctions{"cudaCGGetIntrinsicHandle",
                                                                       "cudaCGSynchronize"};

// Like that of cooperative groups, it counts blocks so that the last flips the top bit.
inline constexpr std::string_view kGridBarrierPtx = R"(.version 7.0
.target sm_70
.address_size 64
.weak .func (.param .b64 result) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %low, %high;
  .reg .b64 %workspace;
  mov.u32 %high, %envreg1;
  mov.u32 %low, %envreg2;
  mov.b64 %workspace, {%low, %high};
  st.param.b64 [result], %workspace;
  ret;
}
.weak .func (.param .b32 result) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred %p;
  .reg .b32 %x, %y, %z, %share, %before, %now;
  .reg .b64 %workspace;
  ld.param.b64 %workspace, [handle];
  setp.eq.u64 %p, %workspace, 0;
  @%p trap;
  barrier.sync 0;
  mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.ne.u32 %p, %x, 0;
  @%p bra done;
  mov.u32 %x, %nctaid.x; mov.u32 %y, %nctaid.y; mov.u32 %z, %nctaid.z;
  mul.lo.u32 %x, %x, %y;
  mul.lo.u32 %x, %x, %z;
  sub.u32 %share, 0x80000001, %x;
  mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.eq.u32 %p, %x, 0;
  selp.u32 %share, %share, 1, %p;
  atom.add.release.gpu.u32 %before, [%workspace+4], %share;
wait:
  ld.acquire.gpu.u32 %now, [%workspace+4];
  xor.b32 %now, %now, %before;
  setp.ge.s32 %p, %now, 0;
  @%p bra wait;
done:
  barrier.sync 0;
  st.param.b32 [result], 0;
  ret;
}
)";

}  // namespace transom::jit
