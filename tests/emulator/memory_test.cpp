#include <algorithm>
#include <cmath>

#include "hip.h"
#include "values.h"

namespace emulator_test {
namespace {

#include "kernels/portable_memory.inc"

constexpr Tally kEmptyTally{.least = INT32_MAX, .product = 1};

void check_tally(const Tally& actual, const u32* values, size_t count) {
  Tally expected = kEmptyTally;
  for (const u32 value : std::vector(values, values + count)) {
    expected.sum += value;
    expected.wide_sum += u64{value} << 8;
    expected.least = std::min(expected.least, static_cast<i32>(value));
    expected.most = std::max(expected.most, value);
    expected.parity ^= value;
    expected.product *= value | 1;
    expected.real += static_cast<float>(value % 16);
    expected.wide_real += value;
  }
  CHECK(actual.sum == expected.sum);
  CHECK(actual.wide_sum == expected.wide_sum);
  CHECK(actual.least == expected.least);
  CHECK(actual.most == expected.most);
  CHECK(actual.parity == expected.parity);
  CHECK(actual.wrapped == count % 7);
  CHECK(actual.product == expected.product);
  CHECK(actual.real == expected.real);
  CHECK(actual.wide_real == expected.wide_real);
}

TEST_CASE("ROCr's and HIP's own kernels copy and fill", "[hip]") {
  FOR_EACH_TARGET(target);
  std::vector<u8> expected = random_values<u8>(100'003);
  const DeviceArray<u8> array(expected);
  auto* bytes = static_cast<u8*>(array.get());
  REQUIRE(hipMemcpy(bytes + 1, bytes + 50'002, 40'001, 3) == 0);
  REQUIRE(hipMemset(bytes + 90'001, 7, 999) == 0);
  std::copy_n(&expected[50'002], 40'001, &expected[1]);
  std::fill_n(&expected[90'001], 999, 7);
  CHECK((array.read() == expected));
}

TEST_CASE("threads know their place in a three-dimensional grid", "[hip]") {
  FOR_EACH_TARGET(target);
  const DeviceArray<u32> out(15 * 6 * 28);
  launch(target, "coordinates", {3, 2, 4}, {5, 3, 7}, out.get());
  CHECK(out.read() == tabulate(15 * 6 * 28, [](u32 i) { return i % 15 | i / 15 % 6 << 8 | i / 90 << 16; }));
}

TEST_CASE("waves share tiles through LDS and barriers", "[hip]") {
  FOR_EACH_TARGET(target);
  constexpr int kSize = 64;
  const auto a = tabulate(kSize * kSize, [](size_t i) { return std::sin(static_cast<float>(i)); });
  const auto b = tabulate(kSize * kSize, [](size_t i) { return std::cos(static_cast<float>(i)); });
  const DeviceArray<float> left(a);
  const DeviceArray<float> right(b);
  const DeviceArray<float> product(a.size());
  launch(target, "tiled_product", {kSize / 16, kSize / 16}, {16, 16}, left.get(), right.get(), product.get(),
         kSize);
  const auto expected = tabulate(a.size(), [&](size_t i) {
    float sum = 0;
    for (int k = 0; k < kSize; ++k) sum = std::fma(a[i / kSize * kSize + k], b[k * kSize + i % kSize], sum);
    return sum;
  });
  CHECK(product.read() == expected);
}

TEST_CASE("private arrays, recursion and indirect calls work", "[hip]") {
  FOR_EACH_TARGET(target);
  const auto seeds = random_values<u32>(600);
  const DeviceArray<u32> in(seeds);
  const DeviceArray<u32> out(seeds.size());
  constexpr int kStackSizeLimit = 0;
  REQUIRE(hipDeviceSetLimit(kStackSizeLimit, 4096) == 0);
  launch(target, "private_memory", {6}, {100}, in.get(), out.get());
  CHECK(out.read() == tabulate(600, [&](size_t i) { return use_private_memory(seeds[i]); }));
  launch(target, "indexed_registers", {6}, {100}, in.get(), out.get());
  CHECK(out.read() == tabulate(600, [&](size_t i) { return use_small_array(seeds[i], seeds[i / 100]); }));
}

TEST_CASE("one flat access reaches three address spaces", "[hip]") {
  FOR_EACH_TARGET(target);
  const auto seeds = random_values<u32>(128);
  const DeviceArray<u32> in(seeds);
  const DeviceArray<u32> out(seeds.size());
  const DeviceArray<Record> records(seeds.size());
  launch(target, "mixed_spaces", {2}, {64}, records.get(), in.get(), out.get());
  CHECK(out.read() == tabulate(seeds.size(), [&](size_t i) {
          Record record;
          fill_record(&record, seeds[i]);
          return digest_record(&record);
        }));
}

TEST_CASE("fresh LDS holds junk, and reads as zero out of range", "[hip]") {
  FOR_EACH_TARGET(target);
  const DeviceArray<u32> out(128);
  launch(target, "lds_out_of_range", {1}, {64}, out.get(), GENERATE(128U, 1U << 28));
  const std::vector<u32> values = out.read();
  CHECK(std::count(values.begin(), values.begin() + 64, 0) == 0);
  CHECK(std::count(values.begin() + 64, values.end(), 0) == 64);
}

TEST_CASE("atomic operations lose nothing, in LDS or in global memory", "[hip]") {
  FOR_EACH_TARGET(target);
  constexpr unsigned kBlocks = 24;
  const auto values = random_values<u32>(kBlocks * 96);
  const DeviceArray<u32> in(values);
  const DeviceArray<Tally> all(std::vector{kEmptyTally});
  const DeviceArray<Tally> per_block(std::vector(kBlocks, kEmptyTally));
  launch(target, "tally", {kBlocks}, {96}, in.get(), all.get(), per_block.get());
  check_tally(all.read()[0], values.data(), values.size());
  check_tally(per_block.read()[5], &values[5 * 96], 96);
}

TEST_CASE("resident workgroups may wait for one another", "[hip]") {
  FOR_EACH_TARGET(target);
  const DeviceArray<u32> turn(1);
  launch(target, "relay", {32}, {128}, turn.get());
  CHECK(turn.read()[0] == 32);
}

TEST_CASE("the clocks advance", "[hip]") {
  FOR_EACH_TARGET(target);
  const DeviceArray<u64> out(4);
  launch(target, "clocks", {1}, {1}, out.get());
  const std::vector<u64> readings = out.read();
  CHECK(readings[2] > readings[0]);
  CHECK(readings[3] != readings[1]);
}

}  // namespace
}  // namespace emulator_test
