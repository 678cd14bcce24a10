// The four scalar registers that describe a buffer.
#pragma once
#include <algorithm>

#include "emulator/isa/wave.h"

namespace transom::emulator {

struct BufferDescriptor {
  // What is checked. These are the values of OOB_SELECT.
  enum Bounds { kIndexAndOffset, kIndex, kEmptiness, kRaw };

  BufferDescriptor(const Wave& wave, unsigned reg)
      : base(wave.scalar<u64>(reg) << 16 >> 16),
        stride(wave.scalars[reg + 1] >> 16 & 0x3fff),
        records(wave.scalars[reg + 2]),
        swizzled(wave.scalars[reg + 1] >> (wave.group->model->encoding >= Encoding::kGfx11 ? 30 : 31) != 0),
        adds_lane((wave.scalars[reg + 3] >> 23 & 1) != 0),
        index_stride(8 << (wave.scalars[reg + 3] >> 21 & 3)),
        has_bounds_field(wave.group->model->encoding >= Encoding::kGfx10),
        bounds_field(static_cast<Bounds>(wave.scalars[reg + 3] >> 28 & 3)) {}

  u64 bytes() const { return u64{records} * std::max(stride, 1U); }

  // The offset from a record's start at which accesses go out of range.
  u64 limit(bool indexed, u64 index, u32 scalar_offset) const {
    constexpr u64 kUnlimited = ~u64{0};
    // Before gfx10, the kind of access decides.
    if (!has_bounds_field && adds_lane && !indexed) return kUnlimited;
    switch (has_bounds_field ? bounds_field : (indexed && stride != 0 ? kIndex : kRaw)) {
      case kIndexAndOffset: return index < records ? stride : 0;
      case kIndex: return index < records ? kUnlimited : 0;
      case kEmptiness: return records != 0 ? kUnlimited : 0;
      default: return records - std::min(records, scalar_offset);
    }
  }

  u64 base;
  u32 stride;
  u32 records;
  bool swizzled;
  bool adds_lane;
  u32 index_stride;
  bool has_bounds_field;
  Bounds bounds_field;
};

}  // namespace transom::emulator
