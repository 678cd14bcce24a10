// The back end keeps a small array in registers even if its index varies, but only where each access names an
// element directly. PTX has byte addresses, which loops carry. Every sinf and cosf has such an array.
//
//   a = alloca [16 x i8]                   a = alloca [4 x i32]
//   load i32 (a + 4 * i)              =>   load i32 a[i]
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

// Empty if an address escapes, or may be to something else.
std::vector<llvm::Use*> accesses_of(llvm::AllocaInst& array) {
  std::vector<llvm::Use*> accesses;
  llvm::SetVector<llvm::Value*> pointers;
  pointers.insert(&array);
  for (size_t next = 0; next < pointers.size(); ++next) {
    for (llvm::Use& use : pointers[next]->uses()) {
      llvm::User* user = use.getUser();
      if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(user)) {
        pointers.insert(user);
      } else if (llvm::isa<llvm::LoadInst>(user) ||
                 (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
        accesses.push_back(&use);
      } else {
        return {};
      }
    }
  }
  for (llvm::Value* pointer : llvm::drop_begin(pointers)) {
    for (llvm::Value* source : llvm::cast<llvm::User>(pointer)->operands()) {
      if (source->getType()->isPointerTy() && !pointers.contains(source) &&
          !llvm::isa<llvm::UndefValue>(source))
        return {};
    }
  }
  return accesses;
}

void index_by_element(llvm::AllocaInst& array) {
  constexpr uint64_t kMaxElements = 16;  // The back end's limit.
  const llvm::DataLayout& layout = array.getDataLayout();
  const std::vector<llvm::Use*> accesses = accesses_of(array);
  uint64_t element_bytes = 8;
  for (const llvm::Use* access : accesses) {
    llvm::Value* user = access->getUser();
    const uint64_t bytes = layout.getTypeStoreSize(llvm::getLoadStoreType(user));
    element_bytes = llvm::MinAlign(element_bytes, bytes | llvm::getLoadStoreAlignment(user).value());
  }
  const uint64_t count = llvm::divideCeil(*array.getAllocationSize(layout), element_bytes);
  if (accesses.empty() || count > kMaxElements) return;

  llvm::IRBuilder<> builder(&array);
  llvm::Type* element = builder.getIntNTy(8 * element_bytes);
  llvm::AllocaInst* elements =
      builder.CreateAlloca(llvm::ArrayType::get(element, count), array.getAddressSpace());
  elements->setAlignment(array.getAlign());
  // With the old array at address zero, its pointers are offsets.
  array.replaceAllUsesWith(llvm::ConstantPointerNull::get(array.getType()));
  for (llvm::Use* access : accesses) {
    builder.SetInsertPoint(llvm::cast<llvm::Instruction>(access->getUser()));
    llvm::Value* offset = builder.CreatePtrToInt(*access, builder.getInt32Ty());
    access->set(
        builder.CreateGEP(element, elements, builder.CreateLShr(offset, llvm::Log2_64(element_bytes))));
  }
  array.eraseFromParent();
}

}  // namespace

void expose_local_arrays(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(function.getEntryBlock())) {
    if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) index_by_element(*array);
  }
}

}  // namespace transom::jit::passes
