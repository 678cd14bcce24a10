// nvcc makes a loop over bytes of `memset` and `memcpy`. A wide loop goes before it, and leaves it the rest:
//
//   for (i = 0; i < n; ++i) p[i] = 0   =>   for (j = 0; j < n / 16; ++j) wide(p)[j] = 0
//                                           for (i = min(n / 16 * 16, n - 1); i < n; ++i) p[i] = 0
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "ptx-jit/ir/evolution.h"
#include "ptx-jit/ir/expr.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

constexpr unsigned kWideBytes = 16;

struct ByteLoop {
  llvm::BasicBlock* body = nullptr;
  llvm::BasicBlock* before = nullptr;
  llvm::StoreInst* store = nullptr;
  llvm::LoadInst* load = nullptr;  // Null if it fills.
  // As they are before the loop.
  llvm::Value* last_round = nullptr;
  llvm::Value* target = nullptr;
  llvm::Value* source = nullptr;
  llvm::SmallVector<std::pair<llvm::PHINode*, int64_t>> steps;
};

std::optional<ByteLoop> accesses_of(llvm::BasicBlock& block) {
  if (!llvm::is_contained(llvm::successors(&block), &block)) return std::nullopt;
  llvm::SmallVector<llvm::Instruction*> effects;
  for (llvm::Instruction& instruction : block) {
    if (instruction.mayReadOrWriteMemory() || llvm::isa<llvm::CallInst>(instruction))
      effects.push_back(&instruction);
  }
  if (effects.empty() || effects.size() > 2) return std::nullopt;
  auto* store = llvm::dyn_cast<llvm::StoreInst>(effects.back());
  if (store == nullptr || !store->isSimple() || !store->getValueOperand()->getType()->isIntegerTy(8))
    return std::nullopt;
  const auto* made = llvm::dyn_cast<llvm::Instruction>(store->getValueOperand());
  if (effects.size() == 1)
    return made != nullptr && made->getParent() == &block
               ? std::nullopt
               : std::optional(ByteLoop{.body = &block, .store = store});
  auto* load = llvm::dyn_cast<llvm::LoadInst>(effects[0]);
  if (load == nullptr || !load->isSimple() || load != made) return std::nullopt;
  return ByteLoop{.body = &block, .store = store, .load = load};
}

std::optional<int64_t> step_of(const llvm::SCEV* value, const llvm::BasicBlock* loop) {
  const auto* walk = llvm::dyn_cast<llvm::SCEVAddRecExpr>(value);
  if (walk == nullptr || walk->getLoop()->getHeader() != loop || !walk->isAffine()) return std::nullopt;
  const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(walk->getOperand(1));
  return step != nullptr ? step->getAPInt().trySExtValue() : std::nullopt;
}

// False unless every variable moves by a constant.
bool find_steps(ByteLoop& bytes, Evolution& evolution) {
  for (llvm::PHINode& phi : bytes.body->phis()) {
    const auto step =
        phi.getType()->isIntOrPtrTy() ? step_of(evolution.scalars.getSCEV(&phi), bytes.body) : std::nullopt;
    if (!step) return false;
    bytes.steps.emplace_back(&phi, *step);
  }
  return true;
}

// False unless the rounds can be counted, and the addresses move by one.
bool find_bounds(ByteLoop& bytes, Evolution& evolution) {
  const llvm::Loop* loop = evolution.loops.getLoopFor(bytes.body);
  if (loop == nullptr || loop->getNumBlocks() != 1 || loop->getLoopPredecessor() == nullptr) return false;
  bytes.before = loop->getLoopPredecessor();
  llvm::SCEVExpander expander(evolution.scalars, "");
  llvm::Instruction* site = bytes.before->getTerminator();
  const auto expand = [&](const llvm::SCEV* value) {
    return expander.isSafeToExpandAt(value, site) ? expander.expandCodeFor(value, nullptr, site) : nullptr;
  };
  const auto start_of = [&](llvm::Value* pointer) -> llvm::Value* {
    const llvm::SCEV* address = evolution.scalars.getSCEV(pointer);
    if (!step_of(address, bytes.body)) address = evolution.address_of(pointer);
    llvm::Value* start = step_of(address, bytes.body) == 1
                             ? expand(llvm::cast<llvm::SCEVAddRecExpr>(address)->getStart())
                             : nullptr;
    return start != nullptr ? llvm::IRBuilder(site).CreateBitOrPointerCast(start, pointer->getType())
                            : nullptr;
  };
  const llvm::SCEV* last_round = evolution.scalars.getBackedgeTakenCount(loop);
  if (llvm::isa<llvm::SCEVCouldNotCompute>(last_round)) return false;
  bytes.last_round = expand(last_round);
  bytes.target = start_of(bytes.store->getPointerOperand());
  bytes.source = bytes.load != nullptr ? start_of(bytes.load->getPointerOperand()) : bytes.target;
  return bytes.last_round != nullptr && bytes.target != nullptr && bytes.source != nullptr;
}

// A wide access is not aligned, so it could lie on both sides of the end of LDS.
bool may_span_spill(const ByteLoop& bytes) {
  const auto may_be_shared = [](const llvm::Instruction* access) {
    return access != nullptr &&
           llvm::is_contained({llvm::AMDGPUAS::FLAT_ADDRESS, llvm::AMDGPUAS::LOCAL_ADDRESS},
                              llvm::getLoadStoreAddressSpace(access));
  };
  return bytes.body->getParent()->hasFnAttribute(kSpillsShared) &&
         (may_be_shared(bytes.store) || may_be_shared(bytes.load));
}

// A copy to a place just after its source reads what it has written.
Expr may_be_wide(llvm::IRBuilder<>& builder, const ByteLoop& bytes) {
  const unsigned to = bytes.target->getType()->getPointerAddressSpace();
  const unsigned from = bytes.source->getType()->getPointerAddressSpace();
  const auto is_apart = [](unsigned space) {
    return space == llvm::AMDGPUAS::LOCAL_ADDRESS || space == llvm::AMDGPUAS::PRIVATE_ADDRESS;
  };
  if (bytes.load == nullptr || (to != from && to != 0 && from != 0 && (is_apart(to) || is_apart(from))))
    return {builder, builder.getTrue()};
  // An offset in shared or local memory is the low half of its generic address.
  const auto low_half = [&](llvm::Value* pointer) {
    return Expr(builder, builder.CreatePtrToInt(pointer, builder.getInt32Ty()));
  };
  return low_half(bytes.target) - low_half(bytes.source) >= kWideBytes;
}

void widen(const ByteLoop& bytes) {
  llvm::BasicBlock* start = llvm::SplitEdge(bytes.before, bytes.body);
  llvm::IRBuilder<> builder(start->getTerminator());
  const Expr last_round = Expr(builder, bytes.last_round).resize(64);
  const Expr done = select(may_be_wide(builder, bytes), (last_round + 1) & -int64_t{kWideBytes}, 0);
  const Expr skipped = minimum(done, last_round);
  for (const auto& [phi, step] : bytes.steps) {
    llvm::Value* first = phi->getIncomingValueForBlock(start);
    const Expr distance = skipped * step;
    phi->setIncomingValueForBlock(
        start, first->getType()->isPointerTy()
                   ? builder.CreatePtrAdd(first, distance.ir())
                   : builder.CreateAdd(first, distance.resize(first->getType()->getIntegerBitWidth()).ir()));
  }

  const Expr rounds = done / kWideBytes;
  llvm::Instruction* guarded =
      llvm::SplitBlockAndInsertIfThen((rounds != 0).ir(), start->getTerminator(), false);
  const auto [site, round] = llvm::SplitBlockAndInsertSimpleForLoop(rounds.ir(), guarded->getIterator());
  builder.SetInsertPoint(site);
  builder.SetCurrentDebugLocation(bytes.store->getDebugLoc());
  llvm::Value* offset = (rounds.with(round) * kWideBytes).ir();
  llvm::Type* type = llvm::FixedVectorType::get(builder.getInt32Ty(), kWideBytes / 4);
  llvm::Value* value =
      bytes.load != nullptr
          ? builder.CreateAlignedLoad(type, builder.CreatePtrAdd(bytes.source, offset), llvm::Align(1))
          : builder.CreateBitCast(builder.CreateVectorSplat(kWideBytes, bytes.store->getValueOperand()),
                                  type);
  builder.CreateAlignedStore(value, builder.CreatePtrAdd(bytes.target, offset), llvm::Align(1));
}

}  // namespace

void widen_byte_loops(llvm::Function& function) {
  std::vector<ByteLoop> loops;
  for (llvm::BasicBlock& block : function) {
    if (const auto bytes = accesses_of(block); bytes && !may_span_spill(*bytes)) loops.push_back(*bytes);
  }
  if (loops.empty()) return;
  {
    Evolution evolution(function);
    // In this order, since one loop's bounds may add a variable to another.
    for (const auto find : {find_bounds, find_steps})
      std::erase_if(loops, [&](ByteLoop& bytes) { return !find(bytes, evolution); });
  }
  for (const ByteLoop& bytes : loops) widen(bytes);
}

}  // namespace transom::jit::passes
