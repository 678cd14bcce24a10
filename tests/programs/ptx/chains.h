// Short chains of instructions against the host, each in two kernels: one whose operands differ by thread,
// and one where they are uniform. A chain that is wrong prints its name, and the others still run.
#pragma once
#include <cstring>
#include <random>

#include "cases.h"

struct Chain {
  const char* name;
  u64 (*on_host)(u32, u32, u32, u32);
  void (*varying)(const uint4*, u64*);
  void (*uniform)(const uint4*, u64*);
};
inline std::vector<Chain> chains;
inline bool are_all_right = true;

inline void report_wrong(const char* name) {
  printf("%s is wrong\n", name);
  are_all_right = false;
}

// The body computes a result from the words a, b, c and d, on either side.
#define CHAIN(name, ...)                                                                         \
  __host__ __device__ __forceinline__ u64 name##_of(u32 a, u32 b, u32 c, u32 d) { __VA_ARGS__; } \
  template <bool kIsUniform>                                                                     \
  __global__ void name(const uint4* __restrict__ in, u64* out) {                                 \
    const unsigned index = kIsUniform ? blockIdx.x : blockIdx.x * blockDim.x + threadIdx.x;      \
    const uint4 words = in[index];                                                               \
    out[index] = name##_of(words.x, words.y, words.z, words.w);                                  \
  }                                                                                              \
  const bool name##_is_listed = (chains.push_back({#name, name##_of, name<false>, name<true>}), true)

// For what nvcc would rewrite. The PTX reads %1 to %4, and leaves a word in x.
#ifdef __CUDA_ARCH__
#define EITHER(ptx, on_host)                                                                   \
  u32 result;                                                                                  \
  asm("{ .reg .b32 x, y, z; .reg .b16 h, k; .reg .b64 w; .reg .pred p;" ptx "mov.b32 %0, x; }" \
      : "=r"(result)                                                                           \
      : "r"(a), "r"(b), "r"(c), "r"(d));                                                       \
  return result
#else
#define EITHER(ptx, on_host) return static_cast<u32>(on_host)
#endif

template <class To, class From>
__host__ __device__ To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Every pair of the edges comes first and second. The other words are edges or random.
inline int run_chains(const std::vector<u32>& edges) {
  constexpr unsigned kRows = 1024, kThreads = 128;
  std::mt19937 random(1);
  const auto any = [&]() -> u32 {
    return random() % 2 ? edges[random() % edges.size()] : random() >> random() % 2 * (random() % 32);
  };
  std::vector<uint4> rows(kRows);
  for (size_t row = 0; row < kRows; ++row) {
    const bool is_pair = row < edges.size() * edges.size();
    rows[row] = {is_pair ? edges[row % edges.size()] : any(), is_pair ? edges[row / edges.size()] : any(),
                 any(), any()};
  }
  uint4* in = nullptr;
  u64* out = nullptr;
  CHECK(cudaMalloc(&in, kRows * sizeof *in));
  CHECK(cudaMalloc(&out, kRows * sizeof *out));
  CHECK(cudaMemcpy(in, rows.data(), kRows * sizeof *in, cudaMemcpyHostToDevice));
  for (const Chain& chain : chains) {
    for (const bool is_uniform : {false, true}) {
      is_uniform ? chain.uniform<<<kRows, 1>>>(in, out)
                 : chain.varying<<<kRows / kThreads, kThreads>>>(in, out);
      const bool has_run = cudaGetLastError() == cudaSuccess;
      std::vector<u64> got(kRows);
      CHECK(cudaMemcpy(got.data(), out, kRows * sizeof *out, cudaMemcpyDeviceToHost));
      for (size_t row = 0; row < kRows; ++row) {
        const auto [a, b, c, d] = rows[row];
        if (has_run && got[row] == chain.on_host(a, b, c, d)) continue;
        report_wrong(chain.name);
        printf("  %s %x %x %x %x gives %llx, not %llx\n", is_uniform ? "uniform" : "varying", a, b, c, d,
               got[row], chain.on_host(a, b, c, d));
        break;
      }
    }
  }
  if (are_all_right) puts("PASS");
  return are_all_right ? 0 : 1;
}
