#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {

void fold_known_words(llvm::Function& kernel, llvm::ArrayRef<KnownWord> words) {
  if (words.empty() || kernel.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) return;
  const llvm::DataLayout& layout = kernel.getDataLayout();
  llvm::SmallDenseMap<uint64_t, uint32_t> known;
  for (const KnownWord& word : words) known[word.index] = word.value;

  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr ||
        load->getPointerAddressSpace() != kernel.getArg(0)->getType()->getPointerAddressSpace())
      continue;
    llvm::APInt offset(64, 0);
    if (load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true) !=
        kernel.getArg(0))
      continue;
    const uint64_t first = offset.getZExtValue() / 4;
    const uint64_t last = (offset.getZExtValue() + layout.getTypeStoreSize(load->getType()) - 1) / 4;
    llvm::SmallVector<uint32_t> values;
    for (uint64_t index = first; index <= last && known.contains(index); ++index)
      values.push_back(known[index]);
    if (first + values.size() != last + 1) continue;
    if (llvm::Constant* value = llvm::ConstantFoldLoadFromConst(
            llvm::ConstantDataArray::get(kernel.getContext(), values), load->getType(), offset & 3, layout)) {
      load->replaceAllUsesWith(value);
      load->eraseFromParent();
    }
  }
}

}  // namespace transom::jit::passes
