// Some GPUs' atomics do nothing on the host's or a peer's memory, so LLVM makes loops of compare-and-swap of
// them. The launch names a range of the GPU's own memory around the argument that an address derives from:
//
//   atomic(p + i)   =>   if (p + i is in the range) native atomic(p + i) else atomic(p + i)
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "ptx-jit/passes/origins.h"
#include "transom/kernel_abi.h"

namespace transom::jit::passes {
namespace {

using Atomic = llvm::AtomicRMWInst;

// Lowering has sent operands that subnormals could affect another way.
void promise_own_memory(Atomic& atomic) {
  for (const char* promise :
       {"amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory", "amdgpu.ignore.denormal.mode"})
    atomic.setMetadata(promise, llvm::MDNode::get(atomic.getContext(), {}));
}

bool gains_by_promise(Atomic& atomic, const llvm::TargetLowering& lowering) {
  const auto is_loop = [&](Atomic& asked) {
    return lowering.shouldExpandAtomicRMWInIR(&asked) == llvm::TargetLowering::AtomicExpansionKind::CmpXChg;
  };
  if (atomic.getSyncScopeID() == llvm::SyncScope::System || !is_loop(atomic)) return false;
  auto* trial = llvm::cast<Atomic>(atomic.clone());
  trial->insertBefore(atomic.getIterator());
  promise_own_memory(*trial);
  const bool gains = !is_loop(*trial);
  trial->eraseFromParent();
  return gains;
}

void add_native_version(Atomic& atomic, size_t range) {
  llvm::Function& kernel = *atomic.getFunction();
  llvm::IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const size_t place = offsetof(abi::LaunchArguments, own_memory) + range * sizeof(abi::MemoryRange);
  const Expr first = read_launch_argument(builder, place + offsetof(abi::MemoryRange, first), 32);
  const Expr count = read_launch_argument(builder, place + offsetof(abi::MemoryRange, count), 32);
  builder.SetInsertPoint(&atomic);
  const Expr address(builder, builder.CreatePtrToInt(atomic.getPointerOperand(), builder.getInt64Ty()));
  const Expr is_own = (address / abi::MemoryRange::kUnit).resize(32) - first < count;

  llvm::Instruction *if_own = nullptr, *otherwise = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(is_own.ir(), atomic.getIterator(), &if_own, &otherwise);
  builder.SetInsertPoint(&atomic);
  llvm::PHINode* old = builder.CreatePHI(atomic.getType(), 2);
  atomic.replaceAllUsesWith(old);
  atomic.moveBefore(otherwise->getIterator());
  builder.SetInsertPoint(if_own);
  auto* native = llvm::cast<Atomic>(atomic.clone());
  native->setOperand(0, builder.CreateAddrSpaceCast(atomic.getPointerOperand(),
                                                    builder.getPtrTy(llvm::AMDGPUAS::GLOBAL_ADDRESS)));
  promise_own_memory(*builder.Insert(native));
  old->addIncoming(native, native->getParent());
  old->addIncoming(&atomic, atomic.getParent());
}

}  // namespace

std::vector<uint32_t> use_native_atomics(llvm::Function& kernel, const Target& target) {
  const llvm::TargetLowering& lowering = *reinterpret_cast<llvm::TargetMachine*>(target.machine())
                                              ->getSubtargetImpl(kernel)
                                              ->getTargetLowering();
  std::vector<Atomic*> atomics;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (auto* atomic = llvm::dyn_cast<Atomic>(&instruction)) atomics.push_back(atomic);
  }
  std::erase_if(atomics, [&](Atomic* atomic) { return !gains_by_promise(*atomic, lowering); });
  if (atomics.empty()) return {};

  const Origins arguments(kernel);
  llvm::SetVector<uint32_t, std::vector<uint32_t>> origins;
  for (Atomic* atomic : atomics) {
    const std::optional<uint32_t> origin = arguments.of(atomic->getPointerOperand());
    if (!origin) continue;
    origins.insert(*origin);
    // Neighbouring allocations often share a range.
    add_native_version(*atomic, (llvm::find(origins, *origin) - origins.begin()) % abi::kOwnMemoryRanges);
  }
  std::vector<uint32_t> offsets = origins.takeVector();
  offsets.resize(std::min<size_t>(offsets.size(), abi::kOwnMemoryRanges));
  return offsets;
}

}  // namespace transom::jit::passes
