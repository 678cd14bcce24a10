// gfx950's matrix instructions are twice as deep along k as PTX's, and take no longer for it. So where a
// product's results are only the next one's sums, the two become one:
//
//   t = product(a1, b1, c)
//   d = product(a2, b2, t)      =>      d = product(a1 a2, b1 b2, c)
//
// That may round differently, so it happens before specialisation can change which products meet.
#include <llvm/IR/InstIterator.h>

#include "ptx-jit/matrices/matrices.h"
#include "ptx-jit/matrices/units.h"

namespace transom::jit::matrices {
namespace {

// The product in the same block whose results are these sums, and nothing else.
llvm::Instruction* sole_source(const llvm::Instruction& call, const Words& sums) {
  if (!is_result(*sums[0])) return nullptr;
  auto* source = llvm::cast<llvm::Instruction>(llvm::cast<llvm::User>(sums[0])->getOperand(0));
  const bool is_sole = source->getParent() == call.getParent() && results_of(*source) == sums &&
                       llvm::all_of(sums, [](const llvm::Value* sum) { return sum->hasOneUse(); });
  return is_sole ? source : nullptr;
}

}  // namespace

void fuse_products(llvm::Function& function, const Gpu& gpu) {
  std::vector<llvm::Instruction*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (product_of(instruction)) calls.push_back(&instruction);
  }
  for (llvm::Instruction* second : calls) {
    const Product added = product_of(*second).value();
    llvm::Instruction* first = sole_source(*second, added.sums);
    if (first == nullptr || !takes_two_parts(gpu, added.kind)) continue;
    Product both = product_of(*first).value();
    if (both.kind != added.kind) continue;
    both.kind.parts = 2;
    both.left.append(added.left);
    both.right.append(added.right);
    llvm::IRBuilder<> builder(second);
    replace_product(second, emit_product(builder, both));
    replace_product(first, both.sums);
  }
}

}  // namespace transom::jit::matrices
