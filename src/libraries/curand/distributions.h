// draw() makes kCount values from a pseudorandom source; at() makes one from a Sobol point's coordinate.
#pragma once
#include "libraries/curand/engines.h"
#include "libraries/curand/functions.h"

namespace transom::curand {

// The middle of the interval that a coordinate stands for, to T's precision.
template <class T>
constexpr T unit_interval(uint64_t word) {
  return kIsFloat<T> ? unit_interval<T>(static_cast<uint32_t>(word >> 32)) : (word >> 11) * 0x1p-53 + 0x1p-54;
}

// The same, except that cuRAND takes the end of a 32-bit word's interval.
template <class Word>
constexpr double uniform_double(Word word) {
  return unit_interval<double>(word) + (sizeof(Word) == 4 ? 0x1p-33 : 0);
}

template <class T, class Engine>
constexpr maths::Complex<T> box_muller(Source<Engine>& source) {
  const T radius = square_root(-2 * logarithm(source.template uniform<T>()));
  return on_circle(source.template uniform<T>()) * radius;
}

template <class Word>
struct Bits {
  using Value = Word;
  static constexpr int kCount = 1;

  constexpr void draw(auto& source, Value* values) const { *values = source.bits(); }
  constexpr Value at(Word word) const { return word; }
};

template <class T>
struct Uniform {
  using Value = T;
  static constexpr int kCount = 1;

  constexpr void draw(auto& source, Value* values) const { *values = source.template uniform<T>(); }
  constexpr Value at(auto word) const { return kIsFloat<T> ? unit_interval<T>(word) : uniform_double(word); }
};

template <class T>
struct Normal {
  using Value = T;
  static constexpr int kCount = 2;
  T mean, deviation;
  bool is_logarithm;

  constexpr Value scaled(T standard) const {
    const T value = standard * deviation + mean;
    return is_logarithm ? exponential(value) : value;
  }

  constexpr void draw(auto& source, Value* values) const {
    const maths::Complex<T> pair = box_muller<T>(source);
    values[0] = scaled(pair.im);
    values[1] = scaled(pair.re);
  }

  // The upper half mirrors the lower, where small probabilities keep their precision.
  template <class Word>
  constexpr Value at(Word word) const {
    const bool is_upper = word > ~Word{0} / 2 + 1;
    const T standard = normal_quantile(unit_interval<T>(is_upper ? ~word : word));
    return scaled(is_upper ? -standard : standard);
  }
};

// A distribution over `length` integers from `first`. With aliases, this is Marsaglia's square histogram:
// column j gives j below limits[j], and its alias above. Without, the limits are cumulative probabilities.
struct Tabulated {
  using Value = uint32_t;
  static constexpr int kCount = 1;
  const double* limits;
  const uint32_t* aliases;
  uint32_t first, length;

  constexpr void draw(auto& source, Value* values) const { *values = at(source.bits()); }

  constexpr Value at(auto word) const {
    const double uniform = uniform_double(word);
    uint32_t low = 0, high = length - 1;
    if (aliases != nullptr) {
      const uint32_t column = uniform < 1 ? static_cast<uint32_t>(uniform * length) : high;
      return first + (uniform < limits[column] ? column : aliases[column]);
    }
    while (low < high) {
      const uint32_t middle = (low + high) / 2;
      if (uniform <= limits[middle]) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return first + low;
  }
};

// Stands in for a Poisson distribution with a large mean.
struct RoundedNormal {
  using Value = uint32_t;
  static constexpr int kCount = 1;
  double mean, deviation;

  constexpr void draw(auto& source, Value* values) const {
    auto& lane = source.lane;
    float standard = lane.spare_normal;
    if (!lane.has_spare) {
      const maths::Complex<float> pair = box_muller<float>(source);
      standard = pair.im;
      lane.spare_normal = pair.re;
    }
    lane.has_spare = !lane.has_spare;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the sum is far above zero.
    *values = static_cast<Value>(standard * deviation + mean + 0.5);
  }

  constexpr Value at(auto word) const {
    return static_cast<Value>(Normal<double>{mean + 0.5, deviation, false}.at(word));
  }
};

}  // namespace transom::curand
