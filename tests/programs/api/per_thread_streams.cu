// Checks that each thread's default stream is its own, and that NVRTC's PTX runs.
// nvcc: --default-stream per-thread -lnvrtc
#include <cuda.h>
#include <nvrtc.h>

#include <atomic>
#include <string>
#include <thread>

#include "../check.h"

__global__ void add(int* cell, int amount) { atomicAdd(cell, amount); }

CUfunction compile_doubling() {
  nvrtcProgram program;
  OK(nvrtcCreateProgram(&program, "extern \"C\" __global__ void twice(int* cell) { *cell *= 2; }", "twice.cu",
                        0, nullptr, nullptr));
  const char* option = "--gpu-architecture=compute_89";
  OK(nvrtcCompileProgram(program, 1, &option));
  size_t size;
  OK(nvrtcGetPTXSize(program, &size));
  std::string ptx(size, 0);
  OK(nvrtcGetPTX(program, ptx.data()));
  CUmodule module;
  CUfunction twice;
  OK(cuModuleLoadData(&module, ptx.c_str()));
  OK(cuModuleGetFunction(&twice, module, "twice"));
  return twice;
}

int main() {
  int* cell = upload(std::vector<int>(1));
  CUfunction twice = compile_doubling();
  OK(cudaDeviceSynchronize());
  static std::atomic<bool> is_other_done;
  OK(cudaLaunchHostFunc(
      nullptr,
      [](void*) {
        while (!is_other_done) std::this_thread::yield();
      },
      nullptr));
  void* parameters[] = {&cell};
  OK(cuLaunchKernel(twice, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
  std::thread([&] {
    add<<<1, 1>>>(cell, 21);
    EXPECT(download(cell, 1)[0] == 21);
    is_other_done = true;
  }).join();
  EXPECT(download(cell, 1)[0] == 42);
  return pass();
}
