// Checks votes, match, redux and elect with member masks, exited threads and a partial warp, and barriers
// that have a thread count. nvcc: -gencode arch=compute_90,code=compute_90
#include <algorithm>
#include <climits>

#include "../check.h"

using Words = std::vector<unsigned>;

constexpr int kThreads = 84, kResults = 19;

// Threads with a mask of zero exit.
__global__ void collectives(const unsigned* masks, const unsigned* values, unsigned* out) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  const unsigned mask = masks[i], value = values[i];
  if (mask == 0) return;
  out += i * kResults;
  int all_same;
  *out++ = __activemask();
  *out++ = __ballot_sync(mask, value & 1);
  *out++ = __any_sync(mask, value % 5 == 0) | __all_sync(mask, value % 5 != 0) << 1 |
           __uni_sync(mask, value & 1) << 2;
  *out++ = __match_any_sync(mask, value % 3);
  *out++ = __match_any_sync(mask, uint64_t(value % 2) << 40 | value % 3);
  *out++ = __match_all_sync(mask, value & 1, &all_same);
  *out++ = all_same;
  *out++ = __reduce_add_sync(mask, value);
  *out++ = __reduce_min_sync(mask, value);
  *out++ = __reduce_max_sync(mask, value);
  *out++ = __reduce_min_sync(mask, int(value));
  *out++ = __reduce_max_sync(mask, int(value));
  *out++ = __reduce_and_sync(mask, value | value >> 1 | value >> 2);
  *out++ = __reduce_or_sync(mask, value & value >> 1 & value >> 2);
  *out++ = __reduce_xor_sync(mask, value);
  *out++ = __reduce_add_sync(~0U, value);
  *out++ = __shfl_sync(mask, value, __ffs(mask & __activemask()) - 1);
  *out++ = __popc(__ballot_sync(~0U, true));
  // Any member may be the leader, but all must agree on it.
  unsigned leader, is_leader;
  asm volatile("{ .reg .pred p; elect.sync %0|p, %2; selp.u32 %1, 1, 0, p; }"
               : "=r"(leader), "=r"(is_leader)
               : "r"(mask));
  *out++ = __ballot_sync(mask, is_leader) == 1U << leader;
}

Words expected_results(const unsigned* masks, const unsigned* values, int lanes, int own) {
  unsigned alive = 0, members = 0, odd = 0, fifths = 0, thirds = 0, sixths = 0, sum = 0, all_sum = 0,
           least = ~0U, most = 0, every = ~0U, some = 0, parity = 0;
  int signed_least = INT_MAX, signed_most = INT_MIN;
  for (int lane = 0; lane < lanes; ++lane) {
    const unsigned bit = 1U << lane, value = values[lane];
    if (masks[lane] == 0) continue;
    alive |= bit, all_sum += value;
    if ((masks[own] & bit) == 0) continue;
    members |= bit, odd |= value & 1 ? bit : 0, fifths |= value % 5 == 0 ? bit : 0;
    thirds |= value % 3 == values[own] % 3 ? bit : 0, sixths |= value % 6 == values[own] % 6 ? bit : 0;
    sum += value, least = std::min(least, value), most = std::max(most, value), parity ^= value;
    signed_least = std::min<int>(signed_least, value), signed_most = std::max<int>(signed_most, value);
    every &= value | value >> 1 | value >> 2, some |= value & value >> 1 & value >> 2;
  }
  const unsigned same = odd == 0 || odd == members;
  return {alive,
          odd,
          (fifths != 0 ? 1 : 2) | same << 2,
          thirds,
          sixths,
          same ? members : 0,
          same,
          sum,
          least,
          most,
          unsigned(signed_least),
          unsigned(signed_most),
          every,
          some,
          parity,
          all_sum,
          values[__builtin_ctz(members)],
          unsigned(__builtin_popcount(alive)),
          1};
}

void check_collectives() {
  constexpr int kBlocks = 4;
  Words masks, values = numbers<unsigned>(kBlocks * kThreads, 1 << 24);
  for (int i = 0; i < kBlocks * kThreads; ++i) {
    const int lane = i % kThreads % 32;
    const unsigned choices[] = {~0U, 0xfU << (lane & ~3), 0x49249249U << lane % 3,
                                i % 7 < 2 ? 0 : 0xffffU << (lane & 16)};
    masks.push_back(choices[i / kThreads]);
    values[i] *= 0x9e3779b1;
  }
  unsigned* out = upload(Words(masks.size() * kResults));
  collectives<<<kBlocks, kThreads>>>(upload(masks), upload(values), out);
  const Words got = download(out, masks.size() * kResults);
  for (int i = 0; i < kBlocks * kThreads; ++i) {
    const int lane = i % kThreads % 32, lanes = std::min(32, kThreads - (i % kThreads - lane));
    if (masks[i] == 0) continue;
    const Words want = expected_results(&masks[i - lane], &values[i - lane], lanes, lane);
    for (int result = 0; result < kResults; ++result) {
      if (got[i * kResults + result] == want[result]) continue;
      std::printf("FAIL result %d of thread %d: %x, not %x\n", result, i, got[i * kResults + result],
                  want[result]);
      std::exit(1);
    }
  }
}

__device__ void wait_at(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}
__device__ void arrive_at(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// Warp 0 fills two buffers in turn for warps 1 and 2. Meanwhile warps 3 and 4, the last of them partial,
// vote.
constexpr int kStageThreads = 150, kRounds = 5;
__global__ void stages(unsigned* out) {
  __shared__ unsigned buffers[2][32];
  const int i = threadIdx.x;
  unsigned total = 0;
  for (int round = 0; round < kRounds; ++round) {
    const int full = 1 + round % 2, empty = 3 + round % 2;
    if (i < 32) {
      if (round >= 2) wait_at(empty, 96);
      buffers[round % 2][i] = round * 100 + i;
      arrive_at(full, 96);
    } else if (i < 96) {
      wait_at(full, 96);
      total = total * 3 + buffers[round % 2][31 - i % 32];
      if (round + 2 < kRounds) arrive_at(empty, 96);
    } else {
      unsigned count, all;
      asm volatile(
          "{ .reg .pred p; setp.ne.u32 p, %2, 0; bar.red.popc.u32 %0, 15, 64, p;"
          "barrier.red.and.pred p, 15, 64, p; selp.u32 %1, 1, 0, p; }"
          : "=r"(count), "=r"(all)
          : "r"(int(i >= 96 + round * 9)));
      total = total * 64 + count + all;
    }
  }
  __syncthreads();
  out[blockIdx.x * kStageThreads + i] = total;
}

void check_stages() {
  unsigned* out = upload(Words(2 * kStageThreads));
  stages<<<2, kStageThreads>>>(out);
  const Words got = download(out, 2 * kStageThreads);
  for (int index = 0; index < 2 * kStageThreads; ++index) {
    const int i = index % kStageThreads;
    unsigned total = 0;
    for (int round = 0; round < kRounds && i >= 32; ++round) {
      total = i < 96 ? total * 3 + round * 100 + 31 - i % 32 : total * 64 + 54 - round * 9 + (round == 0);
    }
    EXPECT(got[index] == total);
  }
}

int main() {
  check_collectives();
  check_stages();
  return pass();
}
