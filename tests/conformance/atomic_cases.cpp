// What each atomic operation computes. Memory holds a beforehand; d is what it holds afterwards, and e is the
// instruction's own result.
#include <algorithm>
#include <cmath>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

// The Programming Guide: f32 flushes in global memory, and never in shared memory.
Expected atomic_float_sum(const Point& x, const Value& first, const Value& second, bool flushes) {
  const auto sum = [&](Real a, Real b) {
    return x.type.round(compute_for_rounding([](Real a, Real b, Real) { return a + b; }, a, b, 0, {}), {});
  };
  const Real exact = sum(first.real(), second.real());
  // The hardware's atomics pass on a NaN that is in memory already.
  if (std::isnan(first.real()) || (std::isnan(exact) && x.type.bits == 64)) return Expected::any_nan();
  const Real flushed = x.type.flush(sum(x.type.flush(first.real()), x.type.flush(second.real())));
  return x.type.encode(flushes ? flushed : exact);
}

Expected atomic_result(const Point& x) {
  if (x.output == 'e') return x.a.bits;
  if (x.type.kind == Type::kFloat) {
    const bool is_shared = x.is("shared") || x.is("shared::cta") || (!x.is("global") && (x.thread & 2) != 0);
    return atomic_float_sum(x, x.a, x.b, x.is("f32") && !is_shared);
  }
  const Integer old = x.a.integer(), b = x.b.integer();
  if (x.is("and")) return old & b;
  if (x.is("or")) return old | b;
  if (x.is("xor")) return old ^ b;
  if (x.is("add")) return old + b;
  if (x.is("min")) return std::min(old, b);
  if (x.is("max")) return std::max(old, b);
  if (x.is("inc")) return old >= b ? 0 : old + 1;
  if (x.is("dec")) return old == 0 || old > b ? b : old - 1;
  if (x.is("cas")) return old == b ? x.c.integer() : old;
  return b;
}

// Memory holds {a, b, a, b}, and {c, n, c, n} is added. The results are the first and the last element.
Expected vector_atomic_result(const Point& x) {
  return x.output == 'd' ? atomic_float_sum(x, x.a, x.c, true) : atomic_float_sum(x, x.b, x.n, true);
}

constexpr std::string_view kSetItem = "st~.# [~_item], a;";
constexpr std::string_view kGetItem = "ld~.# d, [~_item];";
constexpr std::string_view kSetVector = "st.global.v4.f32 [global_cell], {a, b, a, b};";

constexpr Case kAtomicCases[] = {
    {"atom<|.relaxed|.acquire|.release|.acq_rel><|$scope>(|.global|.shared).($reduction|exch.(b32|b64)) e, "
     "[~_item], b",
     "deab:0", atomic_result, kSetItem, kGetItem},
    {"atom<|.relaxed|.acquire|.release|.acq_rel><|$scope>(|.global|.shared).cas.($bits) e, [~_item], b, c",
     "deabc:0", atomic_result, kSetItem, kGetItem},
    {"red<|.relaxed|.release><|$scope>(|.global|.shared).($reduction) [~_item], b", "dab:0", atomic_result,
     kSetItem, kGetItem},
    // CUDA's headers build the 16-bit atomics that hardware lacks from loops like this.
    {"atom(|.global|.shared).cas.b16 seen, [~_item], old, sum", "dab:0",
     [](const Point& x) -> Expected { return x.a.bits + x.b.bits; },
     ".reg .b16 seen, old, sum; st~.# [~_item], a; mov.b16 seen, b; again: mov.b16 old, seen; add.u16 sum, "
     "old, b;",
     "setp.ne.b16 p, seen, old; @p bra again; ld~.# d, [~_item];"},
    // AMD's own floating-point atomics depend on the scope.
    {"atom($scope)(|.global|.shared::cta).add.(f32|f64|noftz.f16x2) e, [~_item], b", "deab:0", atomic_result,
     kSetItem, kGetItem},
    {"atom.global.add.L2::cache_hint.u32 e, [~_item], b, w", "deab:0", atomic_result,
     "createpolicy.fractional.L2::evict_last.b64 w; st~.# [~_item], a;", kGetItem},
    {"(atom.global.add.v2.f32 {d, e},|red.global.add.v2.f32) [global_cell], {c, n}", "deabcn:0",
     vector_atomic_result, kSetVector, "ld.global.v2.f32 {d, e}, [global_cell];"},
    {"(atom.global.add.v4.f32 {d, e, t, u},|red.global.add.v4.f32) [global_cell], {c, n, c, n}", "deabcn:0",
     vector_atomic_result, kSetVector, "ld.global.v4.f32 {d, t, u, e}, [global_cell];"},
};

}  // namespace

Cases atomic_cases() { return kAtomicCases; }

}  // namespace transom::conformance
