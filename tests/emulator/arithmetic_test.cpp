#include <algorithm>
#include <cfenv>
#include <cmath>
#include <map>

#include "hip.h"
#include "support/text.h"
#include "values.h"

namespace emulator_test {
namespace {

#include "kernels/portable_arithmetic.inc"

constexpr unsigned kCases = 4096;

// Random bits, in which each format's exponent and mantissa are often at an edge.
const std::vector<u64>& edgy_inputs() {
  static const std::vector<u64> inputs = tabulate(3 * kCases, [random = std::mt19937_64(7)](size_t) mutable {
    u64 bits = random();
    for (const auto& [width, mantissa_bits] : {std::pair{64, 52}, std::pair{32, 23}, std::pair{16, 10}}) {
      if (width == 16 && random() % 2 == 0) continue;
      const u64 top = (u64{1} << (width - mantissa_bits - 1)) - 1;
      const u64 ones = (u64{1} << mantissa_bits) - 1;
      const u64 exponents[] = {
          0, 0, 1, top, top - 1, top / 2, top / 2 + random() % 12, random() % top, random() % top};
      const u64 mantissas[] = {
          0, ones, 1, bits & ones, bits & ones, bits & ones, (bits << random() % mantissa_bits) & ones};
      bits = bits >> (width - 1) << (width - 1) | exponents[random() % 9] << mantissa_bits |
             mantissas[random() % 7];
    }
    return bits;
  });
  return inputs;
}

// Runs a kernel that fills in Results, and reports the first mismatch in each of them.
template <class Reference, class... Extra>
void compare_results(const Target& target, const char* kernel, Size grid, Size block, Reference reference,
                     Extra... extra) {
  const size_t cases = grid.x * block.x;
  const DeviceArray<u64> in(edgy_inputs());
  const DeviceArray<u64> out(cases * kResultsPerCase);
  launch(target, kernel, grid, block, in.get(), out.get(), extra...);
  const std::vector<u64> actual = out.read();
  std::map<size_t, std::string> mismatches;
  for (size_t index = 0; index < cases; ++index) {
    u64 expected[kResultsPerCase] = {};
    const u64* inputs = &edgy_inputs()[3 * index];
    const u64* got = &actual[index * kResultsPerCase];
    reference(inputs, expected);
    for (size_t at = 0; at < kResultsPerCase; at += 2) {
      if (got[at] == expected[at]) continue;
      mismatches.emplace(
          at, transom::text("result {}, line {}: {:#x}, {:#x}, {:#x} gave {:#x}, not {:#x}\n", at / 2,
                            got[at + 1], inputs[0], inputs[1], inputs[2], got[at], expected[at]));
    }
  }
  std::string report;
  for (const auto& [at, line] : mismatches) report += line;
  INFO(kernel << ":\n" << report);
  CHECK(report.empty());
}

TEST_CASE("compiled arithmetic matches the host's, bit for bit", "[hip]") {
  FOR_EACH_TARGET(target);
  compare_results(target, "vector_arithmetic", {kCases / 128}, {128}, evaluate);
  compare_results(target, "scalar_arithmetic", {512}, {1}, evaluate);
}

template <class T>
T flush_if(bool flush, T value) {
  const double smallest = sizeof(T) == 2 ? 0x1p-14 : (sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022);
  return flush && std::fabs(static_cast<double>(value)) < smallest
             ? T(std::copysign(0.0, static_cast<double>(value)))
             : value;
}

TEST_CASE("the MODE register governs rounding and denormals", "[hip]") {
  FOR_EACH_TARGET(target);
  const u32 rounding = GENERATE(0, 1, 2, 3);
  const bool flush = GENERATE(false, true);
  CAPTURE(rounding, flush);
  const auto reference = [&](const u64* in, u64* results) {
    Results out{results};
    const auto f = [&](int index) { return flush_if(flush, from_bits<float>(in[index])); };
    const auto d = [&](int index) { return flush_if(flush, from_bits<double>(in[index])); };
    const auto h = [&](int index) {
      return static_cast<__float128>(flush_if(flush, from_bits<_Float16>(in[index])));
    };
    std::fesetround(std::array{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[rounding]);
    out(flush_if(flush, f(0) + f(1)));
    out(flush_if(flush, std::fma(f(0), f(1), f(2))));
    out(static_cast<float>(static_cast<u32>(in[0])));
    out(flush_if(flush, static_cast<_Float16>(f(0))));
    out(flush_if(flush, std::fma(d(0), d(1), d(2))));
    out(flush_if(flush, static_cast<float>(d(0))));
    out(flush_if(flush, static_cast<_Float16>(h(0) * h(1))));
    out(flush_if(flush, static_cast<_Float16>(h(0) * h(1) + h(2))));
    std::fesetround(FE_TONEAREST);
  };
  compare_results(target, "in_mode", {8}, {128}, reference, rounding * 5 + (flush ? 0 : 0xf0));
}

TEST_CASE("dot products and byte operations follow their definitions", "[hip]") {
  FOR_EACH_TARGET(target);
  compare_results(target, "special_operations", {8}, {128}, [](const u64* in, u64* results) {
    const u32 a = in[0], b = in[1], c = in[2];
    u32 unsigned_dot = c, differences = c, picked = 0, reversed = 0;
    i64 signed_dot = static_cast<i32>(c);
    for (u32 shift = 0; shift < 32; shift += 8) {
      unsigned_dot += u8(a >> shift) * u8(b >> shift);
      signed_dot += i8(a >> shift) * i8(b >> shift);
      differences += std::abs(u8(a >> shift) - u8(b >> shift));
      picked |= u8((u64{a} << 32 | b) >> 8 * (c >> shift & 7)) << shift;
    }
    for (u32 bit = 0; bit < 32; ++bit) reversed |= (a >> bit & 1) << (31 - bit);
    Results out{results};
    out(unsigned_dot);
    out(static_cast<i32>(std::clamp<i64>(signed_dot, INT32_MIN, INT32_MAX)));
    out(differences);
    out(static_cast<i32>(a << (31 - b % 16 - c % 16)) >> (31 - c % 16));
    out(picked);
    out(reversed);
    const float quarter = from_bits<float>(a) * 0.25F;
    out(quarter > 0 ? std::min(quarter, 1.0F) : 0);
    out(static_cast<float>(i8(a) * 3 + i8(b) * i8(c)) + 0.5F);
    out(static_cast<float>(2 - 2 * i8(b) * i8(c)));
  });
}

TEST_CASE("the device library's functions come out within a few ulps", "[hip]") {
  FOR_EACH_TARGET(target);
  const auto inputs =
      tabulate(2048, [](int i) { return std::ldexp(1.1 + i % 8, i < 1024 ? i / 64 - 10 : i - 1030); });
  const DeviceArray<double> in(inputs);
  const DeviceArray<double> out(8 * inputs.size());
  launch(target, "elementary_functions", {16}, {128}, in.get(), out.get());
  const std::vector<double> actual = out.read();
  for (size_t index = 0; index < actual.size(); ++index) {
    const double x = inputs[index / 8];
    const auto y = static_cast<float>(x);
    const double expected =
        std::array<double, 8>{std::sin(x), std::exp(x), std::log(x), 1 / std::sqrt(x),
                              std::cos(y), std::exp(y), std::log(y), std::sin(std::fmod(y, 3))}[index % 8];
    const double tolerance =
        index % 8 == 7 ? 1e-6 : std::fabs(expected) * (index % 8 < 4 ? 0x1p-50 : 0x1p-21);
    const bool same = actual[index] == expected || (std::isnan(expected) && std::isnan(actual[index]));
    if (same || (std::isfinite(expected) && std::fabs(actual[index] - expected) <= tolerance)) continue;
    FAIL("function " << index % 8 << " of " << x << " gave " << actual[index] << ", not " << expected);
  }
}

TEST_CASE("8-bit floats convert in both directions", "[hip]") {
  const Target& target = use_target(GENERATE(1, 4));
  const bool ocp = target.name == std::string("gfx1201");
  const DeviceArray<float> out(512);
  const DeviceArray<u32> back(256);
  launch(target, "byte_floats", {1}, {256}, out.get(), back.get());
  const std::vector<float> values = out.read();
  const std::vector<u32> bytes = back.read();
  CHECK(values[0x01] == (ocp ? 0x1p-9 : 0x1p-10));
  CHECK(values[0xc0] == (ocp ? -2 : -1));
  CHECK(values[ocp ? 0x7e : 0x7f] == (ocp ? 448 : 240));
  CHECK(std::isnan(values[ocp ? 0x7f : 0x80]));
  CHECK(values[256 + 0x01] == (ocp ? 0x1p-16 : 0x1p-17));
  CHECK(values[256 + (ocp ? 0x7b : 0x7f)] == 57344);
  for (u32 byte = 0; byte < 256; ++byte) {
    if (!std::isnan(values[byte])) CHECK((bytes[byte] & 0xffff) == byte);
    if (!std::isnan(values[256 + byte])) CHECK(bytes[byte] >> 16 == byte);
  }
}

}  // namespace
}  // namespace emulator_test
