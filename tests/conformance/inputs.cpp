#include "tests/conformance/inputs.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace transom::conformance {
namespace {

using Patterns = std::vector<uint64_t>;

// Where the types that a number may be converted to have their limits.
constexpr int kLimitExponents[] = {-150, -149, -134, -133, -127, -126, -25, -24, -17, -16, -15, -14, -10,
                                   -9,   -7,   -6,   -1,   0,    1,    7,   8,   9,   10,  11,  15,  16,
                                   22,   23,   24,   31,   32,   52,   53,  63,  64,  126, 127, 128};
constexpr Real kLimitValues[] = {1.5,
                                 2.5,
                                 127.5,
                                 128.5,
                                 255.5,
                                 448,
                                 464,
                                 480,
                                 32767.5,
                                 32768.5,
                                 57344,
                                 61440,
                                 65504,
                                 65520,
                                 65535.5,
                                 0x1.fep127,
                                 0x1.ffp127,
                                 0x1.ffcp127,
                                 0x1.ffep127,
                                 0x1.fffffep127,
                                 0x1.ffffffp127,
                                 0x1.fffffep-127,
                                 0x1p31 - 0.5,
                                 0x1p31 + 0.5,
                                 0x1p32 - 0.5};

Patterns float_edges(const Type& type) {
  const Real tiny = type.spacing(0), normal = type.smallest_normal(), largest = type.largest_finite();
  const Real step = type.spacing(1);
  Patterns edges;
  for (const Real magnitude : {Real{0}, tiny, normal - tiny, normal, normal + tiny, step / 2, Real{0.5},
                               1 - step / 2, Real{1}, 1 + step, Real{1.5}, Real{3}, 1 / normal, largest}) {
    edges.insert(edges.end(), {type.encode(magnitude), type.encode(-magnitude)});
  }
  // With the signalling NaN that lies next to infinity.
  const uint64_t infinity = type.encode(INFINITY);
  edges.insert(edges.end(),
               {infinity, infinity | type.sign_bit(), type.encode(NAN), (infinity + 1) | type.sign_bit()});
  return edges;
}

Patterns edge_patterns(const Type& type) {
  if (type.kind == Type::kPredicate) return {0, 1};
  if (type.kind == Type::kFloat) return float_edges(type);
  if (type.name == "count") {
    return {0,  1,  2,  7,  8,   15,  16,  17,  24,  30,         31,         32,         33,
            47, 63, 64, 65, 128, 255, 256, 257, 288, 0x80000000, 0xffffffe0, 0xfffffffe, 0xffffffff};
  }
  Patterns edges{0, 1, 2, 3, ~uint64_t{0}, ~uint64_t{1}, 0x5555555555555555, 0x807fff00807fff00};
  for (const unsigned bit : {7U, 8U, 15U, 16U, 23U, 31U, 32U, 63U}) {
    const uint64_t power = uint64_t{1} << bit;
    edges.insert(edges.end(), {power - 1, power, bit + 1 == type.bits ? power + 1 : -power});
  }
  for (uint64_t& edge : edges) edge &= type.mask();
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

// Each limit, with its two neighbours, and with both signs.
Patterns limit_patterns(const Type& type) {
  Patterns patterns = edge_patterns(type);
  const auto add = [&](uint64_t middle) {
    for (const uint64_t pattern : {middle - 1, middle, middle + 1}) {
      patterns.insert(patterns.end(),
                      {pattern, type.kind == Type::kFloat ? pattern ^ type.sign_bit() : -pattern});
    }
  };
  if (type.bits == 8) {
    for (uint64_t byte = 0; byte < 256; ++byte) patterns.push_back(byte);
  } else if (type.kind == Type::kFloat) {
    for (const int exponent : kLimitExponents)
      add(type.encode(type.round(std::ldexp(Real{1}, exponent), {})));
    for (const Real value : kLimitValues) add(type.encode(type.round(value, {})));
  } else {
    add(65504);
    add(65520);
    for (unsigned bit = 0; bit < type.bits; ++bit) {
      const uint64_t power = uint64_t{1} << bit;
      add(power);
      // Halfway between two values of bf16, f16, f32 and f64.
      for (const unsigned digits : {8, 11, 24, 53}) {
        if (bit > digits && bit % 3 == (type.bits - 2) % 3) add(power + (power >> digits));
      }
    }
  }
  return patterns;
}

class Sampler {
 public:
  explicit Sampler(unsigned seed) : random_(seed) {}

  uint64_t below(uint64_t limit) { return random_() % limit; }
  uint64_t one_of(const Patterns& patterns) { return patterns[below(patterns.size())]; }

  uint64_t lane(const Type& type) {
    if (type.kind == Type::kFloat) return floating(type);
    if (type.name == "count") return below(4) == 0 ? random_() : below(72);
    if (type.name == "bytes") {
      uint64_t bytes = 0;
      for (int index = 0; index < 4; ++index)
        bytes = bytes << 8 | one_of({0, 1, 0x7f, 0x80, 0xff, below(256), below(40)});
      return bytes;
    }
    const uint64_t magnitude = with_run(random_() & type.mask(), type.bits) >> (below(2) * below(type.bits));
    return below(4) == 0 ? ~magnitude : magnitude;
  }

  // Fills a register: its other lane has a value of its own, and bits beyond the type hold junk.
  uint64_t fill(const Register& target, uint64_t first_lane) {
    const Type& type = *target.type;
    uint64_t rest = random_();
    if (type.lanes == 2) rest = below(3) == 0 ? one_of(edge_patterns(type)) : lane(type);
    return extend(Integer{first_lane & type.mask()} | Integer{rest & ~uint32_t{0}} << type.bits, target.bits,
                  false);
  }

 private:
  // Often ends with a run of zeros or ones, which puts a value at or next to a tie when it is rounded.
  uint64_t with_run(uint64_t bits, unsigned width) {
    const uint64_t run = (uint64_t{1} << below(width)) - 1;
    return one_of({bits, bits, bits & ~run, bits | run, (bits & ~run) | 1});
  }

  uint64_t floating(const Type& type) {
    const uint64_t bits = with_run(random_(), type.fraction_bits() + 1);
    if (type.bits == 8 || below(4) == 0) return bits;
    const int exponents[] = {int(below(9)) - 4, int(below(17)) - 8, int(below(90)) - 24,
                             kLimitExponents[below(std::size(kLimitExponents))],
                             type.min_exponent() / int(1 + below(2)) + int(below(6)) - 3};
    const int biased = std::clamp(exponents[below(std::size(exponents))] + 1 - type.min_exponent(), 0,
                                  (1 << type.exponent_bits) - 2);
    const uint64_t kept = type.sign_bit() | ((uint64_t{1} << type.fraction_bits()) - 1);
    return (bits & kept) | uint64_t(biased) << type.fraction_bits();
  }

  std::mt19937_64 random_;
};

// Makes b nearly equal to a or its negative, or c nearly cancel their product.
void correlate(Row& lanes, const InputRegisters& inputs, Sampler& sampler) {
  const Type& type = *inputs[0].type;
  const bool is_float = type.kind == Type::kFloat;
  const uint64_t nudge = sampler.one_of({0, 0, 1, ~uint64_t{0}});
  if (is_float && inputs[2].type == &type) {
    lanes[2] = type.encode(type.round(-type.decode(lanes[0]) * type.decode(lanes[1]), {})) + nudge;
  } else if (inputs[1].type == &type) {
    lanes[1] =
        sampler.one_of({lanes[0], lanes[0], is_float ? lanes[0] ^ type.sign_bit() : -lanes[0]}) + nudge;
  }
}

}  // namespace

std::vector<Row> make_rows(const InputRegisters& inputs, size_t count, unsigned seed) {
  std::vector<Row> rows(count);
  if (inputs[0].type == nullptr) return rows;
  std::array<Patterns, kInputNames.size()> edges;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].type != nullptr) edges[index] = edge_patterns(*inputs[index].type);
  }
  if (edges[1].empty()) edges[0] = limit_patterns(*inputs[0].type);
  const size_t pairs = edges[0].size() * std::max<size_t>(edges[1].size(), 1);

  Sampler sampler(seed);
  for (size_t at = 0; at < count; ++at) {
    Row lanes{};
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (edges[index].empty()) continue;
      const bool is_edge = sampler.below(at < pairs ? 4 : 8) < (at < pairs ? 3 : 1);
      lanes[index] = is_edge ? sampler.one_of(edges[index]) : sampler.lane(*inputs[index].type);
    }
    if (at < pairs) {
      lanes[0] = edges[0][at % edges[0].size()];
      if (!edges[1].empty()) lanes[1] = edges[1][at / edges[0].size()];
    } else if (at % 4 == 0) {
      correlate(lanes, inputs, sampler);
    }
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (!edges[index].empty()) rows[at][index] = sampler.fill(inputs[index], lanes[index]);
    }
  }
  return rows;
}

}  // namespace transom::conformance
