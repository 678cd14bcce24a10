// What the tests of the driver API share.
#pragma once
#include <cuda.h>

#include <catch2/catch_test_macros.hpp>
#include <vector>

#include "add_ptx.h"
#include "tests/temporary_file.h"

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

inline CUresult launch_add(CUfunction add, CUdeviceptr values, int amount, unsigned threads,
                           CUstream stream = nullptr) {
  void* parameters[] = {&values, &amount};
  return cuLaunchKernel(add, 1, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}
