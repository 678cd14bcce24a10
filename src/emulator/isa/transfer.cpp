#include "emulator/isa/transfer.h"

#include "emulator/isa/rows.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

// An access of up to 16 bytes is one host access: lock-free code relies on it not being torn.
template <unsigned Dwords>
struct Unit {
  using Type [[gnu::vector_size(4 * Dwords), gnu::may_alias, gnu::aligned(1)]] = u32;
};

// Whether each of some lanes' offsets is `step` more than the one before.
template <unsigned Count>
[[gnu::always_inline]] inline bool is_strided(const u32* offsets, u32 step) {
  Octet differences{};
#pragma GCC unroll 4
  for (unsigned first = 0; first < Count; first += 8)
    differences |= (octet(offsets, first) - (kOctetLanes + first) * step) ^ offsets[0];
  const auto bits = reinterpret_cast<__m256i>(differences);
  return _mm256_testz_si256(bits, bits) != 0 && offsets[0] <= ~(step * Count - (step != 0 ? 1 : 0));
}

// Serves each octet whose lanes are all active at once, and the other lanes one by one.
template <class Whole, class Single>
[[gnu::always_inline]] inline void by_octets(u32 mask, Whole whole, Single single) {
  for (unsigned first = 0; mask != 0; first += 8, mask >>= 8) {
    if ((mask & 0xff) == 0xff) {
      whole(first);
    } else {
      for_each_lane((mask & 0xff) << first, single);
    }
  }
}

template <unsigned Dwords>
void read_lane(u32* rows, const u8* from) {
  if constexpr (Dwords == 2 || Dwords == 4) {
    const auto unit = *reinterpret_cast<const volatile typename Unit<Dwords>::Type*>(from);
#pragma GCC unroll 4
    for (unsigned dword = 0; dword < Dwords; ++dword) rows[dword * kRow] = unit[dword];
  } else {
#pragma GCC unroll 4
    for (unsigned dword = 0; dword < Dwords; ++dword) rows[dword * kRow] = read_memory<u32>(from + 4 * dword);
  }
}

template <unsigned Dwords>
void write_lane(const u32* rows, u8* to) {
  if constexpr (Dwords == 2 || Dwords == 4) {
    typename Unit<Dwords>::Type unit{};
#pragma GCC unroll 4
    for (unsigned dword = 0; dword < Dwords; ++dword) unit[dword] = rows[dword * kRow];
    *reinterpret_cast<volatile typename Unit<Dwords>::Type*>(to) = unit;
  } else {
#pragma GCC unroll 4
    for (unsigned dword = 0; dword < Dwords; ++dword) write_memory(to + 4 * dword, rows[dword * kRow]);
  }
}

// Turns four registers of four lanes into the four lanes' values, or back, in each half of the vectors.
void transpose(__m256i (&vectors)[4]) {
  const __m256i pairs[] = {
      _mm256_unpacklo_epi32(vectors[0], vectors[1]), _mm256_unpackhi_epi32(vectors[0], vectors[1]),
      _mm256_unpacklo_epi32(vectors[2], vectors[3]), _mm256_unpackhi_epi32(vectors[2], vectors[3])};
  vectors[0] = _mm256_unpacklo_epi64(pairs[0], pairs[2]);
  vectors[1] = _mm256_unpackhi_epi64(pairs[0], pairs[2]);
  vectors[2] = _mm256_unpacklo_epi64(pairs[1], pairs[3]);
  vectors[3] = _mm256_unpackhi_epi64(pairs[1], pairs[3]);
}

// `rows` and `offsets` start at the octet's first lane. The two may be the same.
template <unsigned Dwords>
void load_octet(u32* rows, const u8* base, const u32* offsets) {
  const u8* start = base + offsets[0];
  const auto lane_value = [&](unsigned lane) {
    const u8* from = base + offsets[lane];
    if constexpr (Dwords == 2) return _mm_loadu_si64(from);
    if constexpr (Dwords == 3) return _mm_insert_epi32(_mm_loadu_si64(from), read_memory<i32>(from + 8), 2);
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  };
  if (is_strided<8>(offsets, 0)) {
    const auto value = reinterpret_cast<Unit<4>::Type>(Dwords == 1 ? _mm_loadu_si32(start) : lane_value(0));
#pragma GCC unroll 4
    for (unsigned dword = 0; dword < Dwords; ++dword) octet(rows, dword * kRow) = Octet{} + value[dword];
  } else if constexpr (Dwords == 1) {
    octet(rows, 0) =
        is_strided<8>(offsets, 4) ? *reinterpret_cast<const Octet*>(start) : gather_octet(base, offsets);
  } else {
    const auto two = [&](unsigned lane) { return _mm256_set_m128i(lane_value(lane + 4), lane_value(lane)); };
    __m256i vectors[] = {two(0), two(1), two(2), two(3)};
    transpose(vectors);
#pragma GCC unroll 4
    for (unsigned dword = 0; dword < Dwords; ++dword)
      octet(rows, dword * kRow) = reinterpret_cast<Octet>(vectors[dword]);
  }
}

template <unsigned Dwords>
void store_octet(const u32* rows, u8* base, const u32* offsets) {
  if constexpr (Dwords == 4) {
    const auto row = [&](unsigned dword) { return reinterpret_cast<__m256i>(octet(rows, dword * kRow)); };
    __m256i vectors[] = {row(0), row(1), row(2), row(3)};
    transpose(vectors);
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < 8; ++lane) {
      const __m128i value = lane < 4 ? _mm256_castsi256_si128(vectors[lane % 4])
                                     : _mm256_extracti128_si256(vectors[lane % 4], 1);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(base + offsets[lane]), value);
    }
  } else if (Dwords == 1 && is_strided<8>(offsets, 4)) {
    *reinterpret_cast<Octet*>(base + offsets[0]) = octet(rows, 0);
  } else {
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < 8; ++lane) write_lane<Dwords>(rows + lane, base + offsets[lane]);
  }
}

template <unsigned Dwords>
[[gnu::flatten]] void load_dwords(const Instruction& instruction, u32* registers, u32 mask, u8* base,
                                  const u32* offsets, u32 /*mode*/) {
  u32* rows = registers + instruction.destination.reg * kRow;
  if (Dwords == 1 && mask == kAllLanes && is_strided<kRow>(offsets, 4)) {
    const auto* from = reinterpret_cast<const u32*>(base + offsets[0]);
    for_each_octet([&](unsigned first) { octet(rows, first) = octet(from, first); });
    return;
  }
  by_octets(
      mask, [&](unsigned first) { load_octet<Dwords>(rows + first, base, offsets + first); },
      [&](unsigned lane) { read_lane<Dwords>(rows + lane, base + offsets[lane]); });
}

template <unsigned Dwords>
[[gnu::flatten]] void store_dwords(const Instruction& instruction, u32* registers, u32 mask, u8* base,
                                   const u32* offsets, u32 /*mode*/) {
  const u32* rows = registers + instruction.sources[kData].reg * kRow;
  if (Dwords == 1 && mask == kAllLanes && is_strided<kRow>(offsets, 4)) {
    auto* to = reinterpret_cast<u32*>(base + offsets[0]);
    for_each_octet([&](unsigned first) { octet(to, first) = octet(rows, first); });
    return;
  }
  by_octets(
      mask, [&](unsigned first) { store_octet<Dwords>(rows + first, base, offsets + first); },
      [&](unsigned lane) { write_lane<Dwords>(rows + lane, base + offsets[lane]); });
}

template <class T>
using SmallOctet [[gnu::vector_size(8 * sizeof(T)), gnu::may_alias, gnu::aligned(1)]] = T;

template <class T>
[[gnu::flatten]] void load_small(const Instruction& instruction, u32* registers, u32 mask, u8* base,
                                 const u32* offsets, u32 /*mode*/) {
  const Operand& result = instruction.destination;
  u32* row = registers + result.reg * kRow;
  const u32 field = ~0U >> (32 - result.width) << result.shift;
  const u32 kept = result.preserve ? ~field : 0;
  const unsigned shift = result.shift;
  const auto at = [&](unsigned lane) { return static_cast<u32>(i32{read_memory<T>(base + offsets[lane])}); };
  const auto whole = [&](unsigned first) {
    Octet values;
    if (is_strided<8>(offsets + first, sizeof(T))) {
      values = __builtin_convertvector(*reinterpret_cast<const SmallOctet<T>*>(base + offsets[first]), Octet);
    } else {
      values = Octet{at(first),     at(first + 1), at(first + 2), at(first + 3),
                     at(first + 4), at(first + 5), at(first + 6), at(first + 7)};
    }
    octet(row, first) = (octet(row, first) & kept) | (values << shift & field);
  };
  by_octets(mask, whole,
            [&](unsigned lane) { row[lane] = (row[lane] & kept) | (at(lane) << shift & field); });
}

template <class T>
[[gnu::flatten]] void store_small(const Instruction& instruction, u32* registers, u32 mask, u8* base,
                                  const u32* offsets, u32 /*mode*/) {
  const u32* row = registers + instruction.sources[kData].reg * kRow;
  const unsigned shift = instruction.sources[kData].shift;
  const auto single = [&](unsigned lane) {
    write_memory(base + offsets[lane], static_cast<T>(row[lane] >> shift));
  };
  const auto whole = [&](unsigned first) {
    if (is_strided<8>(offsets + first, sizeof(T))) {
      *reinterpret_cast<SmallOctet<T>*>(base + offsets[first]) =
          __builtin_convertvector(octet(row, first) >> shift, SmallOctet<T>);
      return;
    }
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < 8; ++lane) single(first + lane);
  };
  by_octets(mask, whole, single);
}

}  // namespace

Transfer dword_transfer(bool write) { return write ? store_dwords<1> : load_dwords<1>; }

unsigned access_bytes(const Syntax& syntax) {
  constexpr std::pair<std::string_view, unsigned> kSizes[] = {
      {"dword", 4}, {"dwordx2", 8}, {"dwordx3", 12}, {"dwordx4", 16}, {"dwordx8", 32}, {"dwordx16", 64},
      {"b32", 4},   {"b64", 8},     {"b96", 12},     {"b128", 16},    {"b256", 32},    {"b512", 64},
      {"byte", 1},  {"ubyte", 1},   {"sbyte", 1},    {"b8", 1},       {"u8", 1},       {"i8", 1},
      {"short", 2}, {"ushort", 2},  {"sshort", 2},   {"b16", 2},      {"u16", 2},      {"i16", 2}};
  for (const auto& [part, bytes] : kSizes) {
    if (syntax.has_part(part)) return bytes;
  }
  return 0;
}

bool is_signed_access(const Syntax& syntax) {
  return syntax.has_part("sbyte") || syntax.has_part("sshort") || syntax.has_part("i8") ||
         syntax.has_part("i16");
}

bool bind_transfer(const Syntax& syntax, Instruction& instruction) {
  const bool load = syntax.has_any_part({"load", "read", "read2", "read2st64"});
  if (!load && !syntax.has_any_part({"store", "write", "write2", "write2st64"}))
    return bind_atomic(syntax, instruction);
  const unsigned bytes = instruction.bytes = access_bytes(syntax);
  if (bytes == 0 || syntax.has_any_part({"tr", "addtid"}) || syntax.has("tfe")) return false;
  instruction.writes_memory = !load;
  Operand& value = load ? instruction.destination : instruction.sources[kData];
  if (syntax.has_part("d16")) {
    value.width = 16;
    value.shift = syntax.has_part("hi") ? 16 : 0;
    value.preserve = !syntax.model().has(kSramEcc);
  }
  constexpr Transfer kLoads[] = {load_dwords<1>, load_dwords<2>, load_dwords<3>, load_dwords<4>};
  constexpr Transfer kStores[] = {store_dwords<1>, store_dwords<2>, store_dwords<3>, store_dwords<4>};
  if (bytes >= 4) {
    instruction.transfer = (load ? kLoads : kStores)[bytes / 4 - 1];
  } else if (!load) {
    instruction.transfer = bytes == 1 ? store_small<u8> : store_small<u16>;
  } else if (is_signed_access(syntax)) {
    instruction.transfer = bytes == 1 ? load_small<i8> : load_small<i16>;
  } else {
    instruction.transfer = bytes == 1 ? load_small<u8> : load_small<u16>;
  }
  return true;
}

}  // namespace transom::emulator
