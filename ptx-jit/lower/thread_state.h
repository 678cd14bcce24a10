// What a thread keeps across calls: the top of its `alloca` stack, and the runtime's last error. The kernel
// has them in its frame, and passes their address to every function, if any needs them.
#pragma once
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {

inline bool needs_thread_state(const Reach& reach) { return reach.uses_alloca || reach.calls_runtime; }

// `given` is null for a kernel.
void enter_thread_state(Context& c, llvm::Value* given);
void leave_thread_state(Context& c);

Expr last_error(Context& c);
void set_last_error(Context& c, const Expr& code);

void lower_alloca(Context& c);
void lower_stack_save(Context& c);
void lower_stack_restore(Context& c);

}  // namespace transom::jit::lower
