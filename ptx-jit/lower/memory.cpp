#include "ptx-jit/lower/ordering.h"

namespace transom::jit::lower {
namespace {

using llvm::AtomicOrdering;

constexpr unsigned kWidestAtomicBits = 64;

unsigned access_bits(const Context& c) { return c.type().bits() * c.operation().vector_length; }

llvm::Align access_alignment(const Context& c) { return llvm::Align(std::min(access_bits(c) / 8, 16U)); }

bool is_in_address_space(const llvm::Value* pointer, unsigned address_space) {
  return pointer->getType()->getPointerAddressSpace() == address_space;
}

// Programs use .cg, .cv and .wt to get past the caches that are not coherent, so these are relaxed accesses.
Ordering access_ordering(const Context& c, const llvm::Value* pointer) {
  if (is_in_address_space(pointer, llvm::AMDGPUAS::PRIVATE_ADDRESS) ||
      is_in_address_space(pointer, llvm::AMDGPUAS::CONSTANT_ADDRESS) || c.has("nc")) {
    return {AtomicOrdering::NotAtomic, Scope::kBlock};
  }
  if (c.has("cv") || c.has("wt")) return {AtomicOrdering::Monotonic, Scope::kSystem};
  return ordering_of(c,
                     {c.has("cg") ? AtomicOrdering::Monotonic : AtomicOrdering::NotAtomic, Scope::kDevice});
}

// An ordered access too wide to be atomic in LLVM is volatile instead, between fences. That keeps it a single
// instruction that bypasses the caches, as the look-back in CUB's scan needs.
template <class Access>
void qualify_access(Context& c, Access* access, Ordering ordering) {
  const bool is_ordered = ordering.strength != AtomicOrdering::NotAtomic;
  const bool is_atomic = is_ordered && access_bits(c) <= kWidestAtomicBits;
  if (is_atomic) access->setAtomic(ordering.strength, sync_scope(c, ordering.scope));
  const bool is_private = is_in_address_space(access->getPointerOperand(), llvm::AMDGPUAS::PRIVATE_ADDRESS);
  access->setVolatile((c.has("volatile") && !is_private) || c.has("mmio") || (is_ordered && !is_atomic));
  if (c.has("cs") && !is_private) {
    access->setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(access->getContext(), llvm::ConstantAsMetadata::get(c.builder().getInt32(1))));
  }
}

llvm::Type* access_type(Context& c, Ordering ordering, llvm::Type* natural) {
  const bool is_atomic =
      ordering.strength != AtomicOrdering::NotAtomic && access_bits(c) <= kWidestAtomicBits;
  return is_atomic ? c.builder().getIntNTy(access_bits(c)) : natural;
}

void lower_load(Context& c) {
  const unsigned length = c.operation().vector_length;
  llvm::Type* type = c.llvm_type(c.type());
  if (length > 1) type = llvm::FixedVectorType::get(type, length);
  llvm::Value* pointer = c.address(1);
  const Ordering ordering = access_ordering(c, pointer);
  llvm::LoadInst* load =
      c.builder().CreateAlignedLoad(access_type(c, ordering, type), pointer, access_alignment(c));
  qualify_access(c, load, ordering);
  if (c.has("nc") || c.is("ldu") || is_in_address_space(pointer, llvm::AMDGPUAS::CONSTANT_ADDRESS)) {
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
  }
  if (ordering.strength == AtomicOrdering::Acquire && !load->isAtomic()) emit_fence(c, ordering);

  const Expr loaded = c.wrap(load).as(type).as_signed(c.type().is_signed());
  llvm::SmallVector<Expr> elements;
  for (unsigned index = 0; index < length; ++index) elements.push_back(loaded.lane(index));
  c.results(elements);
}

void lower_store(Context& c) {
  llvm::Value* pointer = c.address(0);
  if (is_in_address_space(pointer, llvm::AMDGPUAS::CONSTANT_ADDRESS)) c.invalid(c.operand(0), "is read-only");
  const llvm::ArrayRef<ptx::Operand> parts = c.parts(1, c.operation().vector_length);
  if (llvm::any_of(parts, [](const ptx::Operand& part) { return part.kind == OperandKind::kSink; })) {
    c.unsupported("leaving out elements with '_'");
  }
  const Expr value = make_vector(c.sources(1, c.type(), parts.size()));
  const Ordering ordering = access_ordering(c, pointer);
  if (ordering.strength == AtomicOrdering::Release && access_bits(c) > kWidestAtomicBits)
    emit_fence(c, ordering);
  const Expr stored = value.as(access_type(c, ordering, value.type()));
  qualify_access(c, c.builder().CreateAlignedStore(stored.ir(), pointer, access_alignment(c)), ordering);
}

ptx::Type part_type(Context& c, const ptx::Operand& vector) {
  const size_t count = vector.parts.size();
  if (c.type().bits() % (8 * count) != 0) c.invalid(vector, "does not divide the type into whole bytes");
  return ptx::bits_type(c.type().bits() / count);
}

void lower_move(Context& c) {
  const ptx::Operand& to = c.operand(0);
  const ptx::Operand& from = c.operand(1);
  const Expr value = from.kind == OperandKind::kVector
                         ? make_vector(c.sources(1, part_type(c, from), from.parts.size()))
                         : c.source(1);
  if (to.kind != OperandKind::kVector) return c.result(value);
  const Expr parts = value.as(llvm::FixedVectorType::get(c.llvm_type(part_type(c, to)), to.parts.size()));
  for (const auto [index, part] : llvm::enumerate(to.parts)) c.write(part, parts.lane(index).as_unsigned());
}

void lower_vector_move(Context& c) {
  const unsigned length = c.operation().vector_length;
  if (c.operand(1).kind != OperandKind::kSpecial) return c.results(c.sources(1, c.type(), length));
  llvm::SmallVector<Expr> axes;
  for (ptx::Operand axis = c.operand(1); axes.size() < length;) {
    axis.selector = std::string_view("xyzw").substr(axes.size(), 1);
    axes.push_back(c.read(axis, c.type()));
  }
  c.results(axes);
}

void lower_convert_address(Context& c) {
  const Expr address = c.source(1).resize(64);
  const Space space = c.operation().space;
  c.result(
      (c.has("to") ? c.from_generic(space, address) : c.to_generic(space, address)).resize(c.type().bits()));
}

void lower_is_space(Context& c) { c.result(c.is_in_space(c.operation().space, c.source(1, ptx::kU64))); }

void lower_create_policy(Context& c) { c.result(c.u64(0)); }

constexpr Form kMemoryForms[] = {
    {"mov pred|b8|$bits|b128|$byte|$int|f32|f64", "d, a", lower_move},
    {"mov v2|v4 $bits|$int|f32|f64", "d, a", lower_vector_move},
    {"ld {weak} {const|global|local|param|param::entry|param::func|$shared} {ca|cg|cs|lu|cv} {$l1} {$l2} "
     "{L2::cache_hint} {$prefetch} {$vec} $data",
     "d, [a]{, policy}", lower_load},
    {"ld global nc {ca|cg|cs} {$l1} {$l2} {L2::cache_hint} {$prefetch} {$vec} $data", "d, [a]{, policy}",
     lower_load},
    {"ld volatile {global|local|$shared} {$prefetch} {$vec} $data", "d, [a]", lower_load},
    {"ld relaxed|acquire $scope {global|$shared} {$l1} {$l2} {L2::cache_hint} {$prefetch} {$vec} $data",
     "d, [a]{, policy}", lower_load},
    {"ld mmio relaxed sys {global} $data", "d, [a]", lower_load},
    {"ldu {global} {v2|v4} $data", "d, [a]", lower_load},
    {"st {weak} {global|local|param|param::func|$shared} {wb|cg|cs|wt} {$l1} {$l2} {L2::cache_hint} {$vec} "
     "$data",
     "[a], b{, policy}", lower_store},
    {"st volatile {global|local|$shared} {$vec} $data", "[a], b", lower_store},
    {"st relaxed|release $scope {global|$shared} {$l1} {$l2} {L2::cache_hint} {$vec} $data",
     "[a], b{, policy}", lower_store},
    {"st mmio relaxed sys {global} $data", "[a], b", lower_store},
    {"cvta {to} const|global|local|param|param::entry|$shared u64", "d, a", lower_convert_address},
    {"isspacep const|global|local|param|param::entry|$shared", "p, a", lower_is_space},
    // Hints about NVIDIA's caches change no result. A policy is opaque, and only other hints take it.
    {"prefetch {global|local} L1|L2|$l2", "[a]", lower_nothing},
    {"prefetchu L1", "[a]", lower_nothing},
    {"applypriority {global} L2::evict_normal", "[a], n", lower_nothing},
    {"discard {global} L2", "[a], n", lower_nothing},
    {"createpolicy range {global} $l2 {$l2} b64", "policy, [a], primary, total", lower_create_policy},
    {"createpolicy fractional $l2 {$l2} b64", "policy{, fraction}", lower_create_policy},
    {"createpolicy cvt L2 b64", "policy, property", lower_create_policy},
};

}  // namespace

Forms memory_forms() { return kMemoryForms; }

}  // namespace transom::jit::lower
