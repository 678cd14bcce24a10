// Barriers that the whole block, or lanes in lockstep, arrive at together.
#include "ptx-jit/lower/ordering.h"

namespace transom::jit::lower {
namespace {

using llvm::AtomicOrdering;

void synchronise_block(Context& c) {
  emit_fence(c, {AtomicOrdering::Release, Scope::kBlock});
  c.call(intrinsic::amdgcn_s_barrier);
  emit_fence(c, {AtomicOrdering::Acquire, Scope::kBlock});
}

void lower_barrier(Context& c) {
  if (c.operand_count() > 1) c.unsupported("a barrier with a thread count");
  synchronise_block(c);
}

// Threads count their true predicates in the low half of a word of LDS, and their false ones in the high
// half.
void lower_barrier_reduction(Context& c) {
  if (c.operand_count() > 3) c.unsupported("a barrier with a thread count");
  llvm::Value* tally = c.kernel().private_lds("bar.red", 4);
  c.builder().CreateStore(c.u32(0).ir(), tally);
  synchronise_block(c);
  emit_atomic(c, llvm::AtomicRMWInst::Add, tally, select(c.source(2, ptx::kPred), c.u32(1), 1 << 16),
              {AtomicOrdering::Monotonic, Scope::kBlock});
  synchronise_block(c);
  const Expr counts = c.wrap(c.builder().CreateLoad(c.builder().getInt32Ty(), tally));
  synchronise_block(c);
  c.result(c.has("popc") ? counts & 0xffff : c.has("and") ? (counts >> 16) == 0 : (counts & 0xffff) != 0);
}

void lower_warp_barrier(Context& c) {
  const llvm::SyncScope::ID wave = c.builder().getContext().getOrInsertSyncScopeID("wavefront");
  c.builder().CreateFence(AtomicOrdering::Release, wave);
  c.call(intrinsic::amdgcn_wave_barrier);
  c.builder().CreateFence(AtomicOrdering::Acquire, wave);
}

constexpr Form kBarrierForms[] = {
    {"bar {cta} sync", "a{, b}", lower_barrier},
    {"barrier {cta} sync {aligned}", "a{, b}", lower_barrier},
    {"bar {cta} red popc u32", "d, a{, b}, q", lower_barrier_reduction},
    {"bar {cta} red and|or pred", "p, a{, b}, q", lower_barrier_reduction},
    {"barrier {cta} red popc {aligned} u32", "d, a{, b}, q", lower_barrier_reduction},
    {"barrier {cta} red and|or {aligned} pred", "p, a{, b}, q", lower_barrier_reduction},
    {"bar warp sync", "members", lower_warp_barrier},
};

}  // namespace

Forms barrier_forms() { return kBarrierForms; }

}  // namespace transom::jit::lower
