// What warp and barrier instructions compute when every thread takes part.
#include <algorithm>
#include <bit>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

constexpr uint32_t kWholeWarp = 0xffffffff;

std::span<const Row> group_of(const Point& x, unsigned size) {
  return x.rows.subspan(x.thread / size * size, size);
}

Expected shuffled(const Point& x) {
  const int lane = x.thread % 32, b = x.b.bits % 32,
            clamp = x.form.operands[3] == "c" ? x.c.bits : std::stoi(x.form.operands[3], nullptr, 0);
  const int segment = clamp >> 8 & 31, limit = (lane & segment) | (clamp & 31 & ~segment);
  const int source = x.is("up")     ? lane - b
                     : x.is("down") ? lane + b
                     : x.is("bfly") ? lane ^ b
                                    : (lane & segment) | (b & ~segment);
  const bool is_in_range = x.is("up") ? source >= limit : source <= limit;
  return x.output == 'e' ? is_in_range : group_of(x, 32)[is_in_range ? source : lane][0];
}

// Threads vote for whether a is at least their b, which whole warps of the edge values agree on.
size_t count_votes(std::span<const Row> rows) {
  return std::ranges::count_if(rows, [](const Row& row) { return row[0] >= row[1]; });
}

Expected voted(const Point& x) {
  const bool is_block = !x.is("vote");
  const std::span<const Row> group = group_of(x, is_block ? kBlockThreads : 32);
  uint32_t ballot = 0;
  for (unsigned lane = 0; lane < 32; ++lane) ballot |= count_votes(group.subspan(lane, 1)) << lane;
  const bool is_negated = x.form.is_negated('p');
  const size_t count = is_negated ? group.size() - count_votes(group) : count_votes(group);
  if (x.is("ballot")) return is_negated ? ~ballot : ballot;
  if (x.is("popc")) return count;
  if (x.is("uni")) return count == 0 || count == group.size();
  return x.is("any") || x.is("or") ? count != 0 : count == group.size();
}

// On b, of which the edge values give runs.
Expected matched(const Point& x) {
  uint32_t mask = 0;
  for (unsigned lane = 0; lane < 32; ++lane) mask |= uint32_t{group_of(x, 32)[lane][1] == x.b.bits} << lane;
  return x.is("any") ? mask : mask == kWholeWarp ? kWholeWarp : 0;
}

Expected reduced(const Point& x) {
  const std::span<const Row> warp = group_of(x, 32);
  Integer total = Value{x.a.type, warp[0][0]}.integer();
  for (const Row& row : warp.subspan(1)) {
    const Integer next = Value{x.a.type, row[0]}.integer();
    total = x.is("add")   ? total + next
            : x.is("min") ? std::min(total, next)
            : x.is("max") ? std::max(total, next)
            : x.is("and") ? total & next
            : x.is("or")  ? total | next
                          : total ^ next;
  }
  return total;
}

constexpr std::string_view kSetVote = "setp.ge.u32 p, a, b;";
constexpr std::string_view kPublish = "bar.sync 0; st.shared.b32 [shared_cell], a;";

constexpr Case kCollectiveCases[] = {
    {"shfl.sync.(up|down|bfly|idx).b32 d|e, a, b, (0|31|0x1800|0x181f|0x1007), -1", "dab:0 e:pred", shuffled},
    {"shfl.sync.(up|down|bfly|idx).b32 d|e, a, b, c, -1", "dabc:0 e:pred", shuffled},
    {"vote.sync.(all|any|uni).pred d, (|!)p, -1", "d:0 ab:u32", voted, kSetVote},
    {"vote.sync.ballot.b32 d, (|!)p, -1", "d:0 ab:u32", voted, kSetVote},
    {"(bar|barrier).red.(and|or).pred d, 0, (|!)p", "d:0 ab:u32", voted, kSetVote},
    {"(bar|barrier).red.popc.u32 d, 0, (|!)p", "d:0 ab:u32", voted, kSetVote},
    {"match.any.sync.(b32|b64) d, b, -1", "d:b32 ab:0", matched},
    {"match.all.sync.(b32|b64) d|e, b, -1", "d:b32 e:pred ab:0", matched},
    {"redux.sync.((add|min|max).($word)|($logic).b32) d, a, -1", "da:0", reduced},
    {"activemask.b32 d", "d:0", [](const Point&) -> Expected { return kWholeWarp; }, "bar.warp.sync -1;"},
    // The ballot must have the leader's bit alone.
    {"elect.sync t|p, -1", "d:b32", [](const Point&) -> Expected { return 1; }, "",
     "vote.sync.ballot.b32 d, p, -1; mov.u32 u, %laneid; selp.b32 t, t, u, p; bfind.u32 u, d;"
     "shfl.sync.idx.b32 t, t, u, 31, -1; shf.r.wrap.b32 d, d, d, t;"},
    {"bar.warp.sync -1", "da:b32", [](const Point& x) -> Expected { return x.rows[x.thread ^ 1][0]; },
     kPublish,
     "xor.b32 t, thread, 1; sub.s32 t, t, thread; mad.wide.s32 w, t, 32, shared_cell; ld.shared.b32 d, [w];"},
    {"(bar(|.cta).sync|barrier(|.cta).sync(|.aligned)) 0", "da:b32",
     [](const Point& x) -> Expected {
       return group_of(x, kBlockThreads).rbegin()[x.thread % kBlockThreads][0];
     },
     kPublish, "mad.lo.s32 t, thread, -2, 191; mad.wide.s32 w, t, 32, shared_cell; ld.shared.b32 d, [w];"},
};
static_assert(kBlockThreads == 192, "The barriers' cases have this number.");

// The first half of the block only arrives, and the second waits for its values.
constexpr Case kArrivalCases[] = {
    {"@p (bar|barrier).arrive 1, 192", "da:b32",
     [](const Point& x) -> Expected { return group_of(x, kBlockThreads)[x.thread % (kBlockThreads / 2)][0]; },
     "st.shared.b32 [shared_cell], a; setp.lt.u32 p, thread, 96;",
     "@!p barrier.sync 1, 192; @!p sub.u64 shared_cell, shared_cell, 96 * 32; ld.shared.b32 d, "
     "[shared_cell];"},
};

// From before threads were scheduled independently.
constexpr Case kUnsynchronisedCases[] = {
    {"shfl.(up|down|bfly|idx).b32 d|e, a, b, c", "dabc:0 e:pred", shuffled},
    {"vote.((all|any|uni).pred|ballot.b32) d, p", "d:0 ab:u32", voted, kSetVote},
};

}  // namespace

Cases collective_cases() { return kCollectiveCases; }
Cases arrival_cases() { return kArrivalCases; }
Cases unsynchronised_cases() { return kUnsynchronisedCases; }

}  // namespace transom::conformance
