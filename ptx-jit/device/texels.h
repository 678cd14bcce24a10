// Where a texel lies, and what its bits mean.
#pragma once
#include "transom/texture_abi.h"

namespace transom::device {

using abi::Texture;
using abi::U32;
using abi::U64;

using Floats = float __attribute__((ext_vector_type(4)));
using Integers = int __attribute__((ext_vector_type(4)));
using Words = U32 __attribute__((ext_vector_type(4)));

// The bits of four results, whether they are integers or floats. Unlike a vector's lanes, LLVM drops those
// that are not used.
struct Texel {
  U32 r = 0;
  U32 g = 0;
  U32 b = 0;
  U32 a = 0;
};

// The hardware's own approximations.
float reciprocal(float value) asm("llvm.amdgcn.rcp.f32");
float binary_logarithm(float value) asm("llvm.amdgcn.log.f32");
float power_of_two(float exponent) asm("llvm.amdgcn.exp2.f32");

#pragma clang attribute push([[gnu::always_inline]], apply_to = function)

// No kernel may read through a texture what it has itself written, so all of this is constant memory: LLVM
// uses scalar loads where it can, and moves them across stores.
template <class T>
inline const T& constant_at(U64 address, U64 offset = 0) {
  using Bytes = const __attribute__((address_space(4))) char*;
  return *(const T*)(reinterpret_cast<Bytes>(address) + offset);
}

inline float as_float(U32 bits) { return __builtin_bit_cast(float, bits); }
inline U32 as_bits(float value) { return __builtin_bit_cast(U32, value); }

inline Words words_of(Texel texel) { return {texel.r, texel.g, texel.b, texel.a}; }

template <class T>
T clamped(T value, T low, T high) {
  return __builtin_elementwise_min(__builtin_elementwise_max(value, low), high);
}

struct Level {
  U64 address;
  Words size;
  U32 pitch;
};

inline Level level_of(const Texture& texture, U32 index) {
  if (index == 0) return {texture.address, {texture.width, texture.height, texture.depth}, texture.pitch};
  const auto shrunk = [&](U32 size) { return __builtin_elementwise_max(size >> index, 1U); };
  return {texture.level_addresses[index],
          {shrunk(texture.width), shrunk(texture.height),
           texture.has(Texture::kVolume) ? shrunk(texture.depth) : texture.depth},
          shrunk(texture.width) << texture.texel_shift};
}

inline U32 linear_from_srgb(U32 bits) {
  const float value = as_float(bits);
  const float base = (value - 1) * (1 / 1.055F) + 1;
  const float curved = power_of_two(2.4F * binary_logarithm(base));
  const float straight = value * (1 / 12.92F);
  return as_bits(value <= 0.04045F ? straight : curved);
}

template <class Change>
Texel each_channel(Texel texel, const Change& change) {
  return {change(texel.r), change(texel.g), change(texel.b), change(texel.a)};
}

// Channels of fewer than 32 bits, each at the bottom of a word with anything above it.
inline Texel widen(const Texture& texture, Texel fields) {
  if (texture.has(Texture::kHalf)) {
    return each_channel(
        fields, [](U32 field) { return as_bits(__builtin_bit_cast(_Float16, static_cast<short>(field))); });
  }
  const U32 mask = (1U << texture.channel_bits) - 1;
  const U32 sign = texture.has(Texture::kSigned) ? mask / 2 + 1 : 0;
  const Texel values = each_channel(fields, [&](U32 field) { return ((field & mask) ^ sign) - sign; });
  if (!texture.has(Texture::kNormalizedValues)) return values;
  const Texel fractions = each_channel(values, [&](int value) {
    // One step of refinement rounds the quotient correctly.
    const float rough = float(value) * texture.reciprocal_of_largest;
    const float error = __builtin_fmaf(-rough, texture.largest, float(value));
    return as_bits(__builtin_fmaxf(__builtin_fmaf(error, texture.reciprocal_of_largest, rough), -1));
  });
  if (!texture.has(Texture::kSrgb)) return fractions;
  return {linear_from_srgb(fractions.r), linear_from_srgb(fractions.g), linear_from_srgb(fractions.b),
          fractions.a};
}

// The words are loaded apart, so that a kernel which uses only the first channel is left with a single load.
// Levels start on a word, so the word around a small texel lies in the same page.
inline Texel read_words(const Texture& texture, U64 address) {
  Texel texel{constant_at<U32>(address & ~U64{3})};
  if (texture.texel_shift >= 3) texel.g = constant_at<U32>(address, 4);
  if (texture.texel_shift == 4) {
    texel.b = constant_at<U32>(address, 8);
    texel.a = constant_at<U32>(address, 12);
  }
  return texel;
}

inline Texel read_texel(const Texture& texture, U64 address) {
  const Texel texel = read_words(texture, address);
  const U32 bits = texture.channel_bits;
  if (__builtin_expect(bits % 32 == 0, 1)) return texel;
  const U32 low = texel.r >> U32(address) * 8 % 32;
  const U32 second = texture.texel_shift == 0 || (bits == 16 && texture.texel_shift == 1) ? 0 : low >> bits;
  const U32 high = bits == 16 ? texel.g : texture.texel_shift < 2 ? 0 : low >> 2 * bits;
  // Repeating the two bits of a packed texel's last channel gives the same fraction in ten.
  return widen(texture, {low, second, high, (high >> bits) * (bits == 10 ? 0x155 : 1)});
}

// Negative indices are outside too. `y` is 0 where there is no second axis, and `z` is a slice, layer or
// face.
inline bool is_inside(const Level& level, U32 x, U32 y, U32 z) {
  return x < level.size[0] && (y == 0 || y < level.size[1]) && (z == 0 || z < level.size[2]);
}

inline U64 address_of(const Texture& texture, const Level& level, U32 x, U32 y, U32 z) {
  return level.address + U64{z * level.size[1] + y} * level.pitch + (x << texture.texel_shift);
}

#pragma clang attribute pop

}  // namespace transom::device
