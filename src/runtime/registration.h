// The calls that nvcc puts into every program, and the names that they tie to host addresses.
#pragma once
#include <cuda_runtime_api.h>

#include <utility>

#include "stubs/cuda_driver.h"

namespace transom::runtime {

// These run before main, and must neither start the driver nor fail: they only record pointers.
void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFatBinaryEnd(void** fatbin);
void __cudaUnregisterFatBinary(void** fatbin);
void __cudaRegisterFunction(void** fatbin, const void* host_function, const char* device_function,
                            const char* name);
void __cudaRegisterVar(void** fatbin, const void* host_variable, const char* device_address,
                       const char* name);
void __cudaRegisterManagedVar(void** fatbin, void** host_pointer, const char* device_address,
                              const char* name);
void __cudaRegisterTexture(void** fatbin, const void* host_variable, const void** device_address,
                           const char* name, int dimensions, int reads_fractions);
void __cudaRegisterSurface(void** fatbin, const void* host_variable, const void** device_address,
                           const char* name);

// Runs before the host first touches a __managed__ variable.
char __cudaInitModule(void** fatbin);

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream);
void __cudaGetKernel(cudaKernel_t* kernel, const void* host_function);

// Takes a kernel's host function, or a handle from the driver.
CUkernel kernel_for(const void* function);
// The same, in the current context.
CUfunction function_for(const void* function);

// The reverse. A kernel that no binary registered stands for itself.
const void* host_function_of(CUkernel kernel);

// A normalised texture gives integer texels as fractions.
enum class SymbolKind { kUnknown, kKernel, kVariable, kTexture, kNormalisedTexture, kSurface };
SymbolKind kind_of(const void* symbol);
// The symbol's module in the current context, and its name there.
std::pair<CUmodule, const char*> name_in_context(const void* symbol);

struct DeviceVariable {
  CUdeviceptr address = 0;
  size_t size = 0;
};
DeviceVariable variable_for(const void* symbol);

}  // namespace transom::runtime
