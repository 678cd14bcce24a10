// Kernels give the right results, and the same bits, before and after they are specialised.
#include "../check.h"

constexpr int kThreads = 128;
constexpr int kMargin = 40000;

// Offsets on both sides of what an instruction can hold, and indices that are negative unless a branch is
// taken.
__global__ void gather(unsigned* out, const unsigned* in, int shift, int stride, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned sum = in[i + shift] + 3 * in[i + 1023] + 5 * in[i + 1025] + 7 * in[i - 1] + 9 * in[shift - i];
  if (i >= 7) sum += 11 * in[i - 7] + 13 * in[i + 2047 * stride];
  const unsigned* walk = in + i;
#pragma unroll 1
  for (int step = 0; step < steps; ++step, walk += stride) sum = sum * 31 + *walk;
  unsigned table[6];
#pragma unroll 1
  for (int k = 0; k < 6; ++k) table[k] = in[i + k * shift];
  table[sum % 6] += i;
  out[i] = sum + table[(sum >> 8) % 6];
}

unsigned gather_on_host(const unsigned* in, int i, int shift, int stride, int steps) {
  unsigned sum = in[i + shift] + 3 * in[i + 1023] + 5 * in[i + 1025] + 7 * in[i - 1] + 9 * in[shift - i];
  if (i >= 7) sum += 11 * in[i - 7] + 13 * in[i + 2047 * stride];
  for (int step = 0; step < steps; ++step) sum = sum * 31 + in[i + step * stride];
  const unsigned chosen = (sum >> 8) % 6;
  return sum + in[i + int(chosen) * shift] + (chosen == sum % 6 ? i : 0);
}

void check_addresses() {
  const std::vector<unsigned> host = numbers<unsigned>(2 * kMargin, 1 << 24);
  const unsigned* in = upload(host) + kMargin;
  unsigned* out = upload(std::vector<unsigned>(2 * kThreads));
  const int cases[][3] = {{5000, 3, 300}, {-1030, -2, 200}, {200, 16, 5}};
  for (const auto& [shift, stride, steps] : cases) {
    for (int launch = 0; launch < 9; ++launch) {
      gather<<<2, kThreads>>>(out, in, shift, stride, steps);
      const std::vector<unsigned> got = download(out, 2 * kThreads);
      for (int i = 0; i < 2 * kThreads; ++i)
        EXPECT(got[i] == gather_on_host(&host[kMargin], i, shift, stride, steps));
    }
  }
}

// Each result would change if the compiler worked it out from the arguments.
__global__ void open_results(float* out, float one, float angle, float huge, float a, float b) {
  const float subnormal = __int_as_float(threadIdx.x + 1);
  float* own = out + 4 * threadIdx.x;
  asm("mul.ftz.f32 %0, %1, %2;" : "=f"(own[0]) : "f"(subnormal), "f"(one));
  asm("sin.approx.ftz.f32 %0, %1;" : "=f"(own[1]) : "f"(angle));
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(own[2]) : "f"(huge));
  asm("{.reg .b32 t; mul.ftz.f32 t, %1, %2; sub.ftz.f32 %0, t, %3;}"
      : "=f"(own[3])
      : "f"(a), "f"(b), "f"(float(threadIdx.x)));
}

void check_open_results() {
  unsigned* out = upload(std::vector<unsigned>(4 * kThreads));
  std::vector<unsigned> first;
  for (int launch = 0; launch < 4; ++launch) {
    open_results<<<1, kThreads>>>(reinterpret_cast<float*>(out), 1, 2.9f, 3e38f, 1.1f, 9.1f);
    if (launch == 0) first = download(out, 4 * kThreads);
    EXPECT(download(out, 4 * kThreads) == first);
  }
  EXPECT(first[0] == 0);
}

int main() {
  setenv("TRANSOM_SPECIALISE", "wait", 1);
  setenv("TRANSOM_SPECIALISE_AFTER", "2", 1);
  check_addresses();
  check_open_results();
  return pass();
}
