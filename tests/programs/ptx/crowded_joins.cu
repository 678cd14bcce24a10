// More values than registers, scalar and vector, in loops that follow divergent branches. The allocator then
// spills where the paths join, which must be for all lanes.
#include "../check.h"

using Word = unsigned long long;

constexpr unsigned kThreads = 128, kWords = 256;

// clang-format off
#define EACH(count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
// clang-format on

enum Trait { kDependsOnRound = 1, kLoads = 2, kBranches = 4, kIsUniform = 8 };

template <int kOwn, int kCommon, int kConstants, int kTraits>
struct Part {
  __host__ __device__ __forceinline__ static void run(Word* words, Word& hash, unsigned round,
                                                      unsigned steps) {
    if (hash & 1) words[200] = hash;
    Word own[kOwn], common[kCommon];
    EACH(kCommon) common[i] = kTraits & kDependsOnRound ? Word{round + i} * steps : i;
    EACH(kOwn) own[i] = kTraits & kLoads ? words[64 + i] : hash;
#pragma unroll 1
    for (unsigned step = 0; step < (kTraits & kIsUniform ? steps : hash % 4 + 1); ++step) {
      EACH(kCommon) common[i] = (common[i] ^ common[(i + 1) % kCommon] >> 3) + step;
      EACH(kOwn)
      own[i] =
          (own[i] ^ own[(i + 1) % kOwn] >> 5 ^ common[i % kCommon]) + (i < kConstants ? 512 + i * 64 : 0);
      if (kTraits & kBranches && own[0] & 1) words[201] = own[1];
    }
    EACH(kOwn) hash = hash * 3 + own[i];
    EACH(kCommon) hash ^= common[i];
  }
};

template <int kOwn, int kCommon, class... Parts>
__host__ __device__ __forceinline__ void work(Word* words, unsigned rounds, unsigned steps) {
  Word hash = words[255], own[kOwn], common[kCommon];
  EACH(kOwn) own[i] = words[i];
  EACH(kCommon) common[i] = Word{rounds + i} * steps;
#pragma unroll 1
  for (unsigned round = 0; round < rounds; ++round) {
    (Parts::run(words, hash, round, steps), ...);
    EACH(kCommon) common[i] = (common[i] ^ common[(i + 1) % kCommon] >> 3) + round;
    EACH(kOwn) own[i] = own[i] * 3 ^ hash;
  }
  EACH(kOwn) words[i] = own[i];
  EACH(kCommon) words[128 + i] = common[i];
}

// The bound leaves a thread 128 registers on an Instinct.
template <int kOwn, int kCommon, class... Parts>
__global__ void __launch_bounds__(1024) crowded(Word* words, unsigned rounds, unsigned steps) {
  work<kOwn, kCommon, Parts...>(words + threadIdx.x * kWords, rounds, steps);
}

template <int kOwn, int kCommon, class... Parts>
bool agrees_with_host() {
  std::vector<Word> expected = numbers<Word>(kThreads * kWords, 1 << 24);
  Word* words = upload(expected);
  crowded<kOwn, kCommon, Parts...><<<1, kThreads>>>(words, 3, 2);
  for (unsigned thread = 0; thread < kThreads; ++thread)
    work<kOwn, kCommon, Parts...>(&expected[thread * kWords], 3, 2);
  return download(words, expected.size()) == expected;
}

template <int kOwn, int kFirst, int kSecond, int kThird, int kFourth>
bool agrees() {
  return agrees_with_host<kOwn, 19, Part<kFirst, 2, 2, kLoads | kBranches | kIsUniform>,
                          Part<kSecond, 3, 2, kBranches | kIsUniform>,
                          Part<kThird, 10, 3, kDependsOnRound | kLoads | kBranches>,
                          Part<kFourth, 21, 6, kDependsOnRound | kLoads>>();
}

int main() {
  EXPECT((agrees<58, 9, 37, 9, 7>()));
  EXPECT((agrees<52, 17, 37, 7, 11>()));
  EXPECT((agrees<22, 41, 27, 41, 7>()));
  return pass();
}
