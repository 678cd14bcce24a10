#include "core/texture/description.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "support/text.h"

namespace transom::core {
namespace {

using Flag = abi::Texture::Flag;
using Number = TexelFormat::Number;

void set_flag(abi::Texture& texture, Flag flag, bool is_set) { texture.flags |= is_set ? flag : 0U; }

uint32_t within_limit(const Device& device, size_t value, CUdevice_attribute limit, const char* noun) {
  const size_t most = device.attribute(limit);
  if (value > most)
    fail(kInvalidValue, text("the texture's {} is {}, and cannot exceed {}", noun, value, most));
  return value;
}

uint64_t gpu_address_of(uint64_t address) {
  const auto allocation = find_allocation(address);
  if (!allocation) fail(kInvalidValue, text("a texture's memory, at {:#x}, is not CUDA's", address));
  return allocation->gpu_address + allocation->offset_of(address);
}

TexelFormat place_in_linear(abi::Texture& texture, const Device& device, const CUDA_RESOURCE_DESC& resource) {
  const auto& linear = resource.res.linear;
  const TexelFormat texel = TexelFormat::of(linear.format, linear.numChannels);
  texture.address = gpu_address_of(linear.devPtr);
  texture.width = within_limit(device, linear.sizeInBytes / texel.bytes(),
                               CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, "width");
  texture.flags |= Flag::kPitched;
  return texel;
}

TexelFormat place_in_pitched(abi::Texture& texture, const Device& device,
                             const CUDA_RESOURCE_DESC& resource) {
  const auto& rows = resource.res.pitch2D;
  const TexelFormat texel = TexelFormat::of(rows.format, rows.numChannels);
  texture.address = gpu_address_of(rows.devPtr);
  texture.width =
      within_limit(device, rows.width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, "width");
  texture.height =
      within_limit(device, rows.height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, "height");
  texture.pitch =
      within_limit(device, rows.pitchInBytes, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, "pitch");
  require(rows.width != 0 && rows.height != 0, "the texture is empty");
  require(texture.pitch >= texture.width * texel.bytes(), "the pitch is less than the width");
  require(texture.pitch % device.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT) == 0,
          "the pitch is not a multiple of the texture pitch alignment, 32");
  texture.flags |= Flag::kPitched;
  return texel;
}

// A layer of a layered cubemap is a whole cube.
uint32_t slices_per_layer(const ArrayBase& array) { return array.is_cubemap() ? abi::kCubeFaces : 1; }

CUDA_RESOURCE_VIEW_DESC checked_view(const ArrayBase& array, unsigned levels,
                                     const std::optional<CUDA_RESOURCE_VIEW_DESC>& view) {
  const CUDA_ARRAY3D_DESCRIPTOR& whole = array.descriptor;
  const unsigned layers = array.is_layered() ? whole.Depth / slices_per_layer(array) : 1;
  if (!view) return {.lastMipmapLevel = levels - 1, .lastLayer = layers - 1};
  if (view->format != CU_RES_VIEW_FORMAT_NONE) {
    require(TexelFormat::of(view->format).bytes() == array.texel().bytes(),
            "a view's texels must have the size of the array's");
  }
  const auto is_same = [](size_t left, size_t right) {
    return std::max<size_t>(left, 1) == std::max<size_t>(right, 1);
  };
  require(
      view->width == whole.Width && is_same(view->height, whole.Height) && is_same(view->depth, whole.Depth),
      "a view must have the size of the array");
  require(view->firstMipmapLevel <= view->lastMipmapLevel && view->lastMipmapLevel < levels,
          "the view's levels are not the array's");
  require(view->firstLayer <= view->lastLayer && view->lastLayer < layers,
          "the view's layers are not the array's");
  return *view;
}

TexelFormat place_in_array(abi::Texture& texture, const Device& device,
                           const TextureDescription& description) {
  const auto array = description.array();
  require(&array->context->device == &device, "the array is on another device");
  const bool is_mipmapped = description.resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  const auto view = checked_view(*array, is_mipmapped ? array->parts().size() : 1, description.view);
  const auto level_at = [&](unsigned index) -> const Array& {
    return is_mipmapped ? *array->parts()[view.firstMipmapLevel + index] : static_cast<const Array&>(*array);
  };
  texture.levels = view.lastMipmapLevel - view.firstMipmapLevel + 1;
  for (unsigned index = 0; index < texture.levels; ++index) {
    const Extent extent = level_at(index).extent();
    texture.level_addresses[index] =
        level_at(index).address() + extent.width * extent.height * view.firstLayer * slices_per_layer(*array);
  }
  const Extent first = level_at(0).extent();
  texture.address = texture.level_addresses[0];
  texture.width = level_at(0).descriptor.Width;
  texture.height = first.height;
  texture.pitch = first.width;
  texture.array_size = array->is_layered() ? view.lastLayer - view.firstLayer + 1 : 0;
  texture.depth = array->is_layered() ? texture.array_size * slices_per_layer(*array) : first.depth;
  if (array->memory->address() == 0) {  // It reads as zero until the application maps memory to it.
    texture.width = 0;
    texture.levels = 1;
  }
  set_flag(texture, Flag::kVolume, array->is_volume());
  set_flag(texture, Flag::kMipmapped, is_mipmapped);
  set_flag(texture, Flag::kSeamless,
           array->is_cubemap() && (description.sampling.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0);
  return view.format == CU_RES_VIEW_FORMAT_NONE ? array->texel() : TexelFormat::of(view.format);
}

TexelFormat place(abi::Texture& texture, const Device& device, const TextureDescription& description) {
  const CUDA_RESOURCE_DESC& resource = *description.resource;
  require_flags(resource.flags, 0);
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY:
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY: return place_in_array(texture, device, description);
    case CU_RESOURCE_TYPE_LINEAR: return place_in_linear(texture, device, resource);
    case CU_RESOURCE_TYPE_PITCH2D: return place_in_pitched(texture, device, resource);
    default: fail(kInvalidValue, "there is no such type of resource");
  }
}

// PTX defines the answers of txq and suq only as OpenCL's cl_channel_type and cl_channel_order.
void name_format(abi::Texture& texture, const TexelFormat& texel) {
  constexpr uint32_t kSnorm8 = 0x10d0, kUnorm8 = 0x10d2, kUnorm10 = 0x10d6, kSigned8 = 0x10d7,
                     kUnsigned8 = 0x10da, kHalf = 0x10dd, kRed = 0x10b0, kRedGreen = 0x10b2, kRgba = 0x10b5;
  const bool is_signed = texel.number == Number::kSigned;
  const uint32_t narrowest = texel.number == Number::kFloat         ? kHalf - 1
                             : texture.has(Flag::kNormalizedValues) ? (is_signed ? kSnorm8 : kUnorm8)
                                                                    : (is_signed ? kSigned8 : kUnsigned8);
  texture.channel_data_type = texel.bits == 10 ? kUnorm10 : narrowest + texel.bits / 16;
  texture.channel_order = texel.channels == 1 ? kRed : texel.channels == 2 ? kRedGreen : kRgba;
}

void set_format(abi::Texture& texture, const TexelFormat& texel, unsigned flags) {
  const bool is_integer = texel.number != Number::kFloat;
  const bool is_fraction =
      texel.is_normalized || (is_integer && texel.bits < 32 && (flags & CU_TRSF_READ_AS_INTEGER) == 0);
  texture.texel_shift = std::countr_zero(texel.bytes());
  texture.channel_bits = texel.bits;
  set_flag(texture, Flag::kSigned, texel.number == Number::kSigned);
  set_flag(texture, Flag::kHalf, !is_integer && texel.bits == 16);
  set_flag(texture, Flag::kNormalizedValues, is_fraction);
  set_flag(
      texture, Flag::kSrgb,
      (flags & CU_TRSF_SRGB) != 0 && is_fraction && texel.number == Number::kUnsigned && texel.bits == 8);
  if (is_fraction) {
    texture.largest = (1U << (texel.bits - texture.has(Flag::kSigned))) - 1;
    texture.reciprocal_of_largest = 1 / texture.largest;
  }
  name_format(texture, texel);
}

// Only normalised coordinates repeat.
abi::AddressMode address_mode_for(CUaddress_mode mode, bool is_normalized) {
  if (mode == CU_TR_ADDRESS_MODE_BORDER) return abi::AddressMode::kBorder;
  if (mode == CU_TR_ADDRESS_MODE_CLAMP || !is_normalized) return abi::AddressMode::kClamp;
  return mode == CU_TR_ADDRESS_MODE_WRAP ? abi::AddressMode::kWrap : abi::AddressMode::kMirror;
}

void set_sampling(abi::Texture& texture, const CUDA_TEXTURE_DESC& sampling, bool gives_floats) {
  const bool is_normalized = (sampling.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
  set_flag(texture, Flag::kNormalizedCoordinates, is_normalized);
  set_flag(texture, Flag::kLinear, gives_floats && sampling.filterMode == CU_TR_FILTER_MODE_LINEAR);
  set_flag(texture, Flag::kBlendsLevels,
           gives_floats && sampling.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR);
  for (int axis = 0; axis < 3; ++axis)
    texture.address_modes[axis] = address_mode_for(sampling.addressMode[axis], is_normalized);
  std::memcpy(texture.border, sampling.borderColor, sizeof texture.border);
  // Kernels trust these bounds, whatever numbers the application gave.
  const auto existing = [&](float level) {
    return std::fmin(std::fmax(level, 0.0F), float(texture.levels - 1));
  };
  texture.level_bias = sampling.mipmapLevelBias;
  texture.least_level = existing(sampling.minMipmapLevelClamp);
  texture.greatest_level = existing(sampling.maxMipmapLevelClamp);
}

}  // namespace

std::shared_ptr<ArrayBase> TextureDescription::array() const {
  if (resource && resource->resType == CU_RESOURCE_TYPE_ARRAY) return find<Array>(resource->res.array.hArray);
  if (resource && resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    return find<MipmappedArray>(resource->res.mipmap.hMipmappedArray);
  return nullptr;
}

uint64_t TextureDescription::linear_address() const {
  if (resource && resource->resType == CU_RESOURCE_TYPE_LINEAR) return resource->res.linear.devPtr;
  return resource && resource->resType == CU_RESOURCE_TYPE_PITCH2D ? resource->res.pitch2D.devPtr : 0;
}

bool TextureDescription::has_lost_resource() const {
  if (!resource) return false;
  if (linear_address() != 0) return !find_allocation(linear_address());
  return resource->resType == CU_RESOURCE_TYPE_ARRAY
             ? !try_find<Array>(resource->res.array.hArray)
             : !try_find<MipmappedArray>(resource->res.mipmap.hMipmappedArray);
}

void validate(const CUDA_TEXTURE_DESC& sampling) {
  require_flags(sampling.flags, CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                                    CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP);
  for (const unsigned mode : sampling.addressMode)
    require(mode <= CU_TR_ADDRESS_MODE_BORDER, "there is no such address mode");
  for (const unsigned mode : {sampling.filterMode, sampling.mipmapFilterMode})
    require(mode <= CU_TR_FILTER_MODE_LINEAR, "there is no such filter mode");
}

// Kernels need only 16 bytes. What would be aligned on NVIDIA's GPUs is accepted, wherever we have put it.
void require_texture_alignment(const Device& device, uint64_t address) {
  const uint64_t alignment = device.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
  if (address % alignment == 0) return;
  const auto allocation = find_allocation(address);
  require(allocation && address % 16 == 0 &&
              (allocation->origin == Allocation::Origin::kModule ||
               allocation->offset_of(address) % alignment == 0),
          "the address is not a multiple of the texture alignment, 512");
}

abi::Texture make_descriptor(const Device& device, const TextureDescription& description) {
  abi::Texture texture{.height = 1, .depth = 1, .levels = 1, .kind = description.kind};
  if (!description.resource) return texture;
  const TexelFormat texel = place(texture, device, description);
  set_format(texture, texel, description.sampling.flags);
  const bool is_sampled = description.resource->resType != CU_RESOURCE_TYPE_LINEAR;
  set_sampling(texture, is_sampled ? description.sampling : CUDA_TEXTURE_DESC{},
               texel.number == Number::kFloat || texture.has(Flag::kNormalizedValues));
  return texture;
}

}  // namespace transom::core
