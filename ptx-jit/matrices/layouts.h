// How a matrix is spread over the registers of a wave, by PTX and by the hardware.
//
// A word of a factor has a line (a row of A, or a column of B) and a place along k. Every layout takes each
// bit of those two numbers from one bit of the lane's number or of the register's, so a layout is two lists
// of bits, lowest first. For A of mma.m16n8k16, which has 16 lines of 8 words:
//
//                lanes                                registers
//   PTX          word0 word1 line0 line1 line2        line3 word2
//   gfx11        line0 line1 line2 line3 repeat       word0 word1 word2
//
// So word 6 of line 9 is in register 3 of lane 6 for PTX, and in register 6 of lanes 9 and 25 for gfx11.
#pragma once
#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/ir/matrices.h"

namespace transom::jit::matrices {

// The bits of an index. Sums have rows for lines, and columns for words.
enum Bit : uint8_t { kLine0, kLine1, kLine2, kLine3, kWord0, kWord1, kWord2, kWord3, kWarp, kRepeat, kNone };
using Bits = llvm::SmallVector<Bit, 6>;

struct Layout {
  Bits lanes;
  Bits registers;
};

// PTX's layout of a factor.
Layout fragment_layout(const Wave& wave, Bits registers);
// Takes the layout of one warp.
Layout in_every_warp(const Wave& wave, Layout layout);

// The index of the word that each lane has in one register. Bits that the layout lacks are zero.
class Position {
 public:
  Position(const Wave& wave, const Layout& layout, unsigned register_number);

  // The number that some bits of the index form is the sum of these two.
  unsigned by_register(const Bits& bits) const;
  Expr by_lane(const Bits& bits) const;
  // Gives each lane the choice for its own number.
  Expr choose(llvm::ArrayRef<Bit> bits, llvm::function_ref<Expr(unsigned)> choice, unsigned known = 0) const;

 private:
  const Wave& wave_;
  const Layout& layout_;
  unsigned register_number_;
};

// Every lane that has a part in either layout must be running.
Exprs change_layout(const Wave& wave, llvm::ArrayRef<Expr> words, const Layout& from, const Layout& to);

}  // namespace transom::jit::matrices
