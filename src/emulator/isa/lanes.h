// Arithmetic on eight lanes at once. An operation that is written with these types is instantiated twice:
// on Direct words it computes, and on Recorded ones it tells the compiler what to emit.
#pragma once
#include <array>
#include <bit>
#include <type_traits>

#include "emulator/isa/primitives.h"

namespace transom::emulator {

struct Direct {
  static Direct constant(Vector bits) { return {bits}; }
  template <const Primitive& What>
  static Direct apply(Direct a, Direct b, Direct c) {
    return {What.run(a.bits, b.bits, c.bits)};
  }

  Vector bits;
};

// A node of the graph that this thread is building.
struct Recorded {
  static Recorded constant(Vector bits);
  static Recorded record(const Primitive& what, Recorded a, Recorded b, Recorded c);
  template <const Primitive& What>
  static Recorded apply(Recorded a, Recorded b, Recorded c) {
    return record(What, a, b, c);
  }

  bool operator==(const Recorded&) const = default;

  int node;
};

// T is u32, i32, float, bool (all of a lane's bits are the same), or double (only four lanes).
template <class T, class Word>
struct Lanes {
  using Mask = Lanes<bool, Word>;
  using Real = host::Arithmetic<std::conditional_t<sizeof(T) == 8, double, float>>;
  static constexpr bool kReal = std::is_floating_point_v<T>;
  static constexpr bool kSigned = std::is_same_v<T, i32>;

  Lanes() = default;
  explicit Lanes(Word from) : word(from) {}
  Lanes(T value) {
    if constexpr (sizeof(T) == 8) {
      word = Word::constant(std::bit_cast<Vector>(std::array{value, value, value, value}));
    } else if constexpr (std::is_same_v<T, bool>) {
      word = Word::constant(Vector{} - u32{value});
    } else {
      word = Word::constant(Vector{} + std::bit_cast<u32>(value));
    }
  }

  template <const Primitive& What, class Result = T>
  Lanes<Result, Word> with(Lanes b, Lanes c) const {
    return Lanes<Result, Word>(Word::template apply<What>(word, b.word, c.word));
  }
  template <const Primitive& What, class Result = T>
  Lanes<Result, Word> with(Lanes b) const {
    return with<What, Result>(b, b);
  }
  template <const Primitive& What, class Result = T>
  Lanes<Result, Word> with() const {
    return with<What, Result>(*this);
  }

  friend Lanes operator+(Lanes a, Lanes b) { return a.with<(kReal ? Real::kAdd : host::kAdd)>(b); }
  friend Lanes operator-(Lanes a, Lanes b) { return a.with<(kReal ? Real::kSubtract : host::kSubtract)>(b); }
  friend Lanes operator*(Lanes a, Lanes b) { return a.with<(kReal ? Real::kMultiply : host::kMultiply)>(b); }
  friend Lanes operator/(Lanes a, Lanes b)
    requires kReal
  {
    return a.with<Real::kDivide>(b);
  }
  friend Lanes operator&(Lanes a, Lanes b) { return a.with<host::kAnd>(b); }
  friend Lanes operator|(Lanes a, Lanes b) { return a.with<host::kOr>(b); }
  friend Lanes operator^(Lanes a, Lanes b) { return a.with<host::kXor>(b); }
  friend Lanes operator~(Lanes a) { return a ^ Lanes(Mask(true).word); }
  friend Lanes operator<<(Lanes a, Lanes<u32, Word> b) { return a.with<host::kShiftLeft>(Lanes(b.word)); }
  friend Lanes operator>>(Lanes a, Lanes<u32, Word> b) {
    return a.with<(kSigned ? host::kShiftRightSigned : host::kShiftRight)>(Lanes(b.word));
  }

  // Of floating-point values, these two give the second unless the first is beyond it.
  friend Lanes min(Lanes a, Lanes b) {
    return a.with<(kReal ? Real::kMin : (kSigned ? host::kMinSigned : host::kMin))>(b);
  }
  friend Lanes max(Lanes a, Lanes b) {
    return a.with<(kReal ? Real::kMax : (kSigned ? host::kMaxSigned : host::kMax))>(b);
  }
  friend Lanes fma(Lanes a, Lanes b, Lanes c) { return a.with<Real::kFuse>(b, c); }
  friend Lanes sqrt(Lanes a) { return a.with<Real::kSquareRoot>(); }
  friend Lanes fabs(Lanes a) { return Lanes(-T{0}).template with<host::kAndNotFirst>(a); }
  friend Mask isnan(Lanes a) { return a.is<host::kIsUnordered>(a); }
  template <host::Rounding How>
  Lanes rounded() const {
    return with<Real::template kRound<How>>();
  }

  template <host::Relation How>
  Mask is(Lanes b) const {
    return with<Real::template kCompare<How>, bool>(b);
  }
  friend Mask operator==(Lanes a, Lanes b) {
    return kReal ? a.is<host::kIsEqual>(b) : a.with<host::kEqual, bool>(b);
  }
  friend Mask operator!=(Lanes a, Lanes b) { return kReal ? a.is<host::kIsUnequal>(b) : ~(a == b); }
  friend Mask operator<(Lanes a, Lanes b) {
    if constexpr (kReal) return a.is<host::kIsLess>(b);
    return kSigned ? b.with<host::kGreaterSigned, bool>(a) : max(a, b) != a;
  }
  friend Mask operator<=(Lanes a, Lanes b) { return kReal ? a.is<host::kIsAtMost>(b) : min(a, b) == a; }
  friend Mask operator>(Lanes a, Lanes b) { return b < a; }
  friend Mask operator>=(Lanes a, Lanes b) { return b <= a; }

  Word word;
};

// The same bits, as another type.
template <class To, class From, class Word>
Lanes<To, Word> as(Lanes<From, Word> value) {
  return Lanes<To, Word>(value.word);
}

template <class T, class Word>
Lanes<T, Word> select(Lanes<bool, Word> mask, Lanes<T, Word> yes, std::type_identity_t<Lanes<T, Word>> no) {
  return no.template with<host::kBlend>(yes, as<T>(mask));
}

// Zero where the mask is set.
template <class T, class Word>
Lanes<T, Word> cleared(Lanes<bool, Word> mask, Lanes<T, Word> value) {
  return as<T>(mask).template with<host::kAndNotFirst>(value);
}

template <class T, class Word>
Lanes<bool, Word> top_bit(Lanes<T, Word> value) {
  return as<bool>(as<i32>(value) >> 31);
}

// A value of 64 bits; or of 32, with a high half that means nothing.
template <class Word>
struct Pair {
  Lanes<u32, Word> low;
  Lanes<u32, Word> high;
};

template <class Word>
Lanes<double, Word> front(Pair<Word> value) {
  return value.low.template with<host::kJoinFront, double>(value.high);
}
template <class Word>
Lanes<double, Word> back(Pair<Word> value) {
  return value.low.template with<host::kJoinBack, double>(value.high);
}

// Applies a function of four doubles to eight.
template <class Function, class Word, class... More>
auto on_doubles(Function function, Pair<Word> first, More... more) {
  const auto a = function(front(first), front(more)...);
  const auto b = function(back(first), back(more)...);
  if constexpr (std::is_same_v<decltype(a), const Lanes<bool, Word>>) {
    return a.template with<host::kLowHalves>(b);
  } else {
    return Pair<Word>{a.template with<host::kLowHalves, u32>(b), a.template with<host::kHighHalves, u32>(b)};
  }
}

template <class Word>
Pair<Word> widened(Lanes<float, Word> value) {
  const auto a = value.template with<host::kPermuteQuarters<0x08>>().template with<host::kDoubleFromFloat>();
  const auto b = value.template with<host::kPermuteQuarters<0x0d>>().template with<host::kDoubleFromFloat>();
  return {a.template with<host::kLowHalves, u32>(b), a.template with<host::kHighHalves, u32>(b)};
}

template <class Word>
Lanes<float, Word> narrowed(Pair<Word> value) {
  return front(value)
      .template with<host::kFloatFromDouble>()
      .template with<host::kConcatenate>(back(value).template with<host::kFloatFromDouble>())
      .template with<host::kPermuteQuarters<0xd8>, float>();
}

// Computes in double precision, and rounds once.
template <class Function, class... Floats>
auto precisely(Function function, Floats... values) {
  return narrowed(on_doubles(function, widened(values)...));
}

// The upper 16 bits must be clear.
template <class Word>
Lanes<float, Word> from_half(Lanes<u32, Word> bits) {
  return bits.template with<host::kPackWords>(bits)
      .template with<host::kPermuteQuarters<0x08>>()
      .template with<host::kFloatFromHalf, float>();
}

template <class Word>
Lanes<u32, Word> to_half(Lanes<float, Word> value) {
  return value.template with<host::kHalfFromFloat>().template with<host::kWidenWords, u32>();
}

template <class T, class Word>
Lanes<float, Word> from_signed(Lanes<T, Word> value) {
  return value.template with<host::kFloatFromInteger, float>();
}

// The low bits, with their sign.
template <class T, class Word>
Lanes<i32, Word> extended(Lanes<T, Word> value, unsigned bits) {
  return as<i32>(value) << (32 - bits) >> (32 - bits);
}

// The shift leaves only the sign bit if the exponent is zero, and otherwise sets every bit.
template <class Word>
Lanes<u32, Word> without_denormals(Lanes<u32, Word> bits) {
  return bits & as<u32>(Lanes<i32, Word>(-0x7fffffff - 1) >> (bits & 0x7f800000));
}

}  // namespace transom::emulator
