// Loads the registers of a factor from memory, straight into any layout.
#pragma once
#include "ptx-jit/matrices/layouts.h"
#include "ptx-jit/matrices/other_lanes.h"

namespace transom::jit::matrices {

// The last of the words, if all are tiles that can be loaded together there, and otherwise null.
llvm::Instruction* last_of_tiles(const Sites& sites, llvm::ArrayRef<llvm::Value*> words);

// `registers` says which tile is which. Emits the loads in front of the last tile.
Exprs load_tiles(const Wave& wave, const Sites& sites, OtherLanes& lanes, llvm::ArrayRef<llvm::Value*> tiles,
                 const Bits& registers, const Layout& layout);

}  // namespace transom::jit::matrices
