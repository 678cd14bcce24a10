// Branches, calls, the stack, leaving a kernel, and special registers.
#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

Expected unchanged(const Point& x) { return x.a.bits; }
Expected always_true(const Point&) { return true; }
Expected chosen_by_predicate(const Point& x) {
  return (x.c.bits != 0) != (x.form.text[1] == '!') ? x.a.bits : x.b.bits;
}

Expected nested_rounds(const Point& x) {
  const bool leaves_at_once = x.form.operands[1] == "done";
  for (uint64_t total = 64;; total += 64) {
    for (uint64_t round = 0; round <= x.b.bits % 4; ++round) {
      if (++total >= x.a.bits % 256 && (leaves_at_once || round == x.b.bits % 4)) return total;
    }
  }
}

#define NESTED_LOOPS                                                                            \
  "mov.u32 d, 0; and.b32 u, a, 255; outer: add.u32 d, d, 64; and.b32 t, b, 3; st.volatile.u32 " \
  "[global_cell], d;"                                                                           \
  "inner: add.u32 d, d, 1; st.volatile.u32 [global_cell], d;"
constexpr std::string_view kSetArgument = ".param .b32 argument, result; st.param.b32 [argument], a;";
constexpr std::string_view kGetResult = "ld.param.b32 d, [result];";

constexpr Case kControlCases[] = {
    {"@(|!)c bra past", "dab:b32 c:pred", chosen_by_predicate, "mov.b32 d, a;", "mov.b32 d, b; past:"},
    {"@(|!)c mov.b32 d, a", "dab:b32 c:pred", chosen_by_predicate, "mov.b32 d, b;"},
    {"bra(|.uni) past", "dab:b32", unchanged, "mov.b32 d, a;", "mov.b32 d, b; past:"},
    {"@p bra again", "dab:u32", [](const Point& x) -> Expected { return x.a.bits * (x.b.bits % 8 + 1); },
     "mov.u32 d, 0; and.b32 t, b, 7; again: add.u32 d, d, a; sub.s32 t, t, 1; setp.ge.s32 p, t, 0;"},
    // Lanes leave the inner loop at different times, and what they last found there ends the outer one.
    {"@p bra outer", "dab:u32", nested_rounds,
     NESTED_LOOPS "setp.lt.u32 p, d, u; @p st.volatile.u32 [global_cell], d;"
                  "sub.s32 t, t, 1; setp.ge.s32 q, t, 0; @q bra inner;"},
    {"@p bra done", "dab:u32", nested_rounds, NESTED_LOOPS "setp.ge.u32 p, d, u;",
     "st.volatile.u32 [global_cell], t; sub.s32 t, t, 1; setp.ge.s32 q, t, 0; @q bra inner; bra outer; "
     "done:"},
    {"@p bra done", "dab:u32", nested_rounds, NESTED_LOOPS "setp.ge.u32 p, d, u;",
     "sub.s32 t, t, 1; setp.lt.s32 q, t, 0; @q bra outer; st.volatile.u32 [global_cell], t; bra inner; "
     "done:"},
    // A loop with two ways in, whose exit depends on the way taken.
    {"@p bra head", "dab:u32",
     [](const Point& x) -> Expected { return x.b.bits % 2 == 0 ? x.a.bits : 5 * x.a.bits + 1; },
     "mov.u32 d, a; and.b32 t, b, 1; setp.ne.u32 p, t, 0; mov.pred q, 1;",
     "side: mov.pred q, 0; head: @q bra body; bra done; body: mad.lo.u32 d, d, 5, 1; bra side; done:"},
    // A loop with two ways back. Some lanes take the first, while others wait with a predicate that it
    // changes.
    {"@p bra back", "dab:u32",
     [](const Point& x) -> Expected { return x.b.bits % 3 == 2 ? x.a.bits : 5 * x.a.bits + 1; },
     ".reg .pred third, spare; mov.u32 d, a; rem.u32 t, b, 3;"
     "setp.eq.u32 p, t, 0; setp.eq.u32 q, t, 1; setp.eq.u32 third, t, 2; top:",
     "@!q bra done; mad.lo.u32 d, d, 5, 1; st.volatile.u32 [global_cell], d;"
     "back: mov.pred spare, third; mov.pred third, q; mov.pred q, p; mov.pred p, spare; bra top; done:"},
    {"brx.idx t, targets", "dab:u32",
     [](const Point& x) -> Expected { return x.a.bits + std::array{1, 111, 11, 1}[x.b.bits % 4]; },
     "mov.u32 d, a; and.b32 t, b, 3; targets: .branchtargets third, first, second, third;",
     "first: add.u32 d, d, 100; second: add.u32 d, d, 10; third: add.u32 d, d, 1;"},
    {"call(|.uni) `d', difference, `a, b'", "dab:b32",
     [](const Point& x) -> Expected { return x.a.bits - x.b.bits; }},
    {"call(|.uni) `result', doubled, `argument'", "da:b32",
     [](const Point& x) -> Expected { return 2 * x.a.bits; }, kSetArgument, kGetResult},
    {"call `result', w, `argument', (prototype|targets)", "da:b32 b:pred",
     [](const Point& x) -> Expected { return x.b.bits != 0 ? 2 * x.a.bits : ~x.a.bits; },
     "prototype: .callprototype (.param .b32 _) _ (.param .b32 _); targets: .calltargets doubled, inverted;"
     "mov.u64 w, doubled; mov.u64 v, inverted; selp.b64 w, w, v, b;"
     ".param .b32 argument, result; st.param.b32 [argument], a;",
     kGetResult},

    // Two allocations of a size that varies must not overlap.
    {"alloca.u64 w, v(|, 16)", "dab:b32", unchanged, "and.b32 t, b, 24; add.u32 t, t, 8; cvt.u64.u32 v, t;",
     "st.local.b32 [w], a; alloca.u64 v, v; st.local.b32 [v], b; st.local.b32 [v+4], b; ld.local.b32 d, "
     "[w];"},
    // Without the restoring, these would need more than the stack has.
    {"stacksave.u64 v", "da:b32", unchanged, "mov.u32 t, 40; mov.b32 d, a; again:",
     "alloca.u64 w, 256; cvta.local.u64 w, w; st.volatile.b32 [w], d; ld.volatile.b32 d, [w]; "
     "stackrestore.u64 v;"
     "sub.u32 t, t, 1; setp.ne.u32 p, t, 0; @p bra again;"},
    {"stackrestore.u64 v", "da:b32", unchanged,
     "mov.u32 t, 40; mov.b32 d, a; stacksave.u64 v; again:"
     "alloca.u64 w, 256; cvta.local.u64 w, w; st.volatile.b32 [w], d; ld.volatile.b32 d, [w];",
     "sub.u32 t, t, 1; setp.ne.u32 p, t, 0; @p bra again;"},

    // These have no effect that a lone kernel can see.
    {"(nanosleep.u32 (20|t)|pmevent 1|pmevent.mask 3|griddepcontrol.(wait|launch_dependents))", "da:b32",
     unchanged, "and.b32 t, a, 63;", "mov.b32 d, a;"},
};

constexpr Case kLeavingCases[] = {
    {"@c (exit|ret)", "dab:b32 c:pred", chosen_by_predicate, "st.global.b32 [out], a;", "mov.b32 d, b;"},
};

constexpr Case kTrappingCases[] = {
    {"@p (trap|brkpt)", "da:b32", unchanged, "setp.eq.u32 p, row, 77;", "mov.b32 d, a;"},
};

Expected position(const Point& x) {
  const std::string& name = x.form.operands[1];
  const bool is_block = name.find("ctaid") != std::string::npos;
  const std::array<unsigned, 3> sizes = is_block ? kGrid : kBlock;
  const unsigned axis = name.back() - 'x';
  if (name[1] == 'n') return sizes[axis];
  unsigned index = is_block ? x.thread / kBlockThreads : x.thread % kBlockThreads;
  for (unsigned lower = 0; lower < axis; ++lower) index /= sizes[lower];
  return index % sizes[axis];
}

Expected lane_mask(const Point& x) {
  const std::string& name = x.form.operands[1];
  const uint32_t equal = 1U << x.thread % 32, lower = equal - 1, higher = ~(equal | lower);
  return (name.ends_with('t') ? 0 : equal) | (name[10] == 'l' ? lower : name[10] == 'g' ? higher : 0);
}

constexpr Case kSpecialRegisterCases[] = {
    {"mov.u32 d, %(tid|ntid|ctaid|nctaid).(x|y|z)", "d:0", position},
    {"mov.u16 d, %(tid|ntid).x", "d:0", position},
    {"cvt.u64.u32 d, %(tid|ctaid).y", "d:0", position},
    {"mov.u32 d, %laneid", "d:0", [](const Point& x) -> Expected { return x.thread % 32; }},
    {"mov.u32 d, %lanemask_(eq|le|lt|ge|gt)", "d:0", lane_mask},
    {"mov.u32 d, WARP_SZ", "d:0", [](const Point&) -> Expected { return 32; }},
    {"mov.u32 d, %dynamic_smem_size", "d:0", [](const Point&) -> Expected { return kDynamicSharedBytes; }},

    // PTX gives only rules for these.
    {"mov.u32 t, %warpid", "d:pred", always_true, "", "mov.u32 u, %nwarpid; setp.lt.u32 d, t, u;"},
    {"mov.u32 t, %smid", "d:pred", always_true, "", "mov.u32 u, %nsmid; setp.lt.u32 d, t, u;"},
    {"mov.u32 t, %total_smem_size", "d:pred", always_true, "",
     "mov.u32 u, %dynamic_smem_size; setp.ge.u32 d, t, u;"},
    {"mov.u64 w, %gridid", "d:pred", always_true, "",
     "st.global.b64 [global_cell], w; bar.sync 0; xor.b32 t, row, 32; sub.s32 t, t, row;"
     "mad.wide.s32 v, t, 32, global_cell; ld.global.b64 v, [v]; setp.eq.u64 d, v, w; bar.sync 0;"},
    // A clock that stood still would hang here.
    {"mov.u64 v, %clock64", "d:pred", always_true,
     "mov.u64 w, %clock64; again:", "setp.eq.u64 p, v, w; @p bra again; setp.gt.u64 d, v, w;"},
    {"mov.u64 v, %globaltimer", "d:pred", always_true,
     "mov.u64 w, %globaltimer; again:", "setp.eq.u64 p, v, w; @p bra again; setp.gt.u64 d, v, w;"},
    // Each half of a clock lies between those of the readings around it.
    {"mov.u32 t, %clock", "d:pred", always_true, "mov.u64 w, %clock64;",
     "mov.u64 v, %clock64; cvt.u32.u64 u, w; sub.u32 t, t, u; sub.u64 v, v, w; cvt.u64.u32 w, t; setp.le.u64 "
     "d, w, v;"},
    {"mov.u32 t, %globaltimer_lo", "d:pred", always_true, "mov.u64 w, %globaltimer;",
     "mov.u64 v, %globaltimer; cvt.u32.u64 u, w; sub.u32 t, t, u; sub.u64 v, v, w; cvt.u64.u32 w, t; "
     "setp.le.u64 d, w, v;"},
    {"mov.u32 t, %clock_hi", "d:pred", always_true, "mov.u64 w, %clock64;",
     "mov.b64 {_, u}, w; sub.u32 t, t, u; setp.le.u32 d, t, 1;"},
    {"mov.u32 t, %globaltimer_hi", "d:pred", always_true, "mov.u64 w, %globaltimer;",
     "mov.b64 {_, u}, w; sub.u32 t, t, u; setp.le.u32 d, t, 1;"},
};

}  // namespace

Cases control_cases() { return kControlCases; }
Cases leaving_cases() { return kLeavingCases; }
Cases trapping_cases() { return kTrappingCases; }
Cases special_register_cases() { return kSpecialRegisterCases; }

}  // namespace transom::conformance
