// What atomic operations compute. The rules for floats are from "Float Memory Atomics" in AMD's manuals.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <unordered_map>

#include "emulator/isa/bits.h"
#include "emulator/isa/float_formats.h"
#include "emulator/isa/transfer.h"
#include "emulator/isa/wave.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

template <class T, bool Locked>
void apply_atomic(const Instruction& instruction, u32* registers, u32 mask, u8* base, const u32* offsets,
                  u32 mode) {
  for_each_lane(mask, [&](unsigned lane) {
    const auto value_in = [&](unsigned reg) {
      return registers[reg * kRow + lane] |
             (sizeof(T) == 8 ? u64{registers[(reg + 1) * kRow + lane]} << 32 : 0);
    };
    const u64 data = value_in(instruction.sources[kData].reg);
    const u64 second =
        instruction.sources[kCompared].count != 0 ? value_in(instruction.sources[kCompared].reg) : 0;
    u8* place = base + offsets[lane];
    if (reinterpret_cast<uintptr_t>(place) % sizeof(T) != 0) {
      throw WaveError{WaveError::kMemoryViolation, "the address of an atomic operation is misaligned"};
    }
    const std::atomic_ref memory(*reinterpret_cast<T*>(place));
    T old = memory.load();
    const auto combined = [&] { return static_cast<T>(instruction.combine(old, data, second, mode)); };
    if constexpr (Locked) {
      while (!memory.compare_exchange_weak(old, combined())) {
      }
    } else {
      memory.store(combined(), std::memory_order_relaxed);
    }
    for (unsigned dword = 0; dword < std::min<unsigned>(instruction.destination.count, sizeof(T) / 4);
         ++dword) {
      registers[(instruction.destination.reg + dword) * kRow + lane] =
          static_cast<u32>(u64{old} >> 32 * dword);
    }
  });
}

template <class T>
T typed(u64 bits) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

template <class T, class Function>
constexpr Combiner combiner(Function /*function*/) {
  return [](u64 old, u64 data, u64 second, u32 /*mode*/) -> u64 {
    return static_cast<BitsOf<T>>(Function{}(typed<T>(old), typed<T>(data), typed<T>(second)));
  };
}

// What an operation does with denormals. The values of the first two are those of MODE's fields.
enum Denormals : u32 { kFlush = 0, kKeep = kKeepInputs | kKeepOutputs, kByMode };

template <class F, Denormals Rule>
F admitted(F value, DenormalUse use, u32 mode) {
  const u32 field = Rule == kByMode ? mode >> (kModeDenormals + (sizeof(F) == 4 ? 0 : 2)) : Rule;
  return (field & use) != 0 ? value : flushed(value);
}

template <class F>
constexpr u64 kQuietFlag = u64{1} << (std::numeric_limits<F>::digits - 2);

// Of two NaNs, memory's is kept.
template <class F, Denormals Rule>
u64 add_floats(u64 old, u64 data, u64 /*second*/, u32 mode) {
  if (std::isnan(typed<F>(old))) return old | kQuietFlag<F>;
  const F sum = admitted<F, Rule>(typed<F>(old), kKeepInputs, mode) +
                admitted<F, Rule>(typed<F>(data), kKeepInputs, mode);
  return std::bit_cast<BitsOf<F>>(admitted<F, Rule>(sum, kKeepOutputs, mode));
}

// Flushing affects only the comparison.
template <class F, Denormals Rule, bool Largest, bool SignallingWins>
u64 extreme_float(u64 old, u64 data, u64 /*second*/, u32 mode) {
  for (const u64 bits : {old, data}) {
    if (SignallingWins && std::isnan(typed<F>(bits)) && (bits & kQuietFlag<F>) == 0)
      return bits | kQuietFlag<F>;
  }
  const F a = admitted<F, Rule>(typed<F>(old), kKeepInputs, mode);
  const F b = admitted<F, Rule>(typed<F>(data), kKeepInputs, mode);
  if (std::isnan(a)) return std::isnan(b) ? data | kQuietFlag<F> : data;
  const bool beyond =
      a == b ? std::signbit(a) == Largest && std::signbit(b) != Largest : (Largest ? b > a : b < a);
  return beyond ? data : old;
}

template <class F>
u64 swap_equal_float(u64 old, u64 data, u64 expected, u32 mode) {
  const auto input = [&](u64 bits) { return admitted<F, kByMode>(typed<F>(bits), kKeepInputs, mode); };
  return std::bit_cast<BitsOf<F>>(input(input(old) == input(expected) ? data : old));
}

// `Exponent` masks the format's exponent. MODE's field for doubles governs halves too.
template <float (*Widen)(u32), u32 (*Narrow)(float), u32 Exponent, Denormals Rule>
u64 add_pairs(u64 old, u64 data, u64 /*second*/, u32 mode) {
  const u32 field = Rule == kByMode ? mode >> (kModeDenormals + 2) : Rule;
  const auto admit = [&](u32 bits, DenormalUse use) {
    return (field & use) != 0 || (bits & Exponent) != 0 ? bits : bits & 0x8000;
  };
  const auto sum = [&](unsigned shift) {
    return admit(Narrow(Widen(admit(old >> shift, kKeepInputs)) + Widen(admit(data >> shift, kKeepInputs))),
                 kKeepOutputs);
  };
  return pack_halves(sum(0), sum(16));
}

// The keys are an operation and 'u', 'i' or 'f', then the size. One that starts with "lds " overrides the
// plain one there.
using AtomicTable = std::unordered_map<std::string, Combiner>;

template <class U, class F>
void add_atomics(AtomicTable& table) {
  using I = std::make_signed_t<U>;
  // CDNA's cache compares only doubles, and never flushes them.
  constexpr Denormals kCached = sizeof(F) == 4 ? kByMode : kKeep;
  const std::pair<const char*, Combiner> rows[] = {
      {"swap u", combiner<U>([](U, U a, U) { return a; })},
      {"cmpswap u", combiner<U>([](U old, U a, U expected) { return old == expected ? a : old; })},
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
      {"add f", add_floats<F, kKeep>},
      {"cmpswap f", swap_equal_float<F>},
      {"min f", extreme_float<F, kCached, false, true>},
      {"max f", extreme_float<F, kCached, true, true>},
      {"lds min f", extreme_float<F, kByMode, false, true>},
      {"lds max f", extreme_float<F, kByMode, true, true>},
      {"min_num f", extreme_float<F, kByMode, false, false>},
      {"max_num f", extreme_float<F, kByMode, true, false>},
  };
  for (const auto& [name, combine] : rows) table.emplace(name + std::to_string(sizeof(U)), combine);
}

const AtomicTable& atomic_table() {
  static const AtomicTable* const table = [] {
    auto* rows = new AtomicTable{
        {"lds add f4", add_floats<float, kByMode>},
        {"pk_add_f16 u4", add_pairs<half_value, half_bits, 0x7c00, kKeep>},
        {"pk_add_bf16 u4", add_pairs<bfloat_value, bfloat_bits, 0x7f80, kKeep>},
        {"lds pk_add_f16 u4", add_pairs<half_value, half_bits, 0x7c00, kByMode>},
        {"lds pk_add_bf16 u4", add_pairs<bfloat_value, bfloat_bits, 0x7f80, kByMode>},
    };
    add_atomics<u32, float>(*rows);
    add_atomics<u64, double>(*rows);
    return rows;
  }();
  return *table;
}

// The generations spell the same operations differently.
std::string atomic_key(const Syntax& syntax, unsigned bytes) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"smin", "min i"},    {"smax", "max i"},      {"umin", "min u"},         {"umax", "max u"},
      {"fmin", "min f"},    {"fmax", "max f"},      {"fcmpswap", "cmpswap f"}, {"csub", "sub_clamp u"},
      {"wrxchg", "swap u"}, {"wrxchg2", "swap u"},  {"wrxchg2st64", "swap u"}, {"storexchg", "swap u"},
      {"cmpst", "cmpswap"}, {"cmpstore", "cmpswap"}};
  constexpr std::string_view kIgnored[] = {"atomic", "rtn", "x2", "2addr", "stride64"};
  std::string operation;
  char kind = 'u';
  for (const std::string& part : split(syntax.mnemonic().substr(syntax.mnemonic().find('_') + 1), '_')) {
    if (part.size() == 3 && (part.ends_with("32") || part.ends_with("64"))) {
      kind = part[0] == 'b' ? 'u' : part[0];
    } else if (std::ranges::count(kIgnored, part) == 0) {
      operation += (operation.empty() ? "" : "_") + part;
    }
  }
  for (const auto& [spelling, meaning] : kSpellings) {
    if (operation == spelling) operation = meaning;
  }
  if (operation.find(' ') == std::string::npos) operation += {' ', kind};
  return operation + std::to_string(bytes);
}

AtomicClass class_of(const std::string& key) {
  if (key.find(" f") != std::string::npos || key.starts_with("pk_")) return kFloatAtomic;
  return key.starts_with("add ") || key.starts_with("swap ") || key.starts_with("cmpswap ") ? kPcieAtomic
                                                                                            : kIntegerAtomic;
}

}  // namespace

Transfer unlocked_atomic(unsigned bytes) {
  return bytes == 8 ? apply_atomic<u64, false> : apply_atomic<u32, false>;
}

bool bind_atomic(const Syntax& syntax, Instruction& instruction) {
  const bool lds = syntax.mnemonic().starts_with("ds_");
  const bool wide = syntax.mnemonic().ends_with("64") || syntax.has_part("x2");
  instruction.bytes = wide ? 8 : 4;
  const std::string key = atomic_key(syntax, instruction.bytes);
  const AtomicTable& table = atomic_table();
  const auto found = table.find(lds && table.contains("lds " + key) ? "lds " + key : key);
  if (found == table.end()) return false;
  const bool flushes = key == "add f4" && !lds && !syntax.model().has(kDenormalAtomicAdd);
  instruction.combine = flushes ? add_floats<float, kFlush> : found->second;
  instruction.atomic = class_of(key);
  instruction.writes_memory = true;
  const Transfer locked = wide ? apply_atomic<u64, true> : apply_atomic<u32, true>;
  instruction.transfer = lds ? unlocked_atomic(instruction.bytes) : locked;
  Operand& data = instruction.sources[kData];
  Operand& compared = instruction.sources[kCompared];
  if (syntax.has_part("cmpst")) std::swap(data, instruction.sources[kSecond]);
  if (lds && !key.starts_with("swap")) compared = instruction.sources[kSecond];
  if (!lds && key.starts_with("cmpswap")) {
    compared = data;
    compared.count = instruction.bytes / 4;
    compared.reg += compared.count;
    instruction.destination.count = std::min(instruction.destination.count, compared.count);
  }
  return true;
}

}  // namespace transom::emulator
