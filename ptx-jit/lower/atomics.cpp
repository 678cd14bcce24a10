// Any pointer may be to fine-grained memory, even across PCIe. Nothing here promises LLVM otherwise, so it
// uses a loop of compare-and-swap wherever the hardware's own atomic would do nothing on such memory.
#include "ptx-jit/lower/floats.h"
#include "ptx-jit/lower/ordering.h"

namespace transom::jit::lower {
namespace {

using Rmw = llvm::AtomicRMWInst;

Ordering atomic_ordering(const Context& c) {
  return ordering_of(c, {llvm::AtomicOrdering::Monotonic, Scope::kDevice});
}

llvm::Value* compare_and_swap(Context& c, llvm::Value* pointer, const Expr& expected, const Expr& desired) {
  const Ordering ordering = atomic_ordering(c);
  return outside_local_memory(
      c.builder().CreateAtomicCmpXchg(pointer, expected.ir(), desired.ir(), {}, ordering.strength,
                                      llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(ordering.strength),
                                      sync_scope(c, ordering.scope)));
}

// Some lane succeeds in every round, so lanes in lockstep cannot block one another here.
Expr update_by_swapping(Context& c, llvm::Value* pointer, const Expr& operand,
                        llvm::function_ref<Expr(const Expr&)> update) {
  llvm::IRBuilderBase& builder = c.builder();
  llvm::Type* word = builder.getIntNTy(operand.bits() * operand.lanes());
  llvm::LoadInst* first = builder.CreateLoad(word, pointer);
  first->setAtomic(llvm::AtomicOrdering::Monotonic, sync_scope(c, atomic_ordering(c).scope));
  llvm::BasicBlock* after = c.new_block();
  llvm::BasicBlock* loop = c.new_block();
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  llvm::PHINode* old = builder.CreatePHI(word, 2);
  old->addIncoming(first, first->getParent());
  const Expr seen = operand.with(old).as(operand.type());
  const Expr updated = update(seen).as(word);
  if (atomic_ordering(c).strength == llvm::AtomicOrdering::Monotonic) {
    // Many threads may add a zero, and need not take turns at it.
    llvm::BasicBlock* swap = c.new_block();
    builder.CreateCondBr((updated == c.wrap(old)).ir(), after, swap);
    builder.SetInsertPoint(swap);
  }
  llvm::Value* outcome = compare_and_swap(c, pointer, c.wrap(old), updated);
  old->addIncoming(builder.CreateExtractValue(outcome, 0), builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), after, loop);
  builder.SetInsertPoint(after);
  return seen;
}

Rmw::BinOp atomic_operation(const Context& c) {
  constexpr std::pair<std::string_view, Rmw::BinOp> kOperations[] = {
      {"and", Rmw::And},   {"or", Rmw::Or},        {"xor", Rmw::Xor},
      {"exch", Rmw::Xchg}, {"inc", Rmw::UIncWrap}, {"dec", Rmw::UDecWrap}};
  for (const auto& [name, operation] : kOperations) {
    if (c.has(name)) return operation;
  }
  if (c.has("min")) return c.type().is_signed() ? Rmw::Min : Rmw::UMin;
  if (c.has("max")) return c.type().is_signed() ? Rmw::Max : Rmw::UMax;
  return c.type().is_integer() ? Rmw::Add : Rmw::FAdd;
}

// Keeps subnormals whatever the wave's mode, by counting them in steps of the least one.
Expr unflushed_sum(const Expr& a, const Expr& b) {
  constexpr double kLeastSingle = 0x1p-149;
  const auto widened = [](const Expr& single) {
    const Expr steps = single.as_bits() & 0x7fffffff;
    const Expr magnitude =
        select(steps < 0x00800000, steps.to_float(64) * kLeastSingle, absolute(single).to_float(64));
    return select(single.as_bits().as_signed() < 0, -magnitude, magnitude);
  };
  const Expr sum = widened(a) + widened(b);
  const Expr steps =
      sum.with(sum.builder().CreateFPToUI((absolute(sum) / kLeastSingle).ir(), sum.builder().getInt32Ty()));
  const Expr sign = (sum.as_bits() >> 32).resize(32) & 0x80000000;
  return select(absolute(sum) < kLeastNormalSingle, (steps | sign).as_float(), sum.to_float(32));
}

// Whatever the kernel's other arithmetic does, NVIDIA's atomic flushes in global memory, and never in shared.
Expr exact_atomic_sum(Context& c, llvm::Value* pointer, const Expr& old, const Expr& operand) {
  if (operand.bits() == 16) return old + operand;
  const auto flushed_sum = [&] { return flush_now(flush_now(old) + flush_now(operand)); };
  if (c.operation().space == Space::kGlobal) return flushed_sum();
  const Expr unflushed = unflushed_sum(old, operand);
  if (c.operation().space == Space::kShared) return unflushed;
  const Expr address = c.wrap(c.builder().CreatePtrToInt(pointer, c.builder().getInt64Ty()));
  return select(c.is_in_space(Space::kShared, address), unflushed, flushed_sum());
}

// AMD's atomics differ from NVIDIA's, and from one another, in subnormals and NaNs. A finite operand that
// dwarfs every subnormal makes neither, so only the others need the loop.
Expr add_float(Context& c, llvm::Value* pointer, const Expr& operand) {
  constexpr uint32_t kLeastOrdinary = (127 - 100) << 23;
  constexpr uint32_t kInfinity = 0x7f800000;
  c.ignore_subnormals();
  const Expr lanes = operand.bits() == 32 ? (operand.as_bits() << 1) - (kLeastOrdinary << 1) <
                                                ((kInfinity - kLeastOrdinary) << 1)
                                          : operand.apply(intrinsic::is_fpclass, {c.u32(llvm::fcFinite)});
  const Expr is_ordinary = lanes.lane(0) & lanes.lane(lanes.lanes() - 1);
  const Expr usual = c.choose(
      is_ordinary, [&] { return emit_atomic(c, Rmw::FAdd, pointer, operand, atomic_ordering(c)); }, operand);
  const auto sum = [&](const Expr& old) {
    return canonicalise_nan(exact_atomic_sum(c, pointer, old, operand));
  };
  return c.choose(~is_ordinary, [&] { return update_by_swapping(c, pointer, operand, sum); }, usual);
}

Expr update_element(Context& c, llvm::Value* pointer, const Expr& operand) {
  if (c.type().kind == ptx::Type::Kind::kBfloat) {
    return update_by_swapping(c, pointer, operand, [&](const Expr& old) {
      return round_to_bfloat(widen_bfloat(old) + widen_bfloat(operand));
    });
  }
  if (operand.is_float() && operand.bits() != 64) return add_float(c, pointer, mark_nan_ignored(operand));
  return emit_atomic(c, atomic_operation(c), pointer, operand, atomic_ordering(c));
}

llvm::Value* atomic_address(Context& c, size_t index) {
  llvm::Value* pointer = c.address(index);
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space == llvm::AMDGPUAS::CONSTANT_ADDRESS || space == llvm::AMDGPUAS::PRIVATE_ADDRESS) {
    c.invalid(c.operand(index), "must be in global or shared memory");
  }
  return pointer;
}

void lower_atomic(Context& c) {
  const size_t address = c.is("atom") ? 1 : 0;
  llvm::Value* pointer = atomic_address(c, address);
  llvm::SmallVector<Expr> old;
  for (const Expr& operand : c.sources(address + 1, c.type(), c.operation().vector_length)) {
    old.push_back(update_element(c, c.offset(pointer, old.size() * c.type().bytes()), operand));
  }
  if (c.is("atom")) c.results(old);
}

void lower_compare_and_swap(Context& c) {
  llvm::Value* outcome = compare_and_swap(c, atomic_address(c, 1), c.source(2), c.source(3));
  c.result(c.wrap(c.builder().CreateExtractValue(outcome, 0)));
}

void lower_fence(Context& c) {
  using enum llvm::AtomicOrdering;
  emit_fence(c, ordering_of(c, {c.is("membar") ? SequentiallyConsistent : AcquireRelease, Scope::kBlock}));
}

// Asynchronous copies are ordinary accesses here, but two mappings of a page have separate cache lines.
void lower_proxy_fence(Context& c) {
  emit_fence(c, {llvm::AtomicOrdering::AcquireRelease, c.has("alias") ? Scope::kSystem : Scope::kBlock});
}

constexpr Form kAtomicForms[] = {
    {"atom {$sem} {$scope} {global|$shared} $bool|exch {L2::cache_hint} b32|b64", "d, [a], b{, policy}",
     lower_atomic},
    {"atom {$sem} {$scope} {global|$shared} add|min|max {L2::cache_hint} $words", "d, [a], b{, policy}",
     lower_atomic},
    {"atom {$sem} {$scope} {global|$shared} inc|dec {L2::cache_hint} u32", "d, [a], b{, policy}",
     lower_atomic},
    {"atom {$sem} {$scope} {global|$shared} add {L2::cache_hint} f32|f64", "d, [a], b{, policy}",
     lower_atomic},
    {"atom {$sem} {$scope} {global|$shared} add noftz {L2::cache_hint} $half|$bfloat", "d, [a], b{, policy}",
     lower_atomic},
    {"atom {$sem} {$scope} {global} add {L2::cache_hint} v2|v4 f32", "d, [a], b{, policy}", lower_atomic},
    {"atom {$sem} {$scope} {global|$shared} cas $bits", "d, [a], b, c", lower_compare_and_swap},
    {"red {relaxed|release} {$scope} {global|$shared} $bool {L2::cache_hint} b32|b64", "[a], b{, policy}",
     lower_atomic},
    {"red {relaxed|release} {$scope} {global|$shared} add|min|max {L2::cache_hint} $words",
     "[a], b{, policy}", lower_atomic},
    {"red {relaxed|release} {$scope} {global|$shared} inc|dec {L2::cache_hint} u32", "[a], b{, policy}",
     lower_atomic},
    {"red {relaxed|release} {$scope} {global|$shared} add {L2::cache_hint} f32|f64", "[a], b{, policy}",
     lower_atomic},
    {"red {relaxed|release} {$scope} {global|$shared} add noftz {L2::cache_hint} $half|$bfloat",
     "[a], b{, policy}", lower_atomic},
    {"red {relaxed|release} {$scope} {global} add {L2::cache_hint} v2|v4 f32", "[a], b{, policy}",
     lower_atomic},
    {"fence {sc|acq_rel|acquire|release} $scope", "", lower_fence},
    {"fence mbarrier_init release cluster", "", lower_fence},
    {"fence proxy alias", "", lower_proxy_fence},
    {"fence proxy async {global|shared::cta|shared::cluster}", "", lower_proxy_fence},
    {"membar cta|gl|sys", "", lower_fence},
    {"membar proxy alias", "", lower_proxy_fence},
};

}  // namespace

Forms atomic_forms() { return kAtomicForms; }

}  // namespace transom::jit::lower
