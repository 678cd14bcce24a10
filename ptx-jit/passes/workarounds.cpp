// Last changes to the IR, for what LLVM 19's AMDGPU back end gets wrong or does not know.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::AtomicOrdering;

// The hardware's conversions to 32 bits saturate and turn NaN into zero. This late, only a constant or
// converted operand could let LLVM exploit the cases in which the plain conversion is undefined.
void use_saturating_conversion(llvm::IntrinsicInst& call) {
  const bool is_signed = call.getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
  if ((!is_signed && call.getIntrinsicID() != llvm::Intrinsic::fptoui_sat) ||
      !call.getType()->isIntegerTy(32))
    return;
  llvm::Value* source = call.getArgOperand(0);
  if (llvm::isa<llvm::Constant, llvm::SIToFPInst, llvm::UIToFPInst>(source)) return;
  llvm::IRBuilder<> builder(&call);
  call.replaceAllUsesWith(builder.CreateFreeze(is_signed ? builder.CreateFPToSI(source, call.getType())
                                                         : builder.CreateFPToUI(source, call.getType())));
  call.eraseFromParent();
}

// Takes the release out of an ordering, and says whether there was one.
bool remove_release(llvm::Instruction& instruction) {
  const auto weaken = [](AtomicOrdering ordering, auto set) {
    if (!llvm::isReleaseOrStronger(ordering)) return false;
    set(ordering == AtomicOrdering::Release ? AtomicOrdering::Monotonic : AtomicOrdering::Acquire);
    return true;
  };
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return weaken(store->getOrdering(),
                  [&](AtomicOrdering) { store->setOrdering(AtomicOrdering::Monotonic); });
  }
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return weaken(update->getOrdering(), [&](AtomicOrdering rest) { update->setOrdering(rest); });
  }
  if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return weaken(swap->getSuccessOrdering(), [&](AtomicOrdering rest) { swap->setSuccessOrdering(rest); });
  }
  auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction);
  return fence != nullptr &&
         weaken(fence->getOrdering(), [&](AtomicOrdering rest) { fence->setOrdering(rest); });
}

// On gfx9 and gfx12 a release writes back L2 and must wait for that. LLVM does not count the write-back as
// outstanding, so it drops the wait unless the wave happens to have an access in flight. An explicit wait
// stays.
void wait_for_write_back(llvm::Instruction& instruction, const Gpu& gpu) {
  constexpr uint32_t kWaitForVectorMemory = 0x0f70;
  const auto scope = llvm::getAtomicSyncScopeID(&instruction);
  const llvm::SyncScope::ID device = instruction.getContext().getOrInsertSyncScopeID("agent");
  if ((scope != device && scope != llvm::SyncScope::System) || !remove_release(instruction)) return;
  llvm::IRBuilder<> builder(&instruction);
  builder.CreateFence(AtomicOrdering::Release, *scope);
  if (gpu.generation == 9) {
    builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_waitcnt, {}, {builder.getInt32(kWaitForVectorMemory)});
  } else {
    builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_wait_storecnt, {}, {builder.getInt16(0)});
  }
  const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction);
  if (fence != nullptr && fence->getOrdering() == AtomicOrdering::Monotonic) instruction.eraseFromParent();
}

}  // namespace

void work_around_back_end(llvm::Function& function, const Gpu& gpu) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
      use_saturating_conversion(*call);
    } else if ((gpu.generation == 9 || gpu.generation == 12) && instruction.isAtomic()) {
      wait_for_write_back(instruction, gpu);
    }
  }
}

}  // namespace transom::jit::passes
