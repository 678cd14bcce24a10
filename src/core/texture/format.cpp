#include "core/texture/format.h"

#include <algorithm>

#include "support/api_error.h"

namespace transom::core {
namespace {

using enum TexelFormat::Number;

// The plain formats leave the number of channels to their user.
constexpr std::pair<CUarray_format, TexelFormat> kTexelFormats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, {kUnsigned, 8}},
    {CU_AD_FORMAT_SIGNED_INT8, {kSigned, 8}},
    {CU_AD_FORMAT_UNSIGNED_INT16, {kUnsigned, 16}},
    {CU_AD_FORMAT_SIGNED_INT16, {kSigned, 16}},
    {CU_AD_FORMAT_UNSIGNED_INT32, {kUnsigned, 32}},
    {CU_AD_FORMAT_SIGNED_INT32, {kSigned, 32}},
    {CU_AD_FORMAT_HALF, {kFloat, 16}},
    {CU_AD_FORMAT_FLOAT, {kFloat, 32}},
    {CU_AD_FORMAT_UNORM_INT8X1, {kUnsigned, 8, 1, true}},
    {CU_AD_FORMAT_UNORM_INT8X2, {kUnsigned, 8, 2, true}},
    {CU_AD_FORMAT_UNORM_INT8X4, {kUnsigned, 8, 4, true}},
    {CU_AD_FORMAT_UNORM_INT16X1, {kUnsigned, 16, 1, true}},
    {CU_AD_FORMAT_UNORM_INT16X2, {kUnsigned, 16, 2, true}},
    {CU_AD_FORMAT_UNORM_INT16X4, {kUnsigned, 16, 4, true}},
    {CU_AD_FORMAT_SNORM_INT8X1, {kSigned, 8, 1, true}},
    {CU_AD_FORMAT_SNORM_INT8X2, {kSigned, 8, 2, true}},
    {CU_AD_FORMAT_SNORM_INT8X4, {kSigned, 8, 4, true}},
    {CU_AD_FORMAT_SNORM_INT16X1, {kSigned, 16, 1, true}},
    {CU_AD_FORMAT_SNORM_INT16X2, {kSigned, 16, 2, true}},
    {CU_AD_FORMAT_SNORM_INT16X4, {kSigned, 16, 4, true}},
    {CU_AD_FORMAT_UNORM_INT_101010_2, {kUnsigned, 10, 4, true}},
};

constexpr PlanarFormat kPlanarFormats[] = {
    {CU_AD_FORMAT_NV12, CU_AD_FORMAT_UNSIGNED_INT8, 2, 2, 2},
    {CU_AD_FORMAT_P010, CU_AD_FORMAT_UNSIGNED_INT16, 2, 2, 2},
    {CU_AD_FORMAT_P016, CU_AD_FORMAT_UNSIGNED_INT16, 2, 2, 2},
    {CU_AD_FORMAT_NV16, CU_AD_FORMAT_UNSIGNED_INT8, 2, 2, 1},
    {CU_AD_FORMAT_P210, CU_AD_FORMAT_UNSIGNED_INT16, 2, 2, 1},
    {CU_AD_FORMAT_P216, CU_AD_FORMAT_UNSIGNED_INT16, 2, 2, 1},
    {CU_AD_FORMAT_YUV444_8bit_SemiPlanar, CU_AD_FORMAT_UNSIGNED_INT8, 2, 1, 1},
    {CU_AD_FORMAT_YUV444_16bit_SemiPlanar, CU_AD_FORMAT_UNSIGNED_INT16, 2, 1, 1},
    {CU_AD_FORMAT_Y444_PLANAR8, CU_AD_FORMAT_UNSIGNED_INT8, 3, 1, 1},
    {CU_AD_FORMAT_Y444_PLANAR10, CU_AD_FORMAT_UNSIGNED_INT16, 3, 1, 1},
};

constexpr const char* kNoBlockCompression = "Transom has no decoder for block-compressed textures";

[[noreturn]] void refuse_format(CUarray_format format) {
  require(!planar_format(format), "a planar array is used through its planes");
  require(format < CU_AD_FORMAT_BC1_UNORM || format > CU_AD_FORMAT_BC7_UNORM_SRGB, kNoBlockCompression,
          CUDA_ERROR_NOT_SUPPORTED);
  require((format < CU_AD_FORMAT_YUY2 || format > CU_AD_FORMAT_Y410) && format != CU_AD_FORMAT_Y416,
          "Transom has no packed video formats", CUDA_ERROR_NOT_SUPPORTED);
  fail(kInvalidValue, "there is no such array format");
}

}  // namespace

TexelFormat TexelFormat::of(CUarray_format format, unsigned channels) {
  const auto* found = std::ranges::find(kTexelFormats, format, [](const auto& row) { return row.first; });
  if (found == std::end(kTexelFormats)) refuse_format(format);
  TexelFormat texel = found->second;
  require(channels == 1 || channels == 2 || channels == 4, "a texel has 1, 2 or 4 channels");
  require(texel.channels == 0 || texel.channels == channels, "the format has another number of channels");
  texel.channels = channels;
  return texel;
}

// Views number the plain formats in the table's order, each with 1, 2 and 4 channels.
TexelFormat TexelFormat::of(CUresourceViewFormat format) {
  require(format > CU_RES_VIEW_FORMAT_NONE && format <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7,
          "there is no such view format");
  require(format < CU_RES_VIEW_FORMAT_UNSIGNED_BC1, kNoBlockCompression, CUDA_ERROR_NOT_SUPPORTED);
  const unsigned index = format - CU_RES_VIEW_FORMAT_UINT_1X8;
  return of(kTexelFormats[index / 3].first, 1U << index % 3);
}

std::optional<PlanarFormat> planar_format(CUarray_format format) {
  const auto* found = std::ranges::find(kPlanarFormats, format, &PlanarFormat::format);
  return found == std::end(kPlanarFormats) ? std::nullopt : std::optional(*found);
}

}  // namespace transom::core
