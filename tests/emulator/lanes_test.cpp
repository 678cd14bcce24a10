#include <algorithm>
#include <functional>

#include "hip.h"
#include "values.h"

namespace emulator_test {
namespace {

TEST_CASE("lanes exchange values", "[hip]") {
  FOR_EACH_TARGET(target);
  const auto v = random_values<u32>(target.lanes);
  const DeviceArray<u32> in(v);
  const DeviceArray<u32> out(64 * 13);
  launch(target, "exchange_lanes", {1}, {target.lanes}, in.get(), out.get());
  const bool cdna = target.name[3] == '9';
  const std::function<u32(u32)> expected[] = {
      [&](u32 lane) { return v[lane ^ 21]; },
      [&](u32 lane) { return v[(lane & 32) | (lane + 31) % 32]; },
      [&](u32 lane) { return v[lane ^ 5]; },
      [&](u32 lane) { return v[lane ^ 3]; },
      [&](u32) { return v[7]; },
      [&](u32) { return std::ranges::count_if(v, [](u32 value) { return value % 2 == 1; }); },
      [&](u32 lane) { return v[lane ^ 1]; },
      [&](u32 lane) { return lane % 16 >= 3 ? v[lane - 3] : 9; },
      [&](u32 lane) { return v[lane] + (lane % 16 < 14 ? v[lane + 2] : 0); },
      [&](u32 lane) { return lane >= 4 && lane < 12 ? v[15 - lane] : 9; },
      [&](u32 lane) { return lane >= 5 ? v[5] : 0; },
      [&](u32 lane) { return !cdna ? v[lane ^ 7] : (lane > 0 ? v[lane - 1] : 9); },
      [&](u32 lane) { return !cdna ? v[lane ^ 31] : ((lane & 16) != 0 ? v[lane / 16 * 16 - 1] : 9); },
  };
  const std::vector<u32> rows = out.read();
  for (size_t row = 0; row < std::size(expected); ++row) {
    CAPTURE(row);
    CHECK(tabulate(target.lanes, [&](u32 lane) { return rows[64 * row + lane]; }) ==
          tabulate(target.lanes, expected[row]));
  }
}

TEST_CASE("matrix instructions multiply f16, bf16 and int8", "[hip]") {
  FOR_EACH_TARGET(target);
  if (target.name == std::string("gfx1030")) return;  // It has none.
  const auto a = tabulate(256, [bytes = random_values<i8>(256, 2)](size_t i) { return int{bytes[i]}; });
  const auto b = tabulate(256, [bytes = random_values<i8>(256, 3)](size_t i) { return int{bytes[i]}; });
  const DeviceArray<int> left(a);
  const DeviceArray<int> right(b);
  const DeviceArray<int> products(3 * 256);
  launch(target, "multiply_matrices", {1}, {target.lanes}, left.get(), right.get(), products.get());
  const auto expected = tabulate(3 * 256, [&](size_t i) {
    int sum = 1;
    for (size_t k = 0; k < 16; ++k) sum += a[i % 256 / 16 * 16 + k] * b[k * 16 + i % 16];
    return sum;
  });
  CHECK(products.read() == expected);
}

}  // namespace
}  // namespace emulator_test
