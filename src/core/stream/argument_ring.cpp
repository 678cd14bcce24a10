#include "core/stream/argument_ring.h"

#include <emmintrin.h>

#include <utility>

#include "ptx-jit/target/gpus.h"

namespace transom::core {

ArgumentRing::ArgumentRing(const hsa::Gpu& gpu) : on_host_(hsa::Memory::for_kernel_arguments(gpu, kBytes)) {
  if (jit::find_gpu(gpu.isa)->takes_arguments_in_own_memory)
    on_gpu_ = hsa::Memory::on_gpu_for_host(gpu, kBytes);
}

// Writes over the bus are combined and posted. A read cannot pass them.
void ArgumentRing::read_back() {
  _mm_sfence();
  *last_written_ = last_byte_;
  _mm_mfence();
  [[maybe_unused]] const std::byte echo = *std::exchange(last_written_, nullptr);
}

}  // namespace transom::core
