// The addressing of global, flat, scratch and buffer instructions.
#include <algorithm>

#include "emulator/isa/access.h"
#include "emulator/isa/buffer_descriptor.h"

namespace transom::emulator {
namespace {

Rows<1> optional_row_plus(const Access& access, const Operand& operand, u32 amount, unsigned dword = 0) {
  static constexpr Rows<1> kZeros{};
  return plus(operand.kind == Operand::kVector ? access.row(operand, dword) : kZeros.lanes, amount);
}

void access_nothing(const Access& access) {
  for_each_lane(access.mask, [&](unsigned lane) {
    access_bytewise(access, lane, [](unsigned) -> u8* { return nullptr; });
  });
}

// An atomic on fine-grained memory is carried out beyond the cache, by whatever lies on the way there.
void apply_uncached_atomic(Access access, const Mapping& mapping, u8* base, const u32* offsets) {
  const WorkgroupState& group = *access.wave.group;
  const AtomicClass kind = access.instruction.atomic;
  const HostLink link = mapping.local ? HostLink::kCoherent : group.model->host_link;
  if ((kind == kFloatAtomic && !group.model->has(kFabricFloatAtomics)) ||
      (kind != kPcieAtomic && link == HostLink::kPcie)) {
    access_nothing(access);
  } else if (link == HostLink::kPcieWithLoadOpStore) {
    const std::lock_guard lock(group.tlb->space().link());
    if (kind != kPcieAtomic) access.transfer = unlocked_atomic(access.bytes);
    access.apply(base, offsets);
  } else {
    access.apply(base, offsets);
  }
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
    Access part = access.only(rest & lanes_within(offsets, offsets[lane] - below, offsets[lane] + above));
    part.address = base;
    rest &= ~part.mask;
    if (!mapping.local) tlb.remote_bytes += u64{access.bytes} * std::popcount(part.mask);
    if (access.instruction.atomic != kNotAtomic && mapping.fine_grained) {
      apply_uncached_atomic(part, mapping, mapping.at(address) - offsets[lane], offsets);
    } else {
      part.apply(mapping.at(address) - offsets[lane], offsets);
    }
  }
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
      (instruction.atomic != kNotAtomic && mapping.fine_grained)) {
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
  if (!mapping.local) wave.group->tlb->remote_bytes += u64{instruction.bytes} * std::popcount(mask);
  instruction.transfer(instruction, registers, mask, mapping.at(address) - low[lane], low, wave.mode);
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

// Each dword is checked against the bounds on its own, except in an atomic.
template <bool Indexed, bool Offset>
void run_buffer(const Access& access) {
  const Instruction& instruction = access.instruction;
  const BufferDescriptor buffer(access.wave, instruction.sources[kBase].reg);
  const Operand& address = instruction.sources[kAddress];
  const u32 scalar_offset = access.wave.read<u32>(instruction.sources[kSecond]);
  const u64 base = buffer.base + scalar_offset;
  Rows<1> offsets = optional_row_plus(access, Offset ? address : Operand{}, 0, Indexed ? 1 : 0);
  if (buffer.swizzled) {
    if (Indexed || !buffer.adds_lane) reject("the emulator knows swizzled buffers only as scratch");
    access_interleaved(access, base, plus(offsets.lanes, instruction.offset).lanes, buffer.index_stride);
    return;
  }
  u32 inside = 0;
  for_each_lane(access.mask, [&](unsigned lane) {
    const u64 index =
        (Indexed ? access.row(address)[lane] : 0) + (buffer.adds_lane ? access.first_lane + lane : 0);
    const u64 offset = u64{offsets.lanes[lane]} + instruction.offset;
    const u64 limit = buffer.limit(Indexed, index, scalar_offset);
    offsets.lanes[lane] = static_cast<u32>(index * buffer.stride + offset);
    if (offset + access.bytes <= limit) {
      inside |= 1U << lane;
      return;
    }
    const u64 usable = offset < limit && instruction.atomic == kNotAtomic ? (limit - offset) & ~u64{3} : 0;
    access_bytewise(access, lane, [&](unsigned byte) {
      return byte < usable ? access.wave.group->tlb->translate(base + offsets.lanes[lane] + byte, 1,
                                                               instruction.writes_memory)
                           : nullptr;
    });
  });
  access_global(access.only(inside), base, offsets.lanes);
}

template <void (*Load)(const Access&)>
void run_into_lds(const Access& access) {
  Load(access);
  deposit_in_lds(access);
}

bool goes_to_lds(const Syntax& syntax) { return syntax.has("lds") || syntax.has_part("lds"); }

template <void (*Run)(const Access&), Shortcut Try = no_shortcut>
Handler handler_for(const Syntax& syntax) {
  return goes_to_lds(syntax) ? kHalves<run_into_lds<Run>> : kHalves<Run, Try>;
}

bool returns_value(const Syntax& syntax) {
  if (!syntax.has_part("atomic")) return syntax.has_part("load");
  const std::string_view hint = syntax.modifier("th").value_or("");
  return syntax.has("glc") || syntax.has("sc0") || hint.find("RETURN") != std::string_view::npos;
}

void read_buffer_operands(const Syntax& syntax, Instruction& instruction) {
  const Handler handlers[2][2] = {
      {handler_for<run_buffer<false, false>>(syntax), handler_for<run_buffer<false, true>>(syntax)},
      {handler_for<run_buffer<true, false>>(syntax), handler_for<run_buffer<true, true>>(syntax)}};
  instruction.run = handlers[syntax.has("idxen")][syntax.has("offen")];
  size_t next = goes_to_lds(syntax) ? 0 : 1;
  if (next != 0 && returns_value(syntax)) instruction.destination = syntax.destination(0);
  if (!syntax.has_part("load")) instruction.sources[kData] = syntax.source(0);
  for (const MemorySource source : {kAddress, kBase, kSecond})
    instruction.sources[source] = syntax.source(next++);
  // Where scratch is not architected, LLVM reaches it through buffers.
  const bool scratch = !syntax.model().has(kArchitectedScratch) && !syntax.has_part("atomic");
  instruction.category = scratch ? kScratchMemory : kGlobalMemory;
}

void read_flat_operands(const Syntax& syntax, Instruction& instruction) {
  size_t next = 0;
  if (returns_value(syntax) && !goes_to_lds(syntax)) instruction.destination = syntax.destination(next++);
  instruction.sources[kAddress] = syntax.source(next++);
  if (!syntax.has_part("load")) instruction.sources[kData] = syntax.source(next++);
  if (next < syntax.operand_count()) instruction.sources[kBase] = syntax.source(next);
  if (syntax.mnemonic().starts_with("flat_")) {
    instruction.run = kHalves<run_with_full_addresses<true>, try_global<true>>;
    instruction.category = kFlatMemory;
    instruction.counters = kLdsCounter;
  } else if (syntax.mnemonic().starts_with("scratch_")) {
    instruction.run = handler_for<run_scratch>(syntax);
    instruction.category = kScratchMemory;
  } else {
    const bool based = instruction.sources[kBase].kind == Operand::kScalar;
    instruction.run = based ? handler_for<run_global_with_base, try_global<false>>(syntax)
                            : handler_for<run_with_full_addresses<false>, try_global<true>>(syntax);
    instruction.category = kGlobalMemory;
  }
}

}  // namespace

bool bind_memory(const Syntax& syntax, Instruction& instruction) {
  const std::string& name = syntax.mnemonic();
  if (name.starts_with("buffer_")) {
    read_buffer_operands(syntax, instruction);
  } else if (name.starts_with("flat_") || name.starts_with("global_") || name.starts_with("scratch_")) {
    read_flat_operands(syntax, instruction);
  } else {
    return false;
  }
  instruction.form = kPlain;
  instruction.offset = static_cast<i32>(syntax.number("offset"));
  if (goes_to_lds(syntax)) {
    // LLVM lists these for gfx11 too, which does not have them.
    if (!syntax.has_part("load") || syntax.model().encoding >= Encoding::kGfx11) return false;
    instruction.form = kOpaque;
    instruction.destination = {.reg = static_cast<u16>(syntax.shape().vector_registers + kArgumentRows),
                               .kind = Operand::kVector,
                               .count = static_cast<u8>((access_bytes(syntax) + 3) / 4)};
  }
  if (returns_value(syntax) || !syntax.model().has(kStoreCounter)) instruction.counters |= kVectorCounter;
  const std::string_view scope = syntax.modifier("scope").value_or("");
  instruction.skips_first_cache = syntax.has_part("atomic") || syntax.has("glc") || syntax.has("sc1") ||
                                  scope == "SCOPE_DEV" || scope == "SCOPE_SYS";
  return bind_transfer(syntax, instruction);
}

}  // namespace transom::emulator
