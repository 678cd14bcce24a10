// What libcudart.so.11.0 has in another form than CUDA 12's, or has alone.
#pragma once
#include <cuda_runtime_api.h>

namespace transom::runtime::cuda11 {

// The start of a `texture<>` variable. The program may write to it at any time.
struct TextureReference {
  int is_normalised;
  cudaTextureFilterMode filter;
  cudaTextureAddressMode address_modes[3];
  cudaChannelFormatDesc channels;
  int is_srgb;
  unsigned max_anisotropy;
  cudaTextureFilterMode mipmap_filter;
  float mipmap_bias;
  float min_level;
  float max_level;
  int disables_trilinear_optimisation;
};

void cudaGetDeviceProperties(void* properties, int device);
void cudaFuncGetAttributes(void* attributes, const void* function);
void cudaGetDriverEntryPoint(const char* name, void** address, unsigned long long flags);
void cudaCreateTextureObject(cudaTextureObject_t* texture, const void* resource, const void* sampling,
                             const void* view);
void cudaCreateTextureObject_v2(cudaTextureObject_t* texture, const void* resource,
                                const cudaTextureDesc* sampling, const void* view);
void cudaGetTextureObjectTextureDesc(void* sampling, cudaTextureObject_t texture);
void cudaGetTextureObjectTextureDesc_v2(cudaTextureDesc* sampling, cudaTextureObject_t texture);

void cudaBindTexture(size_t* offset, const TextureReference* texture, const void* pointer,
                     const cudaChannelFormatDesc* channels, size_t size);
void cudaBindTexture2D(size_t* offset, const TextureReference* texture, const void* pointer,
                       const cudaChannelFormatDesc* channels, size_t width, size_t height, size_t pitch);
void cudaBindTextureToArray(const TextureReference* texture, cudaArray_const_t array,
                            const cudaChannelFormatDesc* channels);
void cudaBindTextureToMipmappedArray(const TextureReference* texture, cudaMipmappedArray_const_t array,
                                     const cudaChannelFormatDesc* channels);
void cudaUnbindTexture(const TextureReference* texture);
void cudaGetTextureAlignmentOffset(size_t* offset, const TextureReference* texture);
void cudaGetTextureReference(const void** texture, const void* symbol);
void cudaBindSurfaceToArray(const void* surface, cudaArray_const_t array,
                            const cudaChannelFormatDesc* channels);
void cudaGetSurfaceReference(const void** surface, const void* symbol);

// Before a launch: passes on what the program has changed in the references that are bound.
void refresh_texture_references();

}  // namespace transom::runtime::cuda11
