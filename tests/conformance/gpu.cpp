#include "tests/conformance/gpu.h"

namespace transom::testing {

void require_success(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  throw DriverError(std::string(call) + " returned " + name);
}

void use_gpu() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  require_success(cuInit(0), "cuInit");
  require_success(cuDeviceGet(&device, 0), "cuDeviceGet");
  require_success(cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  require_success(cuCtxSetCurrent(context), "cuCtxSetCurrent");
}

PinnedBytes::PinnedBytes(size_t size) : size_(size) {
  require_success(cuMemHostAlloc(&data_, size, CU_MEMHOSTALLOC_DEVICEMAP), "cuMemHostAlloc");
}

DeviceBytes::DeviceBytes(size_t size) { require_success(cuMemAlloc(&address_, size), "cuMemAlloc"); }

LoadedModule::LoadedModule(const std::string& ptx) {
  require_success(cuModuleLoadData(&module_, ptx.c_str()), "cuModuleLoadData");
}

void LoadedModule::launch(const std::string& kernel, const Geometry& geometry,
                          std::vector<CUdeviceptr> arguments) const {
  CUfunction function = nullptr;
  require_success(cuModuleGetFunction(&function, module_, kernel.c_str()), "cuModuleGetFunction");
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (CUdeviceptr& argument : arguments) pointers.push_back(&argument);
  const auto& [grid, block, shared_bytes] = geometry;
  require_success(cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                 shared_bytes, nullptr, pointers.data(), nullptr),
                  "cuLaunchKernel");
}

void wait_for_gpu() { require_success(cuCtxSynchronize(), "cuCtxSynchronize"); }

}  // namespace transom::testing
