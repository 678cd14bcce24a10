// An array with its texels on the host too, and the programming guide's sampling formulas.
#pragma once
#include <algorithm>

#include "../check.h"

template <class T>
void fill_array(cudaArray_t array, const std::vector<T>& texels, cudaExtent size) {
  cudaMemcpy3DParms copy{};
  copy.extent = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  const size_t pitch = texels.size() * sizeof(T) / copy.extent.height / copy.extent.depth;
  copy.srcPtr = {const_cast<T*>(texels.data()), pitch, size.width, copy.extent.height};
  copy.dstArray = array;
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
}

template <class T>
cudaArray_t make_array(const std::vector<T>& texels, cudaChannelFormatDesc channels, cudaExtent size,
                       unsigned flags = 0) {
  cudaArray_t array = nullptr;
  OK(cudaMalloc3DArray(&array, &channels, size, flags));
  fill_array(array, texels, size);
  return array;
}

inline cudaResourceDesc resource_of(cudaArray_t array) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

inline cudaTextureObject_t make_texture(const cudaResourceDesc& resource,
                                        const cudaTextureDesc& sampling = {},
                                        const cudaResourceViewDesc* view = nullptr) {
  cudaTextureObject_t texture = 0;
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, view));
  return texture;
}

struct Image {
  Image(cudaExtent extent, uint32_t seed = 1)
      : extent(extent),
        size{int(extent.width), std::max(int(extent.height), 1), std::max(int(extent.depth), 1)},
        texels(numbers<float>(size[0] * size[1] * size[2], 1000, seed)) {}

  cudaArray_t to_array(unsigned flags = 0) const {
    return make_array(texels, cudaCreateChannelDesc<float>(), extent, flags);
  }

  float at(int x, int y, int z) const { return texels.at((z * size[1] + y) * size[0] + x); }

  // The first `axes` indices follow the address modes.
  double addressed(const cudaTextureDesc& sampling, int axes, const int* given) const {
    int index[3] = {given[0], given[1], given[2]};
    for (int axis = 0; axis < axes; ++axis) {
      const int n = size[axis];
      int& i = index[axis];
      const cudaTextureAddressMode mode = sampling.addressMode[axis];
      if (mode == cudaAddressModeBorder && (i < 0 || i >= n)) return sampling.borderColor[0];
      if (sampling.normalizedCoords && mode == cudaAddressModeWrap) i = (i % n + n) % n;
      if (sampling.normalizedCoords && mode == cudaAddressModeMirror) {
        i = (i % (2 * n) + 2 * n) % (2 * n);
        i = std::min(i, 2 * n - 1 - i);
      }
      i = std::clamp(i, 0, n - 1);
    }
    return at(index[0], index[1], index[2]);
  }

  double sample(const cudaTextureDesc& sampling, int axes, float4 point, int layer = 0) const {
    const double coordinates[] = {point.x, point.y, point.z};
    const bool is_linear = sampling.filterMode == cudaFilterModeLinear;
    double sum = 0;
    for (int corner = 0; corner < (is_linear ? 1 << axes : 1); ++corner) {
      int index[3] = {0, 0, layer};
      double weight = 1;
      for (int axis = 0; axis < axes; ++axis) {
        const double x =
            coordinates[axis] * (sampling.normalizedCoords ? size[axis] : 1) - (is_linear ? 0.5 : 0);
        const double alpha = is_linear ? std::round((x - std::floor(x)) * 256) / 256 : 0;
        index[axis] = int(std::floor(x)) + (corner >> axis & 1);
        weight *= corner >> axis & 1 ? alpha : 1 - alpha;
      }
      sum += weight * addressed(sampling, axes, index);
    }
    return sum;
  }

  cudaExtent extent;
  int size[3];
  std::vector<float> texels;
};
