// Where each die has an L2 of its own, a packet has to end with a release, which takes longer than a small
// kernel. One whose stores all go through to memory needs none:
//
//   store v, p   =>   store atomic v, p syncscope("agent") monotonic
//
// L2 can then no longer combine stores, so this is only for a launch that is known to make few.
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/passes.h"
#include "transom/kernel_abi.h"

namespace transom::jit::passes {
namespace {

constexpr uint64_t kMaxStores = 1 << 16;

// Zero unless the launch's shape is promised.
uint64_t thread_count(const llvm::Function& kernel, llvm::ArrayRef<KnownWord> words) {
  uint64_t threads = 1;
  for (const size_t field : {offsetof(abi::LaunchArguments, block), offsetof(abi::LaunchArguments, grid)}) {
    for (size_t axis = 0; axis < 3; ++axis) {
      const auto* word =
          std::ranges::find(words, launch_argument_offset(kernel, field) / 4 + axis, &KnownWord::index);
      threads = llvm::SaturatingMultiply<uint64_t>(threads, word != words.end() ? word->value : 0);
    }
  }
  return threads;
}

bool may_write_global_memory(llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
    return !call->isInlineAsm() &&
           (!llvm::isa<llvm::IntrinsicInst>(call) || llvm::isa<llvm::MemIntrinsic>(call));
  const llvm::Use* address = llvm::isa<llvm::LoadInst>(instruction) ? nullptr : address_use(instruction);
  return address != nullptr &&
         !llvm::is_contained({llvm::AMDGPUAS::LOCAL_ADDRESS, llvm::AMDGPUAS::PRIVATE_ADDRESS},
                             address->get()->getType()->getPointerAddressSpace());
}

// One that is too wide to be atomic goes through as volatile, and is then waited for.
void send_through(llvm::StoreInst& store) {
  llvm::Value* value = store.getValueOperand();
  const uint64_t bytes = store.getDataLayout().getTypeStoreSize(value->getType());
  if (bytes > 8 || !std::has_single_bit(bytes) || store.getAlign() < bytes) return store.setVolatile(true);
  llvm::IRBuilder<> builder(&store);
  store.setOperand(0, builder.CreateBitOrPointerCast(value, builder.getIntNTy(8 * bytes)));
  store.setAtomic(llvm::AtomicOrdering::Monotonic, store.getContext().getOrInsertSyncScopeID("agent"));
}

}  // namespace

bool write_through(llvm::Function& kernel, llvm::ArrayRef<KnownWord> words) {
  const uint64_t threads = thread_count(kernel, words);
  if (threads == 0 || threads > kMaxStores) return false;
  llvm::CycleInfo cycles;
  cycles.compute(kernel);
  std::vector<llvm::StoreInst*> stores;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (!may_write_global_memory(instruction)) continue;
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || !store->isSimple() || cycles.getCycle(store->getParent()) != nullptr)
      return false;
    stores.push_back(store);
  }
  if (threads * stores.size() > kMaxStores) return false;
  for (llvm::StoreInst* store : stores) send_through(*store);
  return true;
}

}  // namespace transom::jit::passes
