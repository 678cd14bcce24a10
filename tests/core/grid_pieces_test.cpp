#include "core/launch/grid_pieces.h"

#include <catch2/catch_test_macros.hpp>
#include <random>

namespace transom::core {
namespace {

TEST_CASE("a grid's pieces have each block once, in order, and keep within their bound") {
  std::mt19937 random(1);
  const auto up_to = [&](uint32_t most) { return uint32_t(1 + random() % most); };
  for (int round = 0; round < 2000; ++round) {
    const GridShape grid{up_to(12), up_to(12), up_to(12)};
    const uint64_t max_blocks = up_to(300);
    uint64_t next = 0;
    for_each_piece(
        grid, piece_within(grid, up_to(20), max_blocks), [&](const GridShape& first, const GridShape& size) {
          const auto number = [&](uint32_t x, uint32_t y, uint32_t z) {
            return (uint64_t{z} * grid[1] + y) * grid[0] + x;
          };
          const uint64_t blocks = uint64_t{size[0]} * size[1] * size[2];
          // The second is how a kernel finds its slice of the spill.
          REQUIRE((blocks <= max_blocks && number(size[0] - 1, size[1] - 1, size[2] - 1) == blocks - 1));
          REQUIRE(number(first[0], first[1], first[2]) == next);
          next += blocks;
        });
    REQUIRE(next == uint64_t{grid[0]} * grid[1] * grid[2]);
  }
}

}  // namespace
}  // namespace transom::core
