#include <cstring>

#include "runtime/exported.h"

namespace transom::runtime {

void cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  const auto get = [handle = function_for(function)](CUfunction_attribute attribute) {
    int value = 0;
    cu::FuncGetAttribute(&value, attribute, handle);
    return value;
  };
  out(attributes)
      .set({
          .sharedSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
          .constSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)),
          .localSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)),
          .maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION),
          .binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
          .maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
          .preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
      });
}

void cuda11::cudaFuncGetAttributes(void* attributes, const void* function) {
  cudaFuncAttributes newer;
  runtime::cudaFuncGetAttributes(&newer, function);
  std::memcpy(&deref(static_cast<char*>(attributes)), &newer,
              offsetof(cudaFuncAttributes, clusterDimMustBeSet));
}

void cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  cu::FuncSetAttribute(function_for(function), static_cast<CUfunction_attribute>(attribute), value);
}

void cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value,
                                     int device) {
  cu::KernelSetAttribute(static_cast<CUfunction_attribute>(attribute), value, kernel, device);
}

void cudaFuncSetCacheConfig(const void* function, cudaFuncCache config) {
  cu::FuncSetCacheConfig(function_for(function), static_cast<CUfunc_cache>(config));
}

void cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig config) {
  cu::FuncSetSharedMemConfig(function_for(function), static_cast<CUsharedconfig>(config));
}

void cudaFuncGetName(const char** name, const void* function) {
  cu::FuncGetName(name, function_for(function));
}

void cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* size) {
  cu::FuncGetParamInfo(function_for(function), index, offset, size);
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                   size_t shared_bytes) {
  cu::OccupancyMaxActiveBlocksPerMultiprocessor(blocks, function_for(function), threads, shared_bytes);
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                            size_t shared_bytes, unsigned flags) {
  cu::OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function_for(function), threads,
                                                         shared_bytes, flags);
}

void cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* function, int blocks, int threads) {
  cu::OccupancyAvailableDynamicSMemPerBlock(bytes, function_for(function), blocks, threads);
}

}  // namespace transom::runtime
