// Moves, loads, stores, addresses, cache hints and fences.
#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

// d is a, and e is b, as far as the opcode's type holds them.
Expected moved_value(const Point& x) { return (x.output == 'd' ? x.a : x.b).integer(); }
Expected swapped_value(const Point& x) { return (x.output == 'd' ? x.b : x.a).integer(); }

// The cell was full of ones, and a went to its second element.
Expected stored_among_ones(const Point& x) {
  const unsigned bits = x.a.type->bits;
  const Integer cell = ~(Integer{~x.a.bits & x.a.type->mask()} << bits);
  return x.output == 'd' ? cell : cell >> 64;
}

// What the module's tables hold at offset 8.
Expected table_contents(const Point& x) {
  uint64_t bits = 0;
  for (unsigned byte = 0; byte < 8; ++byte) bits |= uint64_t{0x80 + 3 * (8 + byte)} << 8 * byte;
  return extend(bits, x.type.bits, x.type.kind == Type::kSigned);
}

// Where kernel.cpp points generic_cell.
std::string_view generic_space(unsigned thread) {
  return thread % 3 == 0 ? "local" : (thread & 2) == 0 ? "global" : "shared";
}

Expected neighbours_value(const Point& x) { return x.rows[x.thread ^ 32][0]; }

constexpr std::string_view kSetCell = "st~.# [~_cell+8], a;";
constexpr std::string_view kGetCell = "ld~.# d, [~_cell+8];";
constexpr std::string_view kSetOnes = "mov.b64 w, -1; st~.v2.b64 [~_cell], {w, w};";
constexpr std::string_view kGetOnes = "ld~.v2.b64 {d, e}, [~_cell];";
constexpr std::string_view kSetGlobal = "st.global.b32 [global_cell], a;";
constexpr std::string_view kGetGlobal = "ld.global.b32 d, [global_cell];";

constexpr Case kMemoryCases[] = {
    {"mov.(pred|$bits|$int|f32|f64) d, a", "da:0", moved_value},
    {"mov.(v2.b32|v2.f64) {d, e}, {b, a}", "deab:0", swapped_value},
    {"mov.b64 d, {a, b}", "d:0 ab:b32", [](const Point& x) -> Expected { return x.b.bits << 32 | x.a.bits; }},
    {"mov.b32 d, {a, b}", "d:0 ab:b16", [](const Point& x) -> Expected { return x.b.bits << 16 | x.a.bits; }},
    {"mov.b64 d, {a, b, c, n}", "d:0 abcn:b16",
     [](const Point& x) -> Expected { return x.n.bits << 48 | x.c.bits << 32 | x.b.bits << 16 | x.a.bits; }},
    {"mov.b64 {d, e}, a", "de:b32 a:0", [](const Point& x) -> Expected { return x.a.bits >> 32 * x.field; }},
    {"mov.b32 {d, e}, a", "de:b16 a:0", [](const Point& x) -> Expected { return x.a.bits >> 16 * x.field; }},
    {"mov.b64 {_, d, _, e}, a", "de:b16 a:0",
     [](const Point& x) -> Expected { return x.a.bits >> (16 + 32 * x.field); }},
    {"mov.b128 {e, d}, pair", "deab:b64", swapped_value, ".reg .b128 pair; mov.b128 pair, {a, b};"},

    {"ld(|.global|.shared|.local).($data) d, [~_cell+8]", "da:0", moved_value, kSetCell},
    {"ld(|.global|.shared|.local).(u8|s8|u16|s16|$word) d, [~_cell+8]", "da:0/64", moved_value, kSetCell},
    {"ld(.weak|.global(.ca|.cg|.cs|.lu|.cv|.L1::evict_last|.L1::no_allocate|.L2::128B)|.shared::cta).b32 d, "
     "[~_cell+8]",
     "da:0", moved_value, kSetCell},
    {"ld(.volatile|(.relaxed|.acquire)($scope))(|.global|.shared).<s16|b32|f64> d, [~_item]", "da:0",
     moved_value, "st~.# [~_item], a;"},
    {"ld.mmio.relaxed.sys.global.b32 d, [~_cell+8]", "da:0", moved_value, kSetCell},
    {"ld.const.($data) d, [constant_bytes+8]", "d:0", table_contents},
    {"ld.global.nc.($data) d, [w+8]", "d:0", table_contents, "mov.u64 w, global_bytes;"},
    {"ldu.global.(s8|b32|f64) d, [global_bytes+8]", "d:0", table_contents},
    {"ld(|.global|.shared|.local).v2.(b16|f32|b64) {d, e}, [~_cell]", "deab:0", moved_value,
     "st~.v2.# [~_cell], {a, b};"},
    {"ld(|.global|.shared|.local).v4.(b16|f32) {x, e, y, d}, [~_cell]", "deabcn:0", moved_value,
     ".reg .# x, y; st~.v4.# [~_cell], {c, b, n, a};"},
    {"ld(|.global|.shared|.local).b128 pair, [~_cell]", "deab:b64", moved_value,
     ".reg .b128 pair; st~.v2.b64 [~_cell], {a, b};", "mov.b128 {d, e}, pair;"},
    {"ld(.param|.param::entry).u64 w, [scratch]", "d:b64", [](const Point&) -> Expected { return 0; }, "",
     "cvta.to.global.u64 w, w; sub.u64 d, w, global_base;"},

    {"st(|.global|.shared|.local).(b8|u8|s8) [~_cell+1], a", "de:b64 a:0", stored_among_ones, kSetOnes,
     kGetOnes},
    {"st(|.global|.shared|.local).(b16|u16|s16) [~_cell+2], a", "de:b64 a:0", stored_among_ones, kSetOnes,
     kGetOnes},
    {"st(|.global|.shared|.local).(b32|$word|f32) [~_cell+4], a", "de:b64 a:0", stored_among_ones, kSetOnes,
     kGetOnes},
    {"st(|.global|.shared|.local).(b64|u64|s64|f64) [~_cell+8], a", "de:b64 a:0", stored_among_ones, kSetOnes,
     kGetOnes},
    {"st(.weak|.global(.wb|.cg|.cs|.wt|.L1::evict_first)|.mmio.relaxed.sys.global).b32 [~_cell+8], a", "da:0",
     moved_value, "", kGetCell},
    {"st(.volatile|(.relaxed|.release)($scope))(|.global|.shared).<u16|b32|f64> [~_item], a", "da:0",
     moved_value, "", "ld~.# d, [~_item];"},
    {"st(|.global|.shared|.local).v4.u8 [~_cell], {a, b, c, n}", "d:b32 abcn:0",
     [](const Point& x) -> Expected { return x.n.bits << 24 | x.c.bits << 16 | x.b.bits << 8 | x.a.bits; },
     "", "ld~.b32 d, [~_cell];"},

    {"cvta.(global|shared|local).u64 w, ~_cell", "da:b32", moved_value, kSetCell, "ld.b32 d, [w+8];"},
    {"cvta.to.(global|shared|local).u64 v, w", "da:b32", moved_value, "cvta~.u64 w, ~_cell; st.b32 [w], a;",
     "ld~.b32 d, [v];"},
    {"cvta.const.u64 w, constant_bytes", "d:b64", table_contents, "", "ld.b64 d, [w+8];"},
    {"isspacep.(global|shared|local) d, generic_cell", "d:pred",
     [](const Point& x) -> Expected { return x.is(generic_space(x.thread)); }},
    // Addresses in shared memory also fit in 32 bits.
    {"ld.shared.b32 d, [t+8]", "da:0", moved_value,
     "st.shared.b32 [shared_cell+8], a; cvt.u32.u64 t, shared_cell;"},

    // Hints change no value, but for the line that `discard` names.
    {"(prefetch(|.global).(L1|L2)|prefetch.global.L2::evict_last|prefetchu.L1) [global_cell]", "da:b32",
     moved_value, kSetGlobal, kGetGlobal},
    {"(applypriority.global.L2::evict_normal|discard.global.L2) [spare_line], 128", "da:b32", moved_value,
     kSetGlobal, kGetGlobal},
    {"createpolicy.(fractional.L2::evict_last(.b64 w|.L2::evict_first.b64 w, 0.5)|cvt.L2.b64 w, v|"
     "range.global.L2::evict_last.b64 w, [global_cell], 16, 32)",
     "da:b32", moved_value, "mov.b64 v, 0x1000000000000000;",
     "st.global.L2::cache_hint.b32 [global_cell], a, w; ld.global.L2::cache_hint.b32 d, [global_cell], w;"},

    // A value passes to another warp across a fence. The emulated GPU has no caches, so what a fence orders
    // can be checked only in the generated assembly.
    {"(fence(|.sc|.acq_rel)($scope)|membar.(cta|gl|sys)|(fence|membar).proxy.alias|fence.proxy.async|"
     "fence.mbarrier_init.release.cluster)",
     "da:b32", neighbours_value, "bar.sync 0; st.global.b32 [global_cell], a;",
     "bar.sync 0; xor.b32 t, row, 32; sub.s32 t, t, row; mad.wide.s32 w, t, 32, global_cell; ld.global.b32 "
     "d, [w]; bar.sync 0;"},
};

}  // namespace

Cases memory_cases() { return kMemoryCases; }

}  // namespace transom::conformance
