// Texture sampling in software, by the formulas in the CUDA programming guide's "Texture Fetching".
//
// These functions are linked before optimisation, so that inlining can drop the channels and operands that an
// instruction does not use. ../lower/textures.cpp calls them by name.
#include "ptx-jit/device/texels.h"

namespace transom::device {
namespace {

using abi::AddressMode;

enum Geometry { k1d, k2d, k3d, kCube };

#pragma clang attribute push([[gnu::always_inline]], apply_to = function)

void add_weighted(Texel& sum, Texel texel, float weight) {
  const auto add = [weight](U32 total, U32 part) {
    return as_bits(__builtin_fmaf(as_float(part), weight, as_float(total)));
  };
  sum = {add(sum.r, texel.r), add(sum.g, texel.g), add(sum.b, texel.b), add(sum.a, texel.a)};
}

// NVIDIA's filters have weights in fixed point, with 8 fractional bits.
float filter_weight(float fraction) { return __builtin_floorf(fraction * 256 + 0.5F) * (1.0F / 256); }

// The one or two texels that a coordinate picks along an axis, and their weights.
struct Span {
  int index(U32 is_second) const { return is_second != 0 ? int{second} : int{first}; }
  float weight(U32 is_second) const { return is_second != 0 ? float{second_weight} : 1 - second_weight; }

  int first = 0;
  int second = 0;
  float second_weight = 0;
};

// `position` is in texels. An index stays outside the texture where the border is to be read.
Span span_at(float position, int size, AddressMode mode, bool is_pair) {
  const bool repeats = mode == AddressMode::kWrap || mode == AddressMode::kMirror;
  const int period = mode == AddressMode::kMirror ? 2 * size : size;
  if (repeats) {
    position = __builtin_fmaf(-__builtin_floorf(position * reciprocal(period)), float(period), position);
  }
  position = clamped<float>(position, -1, period + 1) - (is_pair ? 0.5F : 0);
  const float floor = __builtin_floorf(position);
  const auto place = [&](int index) {
    if (repeats) {
      index += index < 0 ? period : index >= period ? -period : 0;
      if (index >= size) index = period - 1 - index;
    }
    return mode == AddressMode::kBorder ? index : clamped(index, 0, size - 1);
  };
  return {place(int(floor)), place(int(floor) + 1), filter_weight(position - floor)};
}

// Turns a vector so that the axis of a cube's face comes last, after the face's own two.
Floats seen_from_face(Floats vector, U32 face) {
  const float sign = face % 2 == 0 ? 1 : -1;
  return face < 2   ? Floats{-sign * vector.z, -vector.y, sign * vector.x}
         : face < 4 ? Floats{vector.x, sign * vector.z, sign * vector.y}
                    : Floats{sign * vector.x, -vector.y, sign * vector.z};
}

Floats direction_through_face(float s, float t, U32 face) {
  const float sign = face % 2 == 0 ? 1 : -1;
  return face < 2   ? Floats{sign, -t, -sign * s}
         : face < 4 ? Floats{s, sign, sign * t}
                    : Floats{sign * s, -t, sign};
}

U32 face_towards(Floats direction) {
  const Floats size = __builtin_elementwise_abs(direction);
  if (size.z >= size.x && size.z >= size.y) return direction.z < 0 ? 5 : 4;
  if (size.y >= size.x) return direction.y < 0 ? 3 : 2;
  return direction.x < 0 ? 1 : 0;
}

// Where a direction meets the cube, in normalised coordinates.
struct FacePoint {
  explicit FacePoint(Floats direction) : face(face_towards(direction)) {
    const Floats seen = seen_from_face(direction, face);
    const float scale = 0.5F * reciprocal(seen.z);
    s = seen.x * scale + 0.5F;
    t = seen.y * scale + 0.5F;
  }

  U32 face;
  float s;
  float t;
};

// The texels around a point of one level.
template <Geometry kGeometry>
class Footprint {
 public:
  static constexpr int kAxes = kGeometry == k1d ? 1 : kGeometry == k3d ? 3 : 2;

  Footprint(const Texture& texture, U32 level, Floats point, U32 layer, Integers offsets, bool is_pair)
      : texture_(texture), level_(level_of(texture, level)) {
    constexpr U32 kSlices = kGeometry == kCube ? abi::kCubeFaces : 1;
    slice_ = __builtin_elementwise_min(layer, level_.size[2] / kSlices - 1) * kSlices;
    if constexpr (kGeometry == kCube) {
      const FacePoint on_face(point);
      face_ = on_face.face;
      point = {on_face.s, on_face.t};
    }
    const bool is_normalized = kGeometry == kCube || texture.has(Texture::kNormalizedCoordinates);
    const auto span_along = [&](int axis) {
      const int size = level_.size[axis];
      const AddressMode seamless_mode = is_pair ? AddressMode::kBorder : AddressMode::kClamp;
      const float scale = is_normalized ? float(size) : as_float((127 - level) << 23);
      // Adding a negative zero changes nothing, so LLVM can leave it out.
      const float position = __builtin_fmaf(point[axis], scale, -float(-offsets[axis]));
      return span_at(position, size, is_seamless() ? seamless_mode : texture.address_modes[axis], is_pair);
    };
    x_ = span_along(0);
    if constexpr (kAxes > 1) y_ = span_along(1);
    if constexpr (kAxes > 2) z_ = span_along(2);
  }

  // Each bit of `corner` chooses the second texel along an axis.
  Texel texel(U32 corner) const {
    int x = x_.index(corner & 1);
    int y = y_.index(corner & 2);
    U32 face = face_;
    if (is_seamless()) cross_edge(x, y, face);
    const U32 z = kGeometry == k3d ? z_.index(corner & 4) : slice_ + face;
    const U32* border = texture_.border;
    if (!is_inside(level_, x, y, z)) return {border[0], border[1], border[2], border[3]};
    return read_texel(texture_, address_of(texture_, level_, x, y, z));
  }

  float weight(U32 corner) const {
    return x_.weight(corner & 1) * y_.weight(kAxes > 1 ? corner & 2 : 0) *
           z_.weight(kAxes > 2 ? corner & 4 : 0);
  }

 private:
  bool is_seamless() const { return kGeometry == kCube && texture_.has(Texture::kSeamless); }

  // A texel beyond a face's edge is the one that its centre's direction meets on the next face.
  void cross_edge(int& x, int& y, U32& face) const {
    const int size = level_.size[0];
    if (U32(x) < U32(size) && U32(y) < U32(size)) return;
    const auto centre = [&](int index) { return float(2 * index + 1 - size) * reciprocal(size); };
    const FacePoint next(direction_through_face(centre(x), centre(y), face));
    x = clamped(int(next.s * float(size)), 0, size - 1);
    y = clamped(int(next.t * float(size)), 0, size - 1);
    face = next.face;
  }

  const Texture& texture_;
  Level level_;
  Span x_;
  Span y_;
  Span z_;
  U32 slice_;
  U32 face_ = 0;
};

template <Geometry kGeometry>
Texel sample_level(const Texture& texture, U32 level, Floats point, U32 layer, Integers offsets) {
  using Around = Footprint<kGeometry>;
  if (!texture.has(Texture::kLinear)) return Around(texture, level, point, layer, offsets, false).texel(0);
  const Around around(texture, level, point, layer, offsets, true);
  Texel sum{};
  for (U32 corner = 0; corner < 1U << Around::kAxes; ++corner) {
    // Skipping also keeps a neighbour's infinity out of the sum.
    if (const float weight = around.weight(corner); weight != 0)
      add_weighted(sum, around.texel(corner), weight);
  }
  return sum;
}

template <Geometry kGeometry>
Texel sample_levels(const Texture& texture, float detail, Floats point, U32 layer, Integers offsets) {
  detail = clamped(detail + texture.level_bias, texture.least_level, texture.greatest_level);
  const bool blends = texture.has(Texture::kBlendsLevels);
  const U32 first = __builtin_floorf(blends ? detail : detail + 0.5F);
  const float second_weight = blends ? filter_weight(detail - float(first)) : 0;
  Texel sum{};
  for (U32 level = first; level <= first + 1; ++level) {
    const Texel texel = sample_level<kGeometry>(texture, level, point, layer, offsets);
    if (second_weight == 0) return texel;
    add_weighted(sum, texel, level == first ? 1 - second_weight : second_weight);
  }
  return sum;
}

// The square of the distance in texels of level 0 that a step of the coordinates covers.
template <Geometry kGeometry>
float squared_step(const Texture& texture, Floats point, Floats step) {
  if constexpr (kGeometry == kCube) {
    const U32 face = face_towards(point);
    const Floats seen = seen_from_face(point, face);
    const float inverse = reciprocal(seen.z);
    step = seen_from_face(step, face);
    step = (step - seen * (step.z * inverse)) * (0.5F * inverse);
  }
  if (kGeometry == kCube || texture.has(Texture::kNormalizedCoordinates)) {
    step *= Floats{float(texture.width), float(texture.height), float(texture.depth)};
  }
  const Floats squares = step * step;
  return squares.x + squares.y + (kGeometry == k3d ? squares.z : 0);
}

template <Geometry kGeometry>
float level_of_detail(const Texture& texture, Floats point, Floats step_x, Floats step_y) {
  return 0.5F * binary_logarithm(__builtin_fmaxf(squared_step<kGeometry>(texture, point, step_x),
                                                 squared_step<kGeometry>(texture, point, step_y)));
}

template <Geometry kGeometry>
Words gather(const Texture& texture, U32 channel, Floats point, U32 layer, Integers offsets) {
  const Footprint<kGeometry> around(texture, 0, point, layer, offsets, true);
  Words found = 0;
  for (U32 turn = 0; turn < 4; ++turn) {
    // Anticlockwise from the lower left, with y growing downwards: corners 2, 3, 1 and 0.
    const U32 corner = (turn ^ turn >> 1) ^ 2;
    found = {found.y, found.z, found.w, words_of(around.texel(corner))[channel]};
  }
  return found;
}

// The reverse of `widen`.
U32 narrow_channel(const Texture& surface, U32 value, U32 channel) {
  if (surface.has(Texture::kHalf)) return __builtin_bit_cast(unsigned short, _Float16(as_float(value)));
  const U32 bits = channel == 3 && surface.channel_bits == 10 ? 2 : surface.channel_bits;
  const U32 mask = (1U << bits) - 1;
  const bool is_signed = surface.has(Texture::kSigned);
  const int largest = is_signed ? mask / 2 : mask;
  if (surface.has(Texture::kNormalizedValues)) {
    const float number = __builtin_isnan(as_float(value)) ? 0 : as_float(value);
    return int(__builtin_rintf(clamped<float>(number, is_signed ? -1 : 0, 1) * float(largest))) & mask;
  }
  return (is_signed ? clamped<int>(value, ~largest, largest) : clamped(value, 0U, mask)) & mask;
}

#pragma clang attribute pop

}  // namespace

// Integer coordinates name a texel outright. Always inlined, because programs fetch from tables in their
// hottest loops, where a call would cost registers even if it were never made.
[[gnu::always_inline]] Words fetch(U64 handle, U32 x, U32 y, U32 z, U32 level) asm("transom.texture.fetch");
Words fetch(U64 handle, U32 x, U32 y, U32 z, U32 level) {
  const auto& texture = constant_at<Texture>(handle);
  const Level place = level_of(texture, level < texture.levels ? level : 0);
  const bool exists = is_inside(place, x, y, z) && (level == 0 || level < texture.levels);
  // With no branch around the load and nothing to do to its result, neighbouring fetches wait for memory
  // together.
  const U64 inside = address_of(texture, place, x, y, z);
  return words_of(read_texel(texture, exists ? inside : handle + __builtin_offsetof(Texture, zeros)));
}

// The first words of the result are the texel.
Words encode(U64 handle, Words values) asm("transom.texture.encode");
Words encode(U64 handle, Words values) {
  const auto& surface = constant_at<Texture>(handle);
  if (surface.channel_bits == 32) return values;
  U64 texel = 0;
  for (U32 channel = 0; channel < 4; ++channel) {
    texel |= U64{narrow_channel(surface, values[channel], channel)} << channel * surface.channel_bits;
  }
  return {U32(texel), U32(texel >> 32)};
}

#define TRANSOM_ENTRY(Result, job, geometry, parameters, body)                   \
  Result job##_##geometry parameters asm("transom.texture." #job "." #geometry); \
  Result job##_##geometry parameters {                                           \
    const auto& texture = constant_at<Texture>(handle);                          \
    return body;                                                                 \
  }

#define TRANSOM_SAMPLING(name, kGeometry)                                                                  \
  TRANSOM_ENTRY(Words, base, name, (U64 handle, Floats point, U32 layer, Integers offsets),                \
                words_of(sample_level<kGeometry>(texture, 0, point, layer, offsets)))                      \
  TRANSOM_ENTRY(Words, level, name, (U64 handle, Floats point, U32 layer, Integers offsets, float detail), \
                words_of(sample_levels<kGeometry>(texture, detail, point, layer, offsets)))                \
  TRANSOM_ENTRY(float, detail, name, (U64 handle, Floats point, Floats step_x, Floats step_y),             \
                level_of_detail<kGeometry>(texture, point, step_x, step_y))

#define TRANSOM_GATHERING(name, kGeometry)                                                                 \
  TRANSOM_ENTRY(Words, gather, name, (U64 handle, Floats point, U32 layer, Integers offsets, U32 channel), \
                gather<kGeometry>(texture, channel, point, layer, offsets))

TRANSOM_SAMPLING(1d, k1d)
TRANSOM_SAMPLING(2d, k2d)
TRANSOM_SAMPLING(3d, k3d)
TRANSOM_SAMPLING(cube, kCube)
TRANSOM_GATHERING(2d, k2d)
TRANSOM_GATHERING(cube, kCube)

}  // namespace transom::device
