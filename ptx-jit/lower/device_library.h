#pragma once
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {

// Calls a function in ../device by its assembler name.
Expr call_library(Context& c, const char* name, llvm::Type* result, llvm::ArrayRef<Expr> arguments);

}  // namespace transom::jit::lower
