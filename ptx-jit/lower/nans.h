// NVIDIA's single- and half-precision arithmetic has one NaN, with every bit set but the sign. AMD's passes
// on an operand's NaN. Lowering marks what arithmetic writes and reads, so that the difference is mended only
// where a program can see it.
#pragma once
#include <llvm/IR/Module.h>

#include "ptx-jit/ir/expr.h"

namespace transom::jit::lower {

Expr canonical_nan(const Expr& like);
Expr canonicalise_nan(const Expr& value);

// These leave integers and doubles alone: NVIDIA's doubles keep their payload, as AMD's do.
Expr mark_nan_result(const Expr& value);
Expr mark_nan_ignored(const Expr& value);
bool is_nan_mark(const llvm::Value& value);
// Nor does it have a register's changes of type.
llvm::Value* without_nan_marks(llvm::Value* value);

void canonicalise_visible_nans(llvm::Function& function);
void remove_nan_marks(llvm::Module& module);

}  // namespace transom::jit::lower
