#pragma once
#include <llvm/IR/Function.h>

namespace transom::jit::lower {

// It goes by lowering's marks, and so comes before the passes that remove them.
void round_half_away(llvm::Function& function);

}  // namespace transom::jit::lower
