// Integer operations of the vector unit.
#include <algorithm>
#include <limits>

#include "emulator/isa/bits.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

template <class T, class Wide>
T saturated(Wide value) {
  return static_cast<T>(
      std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

u32 low24(u32 value) { return value & 0xffffff; }
u32 difference(u32 a, u32 b) { return a > b ? a - b : b - a; }

template <bool SkipZeros>
u32 byte_differences(u32 a, u32 b) {
  u32 sum = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    const u32 reference = b >> shift & 0xff;
    sum += SkipZeros && reference == 0 ? 0 : difference(a >> shift & 0xff, reference);
  }
  return sum;
}

template <bool SkipZeros>
u64 sliding_differences(u64 a, u32 b, u64 c) {
  u64 sums = 0;
  for (unsigned step = 0; step < 4; ++step) {
    const u64 sum = byte_differences<SkipZeros>(static_cast<u32>(a >> 8 * step), b) + (c >> 16 * step);
    sums |= (sum & 0xffff) << 16 * step;
  }
  return sums;
}

u32 permuted_byte(u32 high, u32 low, u32 selector) {
  const bool sign = selector >= 8;
  const u32 byte = sign ? 2 * selector - 15 : selector;
  const u32 picked = ((byte & 4) != 0 ? high : low) >> (byte % 4 * 8) & 0xff;
  const u32 value = sign ? -(picked >> 7) & 0xff : picked;
  return selector > 12 ? 0xff : (selector == 12 ? 0 : value);
}

u32 align_bits(u32 high, u32 low, u32 shift) { return low >> shift | high << 1 << (31 - shift); }

Halves shift_left(Halves value, u32 amount) {
  const u32 low = value.low << amount % 32;
  const u32 high = value.high << amount % 32 | value.low >> 1 >> (~amount % 32);
  return {(amount & 32) != 0 ? 0 : low, (amount & 32) != 0 ? low : high};
}

template <class High>
Halves shift_right(Halves value, u32 amount) {
  const u32 low = align_bits(value.high, value.low, amount % 32);
  const u32 high = static_cast<High>(value.high) >> amount % 32;
  const u32 fill = static_cast<High>(value.high) >> 31 >> 1;
  return {(amount & 32) != 0 ? high : low, (amount & 32) != 0 ? fill : high};
}

// AVX2 has no such instruction, and this form of it can be vectorised.
u32 count_bits(u32 value) {
  value -= value >> 1 & 0x55555555;
  value = (value & 0x33333333) + (value >> 2 & 0x33333333);
  value = (value + (value >> 4)) & 0x0f0f0f0f;
  value += value >> 8;
  return (value + (value >> 16)) & 0x3f;
}

Flagged<u32> add_with_carry(u32 a, u32 b, u32 carry) {
  const u32 sum = a + b + (carry & 1);
  return {sum, ((a & b) | ((a | b) & ~sum)) >> 31 != 0};
}

Flagged<u32> subtract_with_borrow(u32 a, u32 b, u32 borrow) {
  const u32 rest = a - b - (borrow & 1);
  return {rest, ((~a & b) | ((~a | b) & rest)) >> 31 != 0};
}

Flagged<Halves> add_wide(Halves a, Halves b) {
  const u32 low = a.low + b.low;
  const Flagged<u32> high = add_with_carry(a.high, b.high, low < a.low ? 1 : 0);
  return {{low, high.value}, high.flag};
}

// The flag is bit 64 of the exact sum.
template <bool Signed>
void multiply_add_wide(u32* result, const u32* a, const u32* b, const u32* c, const u32* /*d*/, u32* flag) {
  for_each_octet([&](unsigned first) {
    const auto multiply = [](__m256i x, __m256i y) {
      return Signed ? _mm256_mul_epi32(x, y) : _mm256_mul_epu32(x, y);
    };
    const auto x = reinterpret_cast<__m256i>(octet(a, first));
    const auto y = reinterpret_cast<__m256i>(octet(b, first));
    const __m256i even = multiply(x, y);
    const __m256i odd = multiply(_mm256_srli_epi64(x, 32), _mm256_srli_epi64(y, 32));
    const auto product_low =
        reinterpret_cast<Octet>(_mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xaa));
    const auto product = reinterpret_cast<Octet>(_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa));
    const Octet addend = octet(c, kRow + first);
    const Octet low = product_low + octet(c, first);
    const Octet high = product + addend - (low < product_low);
    octet(result, first) = low;
    octet(result, kRow + first) = high;
    octet(flag, first) = (product & addend) | ((product ^ addend) & (Signed ? high : ~high));
  });
}

Flagged<u32> saturated_to(u32 limit, Flagged<u32> result) {
  return {result.flag ? limit : result.value, result.flag};
}

template <class T>
void add_ordered(VectorTable& table, std::string_view suffix, Type type) {
  table.add(suffix, type,
            {
                {"cmp_f_#", "m##", each([](u32, u32) { return false; })},
                {"cmp_t_#", "m##", each([](u32, u32) { return true; })},
                {"cmp_eq_#", "m##", each([](T a, T b) { return a == b; })},
                {"cmp_ne_#", "m##", each([](T a, T b) { return a != b; })},
                {"cmp_lt_#", "m##", each([](T a, T b) { return a < b; })},
                {"cmp_le_#", "m##", each([](T a, T b) { return a <= b; })},
                {"cmp_gt_#", "m##", each([](T a, T b) { return a > b; })},
                {"cmp_ge_#", "m##", each([](T a, T b) { return a >= b; })},
            });
  if constexpr (sizeof(T) == 4) {
    using std::max;
    using std::min;
    table.add(suffix, type,
              {
                  {"min_#", "###", each([](T a, T b) { return min(a, b); })},
                  {"max_#", "###", each([](T a, T b) { return max(a, b); })},
                  {"min3_#", "####", each([](T a, T b, T c) { return min(min(a, b), c); })},
                  {"max3_#", "####", each([](T a, T b, T c) { return max(max(a, b), c); })},
                  {"minmax_#", "####", each([](T a, T b, T c) { return max(min(a, b), c); })},
                  {"maxmin_#", "####", each([](T a, T b, T c) { return min(max(a, b), c); })},
                  {"med3_#", "####", each([](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); })},
              });
  }
}

void add_sums(VectorTable& table) {
  constexpr RowFunction kAdd = each([](u32 a, u32 b) { return a + b; });
  constexpr RowFunction kSubtract = each([](u32 a, u32 b) { return a - b; });
  constexpr RowFunction kSubtractReversed = each([](u32 a, u32 b) { return b - a; });
  table.add({
      {"add_u32", "uuu", kAdd, each([](u32 a, u32 b) { return a + std::min(b, ~a); })},
      {"sub_u32", "uuu", kSubtract, each([](u32 a, u32 b) { return a - std::min(a, b); })},
      {"subrev_u32", "uuu", kSubtractReversed, each([](u32 a, u32 b) { return b - std::min(a, b); })},
      {"add_i32", "uuu", kAdd, each([](i32 a, i32 b) { return saturated<i32>(i64{a} + b); })},
      {"sub_i32", "uuu", kSubtract, each([](i32 a, i32 b) { return saturated<i32>(i64{a} - b); })},
      {"add_u16", "www", kAdd},
      {"sub_u16", "www", kSubtract},
      {"subrev_u16", "www", kSubtractReversed},
      {"add_i16", "sss", kAdd},
      {"sub_i16", "sss", kSubtract},
      {"add_co_u32", "u+uu", each([](u32 a, u32 b) { return Flagged<u32>{a + b, a + b < a}; }),
       each([](u32 a, u32 b) { return saturated_to(~0U, add_with_carry(a, b, 0)); })},
      {"sub_co_u32", "u+uu", each([](u32 a, u32 b) { return Flagged<u32>{a - b, a < b}; }),
       each([](u32 a, u32 b) { return saturated_to(0, subtract_with_borrow(a, b, 0)); })},
      {"subrev_co_u32", "u+uu", each([](u32 a, u32 b) { return Flagged<u32>{b - a, b < a}; }),
       each([](u32 a, u32 b) { return saturated_to(0, subtract_with_borrow(b, a, 0)); })},
      {"addc_co_u32 add_co_ci_u32", "u+uum",
       each([](u32 a, u32 b, u32 c) { return add_with_carry(a, b, c); })},
      {"subb_co_u32 sub_co_ci_u32", "u+uum",
       each([](u32 a, u32 b, u32 c) { return subtract_with_borrow(a, b, c); })},
      {"subbrev_co_u32 subrev_co_ci_u32", "u+uum",
       each([](u32 a, u32 b, u32 c) { return subtract_with_borrow(b, a, c); })},
      {"add3_u32", "uuuu", each([](u32 a, u32 b, u32 c) { return a + b + c; })},
      {"xad_u32", "uuuu", each([](u32 a, u32 b, u32 c) { return (a ^ b) + c; })},
      {"add_lshl_u32", "uuuu", each([](u32 a, u32 b, u32 c) { return (a + b) << c % 32; })},
      {"lshl_add_u32", "uuuu", each([](u32 a, u32 b, u32 c) { return (a << b % 32) + c; })},
      {"lshl_add_u64", "UUuU",
       each([](Halves a, u32 b, Halves c) { return add_wide(shift_left(a, b % 8), c).value; })},
      {"sad_u32", "uuuu", each([](u32 a, u32 b, u32 c) { return difference(a, b) + c; })},
      {"sad_u16", "uuuu", each([](u32 a, u32 b, u32 c) {
         return difference(a & 0xffff, b & 0xffff) + difference(a >> 16, b >> 16) + c;
       })},
      {"sad_u8", "uuuu", each([](u32 a, u32 b, u32 c) { return byte_differences<false>(a, b) + c; })},
      {"sad_hi_u8", "uuuu",
       each([](u32 a, u32 b, u32 c) { return (byte_differences<false>(a, b) << 16) + c; })},
      {"msad_u8", "uuuu", each([](u32 a, u32 b, u32 c) { return byte_differences<true>(a, b) + c; })},
      {"qsad_pk_u16_u8", "UUuU",
       each([](u64 a, u32 b, u64 c) { return sliding_differences<false>(a, b, c); })},
      {"mqsad_pk_u16_u8", "UUuU",
       each([](u64 a, u32 b, u64 c) { return sliding_differences<true>(a, b, c); })},
      {"lerp_u8", "uuuu", each([](u32 a, u32 b, u32 c) {
         return (a & b) + ((a ^ b) >> 1 & 0x7f7f7f7f) + ((a ^ b) & c & 0x01010101);
       })},
  });
}

void add_products(VectorTable& table) {
  constexpr RowFunction kMultiply = each([](u32 a, u32 b) { return a * b; });
  constexpr RowFunction kMultiplyAdd = each([](u32 a, u32 b, u32 c) { return a * b + c; });
  constexpr auto kSigned24 = sign_extended<24>;
  table.add({
      {"mul_lo_u32", "uuu", kMultiply},
      {"mul_lo_u16", "www", kMultiply},
      {"mul_hi_u32", "uuu", each([](u32 a, u32 b) { return multiply_high(a, b); })},
      {"mul_hi_i32", "uuu", each([](i32 a, i32 b) { return multiply_high(a, b); })},
      {"mul_u32_u24", "uuu", each([](u32 a, u32 b) { return low24(a) * low24(b); }),
       each([](u32 a, u32 b) { return saturated<u32>(u64{low24(a)} * low24(b)); })},
      {"mul_i32_i24", "uuu", each([](u32 a, u32 b) { return static_cast<u32>(kSigned24(a)) * kSigned24(b); }),
       each([](u32 a, u32 b) { return saturated<i32>(i64{kSigned24(a)} * kSigned24(b)); })},
      {"mul_hi_u32_u24", "uuu", each([](u32 a, u32 b) { return multiply_high(low24(a), low24(b)); })},
      {"mul_hi_i32_i24", "uuu", each([](u32 a, u32 b) { return multiply_high(kSigned24(a), kSigned24(b)); })},
      {"mad_u32_u24", "uuuu", each([](u32 a, u32 b, u32 c) { return low24(a) * low24(b) + c; }),
       each([](u32 a, u32 b, u32 c) { return saturated<u32>(u64{low24(a)} * low24(b) + c); })},
      {"mad_i32_i24", "uuuu",
       each([](u32 a, u32 b, u32 c) { return static_cast<u32>(kSigned24(a)) * kSigned24(b) + c; }),
       each([](u32 a, u32 b, i32 c) { return saturated<i32>(i64{kSigned24(a)} * kSigned24(b) + c); })},
      {"mad_u16 mad_legacy_u16", "wwww", kMultiplyAdd,
       each([](u32 a, u32 b, u32 c) { return std::min(a * b + c, 0xffffU); })},
      {"mad_i16 mad_legacy_i16", "ssss", kMultiplyAdd},
      {"mad_u32_u16", "uwwu", kMultiplyAdd,
       each([](u32 a, u32 b, u32 c) { return saturated<u32>(u64{a} * b + c); })},
      {"mad_i32_i16", "ussu", kMultiplyAdd,
       each([](i32 a, i32 b, i32 c) { return saturated<i32>(i64{a} * b + c); })},
      {"mad_u64_u32 mad_co_u64_u32", "U+uuU", multiply_add_wide<false>},
      {"mad_i64_i32 mad_co_i64_i32", "I+uuI", multiply_add_wide<true>},
  });
}

void add_bitwise(VectorTable& table) {
  for (const auto& [suffix, type] : {std::pair{"b32", kInt32}, std::pair{"b16", kUint16}}) {
    table.add(suffix, type,
              {
                  {"mov_#", "##", each([](u32 a) { return a; })},
                  {"not_#", "##", each([](u32 a) { return ~a; })},
                  {"and_#", "###", each([](u32 a, u32 b) { return a & b; })},
                  {"or_#", "###", each([](u32 a, u32 b) { return a | b; })},
                  {"xor_#", "###", each([](u32 a, u32 b) { return a ^ b; })},
              });
  }
  constexpr RowFunction kSelect = each([](u32 a, u32 b, u32 chosen) { return (a & ~chosen) | (b & chosen); });
  table.add({
      {"accvgpr_mov_b32 accvgpr_read_b32 accvgpr_write_b32 movreld_b32 movrels_b32 movrelsd_b32", "uu",
       table.find("mov_b32")->compute},
      {"mov_b64", "UU", each([](Halves a) { return a; })},
      {"cndmask_b32", "ubbm", kSelect},
      {"cndmask_b16", "wrrm", kSelect},
      {"xnor_b32", "uuu", each([](u32 a, u32 b) { return ~(a ^ b); })},
      {"or3_b32", "uuuu", each([](u32 a, u32 b, u32 c) { return a | b | c; })},
      {"xor3_b32", "uuuu", each([](u32 a, u32 b, u32 c) { return a ^ b ^ c; })},
      {"and_or_b32", "uuuu", each([](u32 a, u32 b, u32 c) { return (a & b) | c; })},
      {"lshl_or_b32", "uuuu", each([](u32 a, u32 b, u32 c) { return a << b % 32 | c; })},
      {"lshlrev_b32", "uuu", each([](u32 a, u32 b) { return b << a % 32; })},
      {"lshrrev_b32", "uuu", each([](u32 a, u32 b) { return b >> a % 32; })},
      {"ashrrev_i32", "uuu", each([](u32 a, i32 b) { return b >> a % 32; })},
      {"lshlrev_b16", "www", each([](u32 a, u32 b) { return b << a % 16; })},
      {"lshrrev_b16", "www", each([](u32 a, u32 b) { return b >> a % 16; })},
      {"ashrrev_i16", "sws", each([](u32 a, i32 b) { return b >> a % 16; })},
      {"lshlrev_b64", "UuU", each([](u32 a, Halves b) { return shift_left(b, a); })},
      {"lshrrev_b64", "UuU", each([](u32 a, Halves b) { return shift_right<u32>(b, a); })},
      {"ashrrev_i64", "IuI", each([](u32 a, Halves b) { return shift_right<i32>(b, a); })},
      {"bfe_u32", "uuuu", each([](u32 a, u32 b, u32 c) { return a >> b % 32 & ((1U << c % 32) - 1); })},
      {"bfe_i32", "uuuu", each([](i32 a, u32 b, u32 c) {
         const u32 sign = 1U << c % 32 >> 1;
         return ((a >> b % 32 & ((1U << c % 32) - 1)) ^ sign) - sign;
       })},
      {"bfi_b32", "uuuu", each([](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); })},
      {"bfm_b32", "uuu", each([](u32 a, u32 b) { return ((1U << a % 32) - 1) << b % 32; })},
      {"bfrev_b32", "uu", each([](u32 a) { return reverse_bits(a); })},
      {"alignbit_b32", "uuuu", each([](u32 a, u32 b, u32 c) { return align_bits(a, b, c % 32); })},
      {"alignbyte_b32", "uuuu", each([](u32 a, u32 b, u32 c) { return align_bits(a, b, c % 4 * 8); })},
      {"perm_b32", "uuuu", each([](u32 a, u32 b, u32 c) {
         return permuted_byte(a, b, c & 0xff) | permuted_byte(a, b, c >> 8 & 0xff) << 8 |
                permuted_byte(a, b, c >> 16 & 0xff) << 16 | permuted_byte(a, b, c >> 24) << 24;
       })},
      {"bcnt_u32_b32", "uuu", each([](u32 a, u32 b) { return count_bits(a) + b; })},
      {"mbcnt_lo_u32_b32", "uuul", each([](u32 a, u32 b, u32 lane) {
         return count_bits(lane < 32 ? a & ((1U << lane % 32) - 1) : a) + b;
       })},
      {"mbcnt_hi_u32_b32", "uuul", each([](u32 a, u32 b, u32 lane) {
         return count_bits(lane < 32 ? 0 : a & ((1U << lane % 32) - 1)) + b;
       })},
      {"ffbh_u32 clz_i32_u32", "uu", each([](u32 a) { return leading_zeros(a); })},
      {"ffbh_i32 cls_i32", "uu", each([](i32 a) { return leading_signs(a); })},
      {"ffbl_b32 ctz_i32_b32", "uu", each([](u32 a) { return lowest_bit(a); })},
  });
}

}  // namespace

void add_integer_operations(VectorTable& table) {
  add_ordered<u32>(table, "u32", kInt32);
  add_ordered<i32>(table, "i32", kInt32);
  add_ordered<u32>(table, "u16", kUint16);
  add_ordered<i32>(table, "i16", kInt16);
  add_ordered<u64>(table, "u64", kUint64);
  add_ordered<i64>(table, "i64", kInt64);
  add_sums(table);
  add_products(table);
  add_bitwise(table);
}

}  // namespace transom::emulator
