// Questions about memory accesses that several passes ask.
#pragma once
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

namespace transom::jit::passes {

// Null unless it is a load, a store, an atomic or a fill.
inline llvm::Use* address_use(llvm::Instruction& access) {
  if (!llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst,
                 llvm::MemSetInst>(access))
    return nullptr;
  return &access.getOperandUse(llvm::isa<llvm::StoreInst>(access) ? 1 : 0);
}

inline llvm::Use* global_address_of(llvm::Instruction& access) {
  llvm::Use* address = address_use(access);
  if (address == nullptr) return nullptr;
  const unsigned space = address->get()->getType()->getPointerAddressSpace();
  const bool is_global = space == llvm::AMDGPUAS::GLOBAL_ADDRESS || space == llvm::AMDGPUAS::CONSTANT_ADDRESS;
  return is_global ? address : nullptr;
}

inline bool is_global_load(const llvm::Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load != nullptr && load->isSimple() &&
         load->getPointerAddressSpace() == llvm::AMDGPUAS::GLOBAL_ADDRESS;
}

// Adds the arithmetic that has to move with a value for it to come before `place`. False if there is more.
inline bool collect_operands(llvm::Value* value, const llvm::Instruction& place,
                             llvm::SetVector<llvm::Instruction*>& moved, int depth = 0) {
  auto* made = llvm::dyn_cast<llvm::Instruction>(value);
  if (made == nullptr || made->getParent() != place.getParent() || made->comesBefore(&place) ||
      moved.contains(made))
    return true;
  if (depth > 12 || made->mayReadOrWriteMemory() || llvm::isa<llvm::CallInst>(made)) return false;
  for (llvm::Value* operand : made->operands()) {
    if (!collect_operands(operand, place, moved, depth + 1)) return false;
  }
  moved.insert(made);
  return true;
}

}  // namespace transom::jit::passes
