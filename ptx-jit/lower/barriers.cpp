// The hardware has one barrier, for all waves of a block. That serves every PTX barrier without a thread
// count, whatever its number, as threads cannot wait at two of those at once.
//
// A barrier with a count is a word of LDS with four fields of 16 bits. From the low end: the warps that have
// arrived, their true predicates, the true predicates of the last phase, and the phase.
#include <llvm/IR/Module.h>

#include "ptx-jit/lower/ordering.h"
#include "ptx-jit/lower/special_registers.h"
#include "ptx-jit/warps/collectives.h"

namespace transom::jit::lower {
namespace {

using llvm::AtomicOrdering;
using warps::Collective;
using warps::emit_collective;
using warps::kAllLanes;

constexpr uint32_t kNamedBarriers = 16;
constexpr unsigned kFieldBits = 16;
constexpr unsigned kVotesShift = 16;
constexpr unsigned kOutcomeShift = 32;
constexpr unsigned kGenerationShift = 48;

// LDS starts as junk, so the first use makes the kernel begin by clearing the barriers.
llvm::Value* named_barrier(Context& c, const Expr& number) {
  constexpr const char* kCleared = "transom-clears-barriers";
  llvm::Value* barriers = c.kernel().private_lds("named barriers", 8 * kNamedBarriers);
  llvm::Function* kernel = c.kernel().function(c.kernel().entry());
  if (!kernel->hasFnAttribute(kCleared)) {
    kernel->addFnAttr(kCleared);
    llvm::IRBuilder<> start(kernel->getEntryBlock().getTerminator());
    start.CreateMemSet(barriers, start.getInt8(0), 8 * kNamedBarriers, llvm::Align(16));
    emit_collective(start, Collective::kBlockBarrier);
  }
  return c.offset(barriers, (number & (kNamedBarriers - 1)) * 8);
}

Expr read_barrier(Context& c, llvm::Value* barrier) {
  llvm::LoadInst* load = c.builder().CreateLoad(c.builder().getInt64Ty(), barrier);
  load->setAtomic(AtomicOrdering::Monotonic, sync_scope(c, Scope::kBlock));
  return c.wrap(load);
}

// Emits `body`, which returns the condition for running it again.
void loop_while(Context& c, llvm::function_ref<Expr()> body) {
  llvm::BasicBlock* after = c.new_block();
  llvm::BasicBlock* loop = c.new_block();
  c.builder().CreateBr(loop);
  c.builder().SetInsertPoint(loop);
  const Expr again = body();
  c.builder().CreateCondBr(again.ir(), loop, after);
  c.builder().SetInsertPoint(after);
}

// Counts one warp, and returns the phase that it was counted in.
Expr count_warp(Context& c, llvm::Value* barrier, const Expr& threads, const Expr& votes) {
  Expr generation;
  loop_while(c, [&] {
    const Expr before = read_barrier(c, barrier);
    generation = before >> kGenerationShift;
    const Expr counted = before + 1 + (votes.resize(64) << kVotesShift);
    const Expr next = (generation + 1) << kGenerationShift | counted.field(kVotesShift, kFieldBits)
                                                                 << kOutcomeShift;
    const Expr after = select(counted.field(0, kFieldBits).resize(32) * 32 >= threads, next, counted);
    llvm::Value* swap =
        c.builder().CreateAtomicCmpXchg(barrier, before.ir(), after.ir(), {}, AtomicOrdering::Monotonic,
                                        AtomicOrdering::Monotonic, sync_scope(c, Scope::kBlock));
    return ~c.wrap(c.builder().CreateExtractValue(swap, 1));
  });
  return generation.resize(32);
}

// As on NVIDIA's GPUs, a warp arrives as a whole, and counts as 32 threads however many it has left.
// Returns the number of true votes, unless the warp only arrives.
Expr meet_at_named_barrier(Context& c, size_t first_operand, const std::optional<Expr>& vote) {
  const auto in_warp = [&](const Expr& condition) {
    return emit_collective(c.builder(), Collective::kBallot, {c.u32(kAllLanes), condition});
  };
  llvm::Value* barrier = named_barrier(c, c.source(first_operand, ptx::kU32));
  Expr threads = c.source(first_operand + 1, ptx::kU32);
  if (!threads.known()) {
    threads = select(threads != 0, threads, block_size(c, 0) * block_size(c, 1) * block_size(c, 2));
  }
  emit_fence(c, {AtomicOrdering::Release, Scope::kBlock});
  const Expr leader = in_warp(c.truth(true)).apply(intrinsic::cttz, {c.truth(true)});
  const Expr votes = vote ? in_warp(*vote).apply(intrinsic::ctpop) : c.u32(0);
  const Expr counted_in =
      c.choose(lane_in_warp(c) == leader, [&] { return count_warp(c, barrier, threads, votes); }, c.u32(0));
  if (c.has("arrive")) return c.u32(0);

  const Expr generation = emit_collective(c.builder(), Collective::kShuffleIndex,
                                          {c.u32(kAllLanes), counted_in, leader, c.u32(31)});
  Expr seen;
  loop_while(c, [&] {
    c.call(intrinsic::amdgcn_s_sleep, {c.u32(1)});
    seen = read_barrier(c, barrier);
    return (seen >> kGenerationShift).resize(32) == generation;
  });
  emit_fence(c, {AtomicOrdering::Acquire, Scope::kBlock});
  return seen.field(kOutcomeShift, kFieldBits).resize(32);
}

void check_barrier_operands(Context& c, size_t first_operand, bool has_count) {
  if (c.source(first_operand, ptx::kU32).known().value_or(0) >= kNamedBarriers) {
    c.invalid(c.operand(first_operand), "must be a barrier from 0 to 15");
  }
  if (has_count && c.source(first_operand + 1, ptx::kU32).known().value_or(0) % 32 != 0) {
    c.invalid(c.operand(first_operand + 1), "must be a multiple of 32");
  }
}

// A count of zero means the whole block.
bool has_thread_count(Context& c, size_t first_operand, bool is_written) {
  check_barrier_operands(c, first_operand, is_written);
  return is_written && c.source(first_operand + 1, ptx::kU32).known() != 0;
}

void lower_barrier(Context& c) {
  if (has_thread_count(c, 0, c.operand_count() == 2)) {
    meet_at_named_barrier(c, 0, std::nullopt);
  } else if (c.has("arrive")) {
    c.invalid(c.operand(1), "must not be zero");
  } else {
    emit_collective(c.builder(), Collective::kBlockBarrier);
  }
}

void lower_barrier_reduction(Context& c) {
  const Expr predicate = c.source(c.operand_count() - 1, ptx::kPred);
  const Expr vote = c.has("and") ? ~predicate : predicate;
  const Expr count = has_thread_count(c, 1, c.operand_count() == 4)
                         ? meet_at_named_barrier(c, 1, vote)
                         : emit_collective(c.builder(), Collective::kBlockCount,
                                           {vote, c.wrap(c.kernel().private_lds("bar.red", 4))});
  c.result(c.has("popc") ? count : c.has("and") ? count == 0 : count != 0);
}

void lower_warp_barrier(Context& c) {
  emit_collective(c.builder(), Collective::kWarpBarrier, {c.source(0, ptx::kU32)});
}

constexpr Form kBarrierForms[] = {
    {"bar {cta} sync", "a{, b}", lower_barrier},
    {"barrier {cta} sync {aligned}", "a{, b}", lower_barrier},
    {"bar {cta} arrive", "a, b", lower_barrier},
    {"barrier {cta} arrive {aligned}", "a, b", lower_barrier},
    {"bar {cta} red popc u32", "d, a{, b}, q", lower_barrier_reduction},
    {"bar {cta} red and|or pred", "p, a{, b}, q", lower_barrier_reduction},
    {"barrier {cta} red popc {aligned} u32", "d, a{, b}, q", lower_barrier_reduction},
    {"barrier {cta} red and|or {aligned} pred", "p, a{, b}, q", lower_barrier_reduction},
    {"bar warp sync", "members", lower_warp_barrier},
};

}  // namespace

Forms barrier_forms() { return kBarrierForms; }

}  // namespace transom::jit::lower
