#pragma once
#include "loader/program.h"

namespace transom::loader {

// Programs such as PyCUDA and JAX run nvcc or ptxas for SASS alone. Such a run gets -lineinfo, which leaves
// the PTX in the cubin.
void keep_ptx_in_cubins(const Program& program);

}  // namespace transom::loader
