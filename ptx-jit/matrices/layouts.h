// How a matrix is spread over a wave, by PTX and by the hardware. Each word has an index, and every layout
// takes each bit of that index from a bit of the lane's number or of the register's.
#pragma once
#include "ptx-jit/matrices/placeholders.h"
#include "ptx-jit/warps/collectives.h"

namespace transom::jit::matrices {

using warps::Wave;

// The bits of an index. Sums have rows for lines, and columns for words.
enum Bit : uint8_t { kLine0, kLine1, kLine2, kLine3, kWord0, kWord1, kWord2, kWord3, kWarp, kRepeat };
using Bits = llvm::SmallVector<Bit, 6>;

struct Layout {
  Bits lanes;
  Bits registers;
};

// PTX's layout of a factor.
Layout fragment_layout(const Wave& wave, Bits registers);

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
