// Gives each collective the hardware's instructions, once scheduling has made sure that its lanes are
// converged:
//
//   r = collective.ballot(mask, p)                 =>   r = amdgcn.ballot(p) & mask
//   r = collective.shuffle.butterfly(mask, x, 1)   =>   r = amdgcn.ds.swizzle(x, xor 1)
//
// In a wave of 64 lanes, each warp takes its own half of a mask.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/ir/wave.h"
#include "ptx-jit/warps/scheduling.h"

namespace transom::jit::warps {
namespace {

using enum Collective;
namespace intrinsic = llvm::Intrinsic;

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
      case kWaveBarrier:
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
    const Expr member_mask = operand(0);
    Expr initial = value;
    Expr is_whole = wave_.truth(false);
    if (member_mask.known().value_or(kAllLanes) == kAllLanes) {
      is_whole = wave_.ballot((wave_.own_half(running()) & member_mask) != kAllLanes) == 0;
      Expr total = value;
      for (uint32_t bit = 1; bit < 32; bit *= 2) total = combine(kind, total, wave_.exchange(total, bit));
      initial = select(is_whole, total, value);
    }
    const Expr lane = wave_.lane();
    const Expr others = (member_mask & ~(wave_.u32(1) << (lane & 31))).resize(wave_.size())
                        << (lane & 32).resize(wave_.size());
    return loop({running(), initial}, is_whole, [&](const Progress& now) {
      const Expr next = lowest_lane(now.remaining);
      const Expr counts = (others >> next.resize(wave_.size()) & 1) != 0;
      return Progress{now.remaining & (now.remaining - 1),
                      select(counts, combine(kind, now.result, wave_.broadcast(value, next)), now.result)};
    });
  }

  Expr barrier(intrinsic::ID instruction, const char* scope_name) {
    create_barrier(builder_, instruction, scope_name);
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

}  // namespace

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

}  // namespace transom::jit::warps
