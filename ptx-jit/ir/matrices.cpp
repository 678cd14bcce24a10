#include "ptx-jit/ir/matrices.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/ModRef.h>

namespace transom::jit::inline ir {
namespace {

constexpr llvm::StringLiteral kTileName = "transom.matrix.tile.";
constexpr llvm::StringLiteral kProductName = "transom.matrix.product.";
constexpr llvm::StringLiteral kResultName = "transom.matrix.result.";

// Each is a side effect, so that it stays beside the call that brings the warp together.
llvm::Value* emit_placeholder(llvm::IRBuilderBase& builder, llvm::StringRef name, unsigned bits,
                              llvm::ArrayRef<llvm::Value*> operands) {
  auto* callee = llvm::cast<llvm::Function>(
      builder.GetInsertBlock()
          ->getModule()
          ->getOrInsertFunction((name + llvm::Twine(bits)).str(),
                                llvm::FunctionType::get(builder.getIntNTy(bits), true))
          .getCallee());
  callee->setConvergent();
  callee->setDoesNotThrow();
  callee->setWillReturn();
  callee->setMemoryEffects(
      llvm::MemoryEffects::inaccessibleMemOnly() |
      (name == kTileName ? llvm::MemoryEffects::readOnly() : llvm::MemoryEffects::none()));
  return builder.CreateCall(callee, operands);
}

const llvm::CallInst* as_placeholder(const llvm::Value& value, llvm::StringRef name) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr && call->getCalledOperand()->getName().starts_with(name) ? call : nullptr;
}

uint64_t immediate(const llvm::User& call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getOperand(index))->getZExtValue();
}

}  // namespace

Expr emit_tile(llvm::IRBuilderBase& builder, const Tile& tile) {
  Words operands{tile.pointer, builder.getInt32(tile.first_row), builder.getInt32(tile.part_bits)};
  if (tile.stride != nullptr) operands.push_back(tile.stride);
  return {builder, emit_placeholder(builder, kTileName, tile.word_bits, operands)};
}

std::optional<Tile> tile_of(const llvm::Value& value) {
  const llvm::CallInst* call = as_placeholder(value, kTileName);
  if (call == nullptr) return std::nullopt;
  return Tile{.pointer = call->getArgOperand(0),
              .stride = call->arg_size() > 3 ? call->getArgOperand(3) : nullptr,
              .first_row = static_cast<unsigned>(immediate(*call, 1)),
              .word_bits = call->getType()->getIntegerBitWidth(),
              .part_bits = static_cast<unsigned>(immediate(*call, 2))};
}

Words emit_product(llvm::IRBuilderBase& builder, const Product& product) {
  Words operands{builder.getInt64(std::bit_cast<uint64_t>(product.kind))};
  for (const Words* words : {&product.left, &product.right, &product.sums}) operands.append(*words);
  llvm::Value* call = emit_placeholder(builder, kProductName, 32, operands);
  Words results;
  for (const auto [index, sum] : llvm::enumerate(product.sums)) {
    results.push_back(emit_placeholder(builder, kResultName, sum->getType()->getIntegerBitWidth(),
                                       {call, builder.getInt32(index)}));
  }
  return results;
}

std::optional<Product> product_of(const llvm::Value& value) {
  const llvm::CallInst* call = as_placeholder(value, kProductName);
  if (call == nullptr) return std::nullopt;
  const auto kind = std::bit_cast<ProductKind>(immediate(*call, 0));
  const auto* left = call->arg_begin() + 1;
  const auto* right = left + kind.row_blocks * kind.parts * kind.steps;
  const auto* sums = right + kind.column_blocks * kind.parts * kind.steps;
  return Product{kind, Words(left, right), Words(right, sums), Words(sums, call->arg_end())};
}

Words results_of(llvm::Value& product) {
  Words results(product.getNumUses());
  for (llvm::User* result : product.users()) results[immediate(*result, 1)] = result;
  return results;
}

bool is_result(const llvm::Value& value) { return as_placeholder(value, kResultName) != nullptr; }

void replace_product(llvm::Instruction* product, llvm::ArrayRef<llvm::Value*> words) {
  for (const auto [result, word] : llvm::zip(results_of(*product), words)) {
    result->replaceAllUsesWith(word);
    llvm::cast<llvm::Instruction>(result)->eraseFromParent();
  }
  product->eraseFromParent();
}

}  // namespace transom::jit::inline ir
