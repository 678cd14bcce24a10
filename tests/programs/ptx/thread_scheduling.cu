// Threads that wait for others of their own warp, or of the warp that shares their wave. Each kernel hangs or
// miscounts if lanes only ever run in lockstep.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "../check.h"

constexpr int kThreads = 96;
using Ints = std::vector<int>;

// `state` starts as zeros, and each thread writes one element of `out`.
template <class Expected>
void run(const char* name, void (*kernel)(int*, int*), Expected expected, dim3 block = kThreads,
         int shared_bytes = 0) {
  const int threads = block.x * block.y;
  int* state = upload(Ints(256));
  int* out = upload(Ints(threads));
  OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  kernel<<<1, block, shared_bytes>>>(state, out);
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

// Whole warps take each side, unless the rows are shorter than a warp.
__global__ void rows_apart(int*, int* out) {
  int value;
  if (threadIdx.y % 2 == 0) {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1; // One" : "=r"(value) : "r"(thread()));
  } else {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 17, 31, -1; // Another" : "=r"(value) : "r"(thread()));
    value += 1000;
  }
  out[thread()] = value;
}

// Half of each warp is one operation ahead of the other half, until those catch up.
__global__ void skipped_meeting(int* state, int* out) {
  const int i = threadIdx.x;
  int seen = 0;
  if (i & 16) seen = __shfl_xor_sync(~0U, 1, 16);
  seen = seen * 10 + __shfl_xor_sync(~0U, 2, 16);
  seen = seen * 10 + __shfl_xor_sync(~0U, 3, 16);
  if (peek(state + i) == (i & 16)) seen = seen * 10 + __shfl_xor_sync(~0U, 4, 16);
  out[i] = seen;
}

// The odd warps meet the even ones' first barrier with the one that follows it.
__global__ void skipped_barrier(int* state, int* out) {
  const int i = threadIdx.x;
  if (i / 32 % 2 == 0) {
    asm volatile("barrier.sync 0; // One" ::: "memory");
    out[i] = state[i + 32];
  }
  state[i] = i;
  asm volatile("barrier.sync 0; // Another" ::: "memory");
}

// The lock is taken at the bottom of a recursion, and released by the kernel. Each frame has an array.
__device__ __noinline__ int descend_and_lock(int* state, int depth, const int* above) {
  if (depth == 0) {
    while (atomicCAS(state, 0, 1) != 0) {
    }
    return *above;
  }
  int own[3];
  for (int index = 0; index < 3; ++index) own[index] = *above + index + peek(state + 9);
  return descend_and_lock(state, depth - 1, own + depth % 3) * 3 + own[(depth + 1) % 3];
}
int descent_value(int depth, int above) {
  return depth == 0 ? above : descent_value(depth - 1, above + depth % 3) * 3 + above + (depth + 1) % 3;
}

__global__ void lock_across_return(int* state, int* out) {
  const int i = threadIdx.x;
  const int value = descend_and_lock(state, i % 7, &i);
  increase(state + 1);
  unlock(state);
  __syncthreads();
  out[i] = value * 100 + peek(state + 1);
}

// Too long to be inlined at so many calls.
__device__ __noinline__ unsigned lock_at_length(int* state, unsigned value) {
  if (peek(state + 9) != 0) {
#pragma unroll
    for (int round = 0; round < 600; ++round) value = (value ^ value >> 7) * (2 * round + 3);
  }
  while (atomicCAS(state, 0, 1) != 0) {
  }
  return value * 3 + 1;
}

__global__ void lock_in_huge_function(int* state, int* out) {
  unsigned value = threadIdx.x;
#pragma unroll
  for (int call = 0; call < 64; ++call) {
    value = (lock_at_length(state, value) - 1) / 3 + call;
    poke(state, 0);
  }
  out[threadIdx.x] = value;
}

// The members of one vote are at different depths of two functions that call each other, or outside them.
__device__ int vote_further_down(int depth);
__device__ __noinline__ int vote_below(int depth) {
  return depth == 0 ? __popc(__ballot_sync(~0U, true)) : vote_further_down(depth - 1) * 2 + depth;
}
__device__ __noinline__ int vote_further_down(int depth) { return vote_below(depth) ^ 1; }
int vote_value(int depth) { return depth == 0 ? 32 : (vote_value(depth - 1) ^ 1) * 2 + depth; }

__global__ void votes_at_depths(int*, int* out) {
  const int i = threadIdx.x;
  out[i] = i % 4 == 3 ? -__popc(__ballot_sync(~0U, true)) : vote_below(i % 4);
}

// One warp arrives with a count and exits, and the others come without one.
__global__ void mixed_arrivals(int* state, int* out) {
  const int i = threadIdx.x;
  if (i / 32 == 1) {
    poke(state + i % 32, i);
    asm volatile("barrier.arrive 2, 96;" ::: "memory");
    while (peek(state + 40) == 0) {
    }
    return;
  }
  if (i >= 64) poke(state + i, 1000);
  asm volatile("barrier.sync 2;" ::: "memory");
  out[i] = peek(state + i % 32) + peek(state + 64 + i % 32);
  poke(state + 40, 1);
}

// A count that names the whole block does not wait for warps that have exited. The second warp has arrived
// before it exits, and must not count twice.
__global__ void exited_warps(int* state, int* out) {
  const int i = threadIdx.x;
  if (i / 32 == 0) return;
  if (i / 32 == 1) {
    asm volatile("barrier.arrive 1, 128;" ::: "memory");
    return;
  }
  for (int round = 1; round <= 2; ++round) {
    for (int delay = 0; i >= 96 && delay < 300; ++delay) increase(state + i, round);
    asm volatile("barrier.sync 1, 128;" ::: "memory");
    out[i] += peek(state + 96 + i % 32);
    asm volatile("barrier.sync 1, 128;" ::: "memory");
  }
}

// Like probing a hash table, but there are only four slots, and each is given back.
__global__ void slot_pool(int* state, int* out) {
  int slot = threadIdx.x % 4;
  while (atomicCAS(state + slot, 0, threadIdx.x + 1) != 0) slot = (slot + 1) % 4;
  out[threadIdx.x] = peek(state + slot);
  state[slot] = 0;
}

__global__ void wide_tiles(int*, int* out) {
  namespace cg = cooperative_groups;
  extern __shared__ int numbers[];
  const int i = threadIdx.x;
  unsigned bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  int& own = numbers[bytes / 4 - 1 - i];
  own = i;
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  const int sum = cg::reduce(tile, i, cg::plus<int>());
  tile.sync();
  out[i] = sum * 1000 + peek(&own);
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
  RUN(rows_apart, i / 32 % 2 == 0 ? i ^ 16 : (i ^ 17) + 1000, dim3(32, 4));
  RUN(rows_apart, i / 16 % 2 == 0 ? i ^ 16 : (i ^ 17) + 1000, dim3(16, 4));
  RUN(skipped_meeting, i & 16 ? 234 : 123);
  RUN(skipped_barrier, i / 32 % 2 == 0 ? i + 32 : 0, 128);
  RUN(lock_across_return, descent_value(i % 7, i) * 100 + kThreads);
  RUN(lock_in_huge_function, i + 2016, 3);
  RUN(votes_at_depths, i % 4 == 3 ? -32 : vote_value(i % 4));
  RUN(mixed_arrivals, i / 32 == 1 ? 0 : 1032 + i % 32);
  RUN(exited_warps, i < 64 ? 0 : 300 + 900, 128);
  RUN(slot_pool, i + 1);
  RUN(wide_tiles, (i / 64 * 4096 + 2016) * 1000 + i, 128, 80 << 10);
  return pass();
}
