// Which of a kernel's arguments an address derives from, by its offset in the kernarg segment.
#pragma once
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {

class Origins {
 public:
  explicit Origins(llvm::Function& kernel) {
    for (const ArgumentRead& read : argument_reads(kernel)) {
      if (read.load->getType()->getScalarSizeInBits() != 64 && !read.load->getType()->isPointerTy()) continue;
      offsets_[read.load] = 4 * read.first_word;
      for (const llvm::User* user : read.load->users()) {
        using namespace llvm::PatternMatch;
        if (uint64_t index = 0; match(user, m_ExtractElt(m_Value(), m_ConstantInt(index))))
          offsets_[user] = 4 * read.first_word + 8 * index;
      }
    }
  }

  std::optional<uint32_t> as_argument(const llvm::Value* value) const {
    const auto found = offsets_.find(value);
    return found != offsets_.end() ? std::optional(found->second) : std::nullopt;
  }

  // A guess: there may be others, and the address may lie anywhere.
  std::optional<uint32_t> of(llvm::Value* address) const {
    constexpr size_t kMaxSteps = 64;
    llvm::SetVector<llvm::Value*> reached;
    reached.insert(address);
    for (size_t next = 0; next < std::min(reached.size(), kMaxSteps); ++next) {
      if (const auto offset = as_argument(reached[next])) return offset;
      auto* step = llvm::dyn_cast<llvm::Instruction>(reached[next]);
      if (step == nullptr) continue;
      if (llvm::isa<llvm::GetElementPtrInst, llvm::IntToPtrInst, llvm::PtrToIntInst, llvm::AddrSpaceCastInst>(
              step)) {
        reached.insert(step->getOperand(0));
      } else if (llvm::isa<llvm::PHINode, llvm::SelectInst>(step) ||
                 step->getOpcode() == llvm::Instruction::Add) {
        reached.insert_range(step->operand_values());
      }
    }
    return std::nullopt;
  }

 private:
  llvm::DenseMap<const llvm::Value*, uint32_t> offsets_;
};

}  // namespace transom::jit::passes
