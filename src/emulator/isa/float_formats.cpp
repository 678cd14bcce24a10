#include "emulator/isa/float_formats.h"

#include <algorithm>
#include <cmath>

namespace transom::emulator {
namespace {

u32 largest_finite(ByteFormat format) {
  if (!format.ocp) return 0x7f;
  return format.mantissa_bits == 3 ? 0x7e : 0x7b;
}

template <class Round>
u32 encode_byte_float(float value, ByteFormat format, Round round) {
  const u32 sign = std::signbit(value) ? 0x80 : 0;
  if (std::isnan(value)) return format.ocp ? sign | 0x7f : 0x80;
  const u32 overflow = format.ocp ? sign | (largest_finite(format) + 1) : 0x80;
  if (std::isinf(value)) return overflow;
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const auto units =
      static_cast<u32>(round(std::ldexp(double{std::fabs(value)}, format.mantissa_bits - exponent)));
  const u32 magnitude = ((exponent + format.bias - 1) << format.mantissa_bits) + units;
  if (magnitude > largest_finite(format)) return overflow;
  return magnitude == 0 && !format.ocp ? 0 : sign | magnitude;
}

}  // namespace

float byte_float_value(u32 bits, ByteFormat format) {
  const u32 magnitude = bits & 0x7f;
  const float sign = (bits & 0x80) != 0 ? -1 : 1;
  if (format.ocp && format.mantissa_bits == 2 && magnitude == 0x7c) return sign * INFINITY;
  if (format.ocp ? magnitude > largest_finite(format) : (bits & 0xff) == 0x80) return NAN;
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const u32 one = 1 << format.mantissa_bits;
  const u32 units = magnitude % one + (exponent != 0 ? one : 0);
  return sign *
         std::ldexp(static_cast<float>(units), std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

u32 byte_float_bits(float value, ByteFormat format) {
  return encode_byte_float(value, format, [](double units) { return __builtin_roundeven(units); });
}

u32 byte_float_bits_stochastic(float value, u32 noise, ByteFormat format) {
  // The noise is added to the mantissa bits that are dropped.
  const int dropped = 23 - format.mantissa_bits;
  const u32 added = format.ocp ? noise >> (32 - dropped) : noise % (1U << dropped);
  return encode_byte_float(value, format,
                           [&](double units) { return std::floor(units + std::ldexp(added, -dropped)); });
}

}  // namespace transom::emulator
