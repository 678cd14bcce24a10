// Bulk reductions, the rarer bulk copies, and the stores that tell an mbarrier. PTX wants the targets of some
// to be in another block of the cluster, but defines what they do to any target.
#include <cmath>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

// Memory holds a, and b is reduced into it.
Expected bulk_reduction(const Point& x) {
  if (x.type.kind != Type::kFloat) return reference_of(atomic_cases(), "red<")(x);
  if (!x.is("add")) return reference_of(float_cases(), "(min|max)")(x);
  const auto flushed = [&](Real value) { return x.is("f32") ? x.type.flush(value) : value; };
  const Real sum = compute_for_rounding([](Real a, Real b, Real) { return a + b; }, flushed(x.a.real()),
                                        flushed(x.b.real()), 0, {});
  return std::isnan(sum) ? Expected::any_nan() : x.type.encode(flushed(x.type.round(sum, {})));
}

Expected source_value(const Point& x) { return x.b.bits; }

// The target has a, and the source b. A shared target is the start of the thread's cell, whose last 8 bytes
// are the mbarrier, and its shared source is at w.
#define TO_GLOBAL(offset) \
  "st.global.# [global_cell+" #offset "], a; st.shared.# [shared_cell+" #offset "], b; fence.proxy.async;"
#define FROM_GLOBAL(offset) \
  "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; ld.global.# d, [global_cell+" #offset "];"
#define EXPECT_BYTES(bytes)                                                                 \
  ".shared .align 16 .b8 sources[3072]; mov.u64 w, sources; mad.wide.u32 w, thread, 16, w;" \
  "st.shared.# [w], b; st.global.# [global_cell], b; st.shared.# [shared_cell], a;"         \
  "mbarrier.init.shared.b64 [shared_cell+24], 1; fence.proxy.async;"                        \
  "mbarrier.arrive.expect_tx.shared::cluster.b64 _, [shared_cell+24], " #bytes ";"
#define AWAIT_BYTES                                                                    \
  "again: mbarrier.test_wait.parity.shared.b64 p, [shared_cell+24], 0; @!p bra again;" \
  "mbarrier.inval.shared.b64 [shared_cell+24]; ld.shared::cluster.# d, [shared_cell];"
#define BYTES ".mbarrier::complete_tx::bytes"
#define REDUCE_TO_GLOBAL(kinds) \
  "cp.reduce.async.bulk.global.shared::cta.bulk_group.(" kinds ") [global_cell], [shared_cell], 16"

constexpr Case kBulkCases[] = {
    {REDUCE_TO_GLOBAL("($logic).(b32|b64)|(inc|dec).u32|(min|max).($long)|add.($word|u64|f32|f64)"), "dab:0",
     bulk_reduction, TO_GLOBAL(8), FROM_GLOBAL(8)},
    {REDUCE_TO_GLOBAL("(add.noftz|min|max).(f16|bf16)"), "dab:0", bulk_reduction, TO_GLOBAL(14),
     FROM_GLOBAL(14)},
    {"cp.reduce.async.bulk.shared::cluster.shared::cta" BYTES
     ".(xor.b32|min.s32|add.u64) [shared_cell], [w], 16, "
     "[shared_cell+24]",
     "dab:0", bulk_reduction, EXPECT_BYTES(16), AWAIT_BYTES},
    {"red.async.relaxed.cluster.shared::cluster" BYTES
     ".(dec.u32|max.s32) [shared_cell], b, [shared_cell+24]",
     "dab:0", bulk_reduction, EXPECT_BYTES(4), AWAIT_BYTES},
    {"red.async.release.gpu.global.add.(u32|s64) [global_cell], b", "dab:0", bulk_reduction, TO_GLOBAL(0),
     FROM_GLOBAL(0)},
    {"st.async.shared::cluster" BYTES ".b64 [shared_cell], b, [shared_cell+24]", "dab:0", source_value,
     EXPECT_BYTES(8), AWAIT_BYTES},
    {"st.async.release.gpu.global.(b16|u32) [global_cell], b", "dab:0", source_value, TO_GLOBAL(0),
     FROM_GLOBAL(0)},
    {"cp.async.bulk.shared::cluster.shared::cta" BYTES " [shared_cell], [w], 16, [shared_cell+24]", "dab:b64",
     source_value, EXPECT_BYTES(16), AWAIT_BYTES},
    {"cp.async.bulk.shared::cluster.global" BYTES ".multicast::cluster [shared_cell], [global_cell], 16, "
     "[shared_cell+24], 1",
     "dab:b64", source_value, EXPECT_BYTES(16), AWAIT_BYTES},
    {"cp.async.bulk.global.shared::cta.bulk_group.cp_mask [global_cell], [shared_cell], 16, 0x4d00",
     "dab:b64",
     [](const Point& x) -> Expected { return x.a.bits ^ ((x.a.bits ^ x.b.bits) & 0x00ff0000ffff00ff); },
     TO_GLOBAL(8), FROM_GLOBAL(8)},
    {"st.bulk.weak.shared::cta [shared_cell], 16, 0", "dab:b64", [](const Point&) -> Expected { return 0; },
     TO_GLOBAL(8), "ld.shared.b64 d, [shared_cell+8];"},
    {"st.bulk.shared::cta [shared_cell], 8, 0", "dab:b64", source_value, TO_GLOBAL(8),
     "ld.shared.b64 d, [shared_cell+8];"},
};

}  // namespace

Cases bulk_cases() { return kBulkCases; }

}  // namespace transom::conformance
