// What the analyses take for granted about the shape of a kernel's blocks. `threadIdx.x / 32` is uniform in a
// warp only if blockDim.x is a multiple of 32. Code that relies on that says so in a BlockRule, which the
// driver checks at each launch; a block of 20 by 8 then gets code that is compiled for 20 by 8.
#pragma once
#include <llvm/IR/Function.h>

#include <vector>

#include "ptx-jit/client/translator.h"

namespace transom::jit::inline ir {

// Metadata on the load of blockDim.x.
inline constexpr const char* kRowLengthTag = "transom.row_length";
// And on that of the first block of a dispatch, which blockIdx.x adds to the workgroup's number.
inline constexpr const char* kFirstBlockTag = "transom.first_block";

struct BlockShape {
  // Only what is certain, which is nothing unless the kernel is compiled for one shape.
  explicit BlockShape(const llvm::Function& kernel);

  bool is_exact() const { return sizes[0] != 0; }
  // The shapes that nearly all launches of the kernel have, from the weakest assumption to the strongest.
  std::vector<BlockShape> guesses(const llvm::Function& kernel) const;

  std::array<uint32_t, 3> sizes{};
  BlockRule rule;
};

// Whether it is threadIdx.y or threadIdx.z.
bool is_row_index(const llvm::Value* value);

void require_block(llvm::Function& kernel, llvm::ArrayRef<uint32_t> sizes);
// Notes that the kernel's code is right only for such blocks.
void rely_on(llvm::Function& kernel, const BlockShape& shape);
BlockRule relied_on(const llvm::Function& kernel);

}  // namespace transom::jit::inline ir
