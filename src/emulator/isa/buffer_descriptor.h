// The four scalar registers that describe a buffer.
#pragma once
#include <algorithm>

#include "emulator/isa/wave.h"

namespace transom::emulator {

struct BufferDescriptor {
  BufferDescriptor(const Wave& wave, unsigned reg)
      : base(wave.scalar<u64>(reg) << 16 >> 16),
        stride(wave.scalars[reg + 1] >> 16 & 0x3fff),
        records(wave.scalars[reg + 2]),
        swizzled(wave.scalars[reg + 1] >> (wave.group->model->encoding >= Encoding::kGfx11 ? 30 : 31) != 0),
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

}  // namespace transom::emulator
