// The toolkit's driver headers, with the types of every version of every function.
#pragma once

#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cudaProfilerTypedefs.h>
#include <cudaTypedefs.h>
#undef __CUDA_API_VERSION_INTERNAL
