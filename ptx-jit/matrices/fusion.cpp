// Where a product's results are only the next one's sums, the two may become one:
//
//   t = product(a1, b1, c)
//   d = product(a2, b2, t)      =>      d = product(a1 a2, b1 b2, c)
//
// gfx950 has instructions of that depth, which take no longer. And on any Instinct, a lane can then load a
// whole row of a tile. With half a row each, lanes reach only half of the banks at a time.
//
// The sum may round differently, so it happens before specialisation can change which products meet.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>

#include "ptx-jit/matrices/matrices.h"
#include "ptx-jit/matrices/sites.h"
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

// Whether every word is a tile whose rows are lines, and all can be loaded at one moment.
bool is_loaded_at_once(const Words& words) {
  const auto is_plain_tile = [](const llvm::Value* word) {
    const std::optional<Tile> tile = tile_of(*word);
    return tile && tile->part_bits == 0;
  };
  if (!llvm::all_of(words, is_plain_tile)) return false;
  const auto tiles = llvm::map_to_vector(words, llvm::CastTo<llvm::Instruction>);
  if (!llvm::all_equal(llvm::map_range(tiles, [](llvm::Instruction* tile) { return tile->getParent(); })))
    return false;
  const auto [first, last] = std::ranges::minmax(tiles, &llvm::Instruction::comesBefore);
  return std::none_of(first->getIterator(), last->getIterator(), may_change_memory);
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
    if (first == nullptr) continue;
    Product both = product_of(*first).value();
    if (both.kind != added.kind) continue;
    both.left.append(added.left);
    both.right.append(added.right);
    if (takes_two_parts(gpu, both.kind)) {
      both.kind.parts = 2;
    } else if (takes_half_rows(gpu, both.kind) && is_loaded_at_once(both.left) &&
               is_loaded_at_once(both.right)) {
      both.kind.steps *= 2;
    } else {
      continue;
    }
    llvm::IRBuilder<> builder(second);
    replace_product(second, emit_product(builder, both));
    replace_product(first, both.sums);
  }
}

}  // namespace transom::jit::matrices
