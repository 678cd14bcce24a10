// The addressing of memory instructions: global, flat, scratch, buffer, LDS and scalar.
#include <algorithm>

#include "emulator/isa/rows.h"
#include "emulator/isa/transfer.h"
#include "emulator/isa/wave.h"
#include "emulator/memcheck.h"

namespace transom::emulator {
namespace {

// The active lanes of one half of a wave, and a 32-bit offset for each.
struct Access {
  Wave& wave;
  const Instruction& instruction;
  u32* registers;
  u32 mask;
  unsigned first_lane;
  Transfer transfer = instruction.transfer;
  unsigned bytes = instruction.bytes;

  const u32* row(const Operand& operand, unsigned dword = 0) const {
    return registers + (operand.reg + dword) * kRow;
  }
  Access only(u32 lanes) const {
    Access part = *this;
    part.mask = lanes;
    return part;
  }
  void apply(u8* base, const u32* offsets) const { transfer(instruction, registers, mask, base, offsets); }
  void apply_to_lane(unsigned lane, u8* place) const {
    static constexpr Rows<1> kZeros{};
    transfer(instruction, registers, 1U << lane, place, kZeros.lanes);
  }
};

template <void (*Run)(const Access&)>
[[gnu::noinline]] void run_half(Wave& wave, const Instruction& instruction, unsigned half) {
  Run({wave, instruction, wave.halves[half], wave.scalars[kExec + half], half * kRow});
}

// Serves all the lanes at once, or does nothing and returns false.
using Shortcut = bool (*)(Wave& wave, const Instruction& instruction, u32* registers, u32 mask);

template <void (*Run)(const Access&), Shortcut Try>
void run_each_half(Wave& wave, const Instruction& instruction) {
  unsigned half = 0;
  do {
    const u32 mask = wave.scalars[kExec + half];
    if (mask != 0 && !Try(wave, instruction, wave.halves[half], mask)) [[unlikely]]
      run_half<Run>(wave, instruction, half);
  } while (++half < wave.half_count);
}

bool no_shortcut(Wave& /*wave*/, const Instruction& /*instruction*/, u32* /*registers*/, u32 /*mask*/) {
  return false;
}

template <void (*Run)(const Access&), Shortcut Try = no_shortcut>
constexpr Handler kHalves = guarded<run_each_half<Run, Try>>;

template <class Predicate>
[[gnu::always_inline]] inline u32 lanes_where(const u32* row, Predicate predicate) {
  u32 mask = 0;
  for_each_octet([&](unsigned first) { mask |= mask_of_octet(predicate(octet(row, first))) << first; });
  return mask;
}

[[gnu::always_inline]] inline u32 lanes_within(const u32* offsets, u32 lowest, u32 highest) {
  return lanes_where(offsets, [&](Octet offset) { return offset - lowest <= highest - lowest; });
}

// Whether `excess` gives at most `limit` for each active lane. It takes the first lane of an octet.
template <class Excess>
[[gnu::always_inline]] inline bool all_at_most(u32 mask, u32 limit, Excess excess) {
  Octet most{};
  const auto include = [&](Octet more) { most = most > more ? most : more; };
  if (mask == kAllLanes) [[likely]] {
    for_each_octet([&](unsigned first) { include(excess(first)); });
  } else {
    for_each_octet([&](unsigned first) { include(excess(first) & octet_of_mask(mask, first)); });
  }
  return mask_of_octet(most <= limit) == 0xff;
}

[[gnu::always_inline]] inline Rows<1> plus(const u32* row, u32 amount) {
  Rows<1> sums;
  for_each_octet([&](unsigned first) { octet(sums.lanes, first) = octet(row, first) + amount; });
  return sums;
}

Rows<1> optional_row_plus(const Access& access, const Operand& operand, u32 amount, unsigned dword = 0) {
  static constexpr Rows<1> kZeros{};
  return plus(operand.kind == Operand::kVector ? access.row(operand, dword) : kZeros.lanes, amount);
}

// For an access whose bytes do not lie together. Where `locate` gives null, a byte is zero and not written.
template <class Locate>
void access_bytewise(const Access& access, unsigned lane, Locate locate) {
  alignas(16) std::array<u8, 16> buffer{};
  std::array<u8*, 16> places{};
  access.wave.stray_lane = access.first_lane + lane;
  for (unsigned byte = 0; byte < access.bytes; ++byte) {
    places[byte] = locate(byte);
    if (places[byte] != nullptr) buffer[byte] = *places[byte];
  }
  access.apply_to_lane(lane, buffer.data());
  for (unsigned byte = 0; byte < access.bytes && access.instruction.writes_memory; ++byte) {
    if (places[byte] != nullptr) *places[byte] = buffer[byte];
  }
}

void access_nothing(const Access& access) {
  for_each_lane(access.mask, [&](unsigned lane) {
    access_bytewise(access, lane, [](unsigned) -> u8* { return nullptr; });
  });
}

// Serves at once all the lanes that fall in one mapping.
void access_global(const Access& access, u64 base, const u32* offsets) {
  Tlb& tlb = *access.wave.group->tlb;
  const bool write = access.instruction.writes_memory;
  for (u32 rest = access.mask; rest != 0;) {
    const unsigned lane = std::countr_zero(rest);
    const u64 address = base + offsets[lane];
    const Mapping& mapping = tlb.find(address);
    if (!mapping.holds(address, access.bytes) || (write && !mapping.writable)) [[unlikely]] {
      const bool may_be_widened =
          access.bytes == 4 && address % 4 == 0 && (!write || access.instruction.combine != nullptr);
      if (may_be_widened && mapping.writable && mapping.holds_start(address, 4)) {
        access.apply_to_lane(lane, mapping.at(address));
      } else {
        access_bytewise(access, lane, [&](unsigned byte) { return tlb.translate(address + byte, 1, write); });
      }
      rest &= rest - 1;
      continue;
    }
    const u64 below = std::min<u64>(address - mapping.address, offsets[lane]);
    const u64 above = std::min<u64>(mapping.address + mapping.size - access.bytes - address, ~offsets[lane]);
    const Access part =
        access.only(rest & lanes_within(offsets, offsets[lane] - below, offsets[lane] + above));
    rest &= ~part.mask;
    if (access.instruction.float_atomic && mapping.fine_grained &&
        !access.wave.group->model->coherent_float_atomics) {
      access_nothing(part);
    } else {
      part.apply(mapping.at(address) - offsets[lane], offsets);
    }
  }
}

// Beyond the workgroup's share, reads give zero and writes are dropped.
void access_lds_edge(const Access& access, const u32* offsets) {
  const WorkgroupState& group = *access.wave.group;
  for_each_lane(access.mask, [&](unsigned lane) {
    access_bytewise(access, lane, [&](unsigned byte) {
      const bool inside = u64{offsets[lane]} + byte < group.lds_bytes;
      if (!inside && memcheck::is_on()) throw PageFault{kLdsAperture + (offsets[lane] + byte), false};
      return inside ? group.lds + offsets[lane] + byte : nullptr;
    });
  });
}

[[gnu::always_inline]] inline void access_lds(const Access& access, const u32* offsets) {
  const WorkgroupState& group = *access.wave.group;
  const u32 inside = group.lds_bytes < access.bytes
                         ? 0
                         : access.mask & lanes_within(offsets, 0, group.lds_bytes - access.bytes);
  access.only(inside).apply(group.lds, offsets);
  if (inside != access.mask) access_lds_edge(access.only(access.mask & ~inside), offsets);
}

// In scratch, the lanes' dwords are interleaved.
void access_interleaved(const Access& access, u64 base, const u32* offsets, u32 lanes) {
  const u32 unaligned =
      access.mask & lanes_where(offsets, [&](Octet offset) {
        return (offset >= 1U << 24) | (access.bytes >= 4 ? offset % 4 != 0 : offset % 4 + access.bytes > 4);
      });
  for_each_lane(unaligned, [&](unsigned lane) {
    access_bytewise(access, lane, [&](unsigned byte) {
      const u64 offset = offsets[lane] + byte;
      return access.wave.group->tlb->translate(
          base + offset / 4 * 4 * lanes + (access.first_lane + lane) * 4 + offset % 4, 1, true);
    });
  });
  Rows<1> spread;
  for_each_octet([&](unsigned first) {
    const Octet offset = octet(offsets, first);
    octet(spread.lanes, first) =
        (offset & ~3) * lanes + (kOctetLanes + (access.first_lane + first)) * 4 + offset % 4;
  });
  Access part = access.only(access.mask & ~unaligned);
  if (access.bytes > 4) {
    if (access.instruction.combine != nullptr) {
      throw WaveError{WaveError::kMemoryViolation, "a 64-bit atomic operation is on private memory"};
    }
    part.transfer = dword_transfer(access.instruction.writes_memory);
    part.bytes = 4;
  }
  for (unsigned byte = 0; byte < access.bytes; byte += 4, part.registers += kRow) {
    access_global(part, base + u64{byte} * lanes, spread.lanes);
  }
}

void access_scratch(const Access& access, const u32* offsets) {
  access_interleaved(access, access.wave.scalar<u64>(kFlatScratch), offsets, access.wave.lanes());
}

// For lanes that all fall in one mapping. With `Wide`, the next row holds the addresses' upper halves.
template <bool Wide>
[[gnu::always_inline]] inline bool try_global(Wave& wave, const Instruction& instruction, u32* registers,
                                              u32 mask) {
  const u32* low = registers + instruction.sources[kAddress].reg * kRow;
  const unsigned lane = std::countr_zero(mask);
  const u32 upper = Wide ? low[kRow + lane] : 0;
  const u64 base =
      (Wide ? u64{upper} << 32 : wave.scalar<u64>(instruction.sources[kBase].reg)) + instruction.offset;
  const u64 address = base + low[lane];
  const Mapping& mapping = wave.group->tlb->find(address, instruction.address);
  if (!mapping.holds(address, instruction.bytes) || (instruction.writes_memory && !mapping.writable) ||
      (instruction.float_atomic && mapping.fine_grained)) {
    return false;
  }
  const u32 lowest = low[lane] - std::min<u64>(address - mapping.address, low[lane]);
  // The largest span is kept for lanes with another upper half.
  const u32 span = std::min<u64>(mapping.address + mapping.size - instruction.bytes - (base + lowest),
                                 ~std::max(lowest, 1U));
  if (!all_at_most(mask, span, [&](unsigned first) {
        return (octet(low, first) - lowest) | (Wide ? octet(low, kRow + first) != upper : SignedOctet{});
      })) {
    return false;
  }
  instruction.transfer(instruction, registers, mask, mapping.at(address) - low[lane], low);
  return true;
}

void run_global_with_base(const Access& access) {
  const Instruction& instruction = access.instruction;
  const u64 base = access.wave.read<u64>(instruction.sources[kBase]) + instruction.offset;
  access_global(access, base, access.row(instruction.sources[kAddress]));
}

// Lanes are served in groups that share the upper half of their address.
template <bool Flat>
void run_with_full_addresses(const Access& access) {
  const i32 offset = access.instruction.offset;
  const u32* low = access.row(access.instruction.sources[kAddress]);
  const u32* high = low + kRow;
  for (u32 rest = access.mask; rest != 0;) {
    const u32 upper = high[std::countr_zero(rest)];
    const Access part = access.only(rest & lanes_where(high, [&](Octet bits) { return bits == upper; }));
    rest &= ~part.mask;
    if (Flat && upper == kLdsAperture >> 32) {
      if (access.instruction.destination.kind != Operand::kNone) access.wave.scoreboard.flat_load_reads_lds();
      access_lds(part, plus(low, offset).lanes);
    } else if (Flat && upper == kScratchAperture >> 32) {
      access_scratch(part, plus(low, offset).lanes);
    } else {
      access_global(part, (u64{upper} << 32) + offset, low);
    }
  }
}

void run_scratch(const Access& access) {
  const Instruction& instruction = access.instruction;
  const u32 shared = access.wave.read<u32>(instruction.sources[kBase]) + instruction.offset;
  access_scratch(access, optional_row_plus(access, instruction.sources[kAddress], shared).lanes);
}

struct BufferDescriptor {
  BufferDescriptor(const Wave& wave, unsigned reg)
      : base(wave.scalar<u64>(reg) << 16 >> 16),
        stride(wave.scalars[reg + 1] >> 16 & 0x3fff),
        records(wave.scalars[reg + 2]),
        swizzled(wave.scalars[reg + 1] >> (wave.group->model->generation() >= 11 ? 30 : 31) != 0),
        adds_lane((wave.scalars[reg + 3] >> 23 & 1) != 0),
        index_stride(8 << (wave.scalars[reg + 3] >> 21 & 3)) {}

  u64 bytes() const { return u64{records} * std::max(stride, 1U); }

  u64 base;
  u32 stride;
  u32 records;
  bool swizzled;
  bool adds_lane;
  u32 index_stride;
};

template <bool Indexed, bool Offset>
void run_buffer(const Access& access) {
  const Instruction& instruction = access.instruction;
  const BufferDescriptor buffer(access.wave, instruction.sources[kBase].reg);
  const Operand& address = instruction.sources[kAddress];
  const u64 base = buffer.base + access.wave.read<u32>(instruction.sources[kSecond]);
  Rows<1> offsets =
      optional_row_plus(access, Offset ? address : Operand{}, instruction.offset, Indexed ? 1 : 0);
  if (buffer.swizzled) {
    if (Indexed || !buffer.adds_lane) reject("the emulator knows swizzled buffers only as scratch");
    access_interleaved(access, base, offsets.lanes, buffer.index_stride);
    return;
  }
  u32 inside = 0;
  for_each_lane(access.mask, [&](unsigned lane) {
    const u64 index =
        (Indexed ? access.row(address)[lane] : 0) + (buffer.adds_lane ? access.first_lane + lane : 0);
    const u64 offset = index * buffer.stride + offsets.lanes[lane];
    if (offset + access.bytes <= buffer.bytes()) inside |= 1U << lane;
    offsets.lanes[lane] = static_cast<u32>(offset);
  });
  access_global(access.only(inside), base, offsets.lanes);
  access_nothing(access.only(access.mask & ~inside));
}

[[gnu::always_inline]] inline bool within_lds(const Wave& wave, const u32* addresses, u32 mask, u32 reach) {
  const u32 size = wave.group->lds_bytes;
  return reach <= size &&
         all_at_most(mask, size - reach, [&](unsigned first) { return octet(addresses, first); });
}

[[gnu::always_inline]] inline bool try_lds(Wave& wave, const Instruction& instruction, u32* registers,
                                           u32 mask) {
  const u32* addresses = registers + instruction.sources[kAddress].reg * kRow;
  if (!within_lds(wave, addresses, mask, instruction.offset + instruction.bytes)) return false;
  instruction.transfer(instruction, registers, mask, wave.group->lds + instruction.offset, addresses);
  return true;
}

// From the first value of a pair to the second.
int pair_distance(const Instruction& instruction) {
  const int rows = instruction.writes_memory
                       ? instruction.sources[kSecond].reg - instruction.sources[kData].reg
                       : instruction.bytes / 4;
  return rows * static_cast<int>(kRow);
}

[[gnu::always_inline]] inline bool try_lds_pair(Wave& wave, const Instruction& instruction, u32* registers,
                                                u32 mask) {
  const Rows<1> addresses = plus(registers + instruction.sources[kAddress].reg * kRow, 0);
  if (!within_lds(wave, addresses.lanes, mask,
                  std::max<u32>(instruction.offset, instruction.control) + instruction.bytes))
    return false;
  u8* lds = wave.group->lds;
  instruction.transfer(instruction, registers, mask, lds + instruction.offset, addresses.lanes);
  instruction.transfer(instruction, registers + pair_distance(instruction), mask, lds + instruction.control,
                       addresses.lanes);
  return true;
}

void run_lds(const Access& access) {
  access_lds(access, plus(access.row(access.instruction.sources[kAddress]), access.instruction.offset).lanes);
}

// The second offset is in `control`.
void run_lds_pair(const Access& access) {
  const Instruction& instruction = access.instruction;
  const u32* addresses = access.row(instruction.sources[kAddress]);
  const Rows<1> second_offsets = plus(addresses, instruction.control);
  access_lds(access, plus(addresses, instruction.offset).lanes);
  Access second = access;
  second.registers += pair_distance(instruction);
  access_lds(second, second_offsets.lanes);
}

template <int Sign>
void run_lds_counter(Wave& wave, const Instruction& instruction) {
  const u32 offset = ((wave.scalars[kM0] & 0xffff) + instruction.offset) & ~3;
  u32 old = 0;
  if (offset < wave.group->lds_bytes) {
    std::memcpy(&old, wave.group->lds + offset, sizeof old);
    const u32 changed = old + Sign * std::popcount(wave.exec());
    std::memcpy(wave.group->lds + offset, &changed, sizeof changed);
  }
  for_each_lane(wave.exec(), [&](unsigned lane) { wave.lane(instruction.destination.reg, lane) = old; });
}

// The low bits of the address are ignored. `control` is set for a signed load.
template <bool FromBuffer>
void run_scalar_load(Wave& wave, const Instruction& instruction) {
  const unsigned unit = std::min<unsigned>(instruction.bytes, 4);
  const i64 offset = i64{instruction.offset} + wave.read<u32>(instruction.sources[kSecond]);
  u64 base = wave.read<u64>(instruction.sources[kBase]);
  u64 readable = ~u64{0};
  if constexpr (FromBuffer) {
    const BufferDescriptor buffer(wave, instruction.sources[kBase].reg);
    base = buffer.base;
    readable = buffer.bytes() - std::min<u64>(buffer.bytes(), offset);
  }
  const u64 address = (base + offset) & ~u64{unit - 1};
  u32* result = &wave.scalars[instruction.destination.reg];
  Tlb& tlb = *wave.group->tlb;
  if (unit < 4) {
    u32 value = 0;
    if (readable >= unit) std::memcpy(&value, tlb.translate(address, unit, false), unit);
    const u32 sign = instruction.control << (8 * unit - 1);
    *result = (value ^ sign) - sign;
    return;
  }
  for (unsigned byte = 0; byte < instruction.bytes; byte += 4) {
    *result++ = byte + 4 <= readable ? tlb.object<const u32>(address + byte) : 0;
  }
}

template <unsigned Bytes>
void run_scalar_dwords(Wave& wave, const Instruction& instruction) {
  const u64 address = (wave.read<u64>(instruction.sources[kBase]) + instruction.offset +
                       wave.read<u32>(instruction.sources[kSecond])) &
                      ~u64{3};
  const Mapping& mapping = wave.group->tlb->find(address, instruction.address);
  if (mapping.holds_start(address, Bytes)) [[likely]] {
    std::memcpy(&wave.scalars[instruction.destination.reg], mapping.at(address), Bytes);
  } else {
    guarded<run_scalar_load<false>>(wave, instruction);
  }
}

Handler scalar_load_handler(const Syntax& syntax) {
  if (syntax.has_part("buffer")) return guarded<run_scalar_load<true>>;
  switch (access_bytes(syntax)) {
    case 4: return run_scalar_dwords<4>;
    case 8: return run_scalar_dwords<8>;
    case 12: return run_scalar_dwords<12>;
    case 16: return run_scalar_dwords<16>;
    case 32: return run_scalar_dwords<32>;
    case 64: return run_scalar_dwords<64>;
    default: return guarded<run_scalar_load<false>>;
  }
}

bool bind_scalar_load(const Syntax& syntax, Instruction& instruction) {
  instruction.run = scalar_load_handler(syntax);
  instruction.category = kScalarMemory;
  instruction.counters = kScalarCounter;
  instruction.bytes = access_bytes(syntax);
  instruction.control = is_signed_access(syntax);
  instruction.destination = syntax.destination(0);
  instruction.sources[kBase] = syntax.source(1, kUint64);
  const Operand offset = syntax.source(2);
  if (offset.kind == Operand::kScalar) instruction.sources[kSecond] = offset;
  instruction.offset = static_cast<i32>(syntax.number("offset") + offset.value);
  return instruction.bytes != 0;
}

bool bind_lds(const Syntax& syntax, Instruction& instruction) {
  if (syntax.has("gds") || syntax.has_part("gws")) return false;
  instruction.category = kLdsMemory;
  instruction.counters = kLdsCounter;
  instruction.offset = syntax.immediate();
  if (syntax.is_any({"ds_append", "ds_consume"})) {
    instruction.run = syntax.has_part("append") ? run_lds_counter<1> : run_lds_counter<-1>;
    instruction.destination = syntax.destination(0);
    return true;
  }
  const std::string& name = syntax.mnemonic();
  size_t next = 0;
  if (name.starts_with("ds_read") || name.starts_with("ds_load") || syntax.has_part("rtn")) {
    instruction.destination = syntax.destination(next++);
  }
  for (const MemorySource source : {kAddress, kData, kSecond}) {
    if (next < syntax.operand_count()) instruction.sources[source] = syntax.source(next++);
  }
  if (!bind_transfer(syntax, instruction)) return false;
  instruction.run = kHalves<run_lds, try_lds>;
  if (syntax.has_part("2addr") || name.starts_with("ds_read2") || name.starts_with("ds_write2")) {
    const bool far = name.find("st64") != std::string::npos || syntax.has_part("stride64");
    const unsigned stride = instruction.bytes * (far ? 64 : 1);
    instruction.offset = static_cast<i32>((syntax.immediate() & 0xff) * stride);
    instruction.control = (syntax.immediate() >> 8) * stride;
    instruction.run = kHalves<run_lds_pair, try_lds_pair>;
  }
  return true;
}

bool returns_value(const Syntax& syntax) {
  if (!syntax.has_part("atomic")) return syntax.has_part("load");
  const std::string_view hint = syntax.modifier("th").value_or("");
  return syntax.has("glc") || syntax.has("sc0") || hint.find("RETURN") != std::string_view::npos;
}

void read_buffer_operands(const Syntax& syntax, Instruction& instruction) {
  constexpr Handler kHandlers[2][2] = {{kHalves<run_buffer<false, false>>, kHalves<run_buffer<false, true>>},
                                       {kHalves<run_buffer<true, false>>, kHalves<run_buffer<true, true>>}};
  instruction.run = kHandlers[syntax.has("idxen")][syntax.has("offen")];
  if (returns_value(syntax)) instruction.destination = syntax.destination(0);
  if (!syntax.has_part("load")) instruction.sources[kData] = syntax.source(0);
  instruction.sources[kAddress] = syntax.source(1);
  instruction.sources[kBase] = syntax.source(2);
  instruction.sources[kSecond] = syntax.source(3);
  // Where scratch is not architected, LLVM reaches it through buffers.
  const bool scratch = !syntax.shape().model->architected_scratch && !syntax.has_part("atomic");
  instruction.category = scratch ? kScratchMemory : kGlobalMemory;
}

void read_flat_operands(const Syntax& syntax, Instruction& instruction) {
  size_t next = 0;
  if (returns_value(syntax)) instruction.destination = syntax.destination(next++);
  instruction.sources[kAddress] = syntax.source(next++);
  if (!syntax.has_part("load")) instruction.sources[kData] = syntax.source(next++);
  if (next < syntax.operand_count()) instruction.sources[kBase] = syntax.source(next);
  if (syntax.mnemonic().starts_with("flat_")) {
    instruction.run = kHalves<run_with_full_addresses<true>, try_global<true>>;
    instruction.category = kFlatMemory;
    instruction.counters = kLdsCounter;
  } else if (syntax.mnemonic().starts_with("scratch_")) {
    instruction.run = kHalves<run_scratch>;
    instruction.category = kScratchMemory;
  } else {
    const bool based = instruction.sources[kBase].kind == Operand::kScalar;
    instruction.run = based ? kHalves<run_global_with_base, try_global<false>>
                            : kHalves<run_with_full_addresses<false>, try_global<true>>;
    instruction.category = kGlobalMemory;
  }
}

}  // namespace

bool bind_memory(const Syntax& syntax, Instruction& instruction) {
  const std::string& name = syntax.mnemonic();
  instruction.form = kPlain;
  if (name.starts_with("s_load_") || name.starts_with("s_buffer_load_"))
    return bind_scalar_load(syntax, instruction);
  if (name.starts_with("ds_")) return bind_lds(syntax, instruction);
  if (name.starts_with("buffer_")) {
    read_buffer_operands(syntax, instruction);
  } else if (name.starts_with("flat_") || name.starts_with("global_") || name.starts_with("scratch_")) {
    read_flat_operands(syntax, instruction);
  } else {
    return false;
  }
  instruction.offset = static_cast<i32>(syntax.number("offset"));
  // From RDNA on, what returns nothing has a counter of its own.
  if (returns_value(syntax) || syntax.shape().model->is_cdna()) instruction.counters |= kVectorCounter;
  return bind_transfer(syntax, instruction);
}

}  // namespace transom::emulator
