#include "runtime/texture/channels.h"

namespace transom::runtime {
namespace {

// The two APIs' flags are the same bits.
CUDA_ARRAY3D_DESCRIPTOR describe_array(const cudaChannelFormatDesc* channels, cudaExtent extent,
                                       unsigned flags) {
  const DriverFormat format = format_of(deref(channels));
  return {extent.width, extent.height, extent.depth, format.format, format.channels, flags};
}

}  // namespace

void cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, cudaExtent extent,
                       unsigned flags) {
  out(array).set(nullptr);
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = describe_array(channels, extent, flags);
  cu::Array3DCreate_v2(reinterpret_cast<CUarray*>(array), &descriptor);
}

void cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, size_t width, size_t height,
                     unsigned flags) {
  runtime::cudaMalloc3DArray(array, channels, {width, height, 0}, flags);
}

void cudaMallocMipmappedArray(cudaMipmappedArray_t* array, const cudaChannelFormatDesc* channels,
                              cudaExtent extent, unsigned levels, unsigned flags) {
  out(array).set(nullptr);
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = describe_array(channels, extent, flags);
  cu::MipmappedArrayCreate(reinterpret_cast<CUmipmappedArray*>(array), &descriptor, levels);
}

void cudaFreeArray(cudaArray_t array) {
  if (array != nullptr) cu::ArrayDestroy(driver_array(array));
}

void cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
  if (array != nullptr) cu::MipmappedArrayDestroy(reinterpret_cast<CUmipmappedArray>(array));
}

void cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* extent, unsigned* flags,
                      cudaArray_t array) {
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = descriptor_of(driver_array(array));
  if (channels != nullptr) *channels = channels_of({descriptor.Format, descriptor.NumChannels});
  set_if_wanted(extent, cudaExtent{descriptor.Width, descriptor.Height, descriptor.Depth});
  set_if_wanted(flags, descriptor.Flags);
}

void cudaGetChannelDesc(cudaChannelFormatDesc* channels, cudaArray_const_t array) {
  runtime::cudaArrayGetInfo(&deref(channels), nullptr, nullptr, const_cast<cudaArray_t>(array));
}

void cudaDeviceGetTexture1DLinearMaxWidth(size_t* width, const cudaChannelFormatDesc* channels, int device) {
  const DriverFormat format = format_of(deref(channels));
  cu::DeviceGetTexture1DLinearMaxWidth(width, format.format, format.channels, device);
}

}  // namespace transom::runtime
