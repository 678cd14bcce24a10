#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "emulator/timing/kernel_estimate.h"
#include "emulator/timing/lanes.h"

namespace transom::emulator::timing {
namespace {

std::array<u32, kRow> strided(u32 bytes) {
  std::array<u32, kRow> offsets{};
  for (u32 lane = 0; lane < kRow; ++lane) offsets[lane] = lane * bytes;
  return offsets;
}

TEST_CASE("dwords at a stride conflict by its common factor with the 32 banks", "[timing]") {
  for (u32 stride = 1; stride <= 65; ++stride)
    CHECK(lds_cycles({nullptr, strided(4 * stride).data(), ~0U, 4}, false).total == std::gcd(stride, 32U));
}

TEST_CASE("LDS broadcasts reads, orders atomics, and serves 128 bytes in a cycle", "[timing]") {
  CHECK(lds_cycles({nullptr, strided(0).data(), ~0U, 4}, false).total == 1);
  CHECK(lds_cycles({nullptr, strided(0).data(), 0xff, 4}, true).total == 8);
  const LdsCycles wide = lds_cycles({nullptr, strided(16).data(), ~0U, 16}, false);
  CHECK(wide.total == 4);
  CHECK(wide.conflicts == 0);
  CHECK(lds_cycles({nullptr, strided(128).data(), ~0U, 16}, false).total == 32);
}

TEST_CASE("an access touches the lines of its active lanes' bytes", "[timing]") {
  std::mt19937 random(15);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 500; ++round) {
    std::array<u32, kRow> offsets{};
    const Touch touch{nullptr, offsets.data(), static_cast<u32>(random()), 1U << random() % 5};
    std::set<u64> expected;
    for (unsigned lane = 0; lane < kRow; ++lane) {
      offsets[lane] = random() % (8 << round % 12);
      for (unsigned byte = 0; byte < touch.bytes * (touch.mask >> lane & 1); ++byte)
        expected.insert((offsets[lane] + byte) / 64);
    }
    const Lines lines(touch, 64);
    CHECK(lines.size() == expected.size());
    CHECK(std::set(lines.begin(), lines.end()) == expected);
  }
}

TEST_CASE("an array's age is what was touched since its last use", "[timing]") {
  CacheHistory history;
  CHECK(std::isinf(history.use(0, 100, 100)));
  CHECK(std::isinf(history.use(1000, 1500, 500)));
  CHECK(history.use(0, 100, 100) == 600);
  CHECK(history.use(0, 100, 100) == 100);
}

}  // namespace
}  // namespace transom::emulator::timing
