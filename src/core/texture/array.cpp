#include "core/texture/array.h"

#include <bit>

#include "support/arithmetic.h"
#include "support/log.h"
#include "support/text.h"
#include "transom/texture_abi.h"

namespace transom::core {
namespace {

using Descriptor = CUDA_ARRAY3D_DESCRIPTOR;

// The device's attributes that bound an array's width, height and depth.
using Bounds = std::array<CUdevice_attribute, 3>;
constexpr CUdevice_attribute kUnbounded{};

#define MOST(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name

Bounds bounds_of(const Descriptor& array, bool is_mipmapped) {
  const bool is_layered = (array.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  if ((array.Flags & CUDA_ARRAY3D_CUBEMAP) != 0) {
    if (is_layered)
      return {MOST(TEXTURECUBEMAP_LAYERED_WIDTH), kUnbounded, MOST(TEXTURECUBEMAP_LAYERED_LAYERS)};
    return {MOST(TEXTURECUBEMAP_WIDTH)};
  }
  if (is_layered) {
    if (array.Height == 0) return {MOST(TEXTURE1D_LAYERED_WIDTH), kUnbounded, MOST(TEXTURE1D_LAYERED_LAYERS)};
    return {MOST(TEXTURE2D_LAYERED_WIDTH), MOST(TEXTURE2D_LAYERED_HEIGHT), MOST(TEXTURE2D_LAYERED_LAYERS)};
  }
  if (array.Depth != 0) return {MOST(TEXTURE3D_WIDTH), MOST(TEXTURE3D_HEIGHT), MOST(TEXTURE3D_DEPTH)};
  if (array.Height == 0) return {is_mipmapped ? MOST(TEXTURE1D_MIPMAPPED_WIDTH) : MOST(TEXTURE1D_WIDTH)};
  if (is_mipmapped) return {MOST(TEXTURE2D_MIPMAPPED_WIDTH), MOST(TEXTURE2D_MIPMAPPED_HEIGHT)};
  if ((array.Flags & CUDA_ARRAY3D_TEXTURE_GATHER) != 0)
    return {MOST(TEXTURE2D_GATHER_WIDTH), MOST(TEXTURE2D_GATHER_HEIGHT)};
  return {MOST(TEXTURE2D_WIDTH), MOST(TEXTURE2D_HEIGHT)};
}

constexpr Bounds kAlternateVolumeBounds{MOST(TEXTURE3D_WIDTH_ALTERNATE), MOST(TEXTURE3D_HEIGHT_ALTERNATE),
                                        MOST(TEXTURE3D_DEPTH_ALTERNATE)};

#undef MOST

bool fits(const Device& device, const Descriptor& array, const Bounds& bounds) {
  const auto is_within = [&](size_t size, CUdevice_attribute bound) {
    return bound == kUnbounded || size <= size_t(device.attribute(bound));
  };
  return is_within(array.Width, bounds[0]) && is_within(array.Height, bounds[1]) &&
         is_within(array.Depth, bounds[2]);
}

bool has_slices(const Descriptor& array) {
  return array.Depth != 0 && (array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) == 0;
}

void validate_shape(const Device& device, const Descriptor& array, bool is_mipmapped) {
  require_flags(array.Flags, 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE - 1);
  require((array.Flags & CUDA_ARRAY3D_SPARSE) == 0, "the device has no sparse arrays",
          CUDA_ERROR_NOT_SUPPORTED);
  const bool is_layered = (array.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  require(array.Width != 0, "an array's width cannot be 0");
  require(!is_layered || array.Depth != 0, "a layered array needs at least one layer");
  require(is_layered || array.Height != 0 || array.Depth == 0, "an array with a depth needs a height");
  if ((array.Flags & CUDA_ARRAY3D_CUBEMAP) != 0) {
    require(array.Width == array.Height, "a cubemap's faces must be square");
    require(is_layered ? array.Depth % abi::kCubeFaces == 0 : array.Depth == abi::kCubeFaces,
            "a cubemap's depth must be 6, or with layers a multiple of 6");
  }
  require((array.Flags & CUDA_ARRAY3D_TEXTURE_GATHER) == 0 || (array.Height != 0 && array.Depth == 0),
          "only a 2D array can be for gathering");
  if (fits(device, array, bounds_of(array, is_mipmapped))) return;
  if (has_slices(array) && fits(device, array, kAlternateVolumeBounds)) return;
  fail(kInvalidValue,
       text("an array of {}x{}x{} exceeds the device's limits", array.Width, array.Height, array.Depth));
}

Extent extent_in_bytes(const Descriptor& array) {
  return {array.Width * TexelFormat::of(array.Format, array.NumChannels).bytes(),
          std::max<size_t>(array.Height, 1), std::max<size_t>(array.Depth, 1)};
}

size_t padded_size(const Descriptor& array) {
  const Extent extent = extent_in_bytes(array);
  return align_up(extent.width * extent.height * extent.depth, ArrayMemory::kAlignment);
}

size_t memory_size(const Descriptor& array, const std::vector<Descriptor>& parts) {
  size_t size = parts.empty() ? padded_size(array) : 0;
  for (const Descriptor& part : parts) size += padded_size(part);
  return size;
}

std::vector<Descriptor> planes_of(const Device& device, const Descriptor& array) {
  validate_shape(device, array, false);
  const auto planar = planar_format(array.Format);
  if (!planar) return {};
  require(array.Height != 0 && array.Depth == 0, "a planar array has two dimensions");
  require(array.Width % planar->chroma_x_step == 0 && array.Height % planar->chroma_y_step == 0,
          "the size must be even where the format halves the chroma");
  std::vector<Descriptor> planes(
      planar->planes, {array.Width / planar->chroma_x_step, array.Height / planar->chroma_y_step, 0,
                       planar->plane_format, planar->planes == 2 ? 2U : 1U, array.Flags});
  planes[0] = {array.Width, array.Height, 0, planar->plane_format, 1, array.Flags};
  return planes;
}

std::vector<Descriptor> levels_of(const Device& device, Descriptor array, unsigned wanted) {
  validate_shape(device, array, true);
  const size_t longest = std::max({array.Width, array.Height, has_slices(array) ? array.Depth : 0});
  std::vector<Descriptor> levels(std::clamp<size_t>(wanted, 1, std::bit_width(longest)));
  const auto halve = [](size_t& size) { size = size > 1 ? size / 2 : size; };
  for (Descriptor& level : levels) {
    level = array;
    halve(array.Width);
    halve(array.Height);
    if (has_slices(array)) halve(array.Depth);
  }
  return levels;
}

}  // namespace

ArrayBase::ArrayBase(const std::shared_ptr<Context>& context, const Descriptor& descriptor,
                     const std::vector<Descriptor>& parts)
    : ContextObject(context),
      descriptor(descriptor),
      memory(std::make_shared<ArrayMemory>(context, memory_size(descriptor, parts),
                                           (descriptor.Flags & CUDA_ARRAY3D_DEFERRED_MAPPING) != 0)),
      is_part(false) {
  uint64_t offset = 0;
  for (const Descriptor& part : parts) {
    publish(parts_.emplace_back(std::make_shared<Array>(*this, part, offset)));
    offset += padded_size(part);
  }
}

ArrayBase::ArrayBase(const ArrayBase& whole, const Descriptor& descriptor)
    : ContextObject(whole.context), descriptor(descriptor), memory(whole.memory), is_part(true) {}

void ArrayBase::destroy() {
  require(!is_part, "a level or plane ends with the array that it belongs to");
  if (const auto allocation = memory->is_deferred ? nullptr : find_allocation(memory->address())) {
    free_allocation(*allocation);
  } else {
    context->synchronize();
  }
  require(retire(*this), "the array has been destroyed already", CUDA_ERROR_INVALID_HANDLE);
}

void ArrayBase::on_retire() {
  for (const auto& part : parts_) retire(*part);
  try {
    if (!is_part) memory->release();
  } catch (const ApiError& error) {
    log::warning(text("cannot release an array's memory: {}", error.what()));
  }
}

Array::Array(const std::shared_ptr<Context>& context, const Descriptor& descriptor)
    : ArrayBase(context, descriptor, planes_of(context->device, descriptor)) {}

Array::Array(const ArrayBase& whole, const Descriptor& descriptor, uint64_t offset)
    : ArrayBase(whole, descriptor), offset_(offset) {}

Extent Array::extent() const { return extent_in_bytes(descriptor); }

Region Array::region_at(uint64_t x, uint64_t y, uint64_t z, const Extent& wanted) const {
  const Extent all = extent();
  if (saturating_sum(x, wanted.width) > all.width || saturating_sum(y, wanted.height) > all.height ||
      saturating_sum(z, wanted.depth) > all.depth) {
    fail(kInvalidValue, text("the copy runs past the edge of an array of {} bytes by {} by {}", all.width,
                             all.height, all.depth));
  }
  const uint64_t pitch = all.width;
  return {bytes_at(x, 0) + (z * all.height + y) * pitch, pitch, all.height * pitch};
}

uint64_t Array::bytes_at(uint64_t offset, uint64_t count) const {
  const Extent all = extent();
  require(offset % texel().bytes() == 0, "the copy starts inside an element of an array");
  require(saturating_sum(offset, count) <= all.width * all.height * all.depth,
          "the copy runs past the end of an array");
  require(address() != 0, "no memory is mapped to the array");
  return address() + offset;
}

MipmappedArray::MipmappedArray(const std::shared_ptr<Context>& context, const Descriptor& descriptor,
                               unsigned levels)
    : ArrayBase(context, descriptor, levels_of(context->device, descriptor, levels)) {}

}  // namespace transom::core
