// The runtime's channel descriptions, as the driver's formats.
#pragma once
#include "runtime/exported.h"

namespace transom::runtime {

struct DriverFormat {
  CUarray_format format;
  unsigned channels;
};

DriverFormat format_of(const cudaChannelFormatDesc& channels);
cudaChannelFormatDesc channels_of(const DriverFormat& format);

// The two APIs' handles are the same numbers.
inline CUarray driver_array(cudaArray_const_t array) {
  return reinterpret_cast<CUarray>(const_cast<cudaArray_t>(array));
}
inline cudaArray_t runtime_array(CUarray array) { return reinterpret_cast<cudaArray_t>(array); }

CUDA_ARRAY3D_DESCRIPTOR descriptor_of(CUarray array);
// 1 for a null array, since pointers count bytes.
size_t element_bytes(CUarray array);

}  // namespace transom::runtime
