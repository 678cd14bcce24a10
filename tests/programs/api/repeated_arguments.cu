// Launches share arguments that they repeat, and small hot kernels end without a release. Each launch must
// still see its own arguments, and all that the one before it wrote.
#include <random>

#include "../check.h"

constexpr int kThreads = 64, kBlocks = 4, kCount = kThreads * kBlocks;

__global__ void step(const unsigned* before, unsigned* after, uint4* wide, unsigned addend) {
  const int own = blockIdx.x * kThreads + threadIdx.x;
  after[own] = before[kCount - 1 - own] * 3 + addend + wide[own].w;
  wide[own] = {0, 0, 0, addend};
}

int main() {
  std::mt19937 random(1);
  auto want = numbers<unsigned>(kCount, 1000);
  unsigned *before = upload(want), *after = upload(want), last = 0;
  uint4* wide = upload(std::vector<uint4>(kCount));
  for (const unsigned kinds : {1, 7, 1500, 3}) {
    for (int launch = 0; launch < 600 + kinds; ++launch) {
      const unsigned addend = random() % kinds;
      step<<<kBlocks, kThreads>>>(before, after, wide, addend);
      std::swap(before, after);
      want = {want.rbegin(), want.rend()};
      for (unsigned& word : want) word = word * 3 + addend + last;
      last = addend;
    }
    EXPECT(download(before, kCount) == want);
  }
  return pass();
}
