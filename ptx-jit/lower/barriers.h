// What a kernel needs beside its instructions if one of its barriers has a thread count.
#pragma once
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {

// Where their state lies.
llvm::Value* reserve_barriers(Kernel& kernel);
// At the start and at the end of a kernel's own body, which is lowered before any other.
void start_barriers(Context& c);
void leave_barriers(Context& c);
// Once all functions are lowered, decides which barriers can be the hardware's.
void settle_barriers(llvm::Module& module);

}  // namespace transom::jit::lower
