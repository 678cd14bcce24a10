#pragma once
#include "ptx-jit/matrices/units.h"

namespace transom::jit::matrices {

// Those of its bitcasts too.
inline void collect_uses(llvm::Value* word, std::vector<llvm::Use*>& uses) {
  for (llvm::Use& use : word->uses()) {
    llvm::isa<llvm::BitCastInst>(use.getUser()) ? collect_uses(use.getUser(), uses) : uses.push_back(&use);
  }
}

// Some registers of PTX, as an operand of a product.
struct Fragment {
  Fragment(const OperandForm& form, Words registers) : form(form), words(std::move(registers)) {
    for (llvm::Value*& word : words) {
      while (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(word)) word = cast->getOperand(0);
    }
  }
  bool operator<(const Fragment& other) const {
    return form != other.form ? form < other.form : words < other.words;
  }

  bool has_word_size() const {
    return llvm::all_of(words, [&](const llvm::Value* word) {
      return word->getType()->getPrimitiveSizeInBits() == form.word_bits();
    });
  }

  // The block of which all words are phis, or null.
  llvm::BasicBlock* join() const {
    const auto block_of = [](llvm::Value* word) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(word);
      return phi != nullptr ? phi->getParent() : nullptr;
    };
    return llvm::all_equal(llvm::map_range(words, block_of)) ? block_of(words[0]) : nullptr;
  }

  Fragment coming_from(const llvm::BasicBlock* predecessor) const {
    Words incoming;
    for (llvm::Value* word : words) {
      incoming.push_back(llvm::cast<llvm::PHINode>(word)->getIncomingValueForBlock(predecessor));
    }
    return {form, incoming};
  }

  OperandForm form;
  Words words;
};

}  // namespace transom::jit::matrices
