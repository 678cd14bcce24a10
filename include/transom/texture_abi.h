// What a kernel finds behind a texture or surface handle, which is the address of a Texture in device memory.
// A .texref or .surfref variable is a Texture itself. One that is all zero has no texels, and reads as zero.
#pragma once
#include "transom/kernel_abi.h"

namespace transom::abi {

// Distinctive, because the host tells a module's references from its other variables by this initial value.
enum class TextureKind : U32 { kTexture = 0x1e7e7e81, kSampler, kSurface };

// Numbered as txq reports them.
enum class AddressMode : U32 { kWrap = 0, kMirror = 1, kClamp = 3, kBorder = 4 };

inline constexpr U32 kMaxMipLevels = 16;
inline constexpr U32 kCubeFaces = 6;

struct alignas(64) Texture {
  enum Flag : U32 {
    kSigned = 1 << 0,
    kHalf = 1 << 1,
    kNormalizedValues = 1 << 2,  // Integers are read as fractions of `largest`.
    kSrgb = 1 << 3,
    kNormalizedCoordinates = 1 << 4,
    kLinear = 1 << 5,
    kBlendsLevels = 1 << 6,
    kVolume = 1 << 7,  // The depth shrinks with each level, as a count of layers does not.
    kSeamless = 1 << 8,
    kMipmapped = 1 << 9,
    kPitched = 1 << 10,  // Over the application's own memory, not an array.
  };

  bool has(Flag flag) const { return (flags & flag) != 0; }

  // tex1Dfetch needs only these first 32 bytes.
  U64 address;
  U32 width;
  U32 texel_shift;   // A texel has 2 to this power of bytes.
  U32 channel_bits;  // With 10, the fourth channel has 2.
  U32 flags;
  float largest;
  float reciprocal_of_largest;

  U32 height;  // At least 1, as is the depth.
  U32 depth;   // Slices, layers or faces, `height` rows apart.
  U32 pitch;   // Of level 0. The other levels have no gaps between their rows.
  U32 levels;
  AddressMode address_modes[3];
  TextureKind kind;
  U32 border[4];  // The bits of the result.
  float level_bias;
  float least_level;
  float greatest_level;

  // Only for txq and suq.
  U32 channel_data_type;
  U32 channel_order;
  U32 array_size;

  U32 zeros[4];  // What a fetch outside the texture reads.
  U64 level_addresses[kMaxMipLevels];
};

}  // namespace transom::abi
