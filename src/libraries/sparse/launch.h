#pragma once
#include <algorithm>

#include "libraries/common/launch.h"
#include "libraries/sparse/elimination.h"

namespace transom::sparse {

template <class Kernel>
void eliminate(CUstream stream, Kernel kernel) {
  const int64_t rows = kernel.a.row_count;
  const maths::Scratch progress(stream, (rows + 1) * sizeof(unsigned));
  kernel.progress = progress.as<unsigned>();
  cu::MemsetD32Async(reinterpret_cast<CUdeviceptr>(kernel.progress), 0, rows + 1, stream);
  const int64_t most = 16 * maths::device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  maths::launch(stream, {{static_cast<unsigned>(std::min(rows, most))}, {32}}, kernel);
}

}  // namespace transom::sparse
