// Compiled for the GPU, and for the host as the reference. Every result is defined to the bit, but for NaNs.

constexpr u32 kResultsPerCase = 512;

// Each result is followed by the line that made it.
struct Results {
  u64* next;

  template <class T>
  SHARED_CODE void operator()(T value, u32 line = __builtin_LINE()) {
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    *next++ = value == value ? bits : ~u64{0};  // NOLINT(misc-redundant-expression)
    *next++ = line;
  }
};

template <class T>
SHARED_CODE T from_bits(u64 bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
SHARED_CODE T smaller(T a, T b) {
  return a < b ? a : b;
}
template <class T>
SHARED_CODE T larger(T a, T b) {
  return a > b ? a : b;
}

template <class U, class S>
SHARED_CODE void integer_arithmetic(U a, U b, U c, Results& out) {
  constexpr u32 kBits = 8 * sizeof(U);
  const u32 shift = b % kBits;
  out(U(a + b + c));
  out(U(a - b));
  out(U(u64(a) * b + c));
  out(U(a / (b | 1)));
  out(S(S(a) % S(U(b & ~U{1}) | 2)));
  out(U(u64(a) << shift));
  out(U(a >> shift));
  out(S(S(a) >> shift));
  out(U(u64(a) << shift | a >> (kBits - shift) % kBits));
  out(U((a & b) | (~a & c)));
  out(U(~(a ^ b ^ c)));
  out(smaller(smaller(a, b), c));
  out(larger(smaller(S(a), S(b)), S(c)));
  out(U(U(a + b) < a ? ~U{0} : a + b));
  out(U(a > b ? a - b : 0));
  out(U(S(a) < 0 ? -a : a));
  out(u32(a < b) | u32(S(a) <= S(c)) << 1 | u32(b == c) << 2 | u32(S(a) > S(b)) << 3);
  out(__builtin_popcountl(a) + (b != 0 ? __builtin_clzl(b) : 64) * 256 + __builtin_ffsl(c) * 65536);
}

SHARED_CODE void bit_fields(u32 a, u32 b, u32 c, Results& out) {
  out(a >> 7 & 0x3ff);
  out(i32(a << 5) >> 20);
  out(__builtin_bswap32(a));
  out((a & 0xff00) | (b >> 24) | (c & 0xff) << 24 | (b & 0xff0000));
  out(u32(i8(a >> 8) * i16(b >> 16)) + c);
  out((a & 0xffffff) * (b >> 8) + c);
  out(u32(u64(a) * b >> 32));
  out(u64(i64(i32(a)) * i32(b)) + c);
  out(i32(larger<i64>(smaller<i64>(i64(i32(a)) + i32(b), 0x7fffffff), -0x80000000L)));
  using Pair = u16 __attribute__((vector_size(4)));
  const auto x = from_bits<Pair>(a), y = from_bits<Pair>(b), z = from_bits<Pair>(c);
  out(__builtin_bit_cast(u32, x * y + z));
  out(__builtin_bit_cast(u32, (x >> (y & 15)) - Pair{z[1], z[0]}));
}

SHARED_CODE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
SHARED_CODE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }

template <class T>
SHARED_CODE void real_arithmetic(T a, T b, T c, Results& out) {
  out(T(a + b));
  out(T(c - a));
  out(T(a * -b));
  out(T(a / b));
  out(T(1 / c));
  out(T(a * T(0.5)));
  out(T(__builtin_floor(a)));
  out(T(__builtin_ceil(b)));
  out(T(__builtin_trunc(c)));
  out(T(__builtin_rint(a)));
  out(T(__builtin_fabs(a)) < b ? T(-c) : c);
  out(u32(a < b) | u32(!(a >= c)) << 1 | u32(b == c) << 2 | u32(a != b) << 3 |
      u32(__builtin_isunordered(a, c)) << 4);
  out(u32(__builtin_isinf(a) != 0) | u32(__builtin_isnormal(b)) << 1 | u32(__builtin_isfinite(c)) << 2);
  out(float(a));
  out(double(a));
  out(a > T(-60000) && a < T(60000) ? i32(a) : 0);
  if constexpr (sizeof(T) > 2) {
    out(fused(a, b, c));
    out(fused(-a, T(3.25), T(__builtin_fabs(c))));
    out(sizeof(T) == 4 ? __builtin_sqrtf(a) : __builtin_sqrt(a));
    out(T(fmod(a, b)));
    out(T(__builtin_fmin(T(a + 0), T(b + 0))));
    out(T(__builtin_ldexp(a, i32(__builtin_bit_cast(u64, double(c)) >> 52) % 300 - 150)));
    out(b >= 0 && b < T(4e9) ? u32(b) : 0);
    out(c > T(-9e18) && c < T(9e18) ? i64(c) : 0);
  }
}

SHARED_CODE void mixed_precision(u64 a, u64 b, u64 c, Results& out) {
  out(float(u32(a)));
  out(float(i32(b)));
  out(float(a));
  out(double(i64(b)));
  out(double(u32(c)));
  out(float(u8(a >> 16)));
  out(_Float16(i16(a)));
  out(_Float16(from_bits<float>(a)));
  out(fused(from_bits<_Float16>(a), from_bits<_Float16>(b >> 16), from_bits<float>(c)));
  using Halves = _Float16 __attribute__((vector_size(4)));
  const auto x = from_bits<Halves>(a), y = from_bits<Halves>(b);
  const Halves product = x * Halves{y[1], y[0]};
  const Halves sum = product - x;
  out(sum[0]);
  out(sum[1]);
  using Floats = float __attribute__((vector_size(8)));
  const auto p = from_bits<Floats>(a), q = from_bits<Floats>(c);
  const Floats mixed = p * Floats{q[1], q[0]} - q * 2;
  out(mixed[0]);
  out(mixed[1]);
}

SHARED_CODE void evaluate(const u64* inputs, u64* results) {
  const u64 a = inputs[0], b = inputs[1], c = inputs[2];
  Results out{results};
  integer_arithmetic<u16, i16>(a, b, c, out);
  integer_arithmetic<u32, i32>(a, b, c, out);
  integer_arithmetic<u64, i64>(a, b, c, out);
  bit_fields(a, b, c, out);
  real_arithmetic(from_bits<_Float16>(a), from_bits<_Float16>(b), from_bits<_Float16>(c), out);
  real_arithmetic(from_bits<float>(a), from_bits<float>(b), from_bits<float>(c), out);
  real_arithmetic(from_bits<double>(a), from_bits<double>(b), from_bits<double>(c), out);
  mixed_precision(a, b, c, out);
}
