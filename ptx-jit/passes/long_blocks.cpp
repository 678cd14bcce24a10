// What keeps the time that a long block takes to compile about linear.
// LLVM's machine scheduler takes time that is quadratic in the accesses of a region, so regions are kept
// short:
//
//   192 accesses; 192 accesses   =>   192 accesses; sched.barrier; 192 accesses
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

bool is_vector_arithmetic(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return (instruction.getType()->isVectorTy() || llvm::isa<llvm::ExtractElementInst>(instruction)) &&
         !instruction.mayReadOrWriteMemory() && (call == nullptr || !call->isConvergent()) &&
         llvm::isSafeToSpeculativelyExecute(&instruction);
}

void hoist_vector_arithmetic(llvm::BasicBlock& block) {
  std::vector<llvm::Instruction*> fixed;
  // How many of those come before a value is ready.
  llvm::DenseMap<const llvm::Value*, size_t> ready_after;
  for (llvm::Instruction& instruction :
       llvm::make_early_inc_range(llvm::make_range(block.getFirstNonPHIIt(), block.end()))) {
    if (!is_vector_arithmetic(instruction)) {
      fixed.push_back(&instruction);
      ready_after[&instruction] = fixed.size();
      continue;
    }
    size_t place = 0;
    for (const llvm::Value* operand : instruction.operands())
      place = std::max(place, ready_after.lookup(operand));
    ready_after[&instruction] = place;
    if (place < fixed.size()) instruction.moveBefore(fixed[place]->getIterator());
  }
}

}  // namespace

// Vectorising and scheduling compare each access with all the others in its block, but stop at this barrier.
void divide_long_blocks(llvm::Function& function) {
  constexpr unsigned kMaxAccesses = 192;
  for (llvm::BasicBlock& block : function) {
    unsigned accesses = 0;
    for (llvm::Instruction& instruction : block) {
      if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) || ++accesses % kMaxAccesses != 0)
        continue;
      llvm::IRBuilder<> builder(&instruction);
      builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {}, {builder.getInt32(0)});
    }
  }
}

// The vectoriser leaves its work at the end of a block, so all the inputs stay alive until then. The
// scheduler cannot undo that across a barrier, and register allocation then spills for minutes.
void hoist_vectorised_code(llvm::Function& function) {
  const auto is_barrier = [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_sched_barrier;
  };
  constexpr size_t kLongBlock = 1000;
  for (llvm::BasicBlock& block : function) {
    if (block.size() > kLongBlock || llvm::any_of(block, is_barrier)) hoist_vector_arithmetic(block);
  }
}

}  // namespace transom::jit::passes
