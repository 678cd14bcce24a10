#pragma once
#include "core/code/library.h"

namespace transom::core {

// Call it when a kernel has first been needed. On a large program's first run, the other cores then compile
// the kernels that follow it in its module, into the cache, for as long as such guesses turn out right.
void compile_ahead(const std::shared_ptr<Library>& library, const jit::KernelInterface& needed,
                   const Device& device);

}  // namespace transom::core
