// Divisions whose operands are seen to be shorter than their type, which a compiler does in fewer bits.
#include <type_traits>

#include "../check.h"

template <class T>
__device__ T divide(T a, T b, bool wants_rest);
#define DIVIDE(T, type, constraint)                                        \
  template <>                                                              \
  __device__ T divide(T a, T b, bool wants_rest) {                         \
    if (wants_rest)                                                        \
      asm("rem." type " %0, %0, %1;" : "+" constraint(a) : constraint(b)); \
    else                                                                   \
      asm("div." type " %0, %0, %1;" : "+" constraint(a) : constraint(b)); \
    return a;                                                              \
  }
DIVIDE(int16_t, "s16", "h")
DIVIDE(uint16_t, "u16", "h")
DIVIDE(int32_t, "s32", "r")
DIVIDE(uint32_t, "u32", "r")
DIVIDE(int64_t, "s64", "l")
DIVIDE(uint64_t, "u64", "l")

// The operands are at the tops of the words. A divisor is odd, as the test for zero would hide its length.
template <class T, bool kWantsRest, int... kBits>
__global__ void divide_each(T* results, const T* dividends, const T* divisors) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  results += row * sizeof...(kBits);
  ((*results++ = divide<T>(dividends[row] >> (8 * sizeof(T) - kBits),
                           divisors[row] >> (8 * sizeof(T) - kBits) | 1, kWantsRest)),
   ...);
}

template <class T, bool kWantsRest, int... kBits>
void check_lengths() {
  constexpr int kWidth = 8 * sizeof(T), kLengths[] = {kBits...};
  std::vector<T> dividends, divisors;
  for (const int bits : kLengths) {
    const uint64_t top = uint64_t{1} << (bits - 1);
    const uint64_t edges[] = {1, 3, 7, top - 1, top, top + 1, ~uint64_t{1}, ~uint64_t{0}};
    for (int pair = 0; pair < 64; ++pair) {
      dividends.push_back(edges[pair / 8] << (kWidth - bits));
      divisors.push_back(edges[pair % 8] << (kWidth - bits));
    }
  }
  T* results = upload(std::vector<T>(dividends.size() * sizeof...(kBits)));
  divide_each<T, kWantsRest, kBits...>
      <<<sizeof...(kBits), 64>>>(results, upload(dividends), upload(divisors));
  const auto got = download(results, dividends.size() * sizeof...(kBits));
  for (size_t index = 0; index < got.size(); ++index) {
    const int shift = kWidth - kLengths[index % sizeof...(kBits)];
    const T a = dividends[index / sizeof...(kBits)] >> shift,
            b = divisors[index / sizeof...(kBits)] >> shift | 1;
    if (got[index] == T(kWantsRest ? a % b : a / b)) continue;
    std::printf("FAIL: %lld %c %lld in %d of %d bits gives %lld\n", (long long)a, kWantsRest ? '%' : '/',
                (long long)b, kWidth - shift, kWidth, (long long)got[index]);
    std::exit(1);
  }
}

template <class Signed, int... kBits>
void check_type() {
  check_lengths<Signed, false, kBits...>();
  check_lengths<Signed, true, kBits...>();
  check_lengths<std::make_unsigned_t<Signed>, false, kBits...>();
  check_lengths<std::make_unsigned_t<Signed>, true, kBits...>();
}

int main() {
  check_type<int16_t, 2, 4, 7, 8, 9, 15>();
  check_type<int32_t, 2, 7, 8, 9, 16, 17, 22, 23, 24, 25, 31>();
  check_type<int64_t, 2, 8, 16, 22, 23, 24, 25, 31, 32, 33>();
  return pass();
}
