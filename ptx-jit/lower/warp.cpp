// Warp-level operations, for lanes that arrive together. On 64-lane GPUs each stays within its half of the
// wave.
#include "ptx-jit/lower/context.h"
#include "ptx-jit/lower/special_registers.h"

namespace transom::jit::lower {
namespace {

Expr warp_ballot(Context& c, const Expr& condition) {
  const Expr votes =
      c.call(intrinsic::amdgcn_ballot, {condition}, {c.builder().getIntNTy(c.gpu().wave_size)});
  return c.gpu().wave_size == 32 ? votes : (votes >> (lane_in_wave(c) & 32).resize(64)).resize(32);
}

Expr read_warp_lane(Context& c, const Expr& value, const Expr& lane) {
  const Expr in_wave = c.gpu().wave_size == 32 ? lane : lane | (lane_in_wave(c) & 32);
  const auto word = [&](const Expr& bits) {
    return c.call(intrinsic::amdgcn_ds_bpermute, {in_wave << 2, bits});
  };
  if (value.bits() == 32) return value.with(word(value).ir());
  return word((value >> 32).resize(32)).resize(64) << 32 | word(value.resize(32)).resize(64);
}

// The member mask is the last operand of a .sync form. Lanes that have exited are not members.
Expr warp_members(Context& c) {
  const Expr active = warp_ballot(c, c.truth(true));
  return c.has("sync") ? active & c.source(c.operand_count() - 1, ptx::kU32) : active;
}

void lower_shuffle(Context& c) {
  const Expr lane = lane_in_warp(c).as_signed();
  const Expr operand = c.source(2) & 31;
  const Expr control = c.source(3);
  const Expr segment = control >> 8 & 31;
  const Expr first = lane & segment;
  const Expr bound = first | (control & 31 & ~segment);
  const Expr wanted = c.has("up")     ? lane - operand
                      : c.has("down") ? lane + operand
                      : c.has("bfly") ? lane ^ operand
                                      : first | (operand & ~segment);
  const Expr in_range = c.has("up") ? wanted >= bound : wanted <= bound;
  c.result_pair(read_warp_lane(c, c.source(1), select(in_range, wanted, lane)), in_range);
}

void lower_vote(Context& c) {
  const Expr members = warp_members(c);
  const Expr votes = warp_ballot(c, c.source(1, ptx::kPred)) & members;
  c.result(c.has("ballot") ? votes
           : c.has("any")  ? votes != 0
           : c.has("all")  ? votes == members
                           : (votes == 0) | (votes == members));
}

void lower_active_mask(Context& c) { c.result(warp_members(c)); }

// Folds the members' values of operand 1 into 32 bits.
Expr fold_members(Context& c, const Expr& initial,
                  llvm::function_ref<Expr(const Expr& total, const Expr& value, const Expr& lane)> step) {
  const Expr members = warp_members(c);
  const Expr value = c.source(1);
  Expr total = initial;
  for (uint32_t lane = 0; lane < 32; ++lane) {
    total = select((members & 1U << lane) != 0,
                   step(total, read_warp_lane(c, value, c.u32(lane)), c.u32(lane)), total);
  }
  return total;
}

void lower_match(Context& c) {
  const Expr own = c.source(1);
  const Expr same = fold_members(c, c.u32(0), [&](const Expr& total, const Expr& value, const Expr& lane) {
    return total | (value == own).resize(32) << lane;
  });
  if (c.has("any")) return c.result(same);
  const Expr all_same = same == warp_members(c);
  c.result_pair(select(all_same, same, 0), all_same);
}

void lower_reduce(Context& c) {
  const Expr initial = c.has("add") || c.has("xor") ? c.u32(0) : c.source(1);
  c.result(fold_members(c, initial, [&](const Expr& total, const Expr& value, const Expr& /*lane*/) {
    if (c.has("min") || c.has("max")) return c.has("min") ? minimum(value, total) : maximum(value, total);
    return c.has("add")   ? total + value
           : c.has("and") ? total & value
           : c.has("or")  ? total | value
                          : total ^ value;
  }));
}

void lower_elect(Context& c) {
  const Expr leader = warp_members(c).apply(intrinsic::cttz, {c.truth(false)});
  c.result_pair(leader, leader == lane_in_warp(c));
}

constexpr Form kWarpForms[] = {
    {"shfl sync up|down|bfly|idx b32", "d{|p}, a, b, c, members", lower_shuffle},
    {"shfl up|down|bfly|idx b32", "d{|p}, a, b, c", lower_shuffle},
    {"vote sync all|any|uni pred", "p, q, members", lower_vote},
    {"vote sync ballot b32", "d, q, members", lower_vote},
    {"vote all|any|uni pred", "p, q", lower_vote},
    {"vote ballot b32", "d, q", lower_vote},
    {"activemask b32", "d", lower_active_mask},
    {"match any sync b32|b64", "d, a, members", lower_match},
    {"match all sync b32|b64", "d{|p}, a, members", lower_match},
    {"redux sync add|min|max $word", "d, a, members", lower_reduce},
    {"redux sync $bool b32", "d, a, members", lower_reduce},
    {"elect sync", "d|p, members", lower_elect},
};

}  // namespace

Forms warp_forms() { return kWarpForms; }

}  // namespace transom::jit::lower
