// Lowering emits matrix loads and products as calls. place_matrices() gives them their code, once it can see
// where each operand comes from and where each result goes.
#pragma once
#include <llvm/IR/Instructions.h>

#include "ptx-jit/client/translator.h"
#include "ptx-jit/ir/expr.h"

namespace transom::jit::inline ir {

using Exprs = llvm::SmallVector<Expr>;
using Words = llvm::SmallVector<llvm::Value*>;

// Where one register of a factor comes from: eight lines of four words. The rows of memory are those lines,
// or else run across them, with a part of a word from each.
struct Tile {
  llvm::Value* pointer;
  llvm::Value* stride;  // In bytes. If null, lane r has the pointer to row r.
  unsigned first_row;
  unsigned word_bits;
  unsigned part_bits;  // Zero if the rows are lines.
};

Expr emit_tile(llvm::IRBuilderBase& builder, const Tile& tile);
std::optional<Tile> tile_of(const llvm::Value& value);

enum class Elements : uint8_t { kF16, kF16WithF16Sums, kBf16, kTf32, kF32, kF64, kBytes, kFp8 };

inline bool has_matrix_instruction(const Gpu& gpu, Elements elements) {
  const bool is_wide =
      elements == Elements::kTf32 || elements == Elements::kF32 || elements == Elements::kF64;
  return is_wide ? gpu.has_wide_matrix_elements : gpu.matrix_unit != MatrixUnit::kNone;
}

// Of 8 or 16 rows by 8 or 16 columns, with registers in mma's order.
struct ProductKind {
  Elements elements;
  uint8_t row_blocks;
  uint8_t column_blocks;
  uint8_t steps;        // Of four words along k.
  bool left_is_signed;  // Or, of FP8, that it is e5m2.
  bool right_is_signed;
  bool saturates;
  uint8_t parts = 1;  // Along k, each of `steps`. A factor has all of one part's words before the next's.

  bool operator==(const ProductKind&) const = default;
};

struct Product {
  ProductKind kind;
  Words left;
  Words right;
  Words sums;
};

// Returns the words of the result, each of which is a call whose first operand is the product's.
Words emit_product(llvm::IRBuilderBase& builder, const Product& product);
std::optional<Product> product_of(const llvm::Value& value);
Words results_of(llvm::Value& product);
bool is_result(const llvm::Value& value);
void replace_product(llvm::Instruction* product, llvm::ArrayRef<llvm::Value*> words);

}  // namespace transom::jit::inline ir
