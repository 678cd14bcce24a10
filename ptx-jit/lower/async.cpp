// An asynchronous copy is done at once by the thread that starts it, so waiting for one takes nothing.
//
// An mbarrier is one 64-bit word: from the low end, 22 bits of outstanding bytes (signed), 20 of pending
// arrivals, 20 of expected arrivals, a spare, and the phase. Every operation is one atomic addition, and
// whoever brings the first two fields to zero starts the next phase with a second.
#include "ptx-jit/lower/async.h"

#include "ptx-jit/lower/ordering.h"

namespace transom::jit::lower {
namespace {

using llvm::AtomicOrdering;

constexpr unsigned kPendingShift = 22;
constexpr unsigned kExpectedShift = 42;
constexpr unsigned kPhaseShift = 63;
constexpr unsigned kCountBits = 20;

Expr count_source(Context& c, size_t index) { return c.source(index, ptx::kU32).resize(64); }

// Returns the state before the change.
Expr change_mbarrier(Context& c, llvm::Value* barrier, const Expr& change, AtomicOrdering strength) {
  const Expr before = emit_atomic(c, llvm::AtomicRMWInst::Add, barrier, change, {strength, Scope::kBlock});
  const Expr after = before + change;
  c.when(after.field(0, kExpectedShift) == 0, [&] {
    const Expr next_phase = (after.field(kExpectedShift, kCountBits) << kPendingShift) | 1ULL << kPhaseShift;
    emit_atomic(c, llvm::AtomicRMWInst::Add, barrier, next_phase, {AtomicOrdering::Monotonic, Scope::kBlock});
  });
  return before;
}

void lower_mbarrier_init(Context& c) {
  const Expr count = count_source(c, 1);
  c.builder().CreateStore((count << kPendingShift | count << kExpectedShift).ir(), c.address(0));
}

void lower_mbarrier_arrive(Context& c) {
  const bool expects_bytes = c.has("expect_tx");
  const Expr count = c.operand_count() == 3 && !expects_bytes ? count_source(c, 2) : c.u64(1);
  Expr change = -(count << kPendingShift);
  if (expects_bytes) change = change + count_source(c, 2);
  if (c.has("arrive_drop")) change = change - (count << kExpectedShift);
  c.result(change_mbarrier(c, c.address(1), change,
                           c.has("relaxed") ? AtomicOrdering::Monotonic : AtomicOrdering::Release));
}

void lower_mbarrier_bytes(Context& c) {
  const Expr bytes = count_source(c, 1);
  change_mbarrier(c, c.address(0), c.has("expect_tx") ? bytes : -bytes, AtomicOrdering::Monotonic);
}

void lower_mbarrier_test(Context& c) {
  const Expr phase = c.has("parity") ? count_source(c, 2) & 1 : c.source(2) >> kPhaseShift;
  llvm::LoadInst* state = c.builder().CreateLoad(c.builder().getInt64Ty(), c.address(1));
  state->setAtomic(c.has("relaxed") ? AtomicOrdering::Monotonic : AtomicOrdering::Acquire,
                   sync_scope(c, Scope::kBlock));
  c.result((c.wrap(state) >> kPhaseShift) != phase);
}

void lower_mbarrier_pending(Context& c) {
  c.result((c.source(1) + (1 << (kPendingShift - 1))).field(kPendingShift, kCountBits).resize(32));
}

// Without .noinc the count goes up and comes down again, but the copies must still be released.
void lower_copy_arrival(Context& c) {
  if (!c.has("noinc")) return emit_fence(c, {AtomicOrdering::Release, Scope::kBlock});
  change_mbarrier(c, c.address(0), -c.u64(1 << kPendingShift), AtomicOrdering::Release);
}

void lower_copy(Context& c) {
  llvm::Value* to = c.address(0, Space::kShared);
  llvm::Value* from = c.address(1, Space::kGlobal);
  const uint64_t size = c.immediate(2);
  if (size != 4 && size != 8 && size != 16) c.invalid(c.operand(2), "must be 4, 8 or 16");
  Expr available = c.u32(size);
  if (c.operand_count() - c.has("L2::cache_hint") > 3) {
    available = c.operand(3).type == ptx::kPred ? select(c.source(3, ptx::kPred), c.u32(0), size)
                                                : c.source(3, ptx::kU32);
  }
  llvm::Type* type = c.llvm_type({ptx::Type::Kind::kBits, 32, static_cast<uint8_t>(size / 4)});
  const auto load = [&] { return c.wrap(c.builder().CreateAlignedLoad(type, from, llvm::Align(size))); };
  const bool is_whole = available.known() == size;
  const Expr value =
      is_whole ? load() : c.choose(available >= size, load, c.wrap(llvm::Constant::getNullValue(type)));
  c.builder().CreateAlignedStore(value.ir(), to, llvm::Align(size));
  if (!is_whole) c.when(available - 1 < size - 1, [&] { copy_in_steps(c, to, from, available, 1); });
}

constexpr Form kAsyncForms[] = {
    {"cp async ca|cg $own_shared global {L2::cache_hint} {$prefetch}", "[to], [from], n{, size}{, policy}",
     lower_copy},
    {"cp async commit_group", "", lower_nothing},
    {"cp async wait_group", "n", lower_nothing},
    {"cp async wait_all", "", lower_nothing},
    {"cp async mbarrier arrive {noinc} {$own_shared} b64", "[a]", lower_copy_arrival},
    {"mbarrier init {$own_shared} b64", "[a], count", lower_mbarrier_init},
    {"mbarrier inval {$own_shared} b64", "[a]", lower_nothing},
    {"mbarrier arrive|arrive_drop {release|relaxed} {cta|cluster} {$shared} b64", "state, [a]{, count}",
     lower_mbarrier_arrive},
    {"mbarrier arrive|arrive_drop expect_tx|noComplete {release|relaxed} {cta|cluster} {$shared} b64",
     "state, [a], count", lower_mbarrier_arrive},
    {"mbarrier expect_tx|complete_tx {relaxed} {cta|cluster} {$shared} b64", "[a], count",
     lower_mbarrier_bytes},
    {"mbarrier test_wait|try_wait {parity} {acquire|relaxed} {cta|cluster} {$own_shared} b64",
     "p, [a], state{, time}", lower_mbarrier_test},
    {"mbarrier pending_count b64", "count, state", lower_mbarrier_pending},
};

}  // namespace

void copy_in_steps(Context& c, llvm::Value* to, llvm::Value* from, const Expr& bytes, unsigned step) {
  llvm::IRBuilderBase& builder = c.builder();
  llvm::Type* type =
      step == 1 ? builder.getInt8Ty() : c.llvm_type({ptx::Type::Kind::kBits, 32, uint8_t(step / 4)});
  c.repeat(bytes, step, [&](const Expr& position) {
    llvm::Value* part = builder.CreateAlignedLoad(type, c.offset(from, position), llvm::Align(step));
    builder.CreateAlignedStore(part, c.offset(to, position), llvm::Align(step));
  });
}

void complete_bytes(Context& c, llvm::Value* mbarrier, const Expr& bytes) {
  change_mbarrier(c, mbarrier, -bytes.resize(64), AtomicOrdering::Release);
}

void for_destination_block(Context& c, size_t mask_operand, llvm::function_ref<void()> copy) {
  if (!c.has("multicast::cluster")) return copy();
  c.when((c.source(mask_operand, ptx::bits_type(16)) & 1) != 0, copy);
}

Forms async_forms() { return kAsyncForms; }

}  // namespace transom::jit::lower
