// Texture and surface references: a module's .texref and .surfref variables, which the host binds.
#include <algorithm>

#include "core/texture/texture.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

using core::SurfaceReference;
using core::TextureDescription;
using core::TextureReference;

TextureDescription state_of(CUtexref texture) { return core::find<TextureReference>(texture)->description(); }

void change_state(CUtexref texture, const std::function<void(TextureDescription&)>& edit) {
  core::find<TextureReference>(texture)->change(edit);
}

void bind_to(CUtexref texture, const CUDA_RESOURCE_DESC& resource, CUarray_format format, unsigned channels) {
  change_state(texture, [&](TextureDescription& state) {
    state.resource = resource;
    state.format = format;
    state.channels = channels;
  });
}

void bind_to(CUtexref texture, const CUDA_RESOURCE_DESC& resource, const core::ArrayBase& array,
             unsigned flags) {
  require_flags(flags, CU_TRSA_OVERRIDE_FORMAT);
  bind_to(texture, resource, array.descriptor.Format, array.descriptor.NumChannels);
}

CUDA_RESOURCE_DESC bound_resource(const TextureDescription& state, CUresourcetype type) {
  require(state.resource && state.resource->resType == type, "the reference is not bound to such a resource");
  return *state.resource;
}

int checked_axis(int axis) {
  require(axis >= 0 && axis < 3, "a texture has the dimensions 0, 1 and 2");
  return axis;
}

}  // namespace

void cuModuleGetTexRef(CUtexref* texture, CUmodule module, const char* name) {
  out(texture).set(core::reference_in<TextureReference>(*core::find<core::Module>(module), &deref(name)));
}

void cuModuleGetSurfRef(CUsurfref* surface, CUmodule module, const char* name) {
  out(surface).set(core::reference_in<SurfaceReference>(*core::find<core::Module>(module), &deref(name)));
}

void cuTexRefCreate(CUtexref* texture) {
  out(texture).set(publish(std::make_shared<TextureReference>(core::checked_context(), 0)));
}

void cuTexRefDestroy(CUtexref texture) {
  require(!core::find<TextureReference>(texture)->is_in_module, "the reference ends with its module");
  core::take<TextureReference>(texture);
}

// A kernel reads its module's references without being told of them.
void cuParamSetTexRef(CUfunction function, int unit, CUtexref texture) {
  core::find_function(function);
  require(unit == CU_PARAM_TR_DEFAULT, "the texture unit must be CU_PARAM_TR_DEFAULT");
  require(core::find<TextureReference>(texture)->is_in_module,
          "the reference must come from cuModuleGetTexRef");
}

void cuTexRefSetArray(CUtexref texture, CUarray array, unsigned flags) {
  bind_to(texture, {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}}, *core::find<core::Array>(array), flags);
}

void cuTexRefSetMipmappedArray(CUtexref texture, CUmipmappedArray array, unsigned flags) {
  bind_to(texture, {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, {.mipmap = {array}}},
          *core::find<core::MipmappedArray>(array), flags);
}

void cuTexRefSetAddress_v2(size_t* offset, CUtexref texture, CUdeviceptr address, size_t size) {
  const size_t skipped = address % 16;  // The most that a texel needs.
  require(offset != nullptr || skipped == 0, "the address is not aligned, and its offset is not asked for");
  change_state(texture, [&](TextureDescription& state) {
    state.resource.reset();
    if (address == 0) return;
    // Programs give the largest size for "all that there is".
    const auto allocation = core::find_allocation(address);
    if (allocation && allocation->origin != core::Allocation::Origin::kMapping)
      size = std::min<size_t>(size, allocation->size - allocation->offset_of(address));
    state.resource = {CU_RESOURCE_TYPE_LINEAR,
                      {.linear = {address - skipped, state.format, state.channels, size + skipped}}};
  });
  set_if_wanted(offset, skipped);
}

void cuTexRefSetAddress2D_v3(CUtexref texture, const CUDA_ARRAY_DESCRIPTOR* shape, CUdeviceptr address,
                             size_t pitch) {
  core::require_texture_alignment(core::find<TextureReference>(texture)->context->device, address);
  const auto& [width, height, format, channels] = deref(shape);
  bind_to(texture, {CU_RESOURCE_TYPE_PITCH2D, {.pitch2D = {address, format, channels, width, height, pitch}}},
          format, channels);
}

// An array or pitched memory keeps the format that it was bound with.
void cuTexRefSetFormat(CUtexref texture, CUarray_format format, int channels) {
  core::TexelFormat::of(format, channels);
  change_state(texture, [&](TextureDescription& state) {
    state.format = format;
    state.channels = channels;
    if (!state.resource || state.resource->resType != CU_RESOURCE_TYPE_LINEAR) return;
    state.resource->res.linear.format = format;
    state.resource->res.linear.numChannels = channels;
  });
}

void cuTexRefSetAddressMode(CUtexref texture, int axis, CUaddress_mode mode) {
  change_state(texture,
               [&](TextureDescription& state) { state.sampling.addressMode[checked_axis(axis)] = mode; });
}

void cuTexRefSetFilterMode(CUtexref texture, CUfilter_mode mode) {
  change_state(texture, [&](TextureDescription& state) { state.sampling.filterMode = mode; });
}

void cuTexRefSetMipmapFilterMode(CUtexref texture, CUfilter_mode mode) {
  change_state(texture, [&](TextureDescription& state) { state.sampling.mipmapFilterMode = mode; });
}

void cuTexRefSetMipmapLevelBias(CUtexref texture, float bias) {
  change_state(texture, [&](TextureDescription& state) { state.sampling.mipmapLevelBias = bias; });
}

void cuTexRefSetMipmapLevelClamp(CUtexref texture, float least, float greatest) {
  change_state(texture, [&](TextureDescription& state) {
    state.sampling.minMipmapLevelClamp = least;
    state.sampling.maxMipmapLevelClamp = greatest;
  });
}

void cuTexRefSetMaxAnisotropy(CUtexref texture, unsigned ratio) {
  change_state(texture, [&](TextureDescription& state) { state.sampling.maxAnisotropy = ratio; });
}

void cuTexRefSetBorderColor(CUtexref texture, float* colour) {
  change_state(texture, [&](TextureDescription& state) {
    std::copy_n(&deref(colour), 4, state.sampling.borderColor);
  });
}

void cuTexRefSetFlags(CUtexref texture, unsigned flags) {
  change_state(texture, [&](TextureDescription& state) { state.sampling.flags = flags; });
}

void cuTexRefGetAddress_v2(CUdeviceptr* address, CUtexref texture) {
  const uint64_t bound = state_of(texture).linear_address();
  require(bound != 0, "the reference is not bound to linear memory");
  out(address).set(bound);
}

void cuTexRefGetArray(CUarray* array, CUtexref texture) {
  out(array).set(bound_resource(state_of(texture), CU_RESOURCE_TYPE_ARRAY).res.array.hArray);
}

void cuTexRefGetMipmappedArray(CUmipmappedArray* array, CUtexref texture) {
  out(array).set(
      bound_resource(state_of(texture), CU_RESOURCE_TYPE_MIPMAPPED_ARRAY).res.mipmap.hMipmappedArray);
}

void cuTexRefGetFormat(CUarray_format* format, int* channels, CUtexref texture) {
  const TextureDescription state = state_of(texture);
  set_if_wanted(format, state.format);
  set_if_wanted(channels, state.channels);
}

void cuTexRefGetAddressMode(CUaddress_mode* mode, CUtexref texture, int axis) {
  out(mode).set(state_of(texture).sampling.addressMode[checked_axis(axis)]);
}

void cuTexRefGetFilterMode(CUfilter_mode* mode, CUtexref texture) {
  out(mode).set(state_of(texture).sampling.filterMode);
}

void cuTexRefGetMipmapFilterMode(CUfilter_mode* mode, CUtexref texture) {
  out(mode).set(state_of(texture).sampling.mipmapFilterMode);
}

void cuTexRefGetMipmapLevelBias(float* bias, CUtexref texture) {
  out(bias).set(state_of(texture).sampling.mipmapLevelBias);
}

void cuTexRefGetMipmapLevelClamp(float* least, float* greatest, CUtexref texture) {
  const TextureDescription state = state_of(texture);
  out(least).set(state.sampling.minMipmapLevelClamp);
  out(greatest).set(state.sampling.maxMipmapLevelClamp);
}

void cuTexRefGetMaxAnisotropy(int* ratio, CUtexref texture) {
  out(ratio).set(state_of(texture).sampling.maxAnisotropy);
}

void cuTexRefGetBorderColor(float* colour, CUtexref texture) {
  const TextureDescription state = state_of(texture);
  std::ranges::copy(state.sampling.borderColor, &deref(colour));
}

void cuTexRefGetFlags(unsigned* flags, CUtexref texture) { out(flags).set(state_of(texture).sampling.flags); }

void cuSurfRefSetArray(CUsurfref surface, CUarray array, unsigned flags) {
  require_flags(flags, 0);
  require((core::find<core::Array>(array)->descriptor.Flags & CUDA_ARRAY3D_SURFACE_LDST) != 0,
          "the array was not made for surfaces");
  core::find<SurfaceReference>(surface)->change(
      [&](TextureDescription& state) { state.resource = {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}}; });
}

void cuSurfRefGetArray(CUarray* array, CUsurfref surface) {
  const TextureDescription state = core::find<SurfaceReference>(surface)->description();
  out(array).set(bound_resource(state, CU_RESOURCE_TYPE_ARRAY).res.array.hArray);
}

}  // namespace transom::driver
