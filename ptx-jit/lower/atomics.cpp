// Any pointer may be to fine-grained memory. Nothing here promises LLVM otherwise, so it uses a loop of
// compare-and-swap wherever the hardware's floating-point atomics would do nothing on such memory.
#include <llvm/Transforms/Utils/LowerAtomic.h>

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
  return c.builder().CreateAtomicCmpXchg(
      pointer, expected.ir(), desired.ir(), {}, ordering.strength,
      llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(ordering.strength), sync_scope(c, ordering.scope));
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
  llvm::Value* outcome = compare_and_swap(c, pointer, c.wrap(old), update(seen).as(word));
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

Expr update_element(Context& c, llvm::Value* pointer, const Expr& operand) {
  if (c.type().kind == ptx::Type::Kind::kBfloat) {
    return update_by_swapping(c, pointer, operand, [&](const Expr& old) {
      return round_to_bfloat(widen_bfloat(old) + widen_bfloat(operand));
    });
  }
  const Rmw::BinOp operation = atomic_operation(c);
  const Ordering ordering = atomic_ordering(c);
  // PCIe carries only add, exchange and compare-and-swap to the host's memory.
  const bool crosses_bus = ordering.scope == Scope::kSystem && c.operation().space != Space::kShared;
  const bool bus_lacks_it = crosses_bus && operation != Rmw::Add && operation != Rmw::Xchg;
  // LLVM 19 overlooks fine-grained memory when the operand is packed.
  const bool may_do_nothing =
      c.type().lanes == 2 && c.gpu().name == "gfx90a" && c.operation().space != Space::kShared;
  if (bus_lacks_it || may_do_nothing) {
    c.ignore_subnormals();
    return update_by_swapping(c, pointer, operand, [&](const Expr& old) {
      return c.wrap(llvm::buildAtomicRMWValue(operation, c.builder(), old.ir(), operand.ir()));
    });
  }
  return emit_atomic(c, operation, pointer, operand, ordering);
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
