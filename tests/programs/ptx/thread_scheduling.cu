// Threads that wait for others of their own warp, or of the warp that shares their wave. Each kernel hangs or
// miscounts if lanes only ever run in lockstep.
#include "../check.h"

constexpr int kThreads = 96;
using Ints = std::vector<int>;

// `state` starts as zeros, and each thread writes one element of `out`.
template <class Expected>
void run(const char* name, void (*kernel)(int*, int*), Expected expected, dim3 block = kThreads) {
  const int threads = block.x * block.y;
  int* state = upload(Ints(256));
  int* out = upload(Ints(threads));
  kernel<<<1, block>>>(state, out);
  const Ints got = download(out, threads);
  for (int i = 0; i < threads; ++i) {
    if (got[i] == expected(i)) continue;
    std::printf("FAIL %s: thread %d has %d, not %d\n", name, i, got[i], int(expected(i)));
    std::exit(1);
  }
}
#define RUN(kernel, expected, ...) run(#kernel, kernel, [](int i) { return expected; }, ##__VA_ARGS__)

__device__ int thread() { return threadIdx.y * blockDim.x + threadIdx.x; }
__device__ int peek(const int* place) { return *static_cast<const volatile int*>(place); }
__device__ void poke(int* place, int value) { *static_cast<volatile int*>(place) = value; }
__device__ void increase(int* counter, int amount = 1) { poke(counter, peek(counter) + amount); }

__device__ __noinline__ void lock(int* mutex) {
  while (atomicCAS(mutex, 0, 1) != 0) __nanosleep(20);
  __threadfence();
}
__device__ __noinline__ void unlock(int* mutex) {
  __threadfence();
  atomicExch(mutex, 0);
}

__global__ void ticket_lock(int* state, int* out) {
  const int ticket = atomicAdd(state, 1);
  while (peek(state + 1) != ticket) {
  }
  out[thread()] = peek(state + 2) - ticket;
  increase(state + 2);
  __threadfence();
  increase(state + 1);
}

// Locks in shared memory, in a loop with a different length in each lane, and then collectives of both kinds.
__global__ void locks_in_loop(int*, int* out) {
  __shared__ int mutexes[2], counters[2];
  const int i = threadIdx.x;
  if (i < 2) mutexes[i] = counters[i] = 0;
  __syncthreads();
  int sum = 0;
  for (int round = 0; round < i % 4; ++round) {
    lock(&mutexes[round % 2]);
    increase(&counters[round % 2]);
    unlock(&mutexes[round % 2]);
    sum += round + 1;
  }
  for (int step = 16; step != 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  const int odd = __syncthreads_count(i % 2);
  out[i] = sum * 1000000 + odd * 1000 + counters[i % 2];
}

// Test and test-and-set on one bit, with the critical section inside the loop and a plain store to release.
__global__ void bit_lock(int* state, int* out) {
  for (bool done = false; !done;) {
    const int seen = peek(state);
    if (seen % 2 != 0 || atomicCAS(state, seen, seen | 1) != seen) continue;
    increase(state + 1, 3);
    __threadfence();
    *state = seen + 2;
    done = true;
  }
  __syncthreads();
  out[thread()] = peek(state) + peek(state + 1);
}

// Taking the lock and starting the next round jump to the same place, and nothing follows the loop.
__global__ void two_back_edges(int* state, int* out) {
  asm volatile(
      "{ .reg .pred p; .reg .b32 seen, rounds; mov.u32 rounds, 0;"
      "again: atom.cas.b32 seen, [%0], 0, 1; setp.ne.u32 p, seen, 0; @p bra again;"
      "add.u32 rounds, rounds, 1; st.u32 [%1], rounds; st.release.gpu.u32 [%0], 0;"
      "setp.lt.u32 p, rounds, 3; @p bra again; }" ::"l"(state),
      "l"(out + thread())
      : "memory");
}

// Each thread waits for the next, so the last in the wave's order must go first.
__global__ void chain(int* state, int* out) {
  const int i = thread();
  if (i + 1 < blockDim.x * blockDim.y) {
    while (state[i + 1] == 0) __threadfence();
  }
  out[i] = peek(state + i + 1) + 1;
  poke(state + i, out[i]);
}

// Pairs of threads, `distance` apart, pass values through a slot that holds one.
template <int distance>
__global__ void hand_over(int* state, int* out) {
  const int i = threadIdx.x;
  int* slot = state + (i & ~distance);
  int total = 0;
  if (i & distance) {
    for (int value = 1; value <= 3; ++value) {
      while (peek(slot) != 0) {
      }
      poke(slot, value * i);
    }
  } else {
    for (int taken = 0; taken < 3;) {
      const int value = atomicExch(slot, 0);
      total += value;
      taken += value != 0;
    }
  }
  out[i] = total;
}

__device__ __noinline__ int count_recursively(int* state, int depth) {
  if (depth == 0) return 0;
  lock(state);
  increase(state + 1);
  unlock(state);
  return count_recursively(state, depth - 1) * 2 + count_recursively(state, depth / 3) + 1;
}
int host_value(int depth) { return depth == 0 ? 0 : host_value(depth - 1) * 2 + host_value(depth / 3) + 1; }

__global__ void recursive_lock(int* state, int* out) {
  const int value = count_recursively(state, threadIdx.x % 4);
  __syncthreads();
  out[threadIdx.x] = value * 1000 + peek(state + 1);
}

// Members that meet at different instructions, and in different rounds of a loop.
__global__ void scattered_members(int* state, int* out) {
  const int i = threadIdx.x, lane = i % 32;
  int value;
  if (lane % 3 == 0) {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // One" : "=r"(value) : "r"(i));
    value += __popc(__ballot_sync(~0U, true)) * 1000;
  } else {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 2, 31, -1; // Another" : "=r"(value) : "r"(i + 100));
    value += __popc(__ballot_sync(~0U, lane < 16)) * 2000;
  }
#pragma unroll 1
  for (int round = 0; round < 4 + peek(state); ++round) {
    if (round == lane % 4) value += __reduce_add_sync(~0U, round) * 100000;
  }
  out[i] = value;
}
int scattered_value(int i) {
  const bool is_first = i % 32 % 3 == 0;
  const int source = i ^ (is_first ? 1 : 2);
  return source + (source % 32 % 3 == 0 ? 0 : 100) + 21 * (is_first ? 1000 : 2000) + 48 * 100000;
}

// Threads that reach the block's barrier at different instructions: whole warps, and then single lanes.
template <int bit>
__global__ void scattered_barriers(int*, int* out) {
  __shared__ int slots[kThreads];
  const int i = threadIdx.x;
  int total = 0;
  if (i & bit) {
    slots[i] = i;
    asm volatile("barrier.sync 0; // One" ::: "memory");
    total = slots[kThreads - 1 - i];
    asm volatile("barrier.sync 0; // One" ::: "memory");
  } else {
    slots[i] = -i;
    asm volatile("barrier.sync 0; // Another" ::: "memory");
    total = slots[kThreads - 1 - i] * 2;
    asm volatile("barrier.sync 0; // Another" ::: "memory");
  }
  slots[i] = 0;
  out[i] = total;
}
int mirrored(int i, int bit) {
  return (kThreads - 1 - i) * ((kThreads - 1 - i) & bit ? 1 : -1) * (i & bit ? 1 : 2);
}

// The mask names lanes that have gone on to the block's barrier, which lockstep forgives.
__global__ void absent_members(int* state, int* out) {
  const int i = threadIdx.x;
  lock(state);
  unlock(state);
  int value = i;
  if (i % 32 < 8) value = __shfl_xor_sync(~0U, value, 1);
  __syncthreads();
  out[i] = value;
}

// A barrier waits for threads to exit, and so for what they write first.
__global__ void parting_writes(int*, int* out) {
  __shared__ int slots[kThreads];
  const int i = threadIdx.x;
  if (i % 2 == 1) {
    slots[i] = i;
    return;
  }
  __syncthreads();
  out[i] = slots[kThreads - 1 - i];
}

int main() {
  RUN(ticket_lock, 0);
  RUN(locks_in_loop, 80 * 1000000 + 48 * 1000 + (i % 2 == 0 ? 96 : 48));
  RUN(bit_lock, 5 * 70, dim3(10, 7));
  RUN(two_back_edges, 3, 40);
  RUN(chain, 70 - i, dim3(10, 7));
  RUN(hand_over<1>, i & 1 ? 0 : 6 * (i + 1));
  RUN(hand_over<32>, i & 32 ? 0 : 6 * (i + 32), 128);
  RUN(recursive_lock, host_value(i % 4) * 1000 + 24 * (1 + 2 + 4));
  RUN(scattered_members, scattered_value(i));
  RUN(scattered_barriers<32>, mirrored(i, 32));
  RUN(scattered_barriers<2>, mirrored(i, 2));
  RUN(absent_members, i % 32 < 8 ? i ^ 1 : i);
  RUN(parting_writes, i % 2 == 1 ? 0 : kThreads - 1 - i);
  return pass();
}
