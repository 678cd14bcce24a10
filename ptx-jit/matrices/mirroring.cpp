// Where a block's tiles leave no room for another block, an Instinct's four SIMDs may have one wave each, or
// none. Such a block can have a wave for each warp, whose upper half repeats the lower:
//
//   lanes of wave 0:  threads 0-31, 32-63     =>     wave 0: threads 0-31, 0-31     wave 1: 32-63, 32-63
//
// Work in the hardware's layout takes all 64 lanes, and so is shared out. The rest is done twice, which shows
// nowhere as long as it is only arithmetic and plain accesses.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include "ptx-jit/ir/block_shape.h"
#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/matrices/matrices.h"
#include "support/text.h"

namespace transom::jit::matrices {
namespace {

bool can_be_done_twice(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr)
    return llvm::isa<llvm::FenceInst>(instruction) || !(instruction.isAtomic() || instruction.isVolatile());
  if (const auto kind = collective_of(*call)) return kind != Collective::kBlockCount;
  if (tile_of(*call) || product_of(*call) || is_result(*call) || call->isInlineAsm()) return true;
  const llvm::Function* callee = call->getCalledFunction();
  return callee != nullptr && (!callee->isDeclaration() || callee->isIntrinsic() ||
                               call->doesNotAccessMemory() || callee->getName() == kTrapPlaceholder);
}

// Each kernel has its own copies of them.
llvm::SetVector<llvm::Function*> with_callees(llvm::Function& kernel) {
  llvm::SetVector<llvm::Function*> found;
  found.insert(&kernel);
  for (size_t next = 0; next < found.size(); ++next) {
    for (llvm::Instruction& instruction : llvm::instructions(*found[next])) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee != nullptr && !callee->isDeclaration()) found.insert(callee);
    }
  }
  return found;
}

constexpr const char* kWorkgroupSizes = "amdgpu-flat-work-group-size";

uint32_t max_threads(const llvm::Function& kernel) {
  return std::stoul(kernel.getFnAttribute(kWorkgroupSizes).getValueAsString().split(',').second.str());
}

void find_thread_indices(llvm::Function& function, uint32_t longest_row) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::IRBuilder<> builder(&instruction);
    if (intrinsic_of(&instruction) == llvm::Intrinsic::amdgcn_workitem_id_x) {
      llvm::Instruction* own = builder.Insert(instruction.clone());
      own->setMetadata(llvm::LLVMContext::MD_range,
                       llvm::MDBuilder(function.getContext()).createRange({32, 0}, {32, longest_row}));
      const Expr item(builder, own);
      instruction.replaceAllUsesWith(((item >> 6 << 5) | (item & 31)).ir());
    } else if (is_row_index(&instruction) && !BlockShape(function).is_exact()) {
      // So that LLVM knows that the whole wave shares it.
      auto* shared = builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_readfirstlane, {instruction.getType()},
                                             {builder.Insert(instruction.clone())});
      shared->copyMetadata(instruction, {llvm::LLVMContext::MD_range});
      instruction.replaceAllUsesWith(shared);
    }
  }
}

}  // namespace

bool can_mirror(llvm::Function& kernel) {
  const BlockShape shape(kernel);
  if (shape.is_exact() && (shape.sizes[0] % 32 != 0 || max_threads(kernel) > kMaxMirroredThreads))
    return false;
  return llvm::all_of(with_callees(kernel), [](const llvm::Function* function) {
    return llvm::all_of(llvm::instructions(*function), can_be_done_twice);
  });
}

void widen_rows(llvm::Function& kernel) {
  BlockShape shape(kernel);
  shape.rule.row_multiple = 32;
  rely_on(kernel, shape);
  shape.sizes[0] *= 2;
  if (shape.is_exact()) require_block(kernel, shape.sizes);
  const uint32_t items = 2 * std::min(max_threads(kernel), kMaxMirroredThreads);
  for (llvm::Function* function : with_callees(kernel)) {
    function->addFnAttr(kWorkgroupSizes, text("1,{}", items));
    find_thread_indices(*function, shape.is_exact() ? shape.sizes[0] : items);
  }
}

}  // namespace transom::jit::matrices
