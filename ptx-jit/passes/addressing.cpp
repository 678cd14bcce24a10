// nvcc computes each address in 64 bits, which takes an AMD GPU up to four vector instructions. An access can
// instead add a 32-bit offset to a uniform base itself, and failing that, one multiply-add does the work.
//
//   load (p + 4 * zext(threadIdx.x))   =>   load (p + zext(4 * threadIdx.x))      a 32-bit offset from p
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/IR/InstIterator.h>

#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/passes.h"
#include "ptx-jit/passes/regrouping.h"

namespace transom::jit::passes {
namespace {

using llvm::ConstantRange;
using llvm::Instruction;
using llvm::Value;
using namespace llvm::PatternMatch;

class Addressing {
 public:
  Addressing(llvm::Function& function, Variation& analyses, const Gpu& gpu)
      : function_(function),
        analyses_(analyses),
        uniformity_(analyses.lanes),
        evolution_(analyses.scalars),
        conditions_(&analyses.assumptions, &function.getDataLayout()),
        gpu_(gpu) {}

  void run() {
    std::vector<std::pair<llvm::Use*, Path>> near;
    std::vector<llvm::Use*> far;
    std::vector<Instruction*> scaled;
    for (Instruction& instruction : llvm::instructions(function_)) {
      if (instruction.getType()->isIntegerTy(64) && uniformity_.isDivergent(&instruction) &&
          match(&instruction, m_Shl(m_ZExtOrSExt(m_Value()), m_ConstantInt())))
        scaled.push_back(&instruction);
      llvm::Use* address = global_address_of(instruction);
      if (address == nullptr || !uniformity_.isDivergent(address->get())) continue;
      if (const auto path = short_path(*address, instruction)) {
        near.emplace_back(address, *path);
      } else {
        far.push_back(address);
      }
    }
    regroup_addresses(far, analyses_, gpu_);
    for (const auto& [address, path] : near) use_offset(*address, path);
    for (Instruction* shift : scaled) use_multiply_add(*shift);
  }

 private:
  struct Path {
    Value* base;  // Uniform.
    Value* end;
    ConstantRange range;  // Of the distance between them.
    int64_t beyond = 0;   // From the end to the access.
  };
  // The low 32 bits of a number, as a sum.
  struct Offset {
    Value* variable;
    uint32_t constant = 0;
  };

  ConstantRange range_of(Value* offset, Instruction& place) {
    ConstantRange anywhere = evolution_.getSignedRange(evolution_.getSCEV(offset));
    // Asking about the conditions that lead here is slow, and seldom helps with an unbounded value.
    if (anywhere.isAllNonNegative() || anywhere.getMinSignedBits() > 32) return anywhere;
    return anywhere.intersectWith(conditions_.getConstantRange(offset, &place, false));
  }

  // Which operand is the address that this one is computed from.
  std::optional<unsigned> address_operand(Instruction& step) {
    if (llvm::isa<llvm::IntToPtrInst, llvm::PtrToIntInst>(step)) {
      const bool keeps_bits = evolution_.getTypeSizeInBits(step.getOperand(0)->getType()) == 64;
      return keeps_bits ? std::optional(0U) : std::nullopt;
    }
    if (match(&step, m_PtrAdd(m_Value(), m_Value()))) return 0;
    if (step.getOpcode() == Instruction::Add)
      return evolution_.getSignedRange(evolution_.getSCEV(step.getOperand(0))).isFullSet() ? 0 : 1;
    auto* phi = llvm::dyn_cast<llvm::PHINode>(&step);
    if (phi == nullptr || phi->getNumIncomingValues() != 2) return std::nullopt;
    const auto* walk = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(phi));
    if (walk == nullptr || walk->getLoop()->getHeader() != phi->getParent()) return std::nullopt;
    const unsigned start = walk->getLoop()->contains(phi->getIncomingBlock(0)) ? 1 : 0;
    const bool has_plain_step =
        match(phi->getIncomingValue(1 - start), m_Add(m_Specific(phi), m_ConstantInt()));
    return has_plain_step ? std::optional(start) : std::nullopt;
  }

  // Follows an address back to a uniform one that is less than 4 GiB before it.
  std::optional<Path> trace(Value* end, Instruction& access) {
    constexpr int kMaxSteps = 64;
    Value* address = end;
    ConstantRange range(llvm::APInt(64, 0));
    for (int steps = 0; uniformity_.isDivergent(address); ++steps) {
      auto* step = llvm::dyn_cast<Instruction>(address);
      const auto operand = step != nullptr && steps < kMaxSteps ? address_operand(*step) : std::nullopt;
      if (!operand) return std::nullopt;
      address = step->getOperand(*operand);
      if (llvm::isa<llvm::PHINode>(step)) {
        range = range.add(evolution_.getSignedRange(
            evolution_.getMinusSCEV(evolution_.getSCEV(step), evolution_.getSCEV(address))));
      } else if (!step->isCast()) {
        range = range.add(range_of(step->getOperand(1 - *operand), access));
      }
      if (range.isFullSet()) return std::nullopt;
      address_operands_[step] = *operand;
    }
    return range.getActiveBits() <= 32 ? std::optional(Path{address, end, range}) : std::nullopt;
  }

  // An offset may take all 32 bits before a last constant is added, since an access has room for that too.
  std::optional<Path> short_path(Value* address, Instruction& access) {
    std::optional<Path> path = trace(address, access);
    Value* rest = nullptr;
    const llvm::APInt* last = nullptr;
    const auto sum =
        m_CombineOr(m_IntToPtr(m_Add(m_Value(rest), m_APInt(last))), m_PtrAdd(m_Value(rest), m_APInt(last)));
    if (path || !match(address, sum) || last->getBitWidth() != 64 ||
        !last->isSignedIntN(gpu_.global_offset_bits))
      return path;
    path = trace(rest, access);
    if (path) path->beyond = last->getSExtValue();
    return path;
  }

  Offset low_bits(Value* value, int depth = 0) {
    constexpr int kMaxDepth = 8;
    if (const auto found = low_bits_.find(value); found != low_bits_.end()) return found->second;
    llvm::IRBuilder<> builder(function_.getContext());
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value))
      return {builder.getInt32(0), static_cast<uint32_t>(constant->getZExtValue())};
    auto* instruction = llvm::dyn_cast<Instruction>(value);
    builder.SetInsertPoint(instruction != nullptr ? *instruction->getInsertionPointAfterDef()
                                                  : function_.getEntryBlock().getFirstInsertionPt());
    Value *a = nullptr, *b = nullptr;
    uint64_t factor = 0;
    Offset low{};
    if (depth < kMaxDepth && match(value, m_AddLike(m_Value(a), m_Value(b)))) {
      low = sum(builder, low_bits(a, depth + 1), low_bits(b, depth + 1));
    } else if (depth < kMaxDepth && match(value, m_CombineOr(m_Shl(m_Value(a), m_ConstantInt(factor)),
                                                             m_Mul(m_Value(a), m_ConstantInt(factor))))) {
      if (instruction->getOpcode() == Instruction::Shl) factor = factor < 32 ? 1U << factor : 0;
      const Offset unscaled = low_bits(a, depth + 1);
      low = {builder.CreateMul(unscaled.variable, builder.getInt32(factor)),
             static_cast<uint32_t>(unscaled.constant * factor)};
    } else if (match(value, m_ZExtOrSExt(m_Value(a))) && a->getType()->isIntegerTy(32)) {
      low = low_bits(a, depth);
    } else {
      low = {builder.CreateTrunc(value, builder.getInt32Ty())};
    }
    // Where no constant came out, the existing value serves.
    if (low.constant == 0 && value->getType()->isIntegerTy(32)) low = {value};
    return low_bits_[value] = low;
  }

  static Offset sum(llvm::IRBuilder<>& builder, const Offset& a, const Offset& b) {
    return {builder.CreateAdd(a.variable, b.variable), a.constant + b.constant};
  }

  // Of an address that `trace` has followed, from its base.
  Offset distance(Value* address) {
    llvm::IRBuilder<> builder(function_.getContext());
    const auto operand = address_operands_.find(address);
    if (operand == address_operands_.end()) return {builder.getInt32(0)};
    if (const auto found = distances_.find(address); found != distances_.end()) return found->second;
    auto* step = llvm::cast<Instruction>(address);
    const unsigned from = operand->second;
    Offset offset = distance(step->getOperand(from));
    builder.SetInsertPoint(step);
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(step)) {
      auto* next = llvm::cast<Instruction>(phi->getIncomingValue(1 - from));
      llvm::PHINode* walk = builder.CreatePHI(builder.getInt32Ty(), 2);
      builder.SetInsertPoint(next);
      walk->addIncoming(offset.variable, phi->getIncomingBlock(from));
      walk->addIncoming(builder.CreateAdd(walk, builder.CreateTrunc(next->getOperand(1), walk->getType())),
                        phi->getIncomingBlock(1 - from));
      offset.variable = walk;
    } else if (!step->isCast()) {
      offset = sum(builder, offset, low_bits(step->getOperand(1 - from)));
    }
    return distances_[address] = offset;
  }

  void use_offset(llvm::Use& address, const Path& path) {
    const Offset offset = distance(path.end);
    int64_t immediate = llvm::SignExtend64(offset.constant, gpu_.global_offset_bits);
    if (path.range.getSignedMin().slt(immediate) || path.range.getActiveBits() > kOffsetBits) immediate = 0;
    llvm::IRBuilder<> builder(llvm::cast<Instruction>(address.getUser()));
    Value* rest = builder.CreateAdd(offset.variable, builder.getInt32(offset.constant - immediate));
    Value* base = path.base->getType()->isPointerTy()
                      ? builder.CreateAddrSpaceCast(path.base, address->getType())
                      : builder.CreateIntToPtr(path.base, address->getType());
    address.set(builder.CreatePtrAdd(
        builder.CreatePtrAdd(
            base, builder.CreateZExt(hide_from_loops(builder, rest, analyses_.loops), builder.getInt64Ty())),
        builder.getInt64(immediate + path.beyond)));
  }

  void use_multiply_add(Instruction& shift) {
    auto* extension = llvm::cast<llvm::CastInst>(shift.getOperand(0));
    const uint64_t count = llvm::cast<llvm::ConstantInt>(shift.getOperand(1))->getZExtValue();
    if (!extension->getSrcTy()->isIntegerTy(32) || count > 30) return;
    for (llvm::Use& use : llvm::make_early_inc_range(shift.uses())) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      if (user->getOpcode() != Instruction::Add && !llvm::isa<llvm::GetElementPtrInst>(user)) continue;
      llvm::IRBuilder<> builder(user);
      use.set(emit_wide_product(builder, extension->getOperand(0), llvm::isa<llvm::SExtInst>(extension),
                                1U << count, analyses_.loops));
    }
  }

  llvm::Function& function_;
  Variation& analyses_;
  const llvm::UniformityInfo& uniformity_;
  llvm::ScalarEvolution& evolution_;
  llvm::LazyValueInfo conditions_;
  const Gpu& gpu_;
  llvm::DenseMap<const Value*, unsigned> address_operands_;
  llvm::DenseMap<const Value*, Offset> low_bits_;
  llvm::DenseMap<const Value*, Offset> distances_;
};

// The back end pairs reads of 8 bytes from shared memory, but a pair's offsets reach only 2 KiB. It would add
// the rest in every round of a loop, unless `freeze` hides that sum from it.
void hoist_far_shared_offsets(const llvm::Loop& loop) {
  constexpr uint64_t kReach = 2048;
  llvm::BasicBlock* before = loop.getLoopPredecessor();
  if (before == nullptr || !loop.isInnermost()) return;
  llvm::MapVector<std::pair<Value*, uint64_t>, llvm::SmallVector<std::pair<llvm::LoadInst*, uint64_t>>>
      windows;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load == nullptr || load->getPointerAddressSpace() != llvm::AMDGPUAS::LOCAL_ADDRESS ||
          load->getType()->getPrimitiveSizeInBits() != 64)
        continue;
      Value* base = load->getPointerOperand();
      uint64_t offset = 0;
      for (Value* inner = nullptr;; base = inner) {
        uint64_t step = 0;
        if (!match(base, m_IntToPtr(m_Value(inner))) &&
            !match(base, m_Add(m_Value(inner), m_ConstantInt(step))))
          break;
        offset += step;
      }
      if (offset >= kReach && base->getType()->isIntegerTy(32) && loop.isLoopInvariant(base))
        windows[{base, offset / kReach * kReach}].emplace_back(load, offset % kReach);
    }
  }
  for (const auto& [window, loads] : windows) {
    if (loads.size() < 2) continue;
    llvm::IRBuilder<> builder(before->getTerminator());
    Value* start = builder.CreateFreeze(builder.CreateAdd(window.first, builder.getInt32(window.second)));
    for (const auto& [load, offset] : loads) {
      builder.SetInsertPoint(load);
      load->setOperand(0, builder.CreateIntToPtr(builder.CreateAdd(start, builder.getInt32(offset)),
                                                 load->getPointerOperandType()));
    }
  }
}

}  // namespace

void shorten_addresses(llvm::Function& function, const Target& target) {
  Variation analyses(function, target);
  Addressing(function, analyses, target.gpu()).run();
  for (const llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) hoist_far_shared_offsets(*loop);
}

}  // namespace transom::jit::passes
