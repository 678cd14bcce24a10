// Integer instructions that are right alone, in the company that an optimiser could get wrong.
#include <algorithm>
#include <array>

#include "chains.h"

// clang-format off
CHAIN(shifted_byte_product, return (c & 255) * (d & 255) + ((a & 255) * (b & 255) >> 8));
CHAIN(carry_of_sum, EITHER("add.u32 x, %1, %2; add.cc.u32 y, %3, %4; addc.cc.u32 y, x, 0; addc.u32 x, y, y;",
                           2 * (a + b + (c + d < c)) + (a + b == ~0u && c + d < c)));
CHAIN(carry_of_long_sum, const u64 x = u64{a + c} << 32 | d, sum = x + b; return sum ^ (sum < x));
CHAIN(carry_of_longer_sum, const auto sum = static_cast<unsigned __int128>(u64{a + b} << 32 | c) + d; return u64(sum >> 64) ^ u64(sum));
CHAIN(masked_factor, return u64{a & 0xffffff} * 1000 + (u64{c} << 32 | d));
CHAIN(sign_bytes, EITHER("shr.s32 x, %1, 8; shl.b32 y, %1, 8; and.b32 y, y, 0xff000000; or.b32 x, x, y;",
                         u32(int(a) >> 8) | (a << 8 & 0xff000000)));
CHAIN(sign_bytes_of_quotient, EITHER("div.s32 x, %1, 256; shl.b32 y, %2, 24; or.b32 x, x, y;", u32(int(a) / 256) | b << 24));
CHAIN(wrapped_quotient, EITHER("mov.b32 y, 0x80000000; or.b32 z, %1, 1; div.s32 x, y, z; div.s32 x, x, y;", u32(INT32_MIN / s64{int(a | 1)}) == 1u << 31));
CHAIN(short_quotient, return u32(short(a >> 16) / (short(b) | 1)));
CHAIN(long_quotient, return s64{int(a)} / int(b | 1));
CHAIN(byte_quotient, EITHER("shr.u32 y, %1, 24; cvt.s16.s8 h, y; or.b32 z, %2, 1; cvt.s16.s8 k, z; div.s16 h, h, k; cvt.s32.s16 x, h;",
                            int8_t(a >> 24) / int8_t(b | 1)));
CHAIN(late_ones, EITHER("prmt.b32 x, 0x100ffff, %1, 0x55e9; bfe.s32 x, x, 0, 8; or.b32 z, %2, 1; rem.u32 y, x, z; bfe.s32 y, y, 0, 16;"
                        "or.b32 y, y, 2; rem.s32 x, x, y;", -1 % (short(~0u % (b | 1)) | 2)));
CHAIN(short_shift, EITHER("cvt.u16.u32 h, %1; shr.s16 h, h, 8; cvt.u32.u16 x, h; add.u32 x, x, %2;", u16(short(a) >> 8) + b));
CHAIN(half_of_ones, EITHER(".reg .b64 q, r, s; mov.b64 q, {%1, %2}; or.b64 q, q, 1; div.u64 q, -65536, q; or.b64 q, q, -65536; abs.s64 r, q;"
                           "and.b32 z, %3, 63; shl.b64 s, 0xd3d1d593105f0000, z; mov.b64 w, {%3, %4}; and.b64 w, w, -128; or.b64 w, q, w;"
                           "xor.b64 w, s, w; or.b64 w, r, w; mov.b64 {y, z}, w; add.u32 x, y, z;", [&] {
  const u64 ones = ~0xffffull / (u64{b} << 32 | a | 1) | ~0xffffull;
  const u64 all = -ones | (0xd3d1d593105f0000 << c % 64 ^ (ones | (u64{d} << 32 | c) & ~127ull));
  return all + (all >> 32);
}()));
CHAIN(added_predicate, EITHER("setp.eq.u32 p, %1, 0; setp.lt.xor.f32 p, %2, 0f40400000, p; selp.u32 x, 1, 0, p; add.u32 x, x, %3;",
                              c + ((a == 0) != (bits_as<float>(b) < 3))));
CHAIN(shared_logic, const u32 same = ~a ^ b; return (same | d | a) ^ same);
CHAIN(clamped_bytes, EITHER("shr.s32 x, %1, 8; shr.s32 y, %2, 8; cvt.pack.sat.u8.s32.b32 x, x, y, 0;",
                            std::clamp(int(a) >> 8, 0, 255) << 8 | std::clamp(int(b) >> 8, 0, 255)));
CHAIN(both_dot_products, EITHER("dp4a.u32.u32 x, %1, %2, %3; dp4a.s32.s32 x, %1, %4, x;", [&] {
  u32 sum = c;
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255) + int8_t(a >> shift) * int8_t(d >> shift);
  return sum;
}()));

// Short dividends are divided in single precision. Those just at and below a multiple are the hardest.
CHAIN(quotient, EITHER("div.u32 x, %1, %2;", b == 0 ? ~0u : a / b));
CHAIN(quotient_and_remainder, EITHER("or.b32 z, %2, 2; xor.b32 z, z, 1; div.s32 x, %1, z; rem.s32 y, %1, z; mad.lo.u32 x, y, 77, x;", [&] {
  const s64 divisor = int((b | 2) ^ 1);
  return u32(int(a) / divisor) + 77 * u32(int(a) % divisor);
}()));
CHAIN(signed_quotient, EITHER("shr.s32 y, %1, 10; div.s32 x, y, %2;", b == 0 ? -1 : (int(a) >> 10) / int(b)));
CHAIN(unsigned_remainder, EITHER("rem.u32 x, %1, %2;", b == 0 ? ~0u : a % b));
CHAIN(near_multiple, const u32 divisor = (b >> c % 32) % 2000000 + 1, multiple = (0x1fffff - a % 4096) / divisor * divisor;
      return u64{((multiple - d % 2) & 0x1fffff) / divisor} << 32 | (multiple + a % 3) / divisor);
// clang-format on

__global__ void paired_signs(uint2* words, const float2* tests) {
  const uint2 pair = words[threadIdx.x];
  const float2 test = tests[threadIdx.x];
  words[threadIdx.x] = {test.x * test.x > 2 ? pair.x & 0x7fffffff : 0,
                        test.y * test.y > 2 ? pair.y & 0x7fffffff : 0};
}

// The lesser of a bound and a choice, for two halves. A NaN is not unequal to 17, so the choice is then 17.
__global__ void paired_choices(u16* halves, const u16* __restrict__ inputs) {
  for (int index = 0; index < 2; ++index) {
    const u16* own = inputs + 8 * threadIdx.x + 4 * index;
    asm("{ .reg .b16 k, c, z; .reg .pred p; mov.b16 c, 0x4c40; setp.ne.ftz.f16 p, %1, c; not.b16 k, %2;"
        "selp.b16 k, k, c, p; mov.b16 z, 0x8000; fma.rn.bf16 c, %3, c, z; min.f16 %0, k, c; }"
        : "=h"(halves[2 * threadIdx.x + index])
        : "h"(own[0]), "h"(own[1]), "h"(own[2]));
  }
}

// A negative number becomes zero.
__global__ void paired_round_trips(uint2* words) {
  const uint2 pair = words[threadIdx.x];
  const auto is_zero = [](u32 word) {
    u32 result;
    asm("{ .reg .b16 h; .reg .b64 w; cvt.u16.u32 h, %1; sub.s16 h, h, 100; cvt.rn.f64.s16 w, h; "
        "cvt.rzi.u32.f64 %0, w; cnot.b32 %0, %0; }"
        : "=r"(result)
        : "r"(word));
    return result;
  };
  words[threadIdx.x] = {is_zero(pair.x), is_zero(pair.y)};
}

// With the block's shape known, the index alone would be uniform under this mask.
__global__ void masked_index(u32* words) {
  const u32 own = words[threadIdx.x];
  if ((threadIdx.x & own << 6) != 0) words[threadIdx.x] = 0;
}

__global__ void less_neighbour(u32* words) {
  const u32 own = words[threadIdx.x];
  words[threadIdx.x] = own - __shfl_xor_sync(~0u, own, 1);
}

// One comparison serves a choice and a branch.
__global__ void choice_and_branch(u32* words, s64 a, s64 b, u32 if_less, u32 otherwise) {
  words[0] = a < b ? if_less : otherwise;
  if (a >= b) words[1] = if_less;
}

// Runs it often enough to be specialised, on words that start as their own index.
template <class Launch, class Expected>
void check_kernel(const char* name, Launch launch, Expected expected) {
  constexpr u32 kWords = 256;
  u32* words = nullptr;
  CHECK(cudaMallocManaged(&words, kWords * sizeof *words));
  for (int round = 0; round < 3; ++round) {
    for (u32 index = 0; index < kWords; ++index) words[index] = index;
    launch(words);
    bool is_right = cudaGetLastError() == cudaSuccess;
    CHECK(cudaDeviceSynchronize());
    for (u32 index = 0; index < kWords; ++index) is_right &= words[index] == expected(index);
    if (is_right) continue;
    report_wrong(name);
    break;
  }
}

int main() {
  setenv("TRANSOM_SPECIALISE", "wait", 1);
  setenv("TRANSOM_SPECIALISE_AFTER", "2", 1);
  float2* tests = nullptr;
  CHECK(cudaMallocManaged(&tests, 128 * sizeof *tests));
  std::fill_n(tests, 128, float2{2, 1});
  std::array<u16, 8>* halves = nullptr;
  CHECK(cudaMallocManaged(&halves, 256 * sizeof *halves));
  std::fill_n(halves, 256, std::array<u16, 8>{0x7e00, 0xffff, 0x4400, 0, 0x3c00, 0xc3ff, 0x4400, 0});
  check_kernel(
      "paired_choices",
      [&](u32* words) { paired_choices<<<1, 256>>>(reinterpret_cast<u16*>(words), halves->data()); },
      [](u32) { return 0x3c004c40; });
  check_kernel(
      "paired_signs", [&](u32* words) { paired_signs<<<1, 128>>>(reinterpret_cast<uint2*>(words), tests); },
      [](u32 index) { return index % 2 == 0 ? index : 0; });
  check_kernel(
      "paired_round_trips",
      [](u32* words) { paired_round_trips<<<1, 128>>>(reinterpret_cast<uint2*>(words)); },
      [](u32 index) { return u32{index <= 100}; });
  check_kernel(
      "masked_index", [](u32* words) { masked_index<<<1, 256>>>(words); },
      [](u32 index) { return (index & index << 6) != 0 ? 0 : index; });
  check_kernel(
      "less_neighbour", [](u32* words) { less_neighbour<<<1, 256>>>(words); },
      [](u32 index) { return index - (index ^ 1); });
  for (const s64 a : {1, 3}) {
    check_kernel(
        "choice_and_branch", [&](u32* words) { choice_and_branch<<<1, 1>>>(words, a, 2, 11, 22); },
        [&](u32 index) { return index == 0             ? (a < 2 ? 11 : 22)
                                : index == 1 && a >= 2 ? 11
                                                       : index; });
  }
  return run_chains({0, 1, 2, 3, 7, 255, 0x8000, 0xffff, 0x1fffff, 0x200000, 0xffffff, 0x1000001, 0x7fffffff,
                     0x80000000, 0xff800000, 0xfffffffe, 0xffffffff});
}
