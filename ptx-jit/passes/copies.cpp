// Short of registers, LLVM waits for each load of a copy into shared memory before it starts the next:
//
//   a = load p; store a, s; b = load q; store b, t   =>   a = load p; b = load q; together(a, b); store ...
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/ir/wave.h"
#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;

constexpr unsigned kMostWords = 32;
// LLVM does well enough with fewer.
constexpr unsigned kFewestWords = 12;

bool is_shared_store(const Instruction& instruction) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  return store != nullptr && store->isSimple() &&
         store->getPointerAddressSpace() == llvm::AMDGPUAS::LOCAL_ADDRESS;
}

// Zero unless it takes one, two or four registers.
unsigned words_of(const Instruction& load) {
  const unsigned bits = load.getType()->getPrimitiveSizeInBits();
  return llvm::is_contained({8U, 16U, 32U, 64U, 128U}, bits) ? llvm::divideCeil(bits, 32) : 0;
}

Expr in_words(const Expr& value) {
  const unsigned bits = value.type()->getPrimitiveSizeInBits();
  if (bits <= 32) return value.as(value.builder().getIntNTy(bits)).resize(32);
  return value.as(llvm::FixedVectorType::get(value.builder().getInt32Ty(), bits / 32));
}

Expr from_words(const Expr& words, llvm::Type* type) {
  const unsigned bits = type->getPrimitiveSizeInBits();
  return (bits < 32 ? words.resize(bits) : words).as(type);
}

class Batch {
 public:
  void add(Instruction& load) {
    llvm::SetVector<Instruction*> moved = moved_;
    if (words_ + words_of(load) > kMostWords ||
        (!loads_.empty() && !collect_operands(load.getOperand(0), *loads_[0], moved))) {
      finish();
    } else {
      moved_ = std::move(moved);
    }
    spans_store_ = has_store_;
    loads_.push_back(&load);
    words_ += words_of(load);
  }

  void note_store() { has_store_ = !loads_.empty(); }

  void finish() {
    if (spans_store_ && words_ >= kFewestWords) load_together();
    *this = {};
  }

 private:
  void load_together() {
    for (Instruction* operand : moved_) operand->moveBefore(loads_[0]->getIterator());
    for (size_t index = 1; index < loads_.size(); ++index) loads_[index]->moveAfter(loads_[index - 1]);
    llvm::IRBuilder<> builder(loads_.back()->getNextNode());
    llvm::SmallVector<llvm::SmallVector<llvm::Use*>> uses;
    llvm::SmallVector<Expr> values;
    for (Instruction* load : loads_) {
      uses.emplace_back(llvm::make_pointer_range(load->uses()));
      values.push_back(in_words({builder, load}));
    }
    issue_together(values);
    for (const auto [load, value, own] : llvm::zip(loads_, values, uses)) {
      llvm::Value* loaded = from_words(value, load->getType()).ir();
      for (llvm::Use* use : own) use->set(loaded);
    }
  }

  llvm::SmallVector<Instruction*> loads_;
  llvm::SetVector<Instruction*> moved_;
  unsigned words_ = 0;
  bool has_store_ = false;
  bool spans_store_ = false;
};

}  // namespace

void batch_copies(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    Batch batch;
    for (Instruction& instruction : block) {
      if (is_global_load(instruction)) {
        if (words_of(instruction) != 0) batch.add(instruction);
      } else if (is_shared_store(instruction)) {
        batch.note_store();
      } else if (instruction.mayReadOrWriteMemory() || instruction.mayHaveSideEffects() ||
                 instruction.isTerminator()) {
        batch.finish();
      }
    }
  }
}

}  // namespace transom::jit::passes
