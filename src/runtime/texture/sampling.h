#pragma once
#include "runtime/exported.h"

namespace transom::runtime {

// How the driver says to sample texels of this format. Throws if they cannot be read that way.
CUDA_TEXTURE_DESC driver_sampling(const cudaTextureDesc& sampling, CUarray_format format);

}  // namespace transom::runtime
