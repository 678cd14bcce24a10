#include "libraries/curand/seeding.h"

#include <array>
#include <bit>

namespace transom::curand {
namespace {

// Many steps of an engine at once. A step is linear, so it is known by what it makes of each unit state.
template <class Engine>
struct Jump;

template <>
struct Jump<Xorwow> {
  std::array<Xorwow, 160> images{};
  uint32_t increment = Xorwow::kIncrement;

  Jump() {
    uint32_t word = 0;
    for (size_t bit = 0; bit < images.size(); ++bit) {
      images[bit].shifted[bit / 32] = 1u << (bit % 32);
      images[bit].step(&word);
    }
  }

  Xorwow operator()(const Xorwow& state) const {
    Xorwow result{{}, state.counter + increment};
    for (int word = 0; word < 5; ++word)
      for (uint32_t bits = state.shifted[word]; bits != 0; bits &= bits - 1)
        for (int index = 0; index < 5; ++index)
          result.shifted[index] ^= images[32 * word + std::countr_zero(bits)].shifted[index];
    return result;
  }
};

template <>
struct Jump<Mrg32k3a> {
  std::array<Mrg32k3a, 3> images{};

  Jump() {
    uint32_t word = 0;
    for (size_t index = 0; index < images.size(); ++index) {
      images[index].first[index] = images[index].second[index] = 1;
      images[index].step(&word);
    }
  }

  Mrg32k3a operator()(const Mrg32k3a& state) const {
    Mrg32k3a result{};
    for (int from = 0; from < 3; ++from) {
      const uint64_t first = state.first[from], second = state.second[from];
      for (int to = 0; to < 3; ++to) {
        result.first[to] = (result.first[to] + first * images[from].first[to]) % Mrg32k3a::kModuli[0];
        result.second[to] = (result.second[to] + second * images[from].second[to]) % Mrg32k3a::kModuli[1];
      }
    }
    return result;
  }
};

// Entry k makes 2^k steps.
template <class Engine>
const std::vector<Jump<Engine>>& jumps() {
  static const auto& powers = *[] {
    auto* result = new std::vector<Jump<Engine>>(77);
    for (size_t power = 1; power < result->size(); ++power) {
      const Jump<Engine>& half = (*result)[power - 1];
      Jump<Engine>& whole = (*result)[power] = half;
      for (Engine& image : whole.images) image = half(image);
      if constexpr (std::is_same_v<Engine, Xorwow>) whole.increment *= 2;
    }
    return result;
  }();
  return powers;
}

template <class Engine>
Engine advanced(Engine state, uint64_t steps) {
  for (; steps != 0; steps &= steps - 1) state = jumps<Engine>()[std::countr_zero(steps)](state);
  return state;
}

// The lanes start 2^spacing steps apart.
template <class Engine>
std::vector<Lane<Engine>> spaced_lanes(Engine state, size_t count, int spacing, uint64_t turns) {
  std::vector<Lane<Engine>> lanes{{advanced(state, turns / count)}};
  const Jump<Engine>& jump = jumps<Engine>()[spacing];
  while (lanes.size() < count) lanes.push_back({jump(lanes.back().engine)});
  return lanes;
}

// The constants that mix a seed into the papers' starting states are cuRAND's.
Xorwow xorwow_from(uint64_t seed) {
  const uint32_t low = 1099087573u * static_cast<uint32_t>(seed ^ 0xaad26b49);
  const uint32_t high = 2591861531u * static_cast<uint32_t>((seed >> 32) ^ 0xf7dcefdd);
  return {{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low},
          6615241 + low + high};
}

Mrg32k3a mrg_from(uint64_t seed) {
  const uint64_t low = seed == 0 ? 1 : static_cast<uint32_t>(seed ^ 0x55555555);
  const uint64_t high = seed == 0 ? 1 : (seed >> 32) ^ 0xaaaaaaaa;
  const auto start = [](uint64_t factor, int component) -> uint32_t {
    return 12345 * factor % Mrg32k3a::kModuli[component];
  };
  return {{start(low, 0), start(high, 0), start(low, 0)}, {start(high, 1), start(low, 1), start(high, 1)}};
}

// The lanes after the whole rounds among `turns`.
template <class Engine>
std::vector<Lane<Engine>> lanes_after_rounds(uint64_t seed, curandOrdering_t ordering, uint64_t turns) {
  std::vector<Lane<Engine>> lanes;
  if constexpr (std::is_same_v<Engine, Xorwow>) {
    constexpr size_t kLanes = 4096;
    if (ordering != CURAND_ORDERING_PSEUDO_SEEDED) return spaced_lanes(xorwow_from(seed), kLanes, 67, turns);
    for (uint64_t lane = 0; lane < kLanes; ++lane)
      lanes.push_back({advanced(xorwow_from(seed + 3133713 * lane), turns / kLanes)});
  } else if constexpr (std::is_same_v<Engine, Mrg32k3a>) {
    return spaced_lanes(mrg_from(seed), ordering == CURAND_ORDERING_PSEUDO_LEGACY ? 4096 : 81920, 76, turns);
  } else {
    constexpr size_t kLanes = 65536;
    for (uint64_t lane = 0; lane < kLanes; ++lane) lanes.push_back({{seed, lane, turns / kLanes}});
  }
  return lanes;
}

}  // namespace

template <class Engine>
std::vector<Lane<Engine>> seeded_lanes(uint64_t seed, curandOrdering_t ordering, uint64_t turns) {
  std::vector<Lane<Engine>> lanes = lanes_after_rounds<Engine>(seed, ordering, turns);
  uint32_t words[Engine::kWords];
  for (size_t lane = 0; lane < turns % lanes.size(); ++lane) lanes[lane].engine.step(words);
  return lanes;
}

template std::vector<Lane<Xorwow>> seeded_lanes(uint64_t, curandOrdering_t, uint64_t);
template std::vector<Lane<Mrg32k3a>> seeded_lanes(uint64_t, curandOrdering_t, uint64_t);
template std::vector<Lane<Philox>> seeded_lanes(uint64_t, curandOrdering_t, uint64_t);

}  // namespace transom::curand
