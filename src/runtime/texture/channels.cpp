#include "runtime/texture/channels.h"

#include <algorithm>

namespace transom::runtime {
namespace {

struct ChannelRow {
  cudaChannelFormatKind kind;
  CUarray_format format;
  int bits;
  unsigned channels = 0;  // The plain formats have 1, 2 or 4.
};

#define ROW(kind, format, ...) {cudaChannelFormatKind##kind, CU_AD_FORMAT_##format, __VA_ARGS__}

constexpr ChannelRow kChannelRows[] = {
    ROW(Unsigned, UNSIGNED_INT8, 8),
    ROW(Unsigned, UNSIGNED_INT16, 16),
    ROW(Unsigned, UNSIGNED_INT32, 32),
    ROW(Signed, SIGNED_INT8, 8),
    ROW(Signed, SIGNED_INT16, 16),
    ROW(Signed, SIGNED_INT32, 32),
    ROW(Float, HALF, 16),
    ROW(Float, FLOAT, 32),
    ROW(NV12, NV12, 8, 3),
    ROW(UnsignedNormalized8X1, UNORM_INT8X1, 8, 1),
    ROW(UnsignedNormalized8X2, UNORM_INT8X2, 8, 2),
    ROW(UnsignedNormalized8X4, UNORM_INT8X4, 8, 4),
    ROW(UnsignedNormalized16X1, UNORM_INT16X1, 16, 1),
    ROW(UnsignedNormalized16X2, UNORM_INT16X2, 16, 2),
    ROW(UnsignedNormalized16X4, UNORM_INT16X4, 16, 4),
    ROW(SignedNormalized8X1, SNORM_INT8X1, 8, 1),
    ROW(SignedNormalized8X2, SNORM_INT8X2, 8, 2),
    ROW(SignedNormalized8X4, SNORM_INT8X4, 8, 4),
    ROW(SignedNormalized16X1, SNORM_INT16X1, 16, 1),
    ROW(SignedNormalized16X2, SNORM_INT16X2, 16, 2),
    ROW(SignedNormalized16X4, SNORM_INT16X4, 16, 4),
    ROW(UnsignedNormalized1010102, UNORM_INT_101010_2, 10, 4),
};

#undef ROW

cudaChannelFormatDesc spell_channels(const ChannelRow& row, unsigned count) {
  const auto bits = [&](unsigned index) {
    return index >= count ? 0 : index == 3 && row.bits == 10 ? 2 : row.bits;
  };
  return {bits(0), bits(1), bits(2), bits(3), row.kind};
}

}  // namespace

DriverFormat format_of(const cudaChannelFormatDesc& channels) {
  require(channels.f < cudaChannelFormatKindUnsignedBlockCompressed1 ||
              channels.f > cudaChannelFormatKindUnsignedBlockCompressed7SRGB,
          "Transom has no decoder for block-compressed textures", cudaErrorNotSupported);
  const unsigned count = channels.w != 0 ? 4 : channels.z != 0 ? 3 : channels.y != 0 ? 2 : 1;
  for (const ChannelRow& row : kChannelRows) {
    const auto [x, y, z, w, kind] = spell_channels(row, count);
    if (std::tie(x, y, z, w, kind) == std::tie(channels.x, channels.y, channels.z, channels.w, channels.f) &&
        (row.channels == 0 ? count != 3 : count == row.channels)) {
      return {row.format, count};
    }
  }
  fail(cudaErrorInvalidChannelDescriptor, "the channels are not 1, 2 or 4 of a size that their kind has");
}

cudaChannelFormatDesc channels_of(const DriverFormat& format) {
  const auto* row = std::ranges::find(kChannelRows, format.format, &ChannelRow::format);
  require(row != std::end(kChannelRows), "the runtime has no name for the array's format",
          cudaErrorInvalidChannelDescriptor);
  return spell_channels(*row, row->channels == 0 ? format.channels : row->channels);
}

CUDA_ARRAY3D_DESCRIPTOR descriptor_of(CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR descriptor{};
  cu::Array3DGetDescriptor_v2(&descriptor, array);
  return descriptor;
}

size_t element_bytes(CUarray array) {
  if (array == nullptr) return 1;
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = descriptor_of(array);
  const cudaChannelFormatDesc channels = channels_of({descriptor.Format, descriptor.NumChannels});
  return (channels.x + channels.y + channels.z + channels.w) / 8;
}

}  // namespace transom::runtime
