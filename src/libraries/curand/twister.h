// MT19937, of Matsumoto and Nishimura, "Mersenne Twister" (1998).
#pragma once
#include <cstdint>

namespace transom::curand {

struct Twister {
  static constexpr int kLength = 624, kMiddle = 397;
  static constexpr uint32_t kMatrixRow = 0x9908b0df;
  // This many of them take turns to give a row of words.
  static constexpr int kLanes = 8192, kRowLength = 8;

  uint32_t words[kLength];

  static Twister seeded(uint32_t seed);
  // The next lane, which is 2^2048 steps ahead.
  Twister jumped() const;

  static constexpr uint32_t next_word(uint32_t first, uint32_t second, uint32_t middle) {
    return middle ^ (((first & 0x80000000) | (second & 0x7fffffff)) >> 1) ^ ((second & 1) * kMatrixRow);
  }

  // Call it for each place in turn. cuRAND gives eight scattered words of each 624 first, and the others in
  // transposed tiles of 7 rows.
  constexpr uint32_t take(uint64_t row, int column) {
    constexpr int kScattered[kRowLength] = {0, 113, 170, 283, 340, 397, 510, 567}, kTileRows = 7;
    const int tiled_row = static_cast<int>(row % (kLength / kRowLength)) - 1;
    if (tiled_row < 0 && column == 0)
      for (int at = 0; at < kLength; ++at)
        words[at] = next_word(words[at], words[(at + 1) % kLength], words[(at + kMiddle) % kLength]);
    int index = (tiled_row / kTileRows * kRowLength + column) * kTileRows + tiled_row % kTileRows;
    for (const int scattered : kScattered) index += index >= scattered ? 1 : 0;
    uint32_t word = words[tiled_row < 0 ? kScattered[column] : index];
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return word ^ (word >> 18);
  }
};

}  // namespace transom::curand
