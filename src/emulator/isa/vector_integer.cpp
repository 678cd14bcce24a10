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

Flagged<u32> saturated_with_flag(i64 exact) { return {saturated<u32>(exact), exact >> 32 != 0}; }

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

template <class T, class Word>
Flagged<T, Lanes<bool, Word>> flagged(T value, Lanes<bool, Word> flag) {
  return {value, flag};
}

// Selectors 0 to 7 pick a byte, 8 to 11 the sign of an odd one, 12 zeros, and the others ones.
template <class Word>
Lanes<u32, Word> permute_bytes(Lanes<u32, Word> high, Lanes<u32, Word> low, Lanes<u32, Word> selectors) {
  using Dwords = Lanes<u32, Word>;
  const Dwords own_lane(Word::constant(kOctetLanes % 4 * 0x04040404));
  // The top bit of each byte says whether its selector has reached a value.
  const auto reaches = [&](u32 value) {
    return ((selectors & 0x7f7f7f7f) + (0x80 - value) * 0x01010101) | selectors;
  };
  const auto choose = [](Dwords tops, Dwords yes, Dwords no) {
    return no.template with<host::kBlendBytes>(yes, tops & 0x80808080);
  };
  const Dwords bytes = choose(reaches(8), (selectors & 0x03030303) << 1 | 0x01010101, selectors);
  const Dwords places = (bytes & 0x03030303) | own_lane;
  const Dwords picked = choose(bytes << 5, high.template with<host::kPickBytes>(places),
                               low.template with<host::kPickBytes>(places));
  return choose(reaches(12), choose(reaches(13), ~0U, 0), choose(reaches(8), choose(picked, ~0U, 0), picked));
}

constexpr auto kAlignBits = [](auto high, auto low, auto shift) {
  return low >> shift | high << (32 - shift);
};

// A count that has gone below zero shifts everything out, so each term vanishes where it does not apply.
template <class Word>
Pair<Word> shift_left(Pair<Word> value, Lanes<u32, Word> amount) {
  return {value.low << amount,
          value.high << amount | value.low >> (32 - amount) | value.low << (amount - 32)};
}

template <class High, class Word>
Pair<Word> shift_right(Pair<Word> value, Lanes<u32, Word> amount) {
  const auto high = as<High>(value.high);
  return {
      select(as<i32>(amount) > 31, as<u32>(high >> (amount - 32)), kAlignBits(value.high, value.low, amount)),
      as<u32>(high >> amount)};
}

constexpr auto kCountBits = [](auto value) {
  value = value - (value >> 1 & 0x55555555);
  value = (value & 0x33333333) + (value >> 2 & 0x33333333);
  return ((value + (value >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
};

// Bits of a, b and c, from the highest, number a bit of the truth table.
constexpr auto kLookUpBits = [](auto a, auto b, auto c, auto table) {
  const auto choose = [](auto mask, auto yes, auto no) { return no ^ ((yes ^ no) & mask); };
  const auto bit = [&](u32 index) { return 0 - (table >> index & 1); };
  const auto by_c = [&](u32 index) { return choose(c, bit(index + 1), bit(index)); };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
};

template <class T>
u32 shifted_bytes(i32 a, i32 b, u32 shift) {
  return static_cast<u8>(saturated<T>(a >> shift % 32)) | static_cast<u8>(saturated<T>(b >> shift % 32)) << 8;
}

// A mask is minus one.
constexpr auto kAddWithCarry = [](auto a, auto b, auto carry) {
  const auto sum = a + b - as<u32>(carry);
  return flagged(sum, top_bit((a & b) | ((a | b) & ~sum)));
};

constexpr auto kSubtractWithBorrow = [](auto a, auto b, auto borrow) {
  const auto rest = a - b + as<u32>(borrow);
  return flagged(rest, top_bit((~a & b) | ((~a | b) & rest)));
};

template <class Word>
Pair<Word> add_wide(Pair<Word> a, Pair<Word> b) {
  const auto low = a.low + b.low;
  return {low, a.high + b.high - as<u32>(low < a.low)};
}

template <class T, class Word>
Pair<Word> multiply_wide(Lanes<T, Word> a, Lanes<T, Word> b) {
  const auto multiply = [](auto x, auto y) {
    return x.template with<(std::is_signed_v<T> ? host::kMultiplyEvenSigned : host::kMultiplyEven), u32>(y);
  };
  const auto even = multiply(a, b);
  const auto odd = multiply(a.template with<host::kRepeatOdd>(), b.template with<host::kRepeatOdd>());
  return {as<u32>(a * b), even.template with<host::kRepeatOdd>().template with<host::kBlendOdd>(odd)};
}

// The flag is bit 64 of the exact sum.
template <class T>
constexpr Computation kMultiplyAddWide = on<T, T, u64>([](auto a, auto b, auto c) {
  const auto product = multiply_wide(a, b);
  const auto sum = add_wide(product, c);
  const auto decider = std::is_signed_v<T> ? sum.high : ~sum.high;
  return flagged(sum, top_bit((product.high & c.high) | ((product.high ^ c.high) & decider)));
});

template <class T, class Word>
Lanes<bool, Word> is_less(Lanes<T, Word> a, Lanes<T, Word> b) {
  return a < b;
}
template <class T, class Word>
Lanes<bool, Word> is_less(Pair<Word> a, Pair<Word> b) {
  using High = std::conditional_t<std::is_signed_v<T>, i32, u32>;
  return select(a.high == b.high, a.low < b.low, as<High>(a.high) < as<High>(b.high));
}

template <class T>
auto is_same(T a, T b) {
  if constexpr (requires { a.high; }) {
    return (a.low == b.low) & (a.high == b.high);
  } else {
    return a == b;
  }
}

template <class T>
void add_ordered(VectorTable& table, std::string_view suffix, Type type) {
  table.add(suffix, type,
            {
                {"cmp_f_#", "m##", each([](u32, u32) { return false; })},
                {"cmp_t_#", "m##", each([](u32, u32) { return true; })},
                {"cmp_eq_#", "m##", on<T, T>([](auto a, auto b) { return is_same(a, b); })},
                {"cmp_ne_#", "m##", on<T, T>([](auto a, auto b) { return ~is_same(a, b); })},
                {"cmp_lt_#", "m##", on<T, T>([](auto a, auto b) { return is_less<T>(a, b); })},
                {"cmp_le_#", "m##", on<T, T>([](auto a, auto b) { return ~is_less<T>(b, a); })},
                {"cmp_gt_#", "m##", on<T, T>([](auto a, auto b) { return is_less<T>(b, a); })},
                {"cmp_ge_#", "m##", on<T, T>([](auto a, auto b) { return ~is_less<T>(a, b); })},
            });
  if constexpr (sizeof(T) == 4) {
    table.add(suffix, type,
              {
                  {"min_#", "###", on<T, T>([](auto a, auto b) { return min(a, b); })},
                  {"max_#", "###", on<T, T>([](auto a, auto b) { return max(a, b); })},
                  {"min3_#", "####", on<T, T, T>([](auto a, auto b, auto c) { return min(min(a, b), c); })},
                  {"max3_#", "####", on<T, T, T>([](auto a, auto b, auto c) { return max(max(a, b), c); })},
                  {"minmax_#", "####", on<T, T, T>([](auto a, auto b, auto c) { return max(min(a, b), c); })},
                  {"maxmin_#", "####", on<T, T, T>([](auto a, auto b, auto c) { return min(max(a, b), c); })},
                  {"med3_#", "####",
                   on<T, T, T>([](auto a, auto b, auto c) { return max(min(a, b), min(max(a, b), c)); })},
              });
  }
}

template <class Function>
constexpr Computation binary(Function function) {
  return on<u32, u32>(function);
}
template <class Function>
constexpr Computation ternary(Function function) {
  return on<u32, u32, u32>(function);
}

void add_sums(VectorTable& table) {
  constexpr Computation kAdd = binary([](auto a, auto b) { return a + b; });
  constexpr Computation kSubtract = binary([](auto a, auto b) { return a - b; });
  constexpr Computation kSubtractReversed = binary([](auto a, auto b) { return b - a; });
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
      {"add_co_u32", "u+uu", binary([](auto a, auto b) { return flagged(a + b, a + b < a); }),
       each([](u32 a, u32 b) { return Flagged<u32>{a + std::min(b, ~a), a + b < a}; })},
      {"sub_co_u32", "u+uu", binary([](auto a, auto b) { return flagged(a - b, a < b); }),
       each([](u32 a, u32 b) { return Flagged<u32>{a - std::min(a, b), a < b}; })},
      {"subrev_co_u32", "u+uu", binary([](auto a, auto b) { return flagged(b - a, b < a); }),
       each([](u32 a, u32 b) { return Flagged<u32>{b - std::min(a, b), b < a}; })},
      {"addc_co_u32 add_co_ci_u32", "u+uum", on<u32, u32, bool>(kAddWithCarry),
       each([](u32 a, u32 b, u32 c) { return saturated_with_flag(i64{a} + b + (c & 1)); })},
      {"subb_co_u32 sub_co_ci_u32", "u+uum", on<u32, u32, bool>(kSubtractWithBorrow),
       each([](u32 a, u32 b, u32 c) { return saturated_with_flag(i64{a} - b - (c & 1)); })},
      {"subbrev_co_u32 subrev_co_ci_u32", "u+uum",
       on<u32, u32, bool>([](auto a, auto b, auto c) { return kSubtractWithBorrow(b, a, c); }),
       each([](u32 a, u32 b, u32 c) { return saturated_with_flag(i64{b} - a - (c & 1)); })},
      {"add3_u32", "uuuu", ternary([](auto a, auto b, auto c) { return a + b + c; })},
      {"xad_u32", "uuuu", ternary([](auto a, auto b, auto c) { return (a ^ b) + c; })},
      {"add_lshl_u32", "uuuu", ternary([](auto a, auto b, auto c) { return (a + b) << (c & 31); })},
      {"lshl_add_u32", "uuuu", ternary([](auto a, auto b, auto c) { return (a << (b & 31)) + c; })},
      {"lshl_add_u64", "UUuU",
       on<u64, u32, u64>([](auto a, auto b, auto c) { return add_wide(shift_left(a, b & 7), c); })},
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
  constexpr Computation kMultiply = binary([](auto a, auto b) { return a * b; });
  constexpr Computation kMultiplyAdd = ternary([](auto a, auto b, auto c) { return a * b + c; });
  constexpr auto kSigned24 = sign_extended<24>;
  table.add({
      {"mul_lo_u32", "uuu", kMultiply},
      {"mul_lo_u16", "www", kMultiply},
      {"mul_hi_u32", "uuu", binary([](auto a, auto b) { return multiply_wide(a, b).high; })},
      {"mul_hi_i32", "uuu", on<i32, i32>([](auto a, auto b) { return multiply_wide(a, b).high; })},
      {"mul_u32_u24", "uuu", binary([](auto a, auto b) { return (a & 0xffffff) * (b & 0xffffff); }),
       each([](u32 a, u32 b) { return saturated<u32>(u64{low24(a)} * low24(b)); })},
      {"mul_i32_i24", "uuu", binary([](auto a, auto b) { return extended(a, 24) * extended(b, 24); }),
       each([](u32 a, u32 b) { return saturated<i32>(i64{kSigned24(a)} * kSigned24(b)); })},
      {"mul_hi_u32_u24", "uuu", each([](u32 a, u32 b) { return multiply_high(low24(a), low24(b)); })},
      {"mul_hi_i32_i24", "uuu", each([](u32 a, u32 b) { return multiply_high(kSigned24(a), kSigned24(b)); })},
      {"mad_u32_u24", "uuuu",
       ternary([](auto a, auto b, auto c) { return (a & 0xffffff) * (b & 0xffffff) + c; }),
       each([](u32 a, u32 b, u32 c) { return saturated<u32>(u64{low24(a)} * low24(b) + c); })},
      {"mad_i32_i24", "uuuu",
       on<i32, i32, i32>([](auto a, auto b, auto c) { return extended(a, 24) * extended(b, 24) + c; }),
       each([](u32 a, u32 b, i32 c) { return saturated<i32>(i64{kSigned24(a)} * kSigned24(b) + c); })},
      {"mad_u16 mad_legacy_u16", "wwww", kMultiplyAdd,
       each([](u32 a, u32 b, u32 c) { return std::min(a * b + c, 0xffffU); })},
      {"mad_i16 mad_legacy_i16", "ssss", kMultiplyAdd},
      {"mad_u32_u16", "uwwu", kMultiplyAdd,
       each([](u32 a, u32 b, u32 c) { return saturated<u32>(u64{a} * b + c); })},
      {"mad_i32_i16", "ussu", kMultiplyAdd,
       each([](i32 a, i32 b, i32 c) { return saturated<i32>(i64{a} * b + c); })},
      {"mad_u64_u32 mad_co_u64_u32", "U+uuU", kMultiplyAddWide<u32>},
      {"mad_i64_i32 mad_co_i64_i32", "I+uuI", kMultiplyAddWide<i32>},
  });
}

void add_bitwise(VectorTable& table) {
  for (const auto& [suffix, type] : {std::pair{"b32", kInt32}, std::pair{"b16", kUint16}}) {
    table.add(suffix, type,
              {
                  {"mov_#", "##", on<u32>([](auto a) { return a; })},
                  {"not_#", "##", on<u32>([](auto a) { return ~a; })},
                  {"and_#", "###", binary([](auto a, auto b) { return a & b; })},
                  {"or_#", "###", binary([](auto a, auto b) { return a | b; })},
                  {"bitop3_#", "####t", on<u32, u32, u32, u32>(kLookUpBits)},
                  {"xor_#", "###", binary([](auto a, auto b) { return a ^ b; })},
              });
  }
  constexpr Computation kSelect =
      on<u32, u32, bool>([](auto a, auto b, auto chosen) { return select(chosen, b, a); });
  table.add({
      {"accvgpr_mov_b32 accvgpr_read_b32 accvgpr_write_b32 movreld_b32 movrels_b32 movrelsd_b32", "uu",
       table.find("mov_b32")->compute},
      {"mov_b64", "UU", on<u64>([](auto a) { return a; })},
      {"cndmask_b32", "ubbm", kSelect},
      {"cndmask_b16", "wrrm", kSelect},
      {"xnor_b32", "uuu", binary([](auto a, auto b) { return ~(a ^ b); })},
      {"or3_b32", "uuuu", ternary([](auto a, auto b, auto c) { return a | b | c; })},
      {"xor3_b32", "uuuu", ternary([](auto a, auto b, auto c) { return a ^ b ^ c; })},
      {"and_or_b32", "uuuu", ternary([](auto a, auto b, auto c) { return (a & b) | c; })},
      {"lshl_or_b32", "uuuu", ternary([](auto a, auto b, auto c) { return a << (b & 31) | c; })},
      {"lshlrev_b32", "uuu", binary([](auto a, auto b) { return b << (a & 31); })},
      {"lshrrev_b32", "uuu", binary([](auto a, auto b) { return b >> (a & 31); })},
      {"ashrrev_i32", "uuu", on<u32, i32>([](auto a, auto b) { return b >> (a & 31); })},
      {"lshlrev_b16", "www", binary([](auto a, auto b) { return b << (a & 15); })},
      {"lshrrev_b16", "www", binary([](auto a, auto b) { return b >> (a & 15); })},
      {"ashrrev_i16", "sws", on<u32, i32>([](auto a, auto b) { return b >> (a & 15); })},
      {"lshlrev_b64", "UuU", on<u32, u64>([](auto a, auto b) { return shift_left(b, a & 63); })},
      {"lshrrev_b64", "UuU", on<u32, u64>([](auto a, auto b) { return shift_right<u32>(b, a & 63); })},
      {"ashrrev_i64", "IuI", on<u32, i64>([](auto a, auto b) { return shift_right<i32>(b, a & 63); })},
      {"bfe_u32", "uuuu",
       ternary([](auto a, auto b, auto c) { return a >> (b & 31) & ((1 << (c & 31)) - 1); })},
      {"bfe_i32", "uuuu", on<i32, u32, u32>([](auto a, auto b, auto c) {
         const auto sign = 1 << (c & 31) >> 1;
         return ((as<u32>(a >> (b & 31)) & ((1 << (c & 31)) - 1)) ^ sign) - sign;
       })},
      {"bfi_b32", "uuuu", ternary([](auto a, auto b, auto c) { return (a & b) | (~a & c); })},
      {"bfm_b32", "uuu", each([](u32 a, u32 b) { return ((1U << a % 32) - 1) << b % 32; })},
      {"bfrev_b32", "uu", each([](u32 a) { return reverse_bits(a); })},
      {"alignbit_b32", "uuuw", ternary([](auto a, auto b, auto c) { return kAlignBits(a, b, c & 31); })},
      {"alignbyte_b32", "uuuw",
       ternary([](auto a, auto b, auto c) { return kAlignBits(a, b, (c & 3) << 3); })},
      {"perm_b32", "uuuu", ternary([](auto a, auto b, auto c) { return permute_bytes(a, b, c); })},
      {"ashr_pk_i8_i32", "wuuu", each([](i32 a, i32 b, u32 c) { return shifted_bytes<i8>(a, b, c); })},
      {"ashr_pk_u8_i32", "wuuu", each([](i32 a, i32 b, u32 c) { return shifted_bytes<u8>(a, b, c); })},
      {"prng_b32", "uu", each([](u32 a) { return a << 1 ^ (a >> 31) * 197; })},
      {"bcnt_u32_b32", "uuu", binary([](auto a, auto b) { return kCountBits(a) + b; })},
      {"mbcnt_lo_u32_b32", "uuul",
       ternary([](auto a, auto b, auto lane) { return kCountBits(a & ((1 << lane) - 1)) + b; })},
      {"mbcnt_hi_u32_b32", "uuul",
       ternary([](auto a, auto b, auto lane) { return kCountBits(a & (~0U >> (64 - lane))) + b; })},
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
