// The hardware has one barrier, for all waves of a block. That serves every PTX barrier without a thread
// count, whatever its number, as threads cannot wait at two of those at once.
//
// A barrier that some instruction gives a count is a word of LDS. From the low end: a bit for each warp that
// has arrived, 11 bits for their true predicates, 11 for those of the last phase, and the phase.
#include "ptx-jit/lower/barriers.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>

#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/lower/ordering.h"
#include "ptx-jit/lower/special_registers.h"

namespace transom::jit::lower {
namespace {

using llvm::AtomicOrdering;

constexpr uint32_t kNamedBarriers = 16;
constexpr unsigned kVoteBits = 11;
constexpr unsigned kVotesShift = 32;
constexpr unsigned kOutcomeShift = kVotesShift + kVoteBits;
constexpr unsigned kGenerationShift = kOutcomeShift + kVoteBits;

// The barriers are followed by that of the block's cluster, a mask of the warps that have exited, and a byte
// for each warp's threads.
constexpr uint32_t kClusterBarrierOffset = 8 * kNamedBarriers;
constexpr uint32_t kExitedWarpsOffset = kClusterBarrierOffset + 8;
constexpr uint32_t kExitedThreadsOffset = kExitedWarpsOffset + 8;
constexpr uint32_t kBarrierStateBytes = kExitedThreadsOffset + 32;

constexpr const char* kCountsAttribute = "transom-counts-arrivals";
// (number, has a count): whether the barrier with that number is in LDS.
constexpr const char* kInLdsPlaceholder = "transom.barrier_in_lds";

bool may_have_count(const ptx::Instruction& instruction) {
  const size_t others = instruction.opcode.find(".red") != std::string_view::npos ? 3 : 1;
  return instruction.opcode.starts_with("bar") && instruction.operands.size() > others;
}

bool needs_counting(const ptx::Instruction& instruction) {
  return may_have_count(instruction) || instruction.opcode.starts_with("barrier.cluster");
}

bool counts_arrivals(const Context& c) {
  return c.kernel().is_partial() || c.kernel().function(c.kernel().entry())->hasFnAttribute(kCountsAttribute);
}

llvm::Value* barrier_state(Context& c, const Term& offset) {
  return c.offset(reserve_barriers(c.kernel()), offset);
}

Expr block_threads(Context& c) { return block_size(c, 0) * block_size(c, 1) * block_size(c, 2); }
Expr own_warp(Context& c) { return flat_thread_index(c) >> 5; }

Expr read_state(Context& c, llvm::Value* place, unsigned bits) {
  llvm::LoadInst* load = c.builder().CreateLoad(c.builder().getIntNTy(bits), place);
  load->setAtomic(AtomicOrdering::Monotonic, sync_scope(c, Scope::kBlock));
  return c.wrap(load);
}

Expr replace_state(Context& c, llvm::Value* barrier, const Expr& before, const Expr& after) {
  llvm::Value* swap =
      c.builder().CreateAtomicCmpXchg(barrier, before.ir(), after.ir(), {}, AtomicOrdering::Monotonic,
                                      AtomicOrdering::Monotonic, sync_scope(c, Scope::kBlock));
  return c.wrap(c.builder().CreateExtractValue(swap, 1));
}

Expr next_phase(const Expr& state) {
  return ((state >> kGenerationShift) + 1) << kGenerationShift | state.field(kVotesShift, kVoteBits)
                                                                     << kOutcomeShift;
}

Expr threads_in(const Expr& warps) { return warps.resize(32).apply(intrinsic::ctpop) * 32; }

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
    const Expr before = read_state(c, barrier, 64);
    generation = before >> kGenerationShift;
    const Expr counted = (before | (c.u32(1) << own_warp(c)).resize(64)) + (votes.resize(64) << kVotesShift);
    return ~replace_state(c, barrier, before,
                          select(threads_in(counted) >= threads, next_phase(counted), counted));
  });
  return generation.resize(32);
}

// Returns the state in a later phase. A warp that waits also ends the phase if all the others have exited.
Expr await_next_phase(Context& c, llvm::Value* barrier, const Expr& generation) {
  Expr seen;
  loop_while(c, [&] {
    c.call(intrinsic::amdgcn_s_sleep, {c.u32(1)});
    const Expr exited = read_state(c, barrier_state(c, kExitedWarpsOffset), 32);
    seen = read_state(c, barrier, 64);
    const Expr is_pending = (seen >> kGenerationShift).resize(32) == generation;
    c.when(is_pending & (threads_in(seen.resize(32) | exited) >= block_threads(c)),
           [&] { replace_state(c, barrier, seen, next_phase(seen)); });
    return is_pending;
  });
  return seen;
}

// As on NVIDIA's GPUs, a warp arrives as a whole, and counts as 32 threads however many it has left.
// Returns the number of true votes, unless the warp only arrives.
Expr wait_in_lds(Context& c, llvm::Value* barrier, const Expr& count, const std::optional<Expr>& vote) {
  const auto in_warp = [&](const Expr& condition) {
    return emit_collective(c.builder(), Collective::kBallot, {c.u32(kAllLanes), condition});
  };
  const Expr threads = select(count != 0, count, block_threads(c));
  emit_fence(c, {AtomicOrdering::Release, Scope::kBlock});
  const Expr leader = in_warp(c.truth(true)).apply(intrinsic::cttz, {c.truth(true)});
  const Expr votes = vote ? in_warp(*vote).apply(intrinsic::ctpop) : c.u32(0);
  const Expr counted_in =
      c.choose(lane_in_warp(c) == leader, [&] { return count_warp(c, barrier, threads, votes); }, c.u32(0));
  if (c.has("arrive")) return c.u32(0);

  const Expr generation = emit_collective(c.builder(), Collective::kShuffleIndex,
                                          {c.u32(kAllLanes), counted_in, leader, c.u32(31)});
  const Expr seen = await_next_phase(c, barrier, generation);
  emit_fence(c, {AtomicOrdering::Acquire, Scope::kBlock});
  return seen.field(kOutcomeShift, kVoteBits).resize(32);
}

Expr wait_in_hardware(Context& c, const std::optional<Expr>& vote) {
  return vote ? emit_collective(c.builder(), Collective::kBlockCount,
                                {*vote, c.wrap(c.kernel().private_lds("bar.red", 4))})
              : emit_collective(c.builder(), Collective::kBlockBarrier);
}

// A count of zero means the whole block.
Expr wait_at_barrier(Context& c, size_t first_operand, const std::optional<Expr>& vote) {
  const Expr number = c.source(first_operand, ptx::kU32);
  const Expr count = may_have_count(c.instruction()) ? c.source(first_operand + 1, ptx::kU32) : c.u32(0);
  if (number.known().value_or(0) >= kNamedBarriers) {
    c.invalid(c.operand(first_operand), "must be a barrier from 0 to 15");
  }
  if (count.known().value_or(0) % 32 != 0)
    c.invalid(c.operand(first_operand + 1), "must be a multiple of 32");
  const bool has_count = count.known() != 0;
  if (!has_count && c.has("arrive")) c.invalid(c.operand(1), "must not be zero");
  if (!counts_arrivals(c)) return wait_in_hardware(c, vote);
  llvm::Value* barrier = barrier_state(c, (number & (kNamedBarriers - 1)) * 8);
  if (c.kernel().is_partial()) return wait_in_lds(c, barrier, count, vote);

  llvm::Type* truth = c.builder().getInt1Ty();
  const Expr is_in_lds = c.wrap(c.builder().CreateCall(
      c.kernel().module().getOrInsertFunction(kInLdsPlaceholder, truth, number.type(), truth),
      {number.ir(), c.truth(has_count).ir()}));
  const Expr votes = c.choose(is_in_lds, [&] { return wait_in_lds(c, barrier, count, vote); }, c.u32(0));
  return c.choose(~is_in_lds, [&] { return wait_in_hardware(c, vote); }, votes);
}

void lower_barrier(Context& c) { wait_at_barrier(c, 0, std::nullopt); }

void lower_barrier_reduction(Context& c) {
  const Expr predicate = c.source(c.operand_count() - 1, ptx::kPred);
  const Expr count = wait_at_barrier(c, 1, c.has("and") ? ~predicate : predicate);
  c.result(c.has("popc") ? count : c.has("and") ? count == 0 : count != 0);
}

// A cluster is one block, but arriving at its barrier must not wait.
void lower_cluster_arrive(Context& c) {
  wait_in_lds(c, barrier_state(c, kClusterBarrierOffset), c.u32(0), std::nullopt);
}

// The warp's bit stays set until the phase that it arrived in has ended.
void lower_cluster_wait(Context& c) {
  llvm::Value* barrier = barrier_state(c, kClusterBarrierOffset);
  emit_collective(c.builder(), Collective::kWarpBarrier, {c.u32(kAllLanes)});
  const Expr state = read_state(c, barrier, 64);
  c.when((state.resize(32) >> own_warp(c) & 1) != 0,
         [&] { await_next_phase(c, barrier, (state >> kGenerationShift).resize(32)); });
  emit_fence(c, {AtomicOrdering::Acquire, Scope::kBlock});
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
    {"barrier cluster arrive {release|relaxed} {aligned}", "", lower_cluster_arrive},
    {"barrier cluster wait {acquire} {aligned}", "", lower_cluster_wait},
    {"bar warp sync", "members", lower_warp_barrier},
};

}  // namespace

Forms barrier_forms() { return kBarrierForms; }

llvm::Value* reserve_barriers(Kernel& kernel) {
  return kernel.private_lds("named barriers", kBarrierStateBytes);
}

void start_barriers(Context& c) {
  const auto has_count = [&](const ptx::Function* function) {
    return llvm::any_of(c.kernel().program().body(*function).instructions, needs_counting);
  };
  if (!c.kernel().is_partial() && llvm::none_of(c.kernel().reach().functions, has_count)) return;
  c.function().addFnAttr(kCountsAttribute);
  c.builder().CreateMemSet(barrier_state(c, 0), c.builder().getInt8(0), kBarrierStateBytes, llvm::Align(16));
  emit_collective(c.builder(), Collective::kBlockBarrier);
}

void leave_barriers(Context& c) {
  if (!counts_arrivals(c)) return;
  const Ordering release{AtomicOrdering::Release, Scope::kBlock};
  const Expr warp = own_warp(c);
  const Expr shift = (warp & 3) * 8;
  const Expr counts =
      emit_atomic(c, llvm::AtomicRMWInst::Add, barrier_state(c, (warp & ~3) + kExitedThreadsOffset),
                  c.u32(1) << shift, release);
  c.when((counts >> shift & 0xff) + 1 == minimum(block_threads(c) - warp * 32, 32), [&] {
    emit_atomic(c, llvm::AtomicRMWInst::Or, barrier_state(c, kExitedWarpsOffset), c.u32(1) << warp, release);
  });
}

void settle_barriers(llvm::Module& module) {
  llvm::Function* placeholder = module.getFunction(kInLdsPlaceholder);
  if (placeholder == nullptr) return;
  // One unknown number without a count may be any other's, so then all barriers go to LDS.
  llvm::SmallSetVector<const llvm::Value*, 4> counted;
  bool has_unknown = false;
  for (const llvm::User* call : placeholder->users()) {
    const bool has_count = llvm::cast<llvm::ConstantInt>(call->getOperand(1))->isOne();
    if (has_count) counted.insert(call->getOperand(0));
    has_unknown |= !has_count && !llvm::isa<llvm::Constant>(call->getOperand(0));
  }
  const llvm::DataLayout& layout = module.getDataLayout();
  for (llvm::User* call : llvm::make_early_inc_range(placeholder->users())) {
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(0));
    const bool is_in_lds = llvm::any_of(counted, [&](const llvm::Value* other) {
      if (has_unknown || number == nullptr) return true;
      return number->isZero() ? !llvm::isKnownNonZero(other, layout)
                              : !llvm::isKnownNonEqual(other, number, layout);
    });
    call->replaceAllUsesWith(llvm::ConstantInt::getBool(module.getContext(), is_in_lds));
    llvm::cast<llvm::CallInst>(call)->eraseFromParent();
  }
  placeholder->eraseFromParent();
}

}  // namespace transom::jit::lower
