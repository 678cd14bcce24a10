// Instructions that move values between lanes, other than by DPP.
#include <algorithm>
#include <unordered_map>

#include "emulator/isa/bits.h"
#include "emulator/isa/rows.h"
#include "emulator/isa/syntax.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

enum PermuteControl : u32 { kFetchInactive = 1, kZeroInactive = 2 };

void run_read_lane(Wave& wave, const Instruction& instruction) {
  const unsigned lane = wave.read<u32>(instruction.sources[1]) & (wave.lanes() - 1);
  wave.scalars[instruction.destination.reg] = wave.read_lane(instruction.sources[0], lane);
}

void run_read_first_lane(Wave& wave, const Instruction& instruction) {
  const unsigned lane = std::countr_zero(wave.exec()) % 64;
  wave.scalars[instruction.destination.reg] = wave.read_lane(instruction.sources[0], lane);
}

void run_write_lane(Wave& wave, const Instruction& instruction) {
  const unsigned lane = wave.read<u32>(instruction.sources[1]) & (wave.lanes() - 1);
  wave.lane(instruction.destination.reg, lane) = wave.read<u32>(instruction.sources[0]);
}

void run_swap(Wave& wave, const Instruction& instruction) {
  const auto part = [&](const Operand& operand, unsigned lane) {
    return reinterpret_cast<u8*>(&wave.lane(operand.reg, lane)) + operand.shift / 8;
  };
  for_each_lane(wave.exec(), [&](unsigned lane) {
    u8* first = part(instruction.destination, lane);
    std::swap_ranges(first, first + instruction.destination.width / 8, part(instruction.sources[0], lane));
  });
}

// In each group of 2 * Span lanes, the destination's upper lanes change places with the source's lower ones.
template <unsigned Span>
void run_swap_rows(Wave& wave, const Instruction& instruction) {
  const u64 exec = wave.exec();
  for (unsigned low = 0; low < wave.lanes(); ++low) {
    if ((low & Span) != 0) continue;
    const auto exchange = [&](u32& to, unsigned to_lane, u32 value, unsigned from_lane) {
      const bool valid = (exec >> from_lane & 1) != 0 || (instruction.control & kFetchInactive) != 0;
      if ((exec >> to_lane & 1) != 0 && (valid || (instruction.control & kZeroInactive) != 0))
        to = valid ? value : 0;
    };
    u32& upper = wave.lane(instruction.destination.reg, low + Span);
    u32& lower = wave.lane(instruction.sources[0].reg, low);
    const u32 old_upper = upper;
    exchange(upper, low + Span, lower, low);
    exchange(lower, low, old_upper, low + Span);
  }
}

using LaneValues = std::array<u32, 64>;

LaneValues values_of(const Wave& wave, const Operand& operand) {
  LaneValues values;
  for (unsigned half = 0; half < wave.half_count; ++half) {
    std::copy_n(wave.row(half, operand.reg), kRow, &values[half * kRow]);
  }
  return values;
}

template <unsigned (*Source)(const Wave&, const Instruction&, unsigned lane)>
void run_gather(Wave& wave, const Instruction& instruction) {
  const LaneValues values = values_of(wave, instruction.sources[0]);
  const u64 readable = (instruction.control & kFetchInactive) != 0 ? ~u64{0} : wave.exec();
  for_each_lane(wave.exec(), [&](unsigned lane) {
    const unsigned from = Source(wave, instruction, lane);
    const bool valid = (readable >> from & 1) != 0;
    if (valid || (instruction.control & kZeroInactive) != 0) {
      wave.lane(instruction.destination.reg, lane) = valid ? values[from] : 0;
    }
  });
}

// On RDNA, each half of a wave64 permutes on its own.
u32 permute_reach(const Wave& wave) { return wave.group->model->native_lanes() - 1; }

// Warp shuffles are common enough to deserve a loop of their own.
void run_backward_permute(Wave& wave, const Instruction& instruction) {
  const u64 exec = wave.exec();
  const u64 readable = (instruction.control & kFetchInactive) != 0 ? ~u64{0} : exec;
  Rows<2> values;
  for (unsigned half = 0; half < wave.half_count; ++half) {
    fill_row(values.lanes + half * kRow, 0);
    copy_lanes(values.lanes + half * kRow, wave.row(half, instruction.sources[1].reg), readable >> 32 * half);
  }
  const u32 reach = permute_reach(wave);
  for (unsigned half = 0; half < wave.half_count; ++half) {
    const u32* addresses = wave.row(half, instruction.sources[0].reg);
    Rows<1> result;
    for_each_octet([&](unsigned first) {
      octet(result.lanes, first) =
          ((octet(addresses, first) + instruction.offset) & 4 * reach) | 4 * (half * kRow & ~reach);
    });
    for_each_octet([&](unsigned first) {
      octet(result.lanes, first) =
          gather_octet(reinterpret_cast<const u8*>(values.lanes), result.lanes + first);
    });
    copy_lanes(wave.row(half, instruction.destination.reg), result.lanes, exec >> 32 * half);
  }
}

void run_scatter(Wave& wave, const Instruction& instruction) {
  LaneValues received{};
  for_each_lane(wave.exec(), [&](unsigned lane) {
    const u32 address = wave.lane(instruction.sources[0].reg, lane) + instruction.offset;
    received[(address / 4 & permute_reach(wave)) | (lane & ~permute_reach(wave))] =
        wave.lane(instruction.sources[1].reg, lane);
  });
  for_each_lane(wave.exec(),
                [&](unsigned lane) { wave.lane(instruction.destination.reg, lane) = received[lane]; });
}

unsigned swizzled_lane(const Wave& /*wave*/, const Instruction& instruction, unsigned lane) {
  const u32 control = instruction.offset;
  const u32 mask = control & 31;
  u32 within = ((lane & mask) | (control >> 5 & 31)) ^ (control >> 10 & 31);
  if (control >= 0xe000) {
    within = reverse_bits(lane & 31) >> 27 >> std::popcount(mask) | (lane & mask);
  } else if (control >= 0xc000) {
    const u32 amount = control >> 5 & 31;
    within = (lane & mask) | (((control & 0x400) != 0 ? lane - amount : lane + amount) & ~mask);
  } else if (control >= 0x8000) {
    within = (lane & ~3) | (control >> lane % 4 * 2 & 3);
  }
  return (lane & 32) | (within & 31);
}

template <unsigned OtherRow>
unsigned selected_lane(const Wave& wave, const Instruction& instruction, unsigned lane) {
  const u32 selects = wave.read<u32>(instruction.sources[1 + lane / 8 % 2]);
  return ((lane & ~15) ^ OtherRow) | (selects >> lane % 8 * 4 & 15);
}

template <unsigned OtherRow>
unsigned variable_lane(const Wave& wave, const Instruction& instruction, unsigned lane) {
  return ((lane & ~15) ^ OtherRow) | (wave.lane(instruction.sources[1].reg, lane) & 15);
}

unsigned opposite_lane(const Wave& /*wave*/, const Instruction& /*instruction*/, unsigned lane) {
  return lane ^ 32;
}

void run_swap_halves(Wave& wave, const Instruction& instruction) {
  if (wave.half_count == 2) run_gather<opposite_lane>(wave, instruction);
}

}  // namespace

bool bind_cross_lane(const Syntax& syntax, Instruction& instruction) {
  static const auto* const handlers = new std::unordered_map<std::string_view, Handler>{
      {"v_readlane_b32", run_read_lane},
      {"v_readfirstlane_b32", run_read_first_lane},
      {"v_writelane_b32", run_write_lane},
      {"v_swap_b32", run_swap},
      {"v_swap_b16", run_swap},
      {"v_permlane16_b32", run_gather<selected_lane<0>>},
      {"v_permlanex16_b32", run_gather<selected_lane<16>>},
      {"v_permlane16_var_b32", run_gather<variable_lane<0>>},
      {"v_permlanex16_var_b32", run_gather<variable_lane<16>>},
      {"v_permlane16_swap_b32", run_swap_rows<16>},
      {"v_permlane32_swap_b32", run_swap_rows<32>},
      {"v_permlane64_b32", run_swap_halves},
      {"ds_bpermute_b32", run_backward_permute},
      {"ds_bpermute_fi_b32", run_backward_permute},
      {"ds_permute_b32", run_scatter},
      {"ds_swizzle_b32", run_gather<swizzled_lane>},
  };
  const auto found = handlers->find(syntax.mnemonic());
  if (found == handlers->end()) return false;
  instruction.run = found->second;
  instruction.form = syntax.has_part("swap") ? kOpaque : kPlain;
  instruction.destination = syntax.destination(0);
  for (size_t index = 1; index < syntax.operand_count(); ++index)
    instruction.sources[index - 1] = syntax.source(index);
  if (syntax.mnemonic().starts_with("ds_")) {
    instruction.category = kLdsMemory;
    instruction.counters = kLdsCounter;
    instruction.control = syntax.has_part("fi") ? kFetchInactive : kZeroInactive;
    instruction.offset = syntax.immediate();
  } else {
    instruction.category = kVectorAlu;
    instruction.control = syntax.has_part("permlane64") ? kFetchInactive : syntax.list("op_sel");
    if (syntax.has("fi")) instruction.control |= kFetchInactive;
    if (syntax.has("bound_ctrl")) instruction.control |= kZeroInactive;
  }
  return true;
}

}  // namespace transom::emulator
