// On gfx9 a release writes back L2 and must wait for that. LLVM does not count the write-back as outstanding,
// so it drops the wait unless the wave happens to have an access in flight. An explicit wait stays:
//
//   store atomic release x, p   =>   fence release; s_waitcnt vmcnt(0); store atomic monotonic x, p
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::AtomicOrdering;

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

void wait_for_write_back(llvm::Instruction& instruction) {
  constexpr uint32_t kWaitForVectorMemory = 0x0f70;
  const auto scope = llvm::getAtomicSyncScopeID(&instruction);
  const llvm::SyncScope::ID device = instruction.getContext().getOrInsertSyncScopeID("agent");
  if ((scope != device && scope != llvm::SyncScope::System) || !remove_release(instruction)) return;
  llvm::IRBuilder<> builder(&instruction);
  builder.CreateFence(AtomicOrdering::Release, *scope);
  builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_waitcnt, {}, {builder.getInt32(kWaitForVectorMemory)});
  const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction);
  if (fence != nullptr && fence->getOrdering() == AtomicOrdering::Monotonic) instruction.eraseFromParent();
}

}  // namespace

void wait_for_write_backs(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.isAtomic()) wait_for_write_back(instruction);
  }
}

}  // namespace transom::jit::workarounds
