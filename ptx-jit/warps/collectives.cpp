#include "ptx-jit/warps/collectives.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>

namespace transom::jit::warps {
namespace {

using enum Collective;
namespace intrinsic = llvm::Intrinsic;

constexpr llvm::StringLiteral kCollectivePrefix = "transom.collective.";

Expr lowest_lane(const Expr& mask) {
  return mask.apply(intrinsic::cttz, {mask.with(mask.builder().getTrue())}).resize(32);
}

Expr combine(Collective kind, const Expr& a, const Expr& b) {
  switch (kind) {
    case kSignedMinimum: return minimum(a.as_signed(), b);
    case kUnsignedMinimum: return minimum(a.as_unsigned(), b);
    case kSignedMaximum: return maximum(a.as_signed(), b);
    case kUnsignedMaximum: return maximum(a.as_unsigned(), b);
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    default: return a + b;
  }
}

// Writes the code for one call, at which all of its members that have not exited are running.
class Expansion {
 public:
  Expansion(llvm::CallInst& call, unsigned wave_size)
      : call_(call), builder_(&call), wave_(builder_, wave_size) {}

  Expr expand(Collective kind) {
    switch (kind) {
      case kBallot: return wave_.own_half(wave_.ballot(operand(1))) & operand(0);
      case kActiveMask: return wave_.own_half(running());
      case kMatch32:
      case kMatch64: return match();
      case kConverge: return wave_.u32(0);
      case kWarpBarrier: return barrier(intrinsic::amdgcn_wave_barrier, "wavefront");
      case kBlockBarrier: return block_barrier();
      case kBlockCount: return count();
      default: return is_shuffle(kind) ? shuffle(kind) : reduce(kind);
    }
  }

 private:
  // What one round of a loop over lanes leaves: the lanes still to visit, and the result so far.
  struct Progress {
    Expr remaining;
    Expr result;
  };

  Expr operand(unsigned index) { return {builder_, call_.getArgOperand(index)}; }
  Expr running() { return wave_.ballot(wave_.truth(true)); }
  llvm::SyncScope::ID scope(const char* name) { return call_.getContext().getOrInsertSyncScopeID(name); }

  Expr shuffle(Collective kind) {
    constexpr uint64_t kWholeWarp = 31;
    const std::optional<uint64_t> b = operand(2).known();
    const std::optional<uint64_t> c = operand(3).known();
    const bool keeps_to_segment = b && c && (*c & 31) == 31 && (*b & *c >> 8 & 31) == 0;
    if (kind == kShuffleButterfly && keeps_to_segment) return wave_.exchange(operand(1), *b & 31);
    if (kind == kShuffleIndex && b && c == kWholeWarp && wave_.size() == 32) {
      return wave_.broadcast(operand(1), operand(2) & 31);
    }
    const Expr lane = wave_.lane_in_warp();
    const ShuffleSource source(kind, lane, operand(2), operand(3));
    return wave_.read(operand(1), select(source.is_in_range, source.lane, lane));
  }

  // Repeats `step` until no lane remains, unless `is_done` holds at the start. All lanes leave together.
  Expr loop(const Progress& start, const Expr& is_done, llvm::function_ref<Progress(const Progress&)> step) {
    llvm::BasicBlock* before = call_.getParent();
    llvm::BasicBlock* after = before->splitBasicBlock(&call_);
    auto* body = llvm::BasicBlock::Create(call_.getContext(), "", call_.getFunction(), after);
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    builder_.CreateCondBr(is_done.ir(), after, body);

    const auto merge = [&](const Expr& first) {
      llvm::PHINode* phi = builder_.CreatePHI(first.type(), 2);
      phi->addIncoming(first.ir(), before);
      return phi;
    };
    builder_.SetInsertPoint(body);
    llvm::PHINode* remaining = merge(start.remaining);
    llvm::PHINode* result = merge(start.result);
    const Progress next = step({{builder_, remaining}, {builder_, result}});
    remaining->addIncoming(next.remaining.ir(), body);
    result->addIncoming(next.result.ir(), body);
    builder_.CreateCondBr((next.remaining != 0).ir(), body, after);

    builder_.SetInsertPoint(&call_);
    llvm::PHINode* last = merge(start.result);
    last->addIncoming(next.result.ir(), body);
    return {builder_, last};
  }

  // One round for each distinct value.
  Expr match() {
    const Expr value = operand(1);
    const Expr peers = loop({running(), wave_.u32(0)}, wave_.truth(false), [&](const Progress& now) {
      const Expr is_same = value == wave_.broadcast(value, lowest_lane(now.remaining));
      const Expr same = wave_.ballot(is_same);
      return Progress{now.remaining & ~same, select(is_same, wave_.own_half(same), now.result)};
    });
    return peers & operand(0);
  }

  // A butterfly serves whole warps. With holes, each running lane takes a turn.
  Expr reduce(Collective kind) {
    const Expr value = operand(1);
    const Expr members = operand(0);
    Expr initial = value;
    Expr is_whole = wave_.truth(false);
    if (members.known().value_or(kAllLanes) == kAllLanes) {
      is_whole = wave_.ballot((wave_.own_half(running()) & members) != kAllLanes) == 0;
      Expr total = value;
      for (uint32_t bit = 1; bit < 32; bit *= 2) total = combine(kind, total, wave_.exchange(total, bit));
      initial = select(is_whole, total, value);
    }
    const Expr lane = wave_.lane();
    const Expr others = (members & ~(wave_.u32(1) << (lane & 31))).resize(wave_.size())
                        << (lane & 32).resize(wave_.size());
    return loop({running(), initial}, is_whole, [&](const Progress& now) {
      const Expr next = lowest_lane(now.remaining);
      const Expr counts = (others >> next.resize(wave_.size()) & 1) != 0;
      return Progress{now.remaining & (now.remaining - 1),
                      select(counts, combine(kind, now.result, wave_.broadcast(value, next)), now.result)};
    });
  }

  Expr barrier(intrinsic::ID instruction, const char* scope_name) {
    builder_.CreateFence(llvm::AtomicOrdering::Release, scope(scope_name));
    builder_.CreateIntrinsic(instruction, {});
    builder_.CreateFence(llvm::AtomicOrdering::Acquire, scope(scope_name));
    return wave_.u32(0);
  }

  Expr block_barrier() { return barrier(intrinsic::amdgcn_s_barrier, "workgroup"); }

  // The tally only ever grows, and only between the two barriers, so it may start as junk.
  Expr count() {
    llvm::Value* tally = call_.getArgOperand(1);
    const auto read_tally = [&] {
      llvm::LoadInst* load = builder_.CreateLoad(builder_.getInt32Ty(), tally);
      load->setAtomic(llvm::AtomicOrdering::Monotonic, scope("workgroup"));
      return Expr(builder_, load);
    };
    const Expr before = read_tally();
    block_barrier();
    const Expr votes = wave_.ballot(operand(0)).apply(intrinsic::ctpop).resize(32);
    const Expr is_first = wave_.lane() == lowest_lane(running());

    llvm::BasicBlock* head = call_.getParent();
    llvm::BasicBlock* adding = head->splitBasicBlock(&call_);
    llvm::BasicBlock* after = adding->splitBasicBlock(&call_);
    head->getTerminator()->eraseFromParent();
    llvm::BranchInst::Create(adding, after, is_first.ir(), head);
    builder_.SetInsertPoint(adding->getTerminator());
    builder_.CreateAtomicRMW(llvm::AtomicRMWInst::Add, tally, votes.ir(), {}, llvm::AtomicOrdering::Monotonic,
                             scope("workgroup"));
    builder_.SetInsertPoint(&call_);
    block_barrier();
    return read_tally() - before;
  }

  llvm::CallInst& call_;
  llvm::IRBuilder<> builder_;
  Wave wave_;
};

Expr word_by_word(const Expr& value, llvm::function_ref<Expr(const Expr&)> move) {
  const Expr bits = value.as(value.builder().getIntNTy(value.bits() * value.lanes())).as_unsigned();
  Expr moved = move(bits.resize(32));
  if (bits.bits() == 64) moved = moved.resize(64) | move((bits >> 32).resize(32)).resize(64) << 32;
  return value.with(moved.as(value.type()).ir());
}

}  // namespace

Expr emit_collective(llvm::IRBuilderBase& builder, Collective kind, llvm::ArrayRef<Expr> operands) {
  llvm::SmallVector<llvm::Value*, 4> values;
  llvm::SmallVector<llvm::Type*, 4> types;
  for (const Expr& operand : operands) {
    values.push_back(operand.ir());
    types.push_back(operand.type());
  }
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  const std::string name = (kCollectivePrefix + llvm::Twine(static_cast<unsigned>(kind))).str();
  llvm::Function* callee = module.getFunction(name);
  if (callee == nullptr) {
    callee = llvm::Function::Create(llvm::FunctionType::get(builder.getInt32Ty(), types, false),
                                    llvm::Function::ExternalLinkage, name, module);
    callee->setConvergent();
    callee->setDoesNotThrow();
    callee->setWillReturn();
    // Still a side effect, so that LLVM neither merges nor drops a call that other threads wait for.
    if (kind != kWarpBarrier && !spans_block(kind)) callee->setOnlyAccessesInaccessibleMemory();
  }
  return {builder, builder.CreateCall(callee, values)};
}

std::optional<Collective> collective_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || callee->isIntrinsic()) return std::nullopt;
  llvm::StringRef name = callee->getName();
  unsigned number = 0;
  if (!name.consume_front(kCollectivePrefix) || name.getAsInteger(10, number)) return std::nullopt;
  return static_cast<Collective>(number);
}

void expand_collectives(llvm::Function& function, unsigned wave_size) {
  std::vector<std::pair<llvm::CallInst*, Collective>> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (const auto kind = collective_of(instruction)) {
      calls.emplace_back(llvm::cast<llvm::CallInst>(&instruction), *kind);
    }
  }
  // Backwards, as splitting a block moves all that follows.
  for (const auto& [call, kind] : llvm::reverse(calls)) {
    call->replaceAllUsesWith(Expansion(*call, wave_size).expand(kind).ir());
    call->eraseFromParent();
  }
}

Expr Wave::call(intrinsic::ID id, llvm::ArrayRef<llvm::Value*> operands,
                llvm::ArrayRef<llvm::Type*> overloads) const {
  return {builder_, builder_.CreateIntrinsic(id, overloads, operands)};
}

Expr Wave::lane() const {
  Expr lane = u32(0);
  // With the halves in the usual order, LLVM takes the thread's index instead, which a borrowed lane lacks.
  if (size_ == 64) lane = call(intrinsic::amdgcn_mbcnt_hi, {builder_.getInt32(kAllLanes), lane.ir()});
  lane = call(intrinsic::amdgcn_mbcnt_lo, {builder_.getInt32(kAllLanes), lane.ir()});
  llvm::cast<llvm::CallInst>(lane.ir())->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, size_)});
  return lane;
}

Expr Wave::ballot(const Expr& condition) const {
  return call(intrinsic::amdgcn_ballot, {condition.ir()}, {builder_.getIntNTy(size_)});
}

Expr Wave::own_half(const Expr& mask) const {
  return size_ == 32 ? mask : (mask >> (lane() & 32).resize(64)).resize(32);
}

Expr Wave::read(const Expr& value, const Expr& lane_in_warp) const {
  return gather(value, size_ == 32 ? lane_in_warp : lane_in_warp | (lane() & 32));
}

Expr Wave::gather(const Expr& value, const Expr& lane, unsigned offset) const {
  const Expr address = (lane << 2) + 4 * offset;
  return word_by_word(value, [&](const Expr& word) {
    return call(intrinsic::amdgcn_ds_bpermute, {address.ir(), word.ir()});
  });
}

Expr Wave::broadcast(const Expr& value, const Expr& lane) const {
  return word_by_word(value, [&](const Expr& word) {
    // A lane that is not running may hold anything, which LLVM must not take for poison.
    return word.with(
        builder_.CreateFreeze(call(intrinsic::amdgcn_readlane, {word.ir(), lane.ir()}, {word.type()}).ir()));
  });
}

Expr Wave::exchange(const Expr& value, uint32_t flipped) const {
  constexpr uint32_t kKeepEveryBit = 0x1f;
  constexpr uint32_t kXorShift = 10;
  return call(intrinsic::amdgcn_ds_swizzle,
              {value.ir(), builder_.getInt32(flipped << kXorShift | kKeepEveryBit)});
}

ShuffleSource::ShuffleSource(Collective kind, const Expr& lane_in_warp, const Expr& b, const Expr& c) {
  const Expr own = lane_in_warp.as_signed();
  const Expr step = b & 31;
  const Expr segment = c >> 8 & 31;
  const Expr first = own & segment;
  const Expr bound = first | (c & 31 & ~segment);
  lane = kind == kShuffleUp          ? own - step
         : kind == kShuffleDown      ? own + step
         : kind == kShuffleButterfly ? own ^ step
                                     : first | (step & ~segment);
  is_in_range = kind == kShuffleUp ? lane >= bound : lane <= bound;
}

}  // namespace transom::jit::warps
