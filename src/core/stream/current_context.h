// The calling thread's stack of contexts.
#pragma once
#include "core/stream/context.h"

namespace transom::core {

std::shared_ptr<Context> find_context(CUcontext handle);

// Null if the stack is empty. The context may have been destroyed since.
CUcontext current_handle();
void push_context(std::shared_ptr<Context> context);
CUcontext pop_context();

// Throws unless the context exists and is active. It may have a sticky error.
const std::shared_ptr<Context>& current_context();
// Throws the sticky error too.
const std::shared_ptr<Context>& checked_context();
// A null handle means the current context.
std::shared_ptr<Context> context_or_current(CUcontext handle);

}  // namespace transom::core
