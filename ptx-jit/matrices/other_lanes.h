// Gives a lane what another lane has, where possible without an exchange: it works out the other's address
// from the other's thread index, and reads shared memory there by itself.
//
//   x = shared[base + threadIdx.x / 4]; gather(x, lane)   =>   shared[base + (threadIdx.x & ~31 | lane) / 4]
#pragma once
#include <llvm/Support/KnownBits.h>

#include <map>

#include "ptx-jit/matrices/fragment.h"
#include "ptx-jit/matrices/sites.h"

namespace transom::jit::matrices {

class OtherLanes {
 public:
  OtherLanes(const Wave& wave, const Sites& sites) : wave_(wave), sites_(sites) {}

  // If the words are plain loads from shared memory that could all be made at once, the last of them.
  llvm::Instruction* last_of_loads(const Fragment& fragment) const;

  // These give the words in the hardware's layout, just before `site`.
  Exprs load(const Fragment& fragment, llvm::Instruction* site);
  Exprs fetch(const Fragment& fragment, llvm::Type* type, llvm::Instruction* site);

 private:
  // A constant is kept apart as long as possible, so that the registers' addresses differ only by constants.
  struct Split {
    llvm::Value* variable = nullptr;
    llvm::KnownBits bits;  // Of that.
    uint32_t constant = 0;
  };

  // As the lane has it whose word belongs in that register of the hardware's.
  Split value_for(llvm::Value* value, const OperandForm& form, unsigned number, llvm::Instruction* site, int depth = 0);
  Split recompute(const llvm::Instruction& instruction, llvm::ArrayRef<Split> operands) const;
  Split sum_of(const Split& left, const Split& right) const;
  llvm::Value* joined(const Split& split) const;

  const Wave& wave_;
  const Sites& sites_;
  std::map<std::tuple<llvm::Value*, OperandForm, unsigned, llvm::Instruction*>, Split> known_;
};

}  // namespace transom::jit::matrices
