// Finds which bytes each block of a small kernel may reach, so that the driver can tell when to fuse it:
//
//   i = 256 * block + thread            writes y: 0 to 1024, stride 1024, below 16000
//   if (i < 4000) y[i] = 0        =>
//
// A kernel has none unless it is only arithmetic, and plain accesses through its arguments.
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/origins.h"
#include "support/text.h"

namespace transom::jit::passes {
namespace {

using llvm::ConstantRange;

// Wide enough that nothing wraps round.
constexpr unsigned kBits = 192;

ConstantRange exactly(int64_t value) { return {llvm::APInt(kBits, value, true)}; }
ConstantRange below(uint64_t end) { return {llvm::APInt(kBits, 0), llvm::APInt(kBits, end)}; }

// A value, taken as signed, is the sum of an argument if it has `pointer`, `stride` for each block, and
// `rest`.
struct Linear {
  std::optional<uint32_t> pointer;
  llvm::APInt stride{kBits, 0};
  ConstantRange rest = exactly(0);
  ConstantRange whole = exactly(0);  // Without the argument, for any block.
};

// As it is at one access, where the branches that lead there may bound it.
class Decomposition {
 public:
  Decomposition(const Origins& origins, llvm::LazyValueInfo& bounds, llvm::Instruction& access)
      : origins_(origins), bounds_(bounds), access_(access) {}

  std::optional<Linear> of(llvm::Value* value, unsigned depth = 0) {
    constexpr unsigned kMaxDepth = 12;
    if (const auto offset = origins_.as_argument(value)) return Linear{offset};
    auto* operation = depth < kMaxDepth ? llvm::dyn_cast<llvm::Instruction>(value) : nullptr;
    std::optional<Linear> sum = operation != nullptr ? from_operands(*operation, depth + 1) : std::nullopt;
    if (sum && sum->pointer)
      return access_.getDataLayout().getTypeSizeInBits(value->getType()) == 64 ? sum : std::nullopt;
    if (!value->getType()->isIntegerTy() || value->getType()->getIntegerBitWidth() > 64) return std::nullopt;
    const ConstantRange known = range_of(value);
    if (!sum || sum->whole.getMinSignedBits() > value->getType()->getIntegerBitWidth())
      return Linear{.rest = known, .whole = known};
    sum->whole = sum->whole.intersectWith(known, ConstantRange::Signed);
    return sum;
  }

 private:
  // The first knows of branches, and the others of the block's shape.
  ConstantRange range_of(llvm::Value* value) {
    const llvm::KnownBits bits = llvm::computeKnownBits(value, access_.getDataLayout());
    return bounds_.getConstantRange(value, &access_, false)
        .intersectWith(llvm::computeConstantRange(value, true), ConstantRange::Signed)
        .intersectWith(ConstantRange::fromKnownBits(bits, true), ConstantRange::Signed)
        .signExtend(kBits);
  }

  std::optional<Linear> from_operands(llvm::Instruction& operation, unsigned depth) {
    using namespace llvm::PatternMatch;
    using namespace llvm::Intrinsic;
    const ID id = intrinsic_of(&operation);
    if (id == amdgcn_workgroup_id_x)
      return Linear{.stride = llvm::APInt(kBits, 1), .whole = below(Footprint::kMaxBlocks)};
    if (id == amdgcn_workgroup_id_y || id == amdgcn_workgroup_id_z) return Linear{};
    llvm::Value *left = nullptr, *right = nullptr;
    const llvm::APInt* number = nullptr;
    if (match(&operation,
              m_CombineOr(m_AddLike(m_Value(left), m_Value(right)), m_PtrAdd(m_Value(left), m_Value(right)))))
      return add(of(left, depth), of(right, depth));
    if (match(&operation, m_Sub(m_Value(left), m_Value(right))))
      return add(of(left, depth), scale(of(right, depth), llvm::APInt::getAllOnes(kBits)));
    if (match(&operation, m_Mul(m_Value(left), m_APInt(number))) && number->getBitWidth() <= 64)
      return scale(of(left, depth), number->sext(kBits));
    if (match(&operation, m_Shl(m_Value(left), m_APInt(number))) && number->ult(64))
      return scale(of(left, depth), llvm::APInt::getOneBitSet(kBits, number->getZExtValue()));
    if (llvm::isa<llvm::SExtInst, llvm::TruncInst, llvm::PtrToIntInst, llvm::AddrSpaceCastInst>(operation))
      return of(operation.getOperand(0), depth);
    if (!llvm::isa<llvm::ZExtInst, llvm::IntToPtrInst>(operation)) return std::nullopt;
    const auto narrow = of(operation.getOperand(0), depth);
    return narrow && (narrow->pointer || narrow->whole.isAllNonNegative()) ? narrow : std::nullopt;
  }

  static std::optional<Linear> add(const std::optional<Linear>& a, const std::optional<Linear>& b) {
    if (!a || !b || (a->pointer && b->pointer)) return std::nullopt;
    return Linear{a->pointer ? a->pointer : b->pointer, a->stride + b->stride, a->rest.add(b->rest),
                  a->whole.add(b->whole)};
  }

  static std::optional<Linear> scale(const std::optional<Linear>& a, const llvm::APInt& factor) {
    if (!a || a->pointer) return std::nullopt;
    return Linear{{}, a->stride * factor, a->rest.multiply(factor), a->whole.multiply(factor)};
  }

  const Origins& origins_;
  llvm::LazyValueInfo& bounds_;
  llvm::Instruction& access_;
};

// Empty if nothing is known of it.
std::vector<Footprint> footprints_of(llvm::Instruction& access, const Origins& origins,
                                     llvm::LazyValueInfo& bounds) {
  llvm::Value* address = llvm::getLoadStorePointerOperand(&access);
  const bool writes = llvm::isa<llvm::StoreInst>(access);
  const auto is_near = [](const ConstantRange& range) {
    return !range.isEmptySet() && range.getMinSignedBits() <= Footprint::kBits;
  };
  const auto sum = Decomposition(origins, bounds, access).of(address);
  if (!sum || !sum->pointer || !is_near(sum->rest) || !is_near(sum->whole) || !is_near(sum->stride) ||
      sum->stride.isNegative()) {
    std::vector<Footprint> unbounded;
    for (const uint32_t origin : origins.all_of(address)) unbounded.push_back({origin, writes});
    return unbounded;
  }
  const int64_t size = access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access));
  return {{.pointer = *sum->pointer,
           .writes = writes,
           .first = sum->rest.getSignedMin().getSExtValue(),
           .end = sum->rest.getSignedMax().getSExtValue() + size,
           .stride = sum->stride.getSExtValue(),
           .limit = sum->whole.getSignedMax().getSExtValue() + size}};
}

void include(std::vector<Footprint>& all, const Footprint& added) {
  const auto alike = std::ranges::find_if(all, [&](const Footprint& other) {
    return other.pointer == added.pointer && other.writes == added.writes && other.stride == added.stride;
  });
  if (alike == all.end()) return all.push_back(added);
  alike->first = std::min(alike->first, added.first);
  alike->end = std::max(alike->end, added.end);
  alike->limit = std::max(alike->limit, added.limit);
}

// A thread that has returned waits at the barrier before the next kernel, so there must be no other.
bool is_arithmetic(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr)
    return !instruction.mayReadOrWriteMemory() && !llvm::isa<llvm::AllocaInst>(instruction);
  if (const auto* statement = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()))
    return !statement->hasSideEffects();
  const auto* known = llvm::dyn_cast<llvm::IntrinsicInst>(call);
  return known != nullptr && !known->isConvergent() &&
         (known->doesNotAccessMemory() || known->isAssumeLikeIntrinsic());
}

// Constant memory is not, since the scalar cache would miss an earlier kernel's stores.
bool is_plain_access(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) && !instruction.isAtomic() &&
         !instruction.isVolatile() &&
         llvm::getLoadStoreAddressSpace(&instruction) == llvm::AMDGPUAS::GLOBAL_ADDRESS;
}

}  // namespace

std::vector<Footprint> find_footprints(llvm::Function& kernel) {
  constexpr unsigned kMaxInstructions = 2000;
  if (kernel.getInstructionCount() > kMaxInstructions) return {};
  llvm::SmallPtrSet<const llvm::Instruction*, 16> arguments;
  for (const ArgumentRead& read : argument_reads(kernel)) arguments.insert(read.load);
  const Origins origins(kernel);
  llvm::AssumptionCache assumptions(kernel);
  llvm::LazyValueInfo bounds(&assumptions, &kernel.getDataLayout());
  std::vector<Footprint> all;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (arguments.contains(&instruction) || is_arithmetic(instruction)) continue;
    if (!is_plain_access(instruction)) return {};
    const std::vector<Footprint> found = footprints_of(instruction, origins, bounds);
    if (found.empty()) return {};
    for (const Footprint& each : found) include(all, each);
  }
  std::string shown;
  for (const Footprint& each : all) {
    shown += text("{} {}: {} to {}, stride {}, below {}; ", each.writes ? "writes" : "reads", each.pointer,
                  each.first, each.end, each.stride, each.limit);
  }
  kernel.addFnAttr("transom-footprints", shown);  // For dumps.
  return all;
}

}  // namespace transom::jit::passes
