// Copies, fills and reductions of plain ranges of memory. Each is done at once by the thread that starts it.
#include "ptx-jit/lower/async.h"
#include "ptx-jit/lower/device_library.h"
#include "ptx-jit/lower/ordering.h"

namespace transom::jit::lower {
namespace {

using abi::ElementType;

constexpr unsigned kBulkStep = 16;

Space source_space(const Context& c) {
  return c.operation().space == Space::kShared && c.has("global") ? Space::kGlobal : Space::kShared;
}

// Bit i of the mask says whether byte i of every 16 is copied.
void copy_masked(Context& c, llvm::Value* to, llvm::Value* from, const Expr& bytes) {
  const Expr mask = c.source(c.operand_count() - 1, ptx::bits_type(16)).resize(32);
  c.repeat(bytes, 1, [&](const Expr& position) {
    c.when((mask >> (position & 15) & 1) != 0, [&] {
      llvm::Value* byte = c.builder().CreateLoad(c.builder().getInt8Ty(), c.offset(from, position));
      c.builder().CreateStore(byte, c.offset(to, position));
    });
  });
}

void lower_bulk_copy(Context& c) {
  llvm::Value* to = c.address(0);
  llvm::Value* from = c.address(1, source_space(c));
  const Expr bytes = c.source(2, ptx::kU32);
  if (c.has("cp_mask")) return copy_masked(c, to, from, bytes);
  for_destination_block(c, 4, [&] {
    copy_in_steps(c, to, from, bytes, kBulkStep);
    if (!c.has("bulk_group")) complete_bytes(c, c.address(3), bytes);
  });
}

ElementType reduced_type(const Context& c) {
  const ptx::Type type = c.type();
  const bool is_wide = type.bits() == 64;
  if (type.is_signed()) return is_wide ? ElementType::kS64 : ElementType::kS32;
  if (type.is_integer()) return is_wide ? ElementType::kU64 : ElementType::kU32;
  if (type.bits() == 16) return type == ptx::kF16 ? ElementType::kF16 : ElementType::kBf16;
  return is_wide ? ElementType::kF64 : ElementType::kFlushedF32;
}

void reduce(Context& c, llvm::Value* target, const Expr& value) {
  llvm::IRBuilderBase& builder = c.builder();
  if (c.type() == ptx::kBf16) c.kernel().keep_subnormals();
  const Expr generic =
      target->getType()->getPointerAddressSpace() == llvm::AMDGPUAS::LOCAL_ADDRESS
          ? generic_pointer(
                c, c.to_generic(Space::kShared, c.wrap(builder.CreatePtrToInt(target, builder.getInt32Ty()))))
          : c.wrap(builder.CreateAddrSpaceCast(target, builder.getPtrTy()));
  call_library(c, "transom.reduce", builder.getVoidTy(),
               {generic, value.as_unsigned().resize(64), c.u32(static_cast<uint32_t>(reduced_type(c))),
                c.u32(static_cast<uint32_t>(reduction_of(c)))});
}

void lower_bulk_reduction(Context& c) {
  llvm::Value* to = c.address(0);
  llvm::Value* from = c.address(1, Space::kShared);
  const Expr bytes = c.source(2, ptx::kU32);
  c.repeat(bytes, c.type().bytes(), [&](const Expr& position) {
    llvm::Type* type = c.builder().getIntNTy(c.type().bits());
    reduce(c, c.offset(to, position), c.wrap(c.builder().CreateLoad(type, c.offset(from, position))));
  });
  if (!c.has("bulk_group")) complete_bytes(c, c.address(3), bytes);
}

void lower_bulk_fill(Context& c) {
  if (c.immediate(2) != 0) c.invalid(c.operand(2), "must be 0");
  llvm::Value* to = c.address(0);
  c.repeat(c.source(1, ptx::kU32), 8,
           [&](const Expr& position) { c.builder().CreateStore(c.u64(0).ir(), c.offset(to, position)); });
}

// st.async and red.async either tell an mbarrier, or are releases.
void lower_single_access(Context& c) {
  llvm::Value* target = c.address(0);
  const Expr value = make_vector(c.sources(1, c.type(), c.operation().vector_length));
  const unsigned bytes = c.type().bytes() * c.operation().vector_length;
  const bool releases = c.has("release");
  const Ordering ordering = ordering_of(c, {llvm::AtomicOrdering::NotAtomic, Scope::kBlock});
  if (c.is("red")) {
    if (releases) emit_fence(c, ordering);
    reduce(c, target, value);
  } else {
    llvm::StoreInst* store = c.builder().CreateAlignedStore(value.ir(), target, llvm::Align(bytes));
    if (releases) store->setAtomic(ordering.strength, sync_scope(c, ordering.scope));
  }
  if (!releases) complete_bytes(c, c.address(2), c.u32(bytes));
}

constexpr std::string_view kToGlobal = "[to], [from], size{, policy}";
constexpr std::string_view kToShared = "[to], [from], size, [mbarrier]";

constexpr Form kBulkForms[] = {
    {"cp async bulk shared::cta|shared::cluster global $bytes {L2::cache_hint}",
     "[to], [from], size, [mbarrier]{, policy}", lower_bulk_copy},
    {"cp async bulk shared::cluster global $bytes multicast::cluster {L2::cache_hint}",
     "[to], [from], size, [mbarrier], blocks{, policy}", lower_bulk_copy},
    {"cp async bulk shared::cluster shared::cta $bytes", kToShared, lower_bulk_copy},
    {"cp async bulk global shared::cta bulk_group {L2::cache_hint}", kToGlobal, lower_bulk_copy},
    {"cp async bulk global shared::cta bulk_group {L2::cache_hint} cp_mask",
     "[to], [from], size{, policy}, mask", lower_bulk_copy},
    {"cp async bulk commit_group", "", lower_nothing},
    {"cp async bulk wait_group {read}", "n", lower_nothing},
    {"cp async bulk prefetch L2 global {L2::cache_hint}", "[a], size{, policy}", lower_nothing},
    {"cp reduce async bulk global shared::cta bulk_group {L2::cache_hint} add $words|f32|f64", kToGlobal,
     lower_bulk_reduction},
    {"cp reduce async bulk global shared::cta bulk_group {L2::cache_hint} add noftz f16|bf16", kToGlobal,
     lower_bulk_reduction},
    {"cp reduce async bulk global shared::cta bulk_group {L2::cache_hint} min|max $words|f16|bf16", kToGlobal,
     lower_bulk_reduction},
    {"cp reduce async bulk global shared::cta bulk_group {L2::cache_hint} inc|dec u32", kToGlobal,
     lower_bulk_reduction},
    {"cp reduce async bulk global shared::cta bulk_group {L2::cache_hint} $bool b32|b64", kToGlobal,
     lower_bulk_reduction},
    {"cp reduce async bulk shared::cluster shared::cta $bytes $reduction b32|u32|s32|u64", kToShared,
     lower_bulk_reduction},
    {"st bulk {weak} {shared::cta}", "[a], size, zero", lower_bulk_fill},
    {"st async {weak|cluster} {shared::cluster} $bytes {v2|v4} b32|b64|$words|f32|f64", "[a], b, [mbarrier]",
     lower_single_access},
    {"st async {mmio} release gpu|sys {global} b8|$bits|$byte|$int|f32|f64", "[a], b", lower_single_access},
    {"red async relaxed cluster {shared::cluster} {$bytes} $reduction b32|u32|s32|u64", "[a], b, [mbarrier]",
     lower_single_access},
    {"red async {mmio} release cluster|gpu|sys {global} add $words", "[a], b", lower_single_access},
};

}  // namespace

abi::Reduction reduction_of(const Context& c) {
  using enum abi::Reduction;
  constexpr std::pair<std::string_view, abi::Reduction> kReductions[] = {
      {"add", kAdd}, {"min", kMin}, {"max", kMax}, {"inc", kInc},
      {"dec", kDec}, {"and", kAnd}, {"or", kOr},   {"xor", kXor}};
  for (const auto& [name, reduction] : kReductions) {
    if (c.has(name)) return reduction;
  }
  return kNone;
}

Forms bulk_forms() { return kBulkForms; }

}  // namespace transom::jit::lower
