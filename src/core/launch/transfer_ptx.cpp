#include "core/launch/transfer_ptx.h"

#include <tuple>

#include "support/text.h"

namespace transom::core {

// One kernel for every case, so that a first run compiles only one. Each axis has a grid-stride loop.
std::string transfer_ptx() {
  std::string loads;
  for (int offset = 0; const char* name : {"to", "to_pitch", "to_slice", "from", "from_pitch", "from_slice",
                                           "width", "height", "depth", "low", "unit"}) {
    loads += text(".reg .b64 {0}; ld.param.u64 {0}, [p+{1}];\n", name, offset);
    offset += 8;
  }
  std::string ids;
  for (const char axis : {'x', 'y', 'z'}) {
    ids += text(R"(.reg .b64 {0}, {0}_first, {0}_step;
  mov.u32 a, %ctaid.{0}; mov.u32 b, %ntid.{0}; mov.u32 c, %tid.{0}; mov.u32 d, %nctaid.{0};
  mad.lo.u32 a, a, b, c; cvt.u64.u32 {0}_first, a; mul.wide.u32 {0}_step, b, d;
)",
                axis);
  }
  std::string choices;
  std::string loops;
  for (const auto& [unit, type, value] : {std::tuple{16, "v2.u64", "{low, high}"},
                                          {8, "u64", "low"},
                                          {4, "u32", "low"},
                                          {2, "u16", "low"},
                                          {1, "u8", "low"}}) {
    choices += text("setp.eq.u64 more, unit, {0}; @more bra UNIT{0};\n", unit);
    loops += text(R"(UNIT{0}:
  add.u64 source, from_row, x; add.u64 target, to_row, x;
  @copies ld.global.{1} {2}, [source];
  st.global.{1} [target], {2};
  add.u64 x, x, x_step; setp.lt.u64 more, x, width; @more bra UNIT{0};
  bra NEXT_ROW;
)",
                  unit, type, value);
  }
  return text(R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry {}(.param .align 8 .b8 p[{}]) .maxntid 256 {{
  .reg .pred more, copies; .reg .b32 a, b, c, d; .reg .b64 high, to_row, from_row, source, target;
  {}{}
  mov.b64 high, low; setp.ne.u64 copies, from, 0;
  mul.lo.u64 x_first, x_first, unit; mul.lo.u64 x_step, x_step, unit;
  setp.lt.u64 more, x_first, width; setp.lt.and.u64 more, y_first, height, more; @!more ret;
  mov.b64 z, z_first;
SLICE:
  mov.b64 y, y_first;
ROW:
  mad.lo.u64 to_row, z, to_slice, to; mad.lo.u64 to_row, y, to_pitch, to_row;
  mad.lo.u64 from_row, z, from_slice, from; mad.lo.u64 from_row, y, from_pitch, from_row;
  mov.b64 x, x_first;
  {}{}
NEXT_ROW:
  add.u64 y, y, y_step; setp.lt.u64 more, y, height; @more bra ROW;
  add.u64 z, z, z_step; setp.lt.u64 more, z, depth; @more bra SLICE;
  ret;
}})",
              kTransferName, kTransferParameterBytes, loads, ids, choices, loops);
}

}  // namespace transom::core
