// The work of one thread, which a generator on the host does in a loop.
#pragma once
#include "libraries/common/kernel.h"
#include "libraries/curand/distributions.h"
#include "libraries/curand/twister.h"

namespace transom::curand {

// The lanes take turns to give a group of values: one draw's, or four from Philox.
template <class Engine, class Distribution>
struct DrawFromLanes {
  using Value = typename Distribution::Value;
  static constexpr int kGroup = Engine::kWords > 1 ? Engine::kWords : Distribution::kCount;
  Lane<Engine>* lanes;
  uint32_t lane_count, first_lane;
  int64_t skipped;  // The values of the first group that an earlier call gave.
  Value* out;
  int64_t count;
  Distribution distribution;

  constexpr int64_t threads() const {
    const int64_t groups = (skipped + count + kGroup - 1) / kGroup;
    return groups < lane_count ? groups : lane_count;
  }

  constexpr void run_thread(int64_t thread) const {
    Lane<Engine>& stored = lanes[(first_lane + static_cast<uint32_t>(thread)) % lane_count];
    Lane<Engine> lane = stored;
    for (int64_t start = thread * kGroup - skipped; start < count; start += int64_t{lane_count} * kGroup) {
      Source<Engine> source(lane);
      draw_group<0>(source, start);
      // A group that the call ends within is drawn again by the next.
      if (start + kGroup <= count) lane = source.lane;
    }
    stored = lane;
  }

  template <int kDone>
  constexpr void draw_group(Source<Engine>& source, int64_t start) const {
    Value values[2]{};
    distribution.draw(source, values);
    if (start >= 0 && start < count) out[start] = values[0];
    if (Distribution::kCount == 2 && start >= -1 && start + 1 < count) out[start + 1] = values[1];
    if constexpr (kDone + Distribution::kCount < kGroup)
      draw_group<kDone + Distribution::kCount>(source, start + Distribution::kCount);
  }

  TRANSOM_DEVICE void run() const;
};

// Every value takes one word.
template <class Distribution>
struct DrawFromTwisters {
  Twister* lanes;
  uint64_t first, end;  // Places in the generator's sequence.
  typename Distribution::Value* out;
  Distribution distribution;

  constexpr int64_t threads() const {
    const uint64_t turns =
        (end + Twister::kRowLength - 1) / Twister::kRowLength - first / Twister::kRowLength;
    return turns < Twister::kLanes ? turns : Twister::kLanes;
  }

  constexpr void run_thread(int64_t thread) const {
    for (uint64_t turn = first / Twister::kRowLength + thread; turn * Twister::kRowLength < end;
         turn += Twister::kLanes)
      for (int column = 0; column < Twister::kRowLength; ++column)
        if (const uint64_t place = turn * Twister::kRowLength + column; place >= first && place < end)
          out[place - first] = value_of(lanes[turn % Twister::kLanes].take(turn / Twister::kLanes, column));
  }

  constexpr auto value_of(uint32_t word) const {
    return std::is_same_v<Distribution, Uniform<double>>
               ? static_cast<Distribution::Value>(unit_interval<double>(word))
               : distribution.at(word);
  }

  TRANSOM_DEVICE void run() const;
};

// Each dimension has a direction vector for each bit of a Word, and then the constant that scrambles it.
template <class Word>
inline constexpr int kSobolRow = 8 * sizeof(Word) + 1;

// All the points' first coordinates, then all their second ones, and so on.
template <class Word, class Distribution>
struct DrawSobol {
  const Word* table;
  Word first_point;
  int64_t points, dimensions;
  typename Distribution::Value* out;
  Distribution distribution;

  constexpr int64_t threads() const { return points * dimensions; }

  constexpr void run_thread(int64_t thread) const {
    const Word* vector = table + thread / points * kSobolRow<Word>;
    const Word point = first_point + thread % points;
    Word word = vector[kSobolRow<Word> - 1];
    for (Word gray = point ^ (point >> 1); gray != 0; gray &= gray - 1) word ^= vector[__builtin_ctzll(gray)];
    out[thread] = distribution.at(word);
  }

  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::curand
