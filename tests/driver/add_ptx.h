#pragma once

// add(int* values, int amount) adds to one value for each thread, and counts the threads in `calls`.
inline constexpr const char* kAddPtx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 calls = 100;
.visible .global .attribute(.managed) .align 4 .u32 shared_with_host = 7;
.visible .entry add(.param .u64 values, .param .u32 amount) {
  .reg .b32 %r<6>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [values];
  ld.param.u32 %r0, [amount];
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.u32 %r4, %r1, %r2, %r3;
  mad.wide.u32 %rd1, %r4, 4, %rd0;
  red.global.add.u32 [%rd1], %r0;
  red.global.add.u32 [calls], 1;
  ret;
}
.visible .entry nothing() { ret; }
)";
