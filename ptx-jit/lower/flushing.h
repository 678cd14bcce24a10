// Whether .ftz costs instructions depends on the kernel's mode, which is known only once all of it is
// lowered.
//
//   flush(a) + flush(b)   =>   a + b                       if all f32 arithmetic is .ftz: the mode flushes
//   flush(a)              =>   is_subnormal(a) ? +-0 : a   otherwise
#pragma once
#include <llvm/IR/Module.h>

#include "ptx-jit/ir/expr.h"

namespace transom::jit::lower {

Expr mark_flushed(const Expr& single);
bool is_flush_mark(const llvm::Value& value);
// Removes the marks in functions whose mode flushes, and makes them instructions in the others.
void settle_flushing(llvm::Module& module);

}  // namespace transom::jit::lower
