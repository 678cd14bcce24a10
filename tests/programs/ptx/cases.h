// Helpers for programs that run a kernel on a list of cases and check its results on the host.
#pragma once
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using s64 = long long;
#define FAIL(...)        \
  do {                   \
    printf(__VA_ARGS__); \
    puts("");            \
    exit(1);             \
  } while (0)
#define CHECK(call)                                                          \
  do {                                                                       \
    if (int e = (call)) FAIL("line %d: %s returned %d", __LINE__, #call, e); \
  } while (0)

// Runs one thread per case and returns `width` results for each.
template <class Case>
std::vector<u64> run(void (*kernel)(const Case*, u64*, int), int width, const std::vector<Case>& cases,
                     dim3 block = 64) {
  int n = cases.size(), threads = block.x * block.y * block.z;
  std::vector<u64> got(n * width);
  Case* in;
  u64* out;
  CHECK(cudaMalloc(&in, n * sizeof(Case)));
  CHECK(cudaMalloc(&out, got.size() * 8));
  CHECK(cudaMemcpy(in, cases.data(), n * sizeof(Case), cudaMemcpyHostToDevice));
  CHECK(cudaMemset(out, 0xa5, got.size() * 8));
  kernel<<<(n + threads - 1) / threads, block>>>(in, out, n);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(got.data(), out, got.size() * 8, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return got;
}
