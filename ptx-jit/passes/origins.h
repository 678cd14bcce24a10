// Which of a kernel's arguments an address derives from, by its offset in the kernarg segment.
#pragma once
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {

class Origins {
 public:
  explicit Origins(llvm::Function& kernel);

  std::optional<uint32_t> as_argument(const llvm::Value* value) const;
  // A guess: there may be others, and the address may lie anywhere.
  std::optional<uint32_t> of(const llvm::Value* address) const;
  // Empty if the address may also come from elsewhere, as from memory.
  llvm::SmallVector<uint32_t> all_of(const llvm::Value* address) const;

 private:
  // The address and what it is made from, nearest first. Only so many are followed.
  static std::vector<const llvm::Value*> sources_of(const llvm::Value* address);

  llvm::DenseMap<const llvm::Value*, uint32_t> offsets_;
};

}  // namespace transom::jit::passes
