// The scalar and SIMD video instructions.
#include <algorithm>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

// Whether the type of d (0), a (1) or b (2) is signed. The opcode of vset leaves out d's, which is unsigned.
bool is_video_signed(const Point& x, size_t operand) {
  const size_t missing = 3 - x.form.types.size();
  return operand >= missing && x.form.types[operand - missing]->kind == Type::kSigned;
}

struct Subword {
  explicit Subword(std::string_view selector)
      : width(selector.empty()     ? 32
              : selector[0] == 'b' ? 8
                                   : 16),
        start(selector.empty() ? 0 : (selector[1] - '0') * width) {}
  unsigned width;
  unsigned start;
};

Integer selected_part(const Point& x, char name) {
  const Subword part(x.form.selector(name));
  return extend((name == 'a' ? x.a : x.b).bits >> part.start, part.width,
                is_video_signed(x, name == 'a' ? 1 : 2));
}

Integer clamped_to(Integer value, unsigned width, bool is_signed) {
  const Integer range = Integer{1} << width;
  return is_signed ? std::clamp(value, -range / 2, range / 2 - 1) : std::clamp(value, Integer{0}, range - 1);
}

Integer with_part(Integer whole, Integer part, unsigned start, unsigned width) {
  const Integer mask = ((Integer{1} << width) - 1) << start;
  return (whole & ~mask) | (part << start & mask);
}

Integer primary_operation(const Point& x, Integer a, Integer b) {
  const std::string_view name = x.form.words[0];
  if (name.starts_with("vadd")) return a + b;
  if (name.starts_with("vsub")) return a - b;
  if (name.starts_with("vabsdiff")) return a < b ? b - a : a - b;
  if (name.starts_with("vmin")) return std::min(a, b);
  if (name.starts_with("vmax")) return std::max(a, b);
  if (name.starts_with("vavrg")) return (a + b + (a + b >= 0)) >> 1;
  if (name.starts_with("vset")) return is_related(x.form, a, b);
  const unsigned count = x.is("clamp") ? std::min<Integer>(b, 32) : b % 32;
  return name == "vshl" ? a << count : a >> count;
}

Integer secondary_operation(const Point& x, Integer value) {
  const Integer c = extend(x.c.bits, 32, is_video_signed(x, 0));
  if (x.is("add")) return value + c;
  if (x.is("min")) return std::min(value, c);
  if (x.is("max")) return std::max(value, c);
  const Subword part(x.form.selector('d'));
  return with_part(c, value, part.start, part.width);
}

// PTX's pseudocode holds the result in 34 bits, and then in 33. It does not say what becomes of one that does
// not fit, so both the exact result and the one from dropping the upper bits count as right.
Expected scalar_video(const Point& x) {
  const auto saturated = [&](Integer value) {
    return x.is("sat") ? clamped_to(value, Subword(x.form.selector('d')).width, is_video_signed(x, 0))
                       : value;
  };
  const Integer exact = primary_operation(x, selected_part(x, 'a'), selected_part(x, 'b'));
  return Expected::either(secondary_operation(x, saturated(exact)),
                          secondary_operation(x, extend(saturated(extend(exact, 34, true)), 33, true)));
}

Expected video_multiply_add(const Point& x) {
  const bool negates_product = x.form.is_negated('a') != x.form.is_negated('b'),
             negates_c = x.form.is_negated('c');
  const bool is_product_signed = is_video_signed(x, 1) || is_video_signed(x, 2) || negates_product;
  const bool is_signed = is_product_signed || negates_c;
  const auto result = [&](bool is_c_signed) {
    const Integer product = selected_part(x, 'a') * selected_part(x, 'b'),
                  c = extend(x.c.bits, 32, is_c_signed);
    const Integer sum = (negates_product ? -product : product) + (negates_c ? -c : c) + x.is("po");
    const Integer scaled = sum >> (x.is("shr7") ? 7 : x.is("shr15") ? 15 : 0);
    return x.is("sat") ? clamped_to(scaled, 32, is_signed) : scaled;
  };
  // In (u32 * u32) - c, the description takes c to be unsigned, and the pseudocode signed.
  return Expected::either(result(is_product_signed), result(is_signed));
}

Expected simd_video(const Point& x) {
  const unsigned lanes = x.form.words[0].back() - '0', width = 32 / lanes;
  const auto element = [&](char name, unsigned lane) {
    const std::string_view selector = x.form.selector(name);
    const unsigned index = !selector.empty() ? selector[lanes - lane] - '0'
                           : name == 'a'     ? lane
                                             : lanes + lane;
    return extend((x.b.bits << 32 | x.a.bits) >> index * width, width,
                  is_video_signed(x, name == 'a' ? 1 : 2));
  };
  const std::string_view mask = x.form.selector('d');
  Integer result = x.c.bits;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    if (!mask.empty() && mask.find('0' + lane) == std::string_view::npos) continue;
    Integer value = primary_operation(x, element('a', lane), element('b', lane));
    if (x.is("sat")) value = clamped_to(value, width, is_video_signed(x, 0));
    result = x.is("add") ? result + value : with_part(result, value, lane * width, width);
  }
  return result;
}

constexpr Case kVideoCases[] = {
    {"v(add|sub|absdiff|min|max).($word).($word).($word)(|.sat) d, a<$part>, b<$part>", "dab:bytes",
     scalar_video},
    {"v(add|sub|absdiff|min|max).($word).($word).($word)(|.sat)(.add d|.min d|.max d| d<$subword>), "
     "a<$part>, b<$part>, c",
     "dabc:bytes", scalar_video},
    {"v(shl|shr).($word).($word).u32(|.sat).(clamp|wrap) d, a<$part>, b<$part>", "da:bytes b:count",
     scalar_video},
    {"v(shl|shr).($word).($word).u32(|.sat).(clamp|wrap)(.add d|.min d|.max d| d<$subword>), a<$part>, "
     "b<$part>, c",
     "dac:bytes b:count", scalar_video},
    {"vset.($word).($word).($order) d, a<$part>, b<$part>", "dab:bytes", scalar_video},
    {"vset.($word).($word).($order)(.add d|.min d|.max d| d<$subword>), a<$part>, b<$part>, c", "dabc:bytes",
     scalar_video},
    {"vmad.($word).($word).($word)(|.po)(|.sat)(|.shr7|.shr15) d, a<$part>, b<$part>, c", "dabc:bytes",
     video_multiply_add},
    {"vmad.<$word>.($word).($word)(|.sat)<|.shr7|.shr15> d, (-a, b, |a, -b, |-a, -b, |a, b, -|-a, -b, -)c",
     "dabc:bytes", video_multiply_add},
    {"vmad.s32.($word).($word)(|.sat) d, -a<$subword>, b<$subword>, c", "dabc:bytes", video_multiply_add},
    {"v(add|sub|avrg|absdiff|min|max)2.($word).($word).($word)(|.sat|.add) d<|$hmask>, a<|$halves>, "
     "b<|$halves>, c",
     "dabc:bytes", simd_video},
    {"v(add|sub|avrg|absdiff|min|max)4.($word).($word).($word)(|.sat|.add) d<|<$bmask>>, a<|$bytes>, "
     "b<|$bytes>, c",
     "dabc:bytes", simd_video},
    // Mirror images in one kernel, which an optimiser must not take for one another.
    {"vsub2.s32.s32.s32.add d.h0, (a.h00, b.h22|a.h22, b.h00|a.h00, b.h33|a.h22, b.h11), c", "dabc:bytes",
     simd_video},
    {"vset2.($word).($word).($order)(|.add) d<|$hmask>, a<|$halves>, b<|$halves>, c", "dabc:bytes",
     simd_video},
    {"vset4.($word).($word).($order)(|.add) d<|<$bmask>>, a<|$bytes>, b<|$bytes>, c", "dabc:bytes",
     simd_video},
};

}  // namespace

Cases video_cases() { return kVideoCases; }

}  // namespace transom::conformance
