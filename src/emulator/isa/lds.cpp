// The addressing of the local data share.
#include <algorithm>
#include <cstring>

#include "emulator/isa/access.h"
#include "emulator/memcheck.h"

namespace transom::emulator {
namespace {

// Beyond the workgroup's share, reads give zero and writes are dropped.
u8* lds_byte(const WorkgroupState& group, u64 offset) {
  const bool inside = offset < group.lds_bytes;
  if (!inside && memcheck::is_on()) throw PageFault{kLdsAperture + static_cast<u32>(offset), false};
  return inside ? group.lds + offset : nullptr;
}

void access_lds_edge(const Access& access, const u32* offsets) {
  for_each_lane(access.mask, [&](unsigned lane) {
    access_bytewise(access, lane,
                    [&](unsigned byte) { return lds_byte(*access.wave.group, u64{offsets[lane]} + byte); });
  });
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
  instruction.transfer(instruction, registers, mask, wave.group->lds + instruction.offset, addresses,
                       wave.mode);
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
  instruction.transfer(instruction, registers, mask, lds + instruction.offset, addresses.lanes, wave.mode);
  instruction.transfer(instruction, registers + pair_distance(instruction), mask, lds + instruction.control,
                       addresses.lanes, wave.mode);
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

// Both values are read before either is written.
void run_lds_exchange_pair(const Access& access) {
  const Instruction& instruction = access.instruction;
  const unsigned dwords = instruction.bytes / 4;
  for_each_lane(access.mask, [&](unsigned lane) {
    const u32 address = access.row(instruction.sources[kAddress])[lane];
    const auto place = [&](unsigned index) {
      const u32 offset = index < dwords ? instruction.offset : instruction.control;
      return lds_byte(*access.wave.group, u64{(address + offset) & ~3U} + 4 * (index % dwords));
    };
    std::array<u32, 4> old{};
    for (unsigned index = 0; index < 2 * dwords; ++index) {
      if (const u8* from = place(index)) old[index] = read_memory<u32>(from);
    }
    for (unsigned index = 0; index < 2 * dwords; ++index) {
      const Operand& data = instruction.sources[index < dwords ? kData : kSecond];
      if (u8* to = place(index)) write_memory(to, access.row(data, index % dwords)[lane]);
    }
    for (unsigned index = 0; index < 2 * dwords; ++index) {
      access.registers[(instruction.destination.reg + index) * kRow + lane] = old[index];
    }
  });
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

}  // namespace

void access_lds(const Access& access, const u32* offsets) {
  const WorkgroupState& group = *access.wave.group;
  const u32 inside = group.lds_bytes < access.bytes
                         ? 0
                         : access.mask & lanes_within(offsets, 0, group.lds_bytes - access.bytes);
  access.only(inside).apply(group.lds, offsets);
  if (inside != access.mask) access_lds_edge(access.only(access.mask & ~inside), offsets);
}

void deposit_in_lds(const Access& access) {
  const Instruction& instruction = access.instruction;
  const unsigned dwords = instruction.destination.count;
  const u32 first = ((access.wave.scalars[kM0] & 0x3ffff) + instruction.offset) & ~3U;
  for_each_lane(access.mask, [&](unsigned lane) {
    for (unsigned dword = 0; dword < dwords; ++dword) {
      const u32 slot = (access.first_lane + lane) * std::bit_ceil(dwords) + dword;
      if (u8* to = lds_byte(*access.wave.group, first + 4 * slot))
        write_memory(to, access.row(instruction.destination, dword)[lane]);
    }
  });
}

bool bind_lds(const Syntax& syntax, Instruction& instruction) {
  const std::string& name = syntax.mnemonic();
  if (!name.starts_with("ds_") || syntax.has("gds") || syntax.has_part("gws")) return false;
  instruction.form = kPlain;
  instruction.category = kLdsMemory;
  instruction.counters = kLdsCounter;
  instruction.offset = syntax.immediate();
  if (syntax.is_any({"ds_append", "ds_consume"})) {
    instruction.run = syntax.has_part("append") ? run_lds_counter<1> : run_lds_counter<-1>;
    instruction.destination = syntax.destination(0);
    return true;
  }
  size_t next = 0;
  if (name.starts_with("ds_read") || name.starts_with("ds_load") || syntax.has_part("rtn")) {
    instruction.destination = syntax.destination(next++);
  }
  for (const MemorySource source : {kAddress, kData, kSecond}) {
    if (next < syntax.operand_count()) instruction.sources[source] = syntax.source(next++);
  }
  if (!bind_transfer(syntax, instruction)) return false;
  instruction.run = kHalves<run_lds, try_lds>;
  if (syntax.has_part("2addr") || name.starts_with("ds_read2") || name.starts_with("ds_write2") ||
      name.starts_with("ds_wrxchg2")) {
    const bool far = name.find("st64") != std::string::npos || syntax.has_part("stride64");
    const unsigned stride = instruction.bytes * (far ? 64 : 1);
    instruction.offset = static_cast<i32>((syntax.immediate() & 0xff) * stride);
    instruction.control = (syntax.immediate() >> 8) * stride;
    instruction.run =
        instruction.combine != nullptr ? kHalves<run_lds_exchange_pair> : kHalves<run_lds_pair, try_lds_pair>;
  }
  return true;
}

}  // namespace transom::emulator
