// One thread keeps 128 results of 16 bytes, each made with a temporary that it frees. It then asks for 1 MiB.
// Valid by: Programming Guide, "Heap Memory Allocation": the heap is 8 MB by default, and 2 KiB of it is in
// use. NVIDIA promises no particular placement, so this is a matter of quality.
#include "../check.h"

__global__ void work(void** kept, int* refused) {
  for (int round = 0; round < 128; ++round) {
    void* temporary = kept[128] = malloc(64 << 10);
    kept[round] = malloc(16);
    *refused += temporary == nullptr || kept[round] == nullptr;
    free(temporary);
  }
  kept[128] = malloc(1 << 20);
  *refused += kept[128] == nullptr;
}

int main() {
  int* refused = upload(std::vector<int>(1));
  work<<<1, 1>>>(upload(std::vector<void*>(129)), refused);
  EXPECT(download(refused, 1)[0] == 0);
  return pass();
}
