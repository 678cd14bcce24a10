#include <cstring>

#include "runtime/texture/channels.h"
#include "runtime/texture/sampling.h"

namespace transom::runtime {
namespace {

// CUDA 13 added reserved fields to the ends of these.
constexpr size_t kResource12Bytes = offsetof(cudaResourceDesc, res) + sizeof(cudaResourceDesc{}.res.pitch2D);
constexpr size_t kView12Bytes = offsetof(cudaResourceViewDesc, reserved);
// And CUDA 12 added one here.
constexpr size_t kSampling11Bytes = offsetof(cudaTextureDesc, seamlessCubemap);

template <class Newer>
Newer from_older(const void* older, size_t bytes) {
  Newer newer{};
  std::memcpy(&newer, &deref(static_cast<const char*>(older)), bytes);
  return newer;
}

template <class Newer, class Handle>
void get_for_older(void* older, size_t bytes, void (*get)(Newer*, Handle), Handle handle) {
  Newer newer{};
  get(&newer, handle);
  std::memcpy(&deref(static_cast<char*>(older)), &newer, bytes);
}

CUDA_RESOURCE_DESC driver_resource(const cudaResourceDesc& given) {
  CUDA_RESOURCE_DESC resource{static_cast<CUresourcetype>(given.resType)};
  if (given.resType == cudaResourceTypeLinear) {
    const auto& [pointer, channels, size] = given.res.linear;
    const DriverFormat format = format_of(channels);
    resource.res.linear = {address_of(pointer), format.format, format.channels, size};
  } else if (given.resType == cudaResourceTypePitch2D) {
    const auto& [pointer, channels, width, height, pitch] = given.res.pitch2D;
    const DriverFormat format = format_of(channels);
    resource.res.pitch2D = {address_of(pointer), format.format, format.channels, width, height, pitch};
  } else if (given.resType == cudaResourceTypeArray) {
    resource.res.array.hArray = driver_array(given.res.array.array);
  } else {
    resource.res.mipmap.hMipmappedArray = reinterpret_cast<CUmipmappedArray>(given.res.mipmap.mipmap);
  }
  return resource;
}

cudaResourceDesc runtime_resource(const CUDA_RESOURCE_DESC& given) {
  cudaResourceDesc resource{static_cast<cudaResourceType>(given.resType)};
  if (given.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& [address, format, channels, size] = given.res.linear;
    resource.res.linear = {reinterpret_cast<void*>(address), channels_of({format, channels}), size};
  } else if (given.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& [address, format, channels, width, height, pitch] = given.res.pitch2D;
    resource.res.pitch2D = {reinterpret_cast<void*>(address), channels_of({format, channels}), width, height,
                            pitch};
  } else if (given.resType == CU_RESOURCE_TYPE_ARRAY) {
    resource.res.array.array = runtime_array(given.res.array.hArray);
  } else {
    resource.res.mipmap.mipmap = reinterpret_cast<cudaMipmappedArray_t>(given.res.mipmap.hMipmappedArray);
  }
  return resource;
}

CUarray_format format_in(const CUDA_RESOURCE_DESC& resource) {
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) return resource.res.linear.format;
  if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) return resource.res.pitch2D.format;
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) return descriptor_of(resource.res.array.hArray).Format;
  require(resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, "there is no such type of resource");
  CUarray level = nullptr;
  cu::MipmappedArrayGetLevel(&level, resource.res.mipmap.hMipmappedArray, 0);
  return descriptor_of(level).Format;
}

bool has_narrow_integers(CUarray_format format) {
  return format < CU_AD_FORMAT_SIGNED_INT32 && format != CU_AD_FORMAT_UNSIGNED_INT32;
}

// As in NVIDIA's runtime, the packed 10-bit format is not among these, but counts as floats.
bool has_fractions(CUarray_format format) {
  return format >= CU_AD_FORMAT_UNORM_INT8X1 && format <= CU_AD_FORMAT_SNORM_INT16X4;
}

// Returns the driver's flag for the read mode.
unsigned read_flag(const cudaTextureDesc& sampling, CUarray_format format) {
  const bool wants_fractions = sampling.readMode == cudaReadModeNormalizedFloat;
  if (wants_fractions && has_narrow_integers(format)) return 0;
  const bool is_integer = format <= CU_AD_FORMAT_SIGNED_INT32;
  require(!is_integer || sampling.filterMode != cudaFilterModeLinear,
          "a texture that is read as integers cannot be filtered", cudaErrorInvalidFilterSetting);
  require(wants_fractions == has_fractions(format), "the format cannot be read in this mode",
          cudaErrorInvalidNormSetting);
  return is_integer ? CU_TRSF_READ_AS_INTEGER : 0;
}

constexpr std::pair<int cudaTextureDesc::*, unsigned> kSamplingSwitches[] = {
    {&cudaTextureDesc::sRGB, CU_TRSF_SRGB},
    {&cudaTextureDesc::normalizedCoords, CU_TRSF_NORMALIZED_COORDINATES},
    {&cudaTextureDesc::disableTrilinearOptimization, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION},
    {&cudaTextureDesc::seamlessCubemap, CU_TRSF_SEAMLESS_CUBEMAP}};

// The fields that have one name and the same values in both APIs.
template <class To, class From>
To common_sampling(const From& from) {
  To to{};
  std::memcpy(to.addressMode, from.addressMode, sizeof to.addressMode);
  std::memcpy(to.borderColor, from.borderColor, sizeof to.borderColor);
  to.filterMode = static_cast<decltype(to.filterMode)>(from.filterMode);
  to.mipmapFilterMode = static_cast<decltype(to.filterMode)>(from.mipmapFilterMode);
  to.maxAnisotropy = from.maxAnisotropy;
  to.mipmapLevelBias = from.mipmapLevelBias;
  to.minMipmapLevelClamp = from.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = from.maxMipmapLevelClamp;
  return to;
}

}  // namespace

CUDA_TEXTURE_DESC driver_sampling(const cudaTextureDesc& sampling, CUarray_format format) {
  auto converted = common_sampling<CUDA_TEXTURE_DESC>(sampling);
  converted.flags = read_flag(sampling, format);
  for (const auto& [field, flag] : kSamplingSwitches) converted.flags |= sampling.*field != 0 ? flag : 0;
  return converted;
}

void cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* given_resource,
                             const cudaTextureDesc* given_sampling, const cudaResourceViewDesc* view) {
  const CUDA_RESOURCE_DESC resource = driver_resource(deref(given_resource));
  const CUDA_TEXTURE_DESC sampling = driver_sampling(deref(given_sampling), format_in(resource));
  static_assert(sizeof(cudaResourceViewDesc) == sizeof(CUDA_RESOURCE_VIEW_DESC));
  cu::TexObjectCreate(texture, &resource, &sampling, reinterpret_cast<const CUDA_RESOURCE_VIEW_DESC*>(view));
}

void cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource, cudaTextureObject_t texture) {
  CUDA_RESOURCE_DESC found{};
  cu::TexObjectGetResourceDesc(&found, texture);
  out(resource).set(runtime_resource(found));
}

void cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling, cudaTextureObject_t texture) {
  CUDA_TEXTURE_DESC found{};
  cu::TexObjectGetTextureDesc(&found, texture);
  CUDA_RESOURCE_DESC resource{};
  cu::TexObjectGetResourceDesc(&resource, texture);
  out(sampling).set(common_sampling<cudaTextureDesc>(found));
  for (const auto& [field, flag] : kSamplingSwitches) sampling->*field = (found.flags & flag) != 0 ? 1 : 0;
  const CUarray_format format = format_in(resource);
  const bool is_fraction =
      has_fractions(format) || (has_narrow_integers(format) && (found.flags & CU_TRSF_READ_AS_INTEGER) == 0);
  sampling->readMode = is_fraction ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
}

void cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view, cudaTextureObject_t texture) {
  cu::TexObjectGetResourceViewDesc(reinterpret_cast<CUDA_RESOURCE_VIEW_DESC*>(view), texture);
}

void cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const cudaResourceDesc* given) {
  const CUDA_RESOURCE_DESC resource = driver_resource(deref(given));
  cu::SurfObjectCreate(surface, &resource);
}

void cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource, cudaSurfaceObject_t surface) {
  CUDA_RESOURCE_DESC found{};
  cu::SurfObjectGetResourceDesc(&found, surface);
  out(resource).set(runtime_resource(found));
}

void cuda12::cudaCreateTextureObject(cudaTextureObject_t* texture, const void* resource,
                                     const cudaTextureDesc* sampling, const void* view) {
  const auto newer_resource = from_older<cudaResourceDesc>(resource, kResource12Bytes);
  if (view == nullptr) return runtime::cudaCreateTextureObject(texture, &newer_resource, sampling, nullptr);
  const auto newer_view = from_older<cudaResourceViewDesc>(view, kView12Bytes);
  runtime::cudaCreateTextureObject(texture, &newer_resource, sampling, &newer_view);
}

void cuda12::cudaGetTextureObjectResourceDesc(void* resource, cudaTextureObject_t texture) {
  get_for_older(resource, kResource12Bytes, runtime::cudaGetTextureObjectResourceDesc, texture);
}

void cuda12::cudaGetTextureObjectResourceViewDesc(void* view, cudaTextureObject_t texture) {
  get_for_older(view, kView12Bytes, runtime::cudaGetTextureObjectResourceViewDesc, texture);
}

void cuda12::cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const void* resource) {
  const auto newer = from_older<cudaResourceDesc>(resource, kResource12Bytes);
  runtime::cudaCreateSurfaceObject(surface, &newer);
}

void cuda12::cudaGetSurfaceObjectResourceDesc(void* resource, cudaSurfaceObject_t surface) {
  get_for_older(resource, kResource12Bytes, runtime::cudaGetSurfaceObjectResourceDesc, surface);
}

void cuda11::cudaCreateTextureObject(cudaTextureObject_t* texture, const void* resource, const void* sampling,
                                     const void* view) {
  const auto newer = from_older<cudaTextureDesc>(sampling, kSampling11Bytes);
  cuda12::cudaCreateTextureObject(texture, resource, &newer, view);
}

void cuda11::cudaCreateTextureObject_v2(cudaTextureObject_t* texture, const void* resource,
                                        const cudaTextureDesc* sampling, const void* view) {
  cuda12::cudaCreateTextureObject(texture, resource, sampling, view);
}

void cuda11::cudaGetTextureObjectTextureDesc(void* sampling, cudaTextureObject_t texture) {
  get_for_older(sampling, kSampling11Bytes, runtime::cudaGetTextureObjectTextureDesc, texture);
}

void cuda11::cudaGetTextureObjectTextureDesc_v2(cudaTextureDesc* sampling, cudaTextureObject_t texture) {
  runtime::cudaGetTextureObjectTextureDesc(sampling, texture);
}

}  // namespace transom::runtime
