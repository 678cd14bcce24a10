// Each of the runtime's ways to describe a copy, as the driver's one way.
#pragma once
#include "runtime/exported.h"

namespace transom::runtime {

CUDA_MEMCPY3D describe_copy(const cudaMemcpy3DParms& copy);
CUDA_MEMCPY3D describe_copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                            size_t height, cudaMemcpyKind kind);
CUDA_MEMCPY3D describe_copy(void* to, const void* from, size_t size, cudaMemcpyKind kind);
CUDA_MEMCPY3D describe_copy_to_symbol(const void* symbol, const void* from, size_t size, size_t offset,
                                      cudaMemcpyKind kind);
CUDA_MEMCPY3D describe_copy_from_symbol(void* to, const void* symbol, size_t size, size_t offset,
                                        cudaMemcpyKind kind);

// The reverse, for graphs that are asked what they copy.
cudaMemcpy3DParms parameters_of(const CUDA_MEMCPY3D& box);

void copy_now(const CUDA_MEMCPY3D& box);
void copy_later(const CUDA_MEMCPY3D& box, cudaStream_t stream);

}  // namespace transom::runtime
