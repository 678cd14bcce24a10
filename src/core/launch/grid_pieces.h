// Cuts a grid into boxes that one dispatch each can run, in the order of the blocks' numbers.
#pragma once
#include <algorithm>
#include <array>
#include <cstdint>

namespace transom::core {

using GridShape = std::array<uint32_t, 3>;

// The largest piece: whole rows only if a row fits, and whole planes only if a plane does.
inline GridShape piece_within(const GridShape& grid, uint64_t max_columns, uint64_t max_blocks) {
  const auto fit = [](uint64_t room, uint32_t extent) {
    return uint32_t(std::clamp<uint64_t>(room, 1, extent));
  };
  if (max_blocks == UINT64_MAX) return {fit(max_columns, grid[0]), grid[1], grid[2]};
  const uint32_t columns = fit(std::min(max_columns, max_blocks), grid[0]);
  const uint32_t rows = columns == grid[0] ? fit(max_blocks / columns, grid[1]) : 1;
  return {columns, rows,
          columns == grid[0] && rows == grid[1] ? fit(max_blocks / columns / rows, grid[2]) : 1};
}

// Visits each piece's first block and its size.
template <class Visit>
void for_each_piece(const GridShape& grid, const GridShape& piece, const Visit& visit) {
  for (uint32_t z = 0; z < grid[2]; z += piece[2]) {
    for (uint32_t y = 0; y < grid[1]; y += piece[1]) {
      for (uint32_t x = 0; x < grid[0]; x += piece[0]) {
        visit(GridShape{x, y, z}, GridShape{std::min(piece[0], grid[0] - x), std::min(piece[1], grid[1] - y),
                                            std::min(piece[2], grid[2] - z)});
      }
    }
  }
}

}  // namespace transom::core
