// The pseudorandom engines, for the host and the GPU. Each step gives kWords words.
#pragma once
#include <cstdint>
#include <type_traits>

namespace transom::curand {

// Marsaglia, "Xorshift RNGs" (2003).
struct Xorwow {
  static constexpr int kWords = 1;
  static constexpr uint32_t kIncrement = 362437;
  uint32_t shifted[5], counter;

  constexpr void step(uint32_t* words) {
    const uint32_t oldest = shifted[0] ^ (shifted[0] >> 2), newest = shifted[4];
    *this = {{shifted[1], shifted[2], shifted[3], newest, newest ^ (newest << 4) ^ oldest ^ (oldest << 1)},
             counter + kIncrement};
    words[0] = shifted[4] + counter;
  }
};

// L'Ecuyer, "Good parameters and implementations for combined multiple recursive random number
// generators" (1999). Its words run from 1 to the first modulus.
struct Mrg32k3a {
  static constexpr int kWords = 1;
  static constexpr uint64_t kModuli[2] = {4294967087, 4294944443};
  uint32_t first[3], second[3];

  constexpr void step(uint32_t* words) {
    constexpr uint64_t kFirst = kModuli[0], kSecond = kModuli[1];
    const uint32_t a = (uint64_t{1403580} * first[1] + 810728 * (kFirst - first[0])) % kFirst;
    const uint32_t b = (uint64_t{527612} * second[2] + 1370589 * (kSecond - second[0])) % kSecond;
    *this = {{first[1], first[2], a}, {second[1], second[2], b}};
    words[0] = a - b + (a <= b ? kFirst : 0);
  }
};

// Philox4x32-10, of Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
struct Philox {
  static constexpr int kWords = 4;
  uint64_t key, subsequence, counter;

  constexpr void step(uint32_t* words) {
    uint32_t a = counter, b = counter >> 32, c = subsequence, d = subsequence >> 32;
    uint32_t low_key = key, high_key = key >> 32;
#ifdef __CUDA__
#pragma unroll
#endif
    for (int round = 0; round < 10; ++round) {
      const uint64_t left = uint64_t{0xD2511F53} * a, right = uint64_t{0xCD9E8D57} * c;
      a = static_cast<uint32_t>(right >> 32) ^ b ^ low_key;
      b = right;
      c = static_cast<uint32_t>(left >> 32) ^ d ^ high_key;
      d = left;
      low_key += 0x9E3779B9;
      high_key += 0xBB67AE85;
    }
    words[0] = a, words[1] = b, words[2] = c, words[3] = d;
    ++counter;
  }
};

// One of the subsequences that a generator interleaves.
template <class Engine>
struct Lane {
  Engine engine;
  // The other half of the last Box-Muller pair that a Poisson distribution drew.
  float spare_normal = 0;
  bool has_spare = false;
};

template <class T>
constexpr T unit_interval(uint32_t word) {
  return word * T(0x1p-32) + T(0x1p-33);
}

// Hands out a lane's words, and makes uniform numbers of them as cuRAND's device functions do.
template <class Engine>
class Source {
  static constexpr bool kIsMrg = std::is_same_v<Engine, Mrg32k3a>;

 public:
  constexpr explicit Source(const Lane<Engine>& start) : lane(start) {}

  constexpr uint32_t bits() { return kIsMrg ? static_cast<uint32_t>(word() * 1.000000048662) : word(); }

  template <class T>
  constexpr T uniform() {
    if constexpr (kIsMrg) {
      return word() * 2.3283065498378288e-10;
    } else if constexpr (std::is_same_v<T, float>) {
      return unit_interval<float>(word());
    } else {
      const uint64_t low = word();
      return (low ^ uint64_t{word()} << 21) * 0x1p-53 + 0x1p-54;
    }
  }

  Lane<Engine> lane;

 private:
  constexpr uint32_t word() {
    if (used_ == 0) lane.engine.step(words_);
    const uint32_t result = words_[used_];
    used_ = (used_ + 1) % Engine::kWords;
    return result;
  }

  uint32_t words_[Engine::kWords]{};
  int used_ = 0;
};

}  // namespace transom::curand
