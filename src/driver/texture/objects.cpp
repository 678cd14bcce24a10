#include "core/texture/texture.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

using abi::TextureKind;

uint64_t create_object(const core::TextureDescription& description) {
  return publish(
      std::make_shared<core::TextureObject>(core::checked_context()->home().shared_from_this(), description));
}

void destroy_object(uint64_t handle, TextureKind kind) {
  if (handle == 0) return;
  require(retire(*core::find_texture_object(handle, kind)), "the object has been destroyed already");
}

core::TextureDescription object_description(uint64_t handle, TextureKind kind = TextureKind::kTexture) {
  return core::find_texture_object(handle, kind)->description();
}

}  // namespace

void cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                       const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC* view) {
  out(texture).set(create_object({TextureKind::kTexture, deref(resource), deref(sampling),
                                  view == nullptr ? std::nullopt : std::optional(*view)}));
}

void cuTexObjectDestroy(CUtexObject texture) { destroy_object(texture, TextureKind::kTexture); }

void cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject texture) {
  out(resource).set(object_description(texture).resource.value_or(CUDA_RESOURCE_DESC{}));
}

void cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampling, CUtexObject texture) {
  out(sampling).set(object_description(texture).sampling);
}

void cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject texture) {
  const auto given = object_description(texture).view;
  require(given.has_value(), "the texture has no view");
  out(view).set(*given);
}

// The array need not have been made for surfaces: NVIDIA's own samples leave that flag out.
void cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC* resource) {
  core::TextureDescription description = core::unbound_description(TextureKind::kSurface);
  description.resource = deref(resource);
  out(surface).set(create_object(description));
}

void cuSurfObjectDestroy(CUsurfObject surface) { destroy_object(surface, TextureKind::kSurface); }

void cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject surface) {
  out(resource).set(
      object_description(surface, TextureKind::kSurface).resource.value_or(CUDA_RESOURCE_DESC{}));
}

void cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format format, unsigned channels,
                                        CUdevice device) {
  core::TexelFormat::of(format, channels);
  out(width).set(core::device_at(device).attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
}

}  // namespace transom::driver
