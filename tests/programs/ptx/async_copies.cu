// cp.async with each way of giving its size, and bulk copies and arrivals that an mbarrier counts.
// nvcc: -arch=compute_90
#include "../device_check.h"

constexpr int kThreads = 96;
__device__ __align__(16) unsigned char input[kThreads * 16], output[kThreads * 16];

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }
__device__ unsigned char pattern(int index) { return index % 251 + 1; }

__global__ void fill() {
  for (int i = threadIdx.x; i < kThreads * 16; i += kThreads) input[i] = pattern(i);
}

__global__ void small_copies() {
  __shared__ __align__(16) unsigned char tiles[3][kThreads][16];
  const int thread = threadIdx.x;
  for (int i = 0; i < 48; ++i) tiles[i / 16][thread][i % 16] = 0xff;
  const unsigned char* from = input + thread * 16;
  asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(shared_address(tiles[0][thread])), "l"(from)
               : "memory");
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(tiles[1][thread])),
               "l"(thread % 17 == 0 ? nullptr : from), "r"(thread % 17)
               : "memory");
  asm volatile(
      "{ .reg .pred skip; setp.ne.u32 skip, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, skip; }" ::"r"(
          shared_address(tiles[2][thread])),
      "l"(from), "r"(thread % 2)
      : "memory");
  asm volatile("cp.async.commit_group; cp.async.wait_group 0;" ::: "memory");
  for (int i = 0; i < 16; ++i) {
    const int byte = pattern(thread * 16 + i);
    DEVICE_CHECK(tiles[0][thread][i] == (i < 8 ? byte : 0xff));
    DEVICE_CHECK(tiles[1][thread][i] == (i < thread % 17 ? byte : 0));
    DEVICE_CHECK(tiles[2][thread][i] == (i >= 4 ? 0xff : thread % 2 != 0 ? 0 : byte));
  }
}

__device__ bool has_completed(unsigned barrier, int parity) {
  int done;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.s32 %0, 1, 0, p; }"
               : "=r"(done)
               : "r"(barrier), "r"(parity)
               : "memory");
  return done;
}

__global__ void bulk_copies() {
  __shared__ __align__(16) unsigned char tile[kThreads * 16];
  __shared__ unsigned long long word;
  const unsigned barrier = shared_address(&word);
  const int thread = threadIdx.x;
  if (thread == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "n"(kThreads) : "memory");
  __syncthreads();
  constexpr int kBytes = kThreads * 16 / 3;
  for (int phase = 0; phase < 3; ++phase) {
    // The bytes land before they are expected, so the count goes negative for a while.
    if (thread == 33) {
      asm volatile(
          "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
              shared_address(tile + phase * kBytes)),
          "l"(input + phase * kBytes), "r"(kBytes), "r"(barrier)
          : "memory");
    }
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                 "r"(thread == 33 ? kBytes : 0)
                 : "memory");
    while (!has_completed(barrier, phase % 2)) {
    }
    DEVICE_CHECK(tile[(phase + 1) * kBytes - 1 - thread] == pattern((phase + 1) * kBytes - 1 - thread));
  }
  if (thread == 0) {
    asm volatile(
        "fence.proxy.async; cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(output),
        "r"(shared_address(tile)), "n"(sizeof tile)
        : "memory");
  }
  __syncthreads();
  DEVICE_CHECK(output[thread * 16 + 15] == pattern(thread * 16 + 15));
}

// One thread, through a generic address, so that every step has one right answer.
__global__ void counting() {
  __shared__ unsigned long long word;
  unsigned long long state;
  int pending;
  const auto is_over = [&] {
    int done;
    asm volatile("{ .reg .pred p; mbarrier.test_wait.b64 p, [%1], %2; selp.s32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "l"(&word), "l"(state)
                 : "memory");
    return done != 0;
  };
  asm volatile(
      "mbarrier.init.b64 [%2], 5; mbarrier.arrive_drop.noComplete.b64 %0, [%2], 3; "
      "mbarrier.pending_count.b64 %1, %0;"
      : "=l"(state), "=r"(pending)
      : "l"(&word)
      : "memory");
  DEVICE_CHECK(pending == 5);
  asm volatile("cp.async.mbarrier.arrive.b64 [%0]; cp.async.mbarrier.arrive.noinc.b64 [%0];" ::"l"(&word)
               : "memory");
  DEVICE_CHECK(!is_over());
  asm volatile("mbarrier.expect_tx.b64 [%0], 7; mbarrier.arrive.b64 _, [%0];" ::"l"(&word) : "memory");
  DEVICE_CHECK(!is_over());
  asm volatile("mbarrier.complete_tx.b64 [%0], 7;" ::"l"(&word) : "memory");
  DEVICE_CHECK(is_over());
  asm volatile("mbarrier.arrive.noComplete.b64 %0, [%2], 1; mbarrier.pending_count.b64 %1, %0;"
               : "=l"(state), "=r"(pending)
               : "l"(&word)
               : "memory");
  DEVICE_CHECK(pending == 2 && !is_over());
}

int main() {
  fill<<<1, kThreads>>>();
  small_copies<<<1, kThreads>>>();
  FINISH("cp.async");
  counting<<<1, 1>>>();
  FINISH("mbarrier");
  bulk_copies<<<1, kThreads>>>();
  FINISH("cp.async.bulk");
  puts("PASS");
}
