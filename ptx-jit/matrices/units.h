// The hardware's matrix instructions: WMMA on gfx11 and gfx12, and MFMA on gfx9. Each multiplies 16 lines by
// 16, and takes all the lanes of a wave, so the two warps of a 64-lane wave have an instruction each.
//
// The hardware's first factor is PTX's second. That leaves each row of the sums with few lanes, as in PTX.
#pragma once
#include "ptx-jit/matrices/layouts.h"

namespace transom::jit::matrices {

struct Unit;

// Null if the GPU has no instruction for such elements.
const Unit* find_unit(const Gpu& gpu, Elements elements);

bool takes_two_parts(const Gpu& gpu, const ProductKind& kind);
// Whether a lane would load two of the four words in a row of a tile.
bool takes_half_rows(const Gpu& gpu, const ProductKind& kind);

// An operand as the hardware takes it: one vector for each warp of the wave.
using Held = llvm::SmallVector<llvm::Value*, 2>;

// What decides the two layouts of an operand.
struct OperandForm {
  enum class Part : uint8_t { kLeft, kRight, kSums };

  OperandForm(const Unit& unit, const ProductKind& kind, Part part);
  auto operator<=>(const OperandForm&) const = default;

  unsigned word_bits() const;
  Layout in_ptx(const Wave& wave) const;
  Layout in_hardware(const Wave& wave) const;
  // Takes words that are in the hardware's layout already.
  Held hold(const Wave& wave, llvm::ArrayRef<Expr> words) const;
  Held to_hardware(const Wave& wave, llvm::ArrayRef<Expr> words) const;
  Exprs words_of(const Wave& wave, const Held& sums) const;
  Exprs to_ptx(const Wave& wave, const Held& sums) const;
  llvm::Type* held_type(const Wave& wave) const;

  const Unit* unit;
  Part part;
  unsigned blocks;  // Of eight lines.
  unsigned steps;   // Of four words, or of eight columns.
};

// Each factor comes in the kind's parts.
Held multiply(const Wave& wave, const Unit& unit, const ProductKind& kind, llvm::ArrayRef<Held> left,
              llvm::ArrayRef<Held> right, const Held& sums);

}  // namespace transom::jit::matrices
