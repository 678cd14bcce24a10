// How the matrices of D = A * B + C are spread over a warp.
//
// A lane is `member` 0 to 3 of `group` 0 to 7. A line is a row of A or a column of B, and is cut along k into
// words of 32 bits (64 for f64). Group g holds lines g, g + 8, ..., and member t their words t, t + 4, ....
// Of C and D, group g holds rows g, g + 8, ..., and member t columns 2t and 2t + 1 of every eight.
//
// PTX defines this for mma. It leaves wmma's fragments opaque, but programs know that they are the same.
#pragma once
#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {

using Exprs = llvm::SmallVector<Expr>;

// The lanes of a warp, which have all arrived.
struct MatrixLane {
  explicit MatrixLane(Context& c);

  Wave wave;
  Expr lane;
  Expr group;
  Expr member;
};

// Waits for the whole warp.
void converge_warp(Context& c);

// The fragment of A or of B.
struct Factor {
  ptx::Type type;
  unsigned blocks;  // Of eight lines.
  unsigned steps;   // Of four words.
  bool is_paired;   // The registers alternate between two blocks.

  unsigned word_bits() const { return std::max(type.bits(), 32U); }
  unsigned size() const { return blocks * steps; }
  unsigned index(unsigned block, unsigned step) const {
    return is_paired ? (block / 2 * steps + step) * 2 + block % 2 : block * steps + step;
  }
};

// The instruction's shape. That of m8n32 is held as its transpose, in which A and B change places.
struct MatrixShape {
  explicit MatrixShape(const Context& c);

  Factor left(ptx::Type type) const { return factor(type, rows, true); }
  Factor right(ptx::Type type) const { return factor(type, columns, false); }
  // The elements of C or D in each lane, and the blocks that one is in.
  unsigned elements() const { return rows * columns / 32; }
  unsigned row_block(unsigned element) const { return element / 2 % (rows / 8); }
  unsigned column_block(unsigned element) const { return element / 2 / (rows / 8); }

  unsigned rows = 0;
  unsigned columns = 0;
  unsigned depth = 0;
  bool is_transposed = false;

 private:
  Factor factor(ptx::Type type, unsigned lines, bool is_left) const;
};

// wmma gives A and B eight registers of f16 in every shape, and repeats the fragment to fill them.
unsigned fragment_registers(const Context& c, const Factor& factor);

// Elements narrower than a register are packed, the first lowest.
Exprs unpack_elements(Context& c, llvm::ArrayRef<Expr> words, ptx::Type type);
Exprs pack_elements(llvm::ArrayRef<Expr> elements);
Exprs read_words(Context& c, size_t operand, ptx::Type element, unsigned elements);

}  // namespace transom::jit::lower
