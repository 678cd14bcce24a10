// The kernels of the checks on coherence and grid barriers. Clang compiles them, with nothing of NVIDIA's.
#include "mixing.h"

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))

using transom::selftest::mixed;

// Cooperative groups once called these for a grid's barrier, and the translator supplies them.
extern "C" DEVICE unsigned long long cudaCGGetIntrinsicHandle(unsigned scope);
extern "C" DEVICE unsigned cudaCGSynchronize(unsigned long long handle, unsigned flags);

namespace {

DEVICE unsigned thread_index() {
  return __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
}

}  // namespace

KERNEL mix(const unsigned* __restrict from, unsigned* __restrict to, unsigned count, unsigned round) {
  if (const unsigned index = thread_index(); index < count) to[index] = mixed(from, index, count, round);
}

// The two halves of `values` take turns as the source.
KERNEL mix_in_rounds(unsigned* values, unsigned count, unsigned rounds) {
  for (unsigned round = 0; round < rounds; ++round) {
    values[(round + 1) % 2 * count + thread_index()] =
        mixed(values + round % 2 * count, thread_index(), count, round);
    cudaCGSynchronize(cudaCGGetIntrinsicHandle(1), 0);
  }
}

// The host makes the turn odd once it has filled the first half, and the block makes it even once it has
// filled the second.
KERNEL answer_host(unsigned* turn, unsigned* values, unsigned count, unsigned rounds) {
  for (unsigned round = 0; round < rounds; ++round) {
    for (unsigned seen = 0; thread_index() == 0 && seen != 2 * round + 1;)
      asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(seen) : "l"(turn) : "memory");
    __syncthreads();
    values[count + thread_index()] = mixed(values, thread_index(), count, round);
    __syncthreads();
    if (thread_index() == 0)
      asm volatile("st.release.sys.u32 [%0], %1;" ::"l"(turn), "r"(2 * round + 2) : "memory");
  }
}

KERNEL count_up(unsigned* counter, unsigned rounds) {
  for (unsigned round = 0; round < rounds; ++round)
    asm volatile("red.sys.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}
