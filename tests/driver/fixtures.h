// What the tests of the driver API share.
#pragma once
#include <cuda.h>

#include <catch2/catch_test_macros.hpp>
#include <vector>

#define OK(call) REQUIRE(static_cast<int>(call) == 0)
#define FAILS(call, code) CHECK(static_cast<int>(call) == static_cast<int>(code))

// Makes a fresh context current for one test.
struct InContext {
  explicit InContext(CUdevice device = 0) {
    OK(cuInit(0));
    OK(cuCtxCreate(&context, nullptr, 0, device));
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() { cuCtxDestroy(context); }

  CUcontext context = nullptr;
};

// The context frees the memory.
template <class T>
CUdeviceptr to_device(const std::vector<T>& values) {
  CUdeviceptr address = 0;
  OK(cuMemAlloc(&address, values.size() * sizeof(T)));
  OK(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(T)));
  return address;
}

template <class T>
std::vector<T> to_host(CUdeviceptr address, size_t count) {
  std::vector<T> values(count);
  OK(cuMemcpyDtoH(values.data(), address, count * sizeof(T)));
  return values;
}

inline CUfunction load_function(const char* ptx, const char* name) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuModuleLoadData(&module, ptx));
  OK(cuModuleGetFunction(&function, module, name));
  return function;
}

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

inline CUresult launch_add(CUfunction add, CUdeviceptr values, int amount, unsigned threads,
                           CUstream stream = nullptr) {
  void* parameters[] = {&values, &amount};
  return cuLaunchKernel(add, 1, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}
