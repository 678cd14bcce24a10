// Warp-level operations, in terms of the collectives that scheduling understands.
#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/lower/context.h"
#include "ptx-jit/lower/special_registers.h"

namespace transom::jit::lower {
namespace {

// The mask is the last operand of a .sync form. The older forms take whichever lanes are there.
Expr member_mask(Context& c) {
  return c.has("sync") ? c.source(c.operand_count() - 1, ptx::kU32)
                       : emit_collective(c.builder(), Collective::kActiveMask);
}

Expr among_mask(Context& c, Collective kind, const Expr& value) {
  return emit_collective(c.builder(), kind, {member_mask(c), value});
}

// Those that have not exited.
Expr running_in_mask(Context& c) { return among_mask(c, Collective::kBallot, c.truth(true)); }

void lower_shuffle(Context& c) {
  const Collective kind = c.has("up")     ? Collective::kShuffleUp
                          : c.has("down") ? Collective::kShuffleDown
                          : c.has("bfly") ? Collective::kShuffleButterfly
                                          : Collective::kShuffleIndex;
  const Expr b = c.source(2);
  const Expr control = c.source(3);
  const Expr value = emit_collective(c.builder(), kind, {member_mask(c), c.source(1), b, control});
  if (c.operand(0).kind != OperandKind::kPair) return c.result(value);
  c.result_pair(value, ShuffleSource(kind, lane_in_warp(c), b, control).is_in_range);
}

void lower_vote(Context& c) {
  const Expr vote = c.source(1, ptx::kPred);
  const Expr votes = among_mask(c, Collective::kBallot, c.has("all") ? ~vote : vote);
  c.result(c.has("ballot") ? votes
           : c.has("any")  ? votes != 0
           : c.has("all")  ? votes == 0
                           : (votes == 0) | (votes == running_in_mask(c)));
}

void lower_active_mask(Context& c) { c.result(member_mask(c)); }

void lower_match(Context& c) {
  const Expr same = among_mask(c, c.has("b64") ? Collective::kMatch64 : Collective::kMatch32, c.source(1));
  if (c.has("any")) return c.result(same);
  const Expr all_same = same == running_in_mask(c);
  c.result_pair(select(all_same, same, 0), all_same);
}

void lower_reduce(Context& c) {
  using enum Collective;
  const bool is_signed = c.type().is_signed();
  const Collective kind = c.has("min")   ? (is_signed ? kSignedMinimum : kUnsignedMinimum)
                          : c.has("max") ? (is_signed ? kSignedMaximum : kUnsignedMaximum)
                          : c.has("add") ? kAdd
                          : c.has("and") ? kAnd
                          : c.has("or")  ? kOr
                                         : kXor;
  c.result(among_mask(c, kind, c.source(1)));
}

void lower_elect(Context& c) {
  const Expr leader = running_in_mask(c).apply(intrinsic::cttz, {c.truth(false)});
  c.result_pair(leader, leader == lane_in_warp(c));
}

constexpr Form kWarpForms[] = {
    {"shfl sync up|down|bfly|idx b32", "d{|p}, a, b, c, membermask", lower_shuffle},
    {"shfl up|down|bfly|idx b32", "d{|p}, a, b, c", lower_shuffle},
    {"vote sync all|any|uni pred", "p, q, membermask", lower_vote},
    {"vote sync ballot b32", "d, q, membermask", lower_vote},
    {"vote all|any|uni pred", "p, q", lower_vote},
    {"vote ballot b32", "d, q", lower_vote},
    {"activemask b32", "d", lower_active_mask},
    {"match any sync b32|b64", "d, a, membermask", lower_match},
    {"match all sync b32|b64", "d{|p}, a, membermask", lower_match},
    {"redux sync add|min|max $word", "d, a, membermask", lower_reduce},
    {"redux sync $bool b32", "d, a, membermask", lower_reduce},
    {"elect sync", "d|p, membermask", lower_elect},
};

}  // namespace

Forms warp_forms() { return kWarpForms; }

}  // namespace transom::jit::lower
