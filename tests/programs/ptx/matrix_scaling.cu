// Sums that are scaled by row and by column between products, with factors from plain loads and from swizzled
// tiles. The translator does all that in the hardware's layout. Small whole numbers keep it exact.
#include <cuda_fp16.h>

#include "../check.h"

constexpr int kRounds = 3, kMaxWarps = 4;
using Result = float[16][16];

__host__ __device__ int a_at(int warp, int row, int k) {
  return (row * 7 + k * k + warp * 5 + row * k) % 5 - 2;
}
__host__ __device__ int b_at(int warp, int k, int column) {
  return (column * column + k * 3 + warp + k / 5) % 3 - 1;
}
__host__ __device__ int scale_at(int warp, int line, int round) {
  return (line * line / 3 + round + warp) % 3 - 1;
}

enum Indexing { kFlat, kByRows, kFromMemory };

// In the last way, nothing can be known about a lane's addresses.
template <Indexing kHow>
__device__ int2 lane_and_warp(const int* identity) {
  if (kHow == kByRows) return make_int2(threadIdx.x, threadIdx.y);
  unsigned thread = kHow == kFlat ? threadIdx.x : identity[threadIdx.y * blockDim.x + threadIdx.x];
  return make_int2(thread % 32, thread / 32);
}

template <Indexing kHow>
__global__ void quantised(Result* out, const int* identity, int rounds) {
  __shared__ alignas(16) int8_t a[kMaxWarps][16][32 * kRounds], b[kMaxWarps][16][32 * kRounds + 16];
  __shared__ half2 scales[kMaxWarps][16][kRounds];
  const auto [lane, warp] = lane_and_warp<kHow>(identity);
  for (int line = 0; line < 16; ++line) {
    for (int k = lane; k < 32 * kRounds; k += 32)
      a[warp][line][k] = a_at(warp, line, k), b[warp][line][k] = b_at(warp, k, line);
    scales[warp][line][lane % kRounds] = {half(scale_at(warp, line, lane % kRounds)),
                                          half(scale_at(warp, line + 1, lane % kRounds))};
  }
  __syncthreads();
  const unsigned row = unsigned(lane) / 4, pair = unsigned(lane) % 4;
  float totals[8] = {};
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    const auto word = [&](auto& matrix, int line, int half) {
      return *reinterpret_cast<int*>(&matrix[warp][line + row][32 * round + 16 * half + 4 * pair]);
    };
    const int left[4] = {word(a, 0, 0), word(a, 8, 0), word(a, 0, 1), word(a, 8, 1)};
    const int right[4] = {word(b, 0, 0), word(b, 0, 1), word(b, 8, 0), word(b, 8, 1)};
#pragma unroll
    for (int block = 0; block < 2; ++block) {
      int sums[4] = {};
      asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
          "{%0, %1, %2, %3};"
          : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
          : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[2 * block]),
            "r"(right[2 * block + 1]));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        totals[4 * block + i] += __low2float(scales[warp][row + i / 2 * 8][round]) *
                                 __high2float(scales[warp][8 * block + 2 * pair + i % 2][round]) * sums[i];
      }
    }
  }
  for (int i = 0; i < 8; ++i) out[warp][row + i / 2 % 2 * 8][i / 4 * 8 + 2 * pair + i % 2] = totals[i];
}

// As in attention: earlier sums are scaled by row, with a factor that each lane works out.
template <Indexing kHow>
__global__ void rescaled(Result* out, const int* identity, int rounds) {
  __shared__ alignas(16) half a[kMaxWarps * 16 * 64], b[kMaxWarps * 16 * kRounds * 64];
  const auto swizzled = [](unsigned line, unsigned place) { return (line * 64 + place) ^ (line % 8 * 8); };
  const auto [lane, warp] = lane_and_warp<kHow>(identity);
  for (int line = 0; line < 16; ++line) {
    for (int k = lane; k < 16 * kRounds; k += 32) {
      a[swizzled(16 * warp + line, k)] = a_at(warp, line, k);
      b[swizzled(16 * kRounds * warp + k, 32 + line)] = b_at(warp, k, line);
    }
  }
  __syncthreads();
  const unsigned row = unsigned(lane) / 4, line = unsigned(lane) % 16, side = unsigned(lane) / 16 * 8;
  half2 sums[4] = {};
  const auto address = [](const half* place) {
    return static_cast<unsigned>(__cvta_generic_to_shared(place));
  };
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    unsigned left[4], right[4], *words = reinterpret_cast<unsigned*>(sums);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(left[0]), "=r"(left[1]), "=r"(left[2]), "=r"(left[3])
                 : "r"(address(a) + 2 * swizzled(16 * warp + line, 16 * round + side)));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(right[0]), "=r"(right[1]), "=r"(right[2]), "=r"(right[3])
                 : "r"(address(b) + 2 * swizzled(16 * (kRounds * warp + round) + line, 32 + side)));
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] *= __float2half2_rn(scale_at(warp, row + i % 2 * 8, round));
#pragma unroll
    for (int block = 0; block < 4; block += 2) {
      asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
          : "+r"(words[block]), "+r"(words[block + 1])
          : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[block]), "r"(right[block + 1]));
    }
  }
  for (int i = 0; i < 4; ++i)
    *reinterpret_cast<float2*>(&out[warp][row + i % 2 * 8][i / 2 * 8 + lane % 4 * 2]) =
        __half22float2(sums[i]);
}

void check(void (*kernel)(Result*, const int*, int), dim3 block, bool is_quantised) {
  const int warps = block.x * block.y / 32, depth = is_quantised ? 32 : 16;
  std::vector<int> identity(32 * warps);
  for (int thread = 0; thread < 32 * warps; ++thread) identity[thread] = thread;
  float* out = upload(std::vector<float>(256 * warps));
  kernel<<<1, block>>>(reinterpret_cast<Result*>(out), upload(identity), kRounds);
  const std::vector<float> found = download(out, 256 * warps);
  for (int index = 0; index < 256 * warps; ++index) {
    const int warp = index / 256, row = index / 16 % 16, column = index % 16;
    int total = 0;
    for (int round = 0; round < kRounds; ++round) {
      int sum = 0;
      for (int k = depth * round; k < depth * (round + 1); ++k)
        sum += a_at(warp, row, k) * b_at(warp, k, column);
      const int of_row = scale_at(warp, row, round);
      total = is_quantised ? total + of_row * scale_at(warp, column + 1, round) * sum : of_row * total + sum;
    }
    EXPECT(found[index] == total);
  }
}

template <Indexing kHow>
void check_both(dim3 block) {
  check(quantised<kHow>, block, true);
  check(rescaled<kHow>, block, false);
}

int main() {
  for (const unsigned warps : {4, 3}) {
    check_both<kFlat>(32 * warps);
    check_both<kByRows>({32, warps});
    check_both<kFromMemory>({16, 2 * warps});
  }
  return pass();
}
