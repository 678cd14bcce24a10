#include "emulator/isa/transfer.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <unordered_map>

#include "emulator/isa/bits.h"
#include "emulator/isa/float_formats.h"
#include "emulator/isa/rows.h"
#include "emulator/isa/wave.h"
#include "support/text.h"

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
                                  const u32* offsets) {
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
                                   const u32* offsets) {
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
                                 const u32* offsets) {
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
                                  const u32* offsets) {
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

template <class T, bool Shared>
void apply_atomic(const Instruction& instruction, u32* registers, u32 mask, u8* base, const u32* offsets) {
  for_each_lane(mask, [&](unsigned lane) {
    const auto value_in = [&](unsigned reg) {
      return registers[reg * kRow + lane] |
             (sizeof(T) == 8 ? u64{registers[(reg + 1) * kRow + lane]} << 32 : 0);
    };
    const u64 data = value_in(instruction.sources[kData].reg);
    const u64 second = instruction.control != 0 ? value_in(instruction.control - 1) : 0;
    u8* place = base + offsets[lane];
    if (reinterpret_cast<uintptr_t>(place) % sizeof(T) != 0) {
      throw WaveError{WaveError::kMemoryViolation, "the address of an atomic operation is misaligned"};
    }
    const std::atomic_ref memory(*reinterpret_cast<T*>(place));
    T old = memory.load();
    if constexpr (Shared) {
      while (!memory.compare_exchange_weak(old, static_cast<T>(instruction.combine(old, data, second)))) {
      }
    } else {
      memory.store(static_cast<T>(instruction.combine(old, data, second)), std::memory_order_relaxed);
    }
    for (unsigned dword = 0; dword < instruction.destination.count; ++dword) {
      registers[(instruction.destination.reg + dword) * kRow + lane] =
          static_cast<u32>(u64{old} >> 32 * dword);
    }
  });
}

template <class T, class Function>
constexpr Combiner combiner(Function /*function*/) {
  return [](u64 old, u64 data, u64 second) -> u64 {
    const auto typed = [](u64 bits) { return std::bit_cast<T>(static_cast<BitsOf<T>>(bits)); };
    return std::bit_cast<BitsOf<T>>(static_cast<T>(Function{}(typed(old), typed(data), typed(second))));
  };
}

using AtomicTable = std::unordered_map<std::string, Combiner>;

// The keys are an operation and 'u', 'i' or 'f', then the size.
template <class U, class F>
void add_atomics(AtomicTable& table) {
  using I = std::make_signed_t<U>;
  const std::pair<const char*, Combiner> rows[] = {
      {"swap u", combiner<U>([](U, U a, U) { return a; })},
      {"cmpswap u", combiner<U>([](U old, U a, U expected) { return old == expected ? a : old; })},
      {"cmpswap f", combiner<F>([](F old, F a, F expected) { return old == expected ? a : old; })},
      {"add u", combiner<U>([](U old, U a, U) { return old + a; })},
      {"sub u", combiner<U>([](U old, U a, U) { return old - a; })},
      {"rsub u", combiner<U>([](U old, U a, U) { return a - old; })},
      {"sub_clamp u", combiner<U>([](U old, U a, U) { return old - std::min(old, a); })},
      {"cond_sub u", combiner<U>([](U old, U a, U) { return old >= a ? old - a : old; })},
      {"wrap u", combiner<U>([](U old, U a, U b) { return old >= a ? old - a : old + b; })},
      {"inc u", combiner<U>([](U old, U a, U) { return old >= a ? 0 : old + 1; })},
      {"dec u", combiner<U>([](U old, U a, U) { return old == 0 || old > a ? a : old - 1; })},
      {"and u", combiner<U>([](U old, U a, U) { return old & a; })},
      {"or u", combiner<U>([](U old, U a, U) { return old | a; })},
      {"xor u", combiner<U>([](U old, U a, U) { return old ^ a; })},
      {"mskor u", combiner<U>([](U old, U a, U b) { return (old & ~a) | b; })},
      {"min u", combiner<U>([](U old, U a, U) { return std::min(old, a); })},
      {"max u", combiner<U>([](U old, U a, U) { return std::max(old, a); })},
      {"min i", combiner<I>([](I old, I a, I) { return std::min(old, a); })},
      {"max i", combiner<I>([](I old, I a, I) { return std::max(old, a); })},
      {"add f", combiner<F>([](F old, F a, F) { return old + a; })},
      {"flushed_add f", combiner<F>([](F old, F a, F) { return flushed(flushed(old) + flushed(a)); })},
      {"min f",
       combiner<F>([](F old, F a, F) { return a == old && std::signbit(a) ? a : std::fmin(old, a); })},
      {"max f",
       combiner<F>([](F old, F a, F) { return a == old && !std::signbit(a) ? a : std::fmax(old, a); })},
  };
  for (const auto& [name, combine] : rows) table.emplace(name + std::to_string(sizeof(U)), combine);
}

template <float (*Widen)(u32), u32 (*Narrow)(float)>
u64 add_pairs(u64 old, u64 data, u64 /*second*/) {
  return pack_halves(Narrow(Widen(old) + Widen(data)), Narrow(Widen(old >> 16) + Widen(data >> 16)));
}

// The generations spell the same operations differently.
std::string atomic_key(const Syntax& syntax, unsigned bytes) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"smin", "min i"},    {"smax", "max i"},       {"umin", "min u"},         {"umax", "max u"},
      {"fmin", "min f"},    {"fmax", "max f"},       {"fcmpswap", "cmpswap f"}, {"csub", "sub_clamp u"},
      {"wrxchg", "swap u"}, {"storexchg", "swap u"}, {"cmpst", "cmpswap"},      {"cmpstore", "cmpswap"}};
  std::string operation;
  char kind = 'u';
  for (const std::string& part : split(syntax.mnemonic().substr(syntax.mnemonic().find('_') + 1), '_')) {
    if (part.ends_with("32") || part.ends_with("64")) {
      kind = part[0] == 'b' ? 'u' : part[0];
    } else if (part != "atomic" && part != "rtn" && part != "num" && part != "x2") {
      operation += (operation.empty() ? "" : "_") + part;
    }
  }
  for (const auto& [spelling, meaning] : kSpellings) {
    if (operation == spelling) operation = meaning;
  }
  if (operation.find(' ') == std::string::npos) operation += {' ', kind};
  return operation + std::to_string(bytes);
}

bool bind_atomic(const Syntax& syntax, Instruction& instruction) {
  static const AtomicTable* const table = [] {
    auto* rows = new AtomicTable{{"pk_add_f16 u4", add_pairs<half_value, half_bits>},
                                 {"pk_add_bf16 u4", add_pairs<bfloat_value, bfloat_bits>}};
    add_atomics<u32, float>(*rows);
    add_atomics<u64, double>(*rows);
    return rows;
  }();
  const bool lds = syntax.mnemonic().starts_with("ds_");
  const bool wide = syntax.mnemonic().ends_with("64") || syntax.has_part("x2");
  instruction.bytes = wide ? 8 : 4;
  std::string key = atomic_key(syntax, instruction.bytes);
  instruction.float_atomic = !lds && (key.find(" f") != std::string::npos || key.starts_with("pk_"));
  if (key == "add f4" && !lds && !syntax.model().has(kDenormalAtomicAdd)) key = "flushed_add f4";
  const auto found = table->find(key);
  if (found == table->end()) return false;
  instruction.combine = found->second;
  instruction.writes_memory = true;
  constexpr Transfer kTransfers[2][2] = {{apply_atomic<u32, true>, apply_atomic<u64, true>},
                                         {apply_atomic<u32, false>, apply_atomic<u64, false>}};
  instruction.transfer = kTransfers[lds][wide];
  // `control` is one more than the register of the second value.
  Operand& data = instruction.sources[kData];
  Operand& second = instruction.sources[kSecond];
  if (syntax.has_part("cmpst")) std::swap(data, second);
  if (lds && second.kind == Operand::kVector) instruction.control = second.reg + 1;
  if (!lds && key.starts_with("cmpswap")) instruction.control = data.reg + instruction.bytes / 4 + 1;
  instruction.destination.count = std::min<u8>(instruction.destination.count, instruction.bytes / 4);
  return true;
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
  const auto any_part = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return syntax.has_part(part); });
  };
  const bool load = any_part({"load", "read", "read2", "read2st64"});
  if (!load && !any_part({"store", "write", "write2", "write2st64"})) return bind_atomic(syntax, instruction);
  const unsigned bytes = instruction.bytes = access_bytes(syntax);
  if (bytes == 0 || any_part({"lds", "tr", "addtid"}) || syntax.has("lds") || syntax.has("tfe")) return false;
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
