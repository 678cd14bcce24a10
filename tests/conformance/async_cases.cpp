// Asynchronous copies and mbarrier. Each thread has a barrier of its own, in the second half of its shared
// cell.
#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

// The source holds a and b, and the destination held ones. A copy fills with zeros what it does not read.
Expected copied_bytes(const Point& x) {
  const unsigned size = x.is("ca") ? std::stoul(x.form.operands[2]) : 16;
  const unsigned read = x.is("ca") || x.is("cg") ? x.form.immediate : 16;
  uint64_t result = 0;
  for (unsigned byte = 0; byte < 8; ++byte) {
    const unsigned at = 8 * x.field + byte;
    const uint8_t source = (x.output == 'd' ? x.a : x.b).bits >> 8 * byte;
    result |= uint64_t{at < read ? source : at < size ? 0U : 0xffU} << 8 * byte;
  }
  return result;
}

// d is whether the phase was complete before its last arrival, and e whether it was afterwards.
Expected completes_last(const Point& x) { return x.output == 'e'; }

#define PREPARE_COPY                                                                                \
  "st.global.v2.b64 [global_cell], {a, b}; mov.b64 w, -1; st.shared.v2.b64 [shared_cell], {w, w}; " \
  "fence.proxy.async;"
#define START_COPY PREPARE_COPY "cp.async.cg.shared.global [shared_cell], [global_cell], 16;"
#define READ_COPY "ld.shared.v2.b64 {d, e}, [shared_cell];"
#define INIT_BARRIER(count) "mbarrier.init.shared.b64 [shared_cell+16], " #count ";"
#define ARRIVE "mbarrier.arrive.shared.b64 v, [shared_cell+16];"
#define TEST(result) "mbarrier.test_wait.parity.shared.b64 " #result ", [shared_cell+16], 0;"
#define END_BARRIER "mbarrier.inval.shared.b64 [shared_cell+16];"
#define AWAIT "again:" TEST(p) "@!p bra again;" END_BARRIER
#define START_BULK_STORE                                                                           \
  "mov.b64 w, -1; st.global.v2.b64 [global_cell], {w, w}; st.shared.v2.b64 [shared_cell], {a, b};" \
  "fence.proxy.async;"
#define BULK_STORE "cp.async.bulk.global.shared::cta.bulk_group [global_cell], [shared_cell], 16"
#define READ_BULK_STORE "cp.async.bulk.wait_group 0; ld.global.v2.b64 {d, e}, [global_cell];"

constexpr Case kAsyncCases[] = {
    {"cp.async.(ca.shared.global [shared_cell], [global_cell], (4|8|16|4, 1|8, 5|16, 0|16, 11)|"
     "cg.shared.global(|.L2::128B) [shared_cell], [global_cell], (16|16, 9))",
     "deab:b64", copied_bytes, PREPARE_COPY, "cp.async.wait_all;" READ_COPY},
    {"cp.async.wait_all", "deab:b64", copied_bytes, START_COPY, READ_COPY},
    {"cp.async.commit_group", "deab:b64", copied_bytes, START_COPY, "cp.async.wait_group 0;" READ_COPY},
    {"cp.async.wait_group 1", "deab:b64", copied_bytes,
     START_COPY "cp.async.commit_group; cp.async.commit_group;", READ_COPY},
    {"cp.async.mbarrier.arrive.shared.b64 [shared_cell+16]", "deab:b64", copied_bytes,
     INIT_BARRIER(1) START_COPY, ARRIVE AWAIT READ_COPY},
    {"cp.async.mbarrier.arrive.noinc.shared.b64 [shared_cell+16]", "deab:b64", copied_bytes,
     INIT_BARRIER(1) START_COPY, AWAIT READ_COPY},
    {"cp.async.bulk.shared::(cta|cluster).global.mbarrier::complete_tx::bytes [shared_cell], [global_cell], "
     "16, [shared_cell+16]",
     "deab:b64", copied_bytes,
     INIT_BARRIER(1) PREPARE_COPY "mbarrier.arrive.expect_tx.shared.b64 v, [shared_cell+16], 16;",
     AWAIT READ_COPY},
    {BULK_STORE, "deab:b64", copied_bytes, START_BULK_STORE, "cp.async.bulk.commit_group;" READ_BULK_STORE},
    {"cp.async.bulk.commit_group", "deab:b64", copied_bytes, START_BULK_STORE BULK_STORE ";",
     READ_BULK_STORE},
    {"cp.async.bulk.wait_group.read 0", "deab:b64", copied_bytes,
     START_BULK_STORE BULK_STORE "; cp.async.bulk.commit_group;",
     "st.shared.v2.b64 [shared_cell], {w, w};" READ_BULK_STORE},
    {"cp.async.bulk.prefetch.L2.global [global_cell], 16", "deab:b64", copied_bytes, START_COPY,
     "cp.async.wait_all;" READ_COPY},

    {"mbarrier.init.shared.b64 [shared_cell+16], 2", "de:pred", completes_last, "",
     ARRIVE TEST(d) ARRIVE TEST(e) END_BARRIER},
    {"mbarrier.inval.shared.b64 [shared_cell+16]", "de:pred", completes_last, INIT_BARRIER(1) ARRIVE,
     INIT_BARRIER(1) TEST(d) ARRIVE TEST(e) END_BARRIER},
    {"mbarrier.(arrive|arrive_drop)(|.release.cta).shared.b64 (v|_), [shared_cell+16]", "de:pred",
     completes_last, INIT_BARRIER(2), TEST(d) ARRIVE TEST(e) END_BARRIER},
    {"mbarrier.(arrive|arrive_drop)(|.noComplete).shared.b64 v, [shared_cell+16], 4", "de:pred",
     completes_last, INIT_BARRIER(5), TEST(d) ARRIVE TEST(e) END_BARRIER},
    // After the drop, one arrival completes the second phase too, and the parity is back where it started.
    {"mbarrier.arrive_drop.shared.b64 v, [shared_cell+16]", "de:pred", completes_last, INIT_BARRIER(2),
     ARRIVE TEST(e) ARRIVE TEST(d) END_BARRIER},
    {"mbarrier.expect_tx.shared.b64 [shared_cell+16], 24", "de:pred", completes_last, INIT_BARRIER(1),
     ARRIVE TEST(d) "mbarrier.complete_tx.shared.b64 [shared_cell+16], 24;" TEST(e) END_BARRIER},
    {"mbarrier.complete_tx.shared.b64 [shared_cell+16], 24", "de:pred", completes_last,
     INIT_BARRIER(1) "mbarrier.arrive.expect_tx.shared.b64 v, [shared_cell+16], 24;" TEST(d),
     TEST(e) END_BARRIER},
    {"mbarrier.(test_wait|try_wait)(.shared.b64 e, [shared_cell+16], v|.parity.shared.b64 e, "
     "[shared_cell+16], 0)",
     "de:pred", completes_last, INIT_BARRIER(1) TEST(d) ARRIVE, END_BARRIER},
    // The count from before the arrival.
    {"mbarrier.pending_count.b64 d, v", "d:u32", [](const Point&) -> Expected { return 7; },
     INIT_BARRIER(7) "mbarrier.arrive.noComplete.shared.b64 v, [shared_cell+16], 2;", END_BARRIER},
};

}  // namespace

Cases async_cases() { return kAsyncCases; }

}  // namespace transom::conformance
