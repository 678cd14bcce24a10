// Short pieces of assembly, and the values that AMD's manuals give for them.
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "machine.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

struct Example {
  const char* gpu;
  std::string assembly;
  std::vector<u32> expected;  // From v0 up.
  unsigned lane = 0;
};

void check(std::initializer_list<Example> examples) {
  for (const Example& example : examples) {
    for (const bool compiled : {false, true}) {
      CAPTURE(example.gpu, example.assembly, compiled);
      Machine machine(example.gpu, example.assembly);
      CHECK(machine.run(compiled).empty());
      std::vector<u32> got(example.expected.size());
      for (unsigned reg = 0; reg < got.size(); ++reg) got[reg] = machine.vector(reg, example.lane);
      CHECK(got == example.expected);
    }
  }
}

// Sets registers from v10 up.
std::string with(std::initializer_list<u32> values) {
  std::string assembly;
  unsigned reg = 10;
  for (const u32 value : values) assembly += text("v_mov_b32 v{}, {};", reg++, value);
  return assembly;
}

constexpr const char* kOneLane = "s_mov_b64 exec, 1;";
const std::string kLaneInV10 = "v_mbcnt_lo_u32_b32 v10, -1, 0; v_mbcnt_hi_u32_b32 v10, -1, v10;";

std::string buffer(u32 records, u32 stride = 0, u32 bounds = 3) {
  return text("s_mov_b32 s0, {}; s_mov_b32 s1, {}; s_mov_b32 s2, {}; s_mov_b32 s3, {};", Machine::kCoarse,
              stride << 16, records, bounds << 28);
}

TEST_CASE("operands may be halves of registers", "[instructions]") {
  const std::string halves = with({0x40003c00, 0x00050003}) + "v_mov_b32 v0, 0x44001111;";  // 2 and 1; 4.
  check({
      {"gfx1100", halves + "v_add_f16 v0.h, v10.h, v10.l", {0x42001111}},
      {"gfx1201", halves + "v_add_f16_e64 v0.l, -v10.h, v10.l", {0x4400bc00}},
      {"gfx1100", halves + "v_fmac_f16 v0.h, v10.h, v10.h", {0x48001111}},
      {"gfx1201", halves + "v_fmac_f16_e64 v0.h, v10.h, v10.l", {0x46001111}},
      {"gfx1100", halves + "v_cvt_f32_f16_e64 v0, v10.h", {0x40000000}},
      {"gfx1100", halves + "v_cndmask_b16 v0.h, v11.h, v11.l, s0", {0x00051111}},
      {"gfx1100", halves + "v_cmp_eq_u16_e64 s0, v11.h, 5; v_mov_b32 v0, s0", {~0U}},
      {"gfx1151", halves + "v_swap_b16 v0.l, v11.h; v_mov_b32 v1, v11", {0x44000005, 0x11110003}},
      {"gfx1100", halves + "v_alignbit_b32 v0, 0, v10, v11.h", {0x40003c00 >> 5}},
      {"gfx942", halves + "v_alignbit_b32 v0, 0, v10, v11 op_sel:[0,0,1,0]", {0x40003c00 >> 5}},
  });
}

TEST_CASE("with SRAM ECC, a d16 load clears the other half", "[instructions]") {
  const std::string start = with({Machine::kCoarse, 0}) + "v_mov_b32 v0, -1;";
  check({
      {"gfx90a", start + "global_load_short_d16_hi v0, v[10:11], off", {100 << 16}},
      {"gfx942", start + "ds_write_b32 v11, v0; ds_read_u16_d16 v0, v11", {0xffff}},
      {"gfx1030", start + "global_load_short_d16_hi v0, v[10:11], off", {100 << 16 | 0xffff}},
  });
}

TEST_CASE("a buffer's bounds count the scalar offset, and apply to each dword", "[instructions]") {
  check({
      {"gfx90a", buffer(16) + "buffer_load_dwordx4 v[0:3], off, s[0:3], 8", {102, 103, 0, 0}},
      {"gfx1100", buffer(16) + "buffer_load_b128 v[0:3], off, s[0:3], 4 offset:8", {103, 0, 0, 0}},
      {"gfx90a",
       buffer(256) + "s_mov_b32 s4, 4096; v_mov_b32 v0, 1; buffer_load_dword v0, off, s[0:3], s4",
       {0}},
      {"gfx90a", buffer(256) + with({~3U}) + "buffer_load_dword v0, v10, s[0:3], 0 offen offset:8", {0}},
      {"gfx942",
       buffer(8) + with({1, 2}) +
           "buffer_store_dwordx2 v[10:11], off, s[0:3], 4; s_load_dwordx2 s[4:5], s[0:1], 4; v_mov_b32 v0, "
           "s4; v_mov_b32 v1, s5",
       {1, 102}},
      {"gfx90a",
       buffer(2, 8) + with({1, 2}) +
           "buffer_load_dword v0, v10, s[0:3], 0 idxen; buffer_load_dword v1, v11, s[0:3], 0 idxen",
       {102, 0}},
      {"gfx1030",
       buffer(2, 8, 0) + with({1}) + "buffer_load_dwordx3 v[0:2], v10, s[0:3], 0 idxen",
       {102, 103, 0}},
      {"gfx1030", buffer(1, 0, 2) + "buffer_load_dword v0, off, s[0:3], 0 offset:40", {110}},
  });
}

TEST_CASE("loads may go straight to LDS", "[instructions]") {
  const std::string start = kLaneInV10 + buffer(256) + "v_lshlrev_b32 v10, 2, v10; s_mov_b32 m0, 64;";
  check({
      {"gfx90a",
       start + "buffer_load_dword v10, s[0:3], 0 offen lds; ds_read_b32 v0, v10 offset:64",
       {140},
       40},
      {"gfx950",
       start + "global_load_lds_dwordx4 v11, s[0:1] offset:8; ds_read_b64 v[0:1], v11 offset:96",
       {104, 105}},
  });
}

TEST_CASE("the steps of a division flag and scale as hardware does", "[instructions]") {
  const std::string flag = "; v_mov_b32 v1, vcc_lo";
  check({
      {"gfx1100", "v_div_scale_f32 v0, vcc_lo, 1.0, 0, 1.0" + flag, {0xffc00000, ~0U}},
      {"gfx1100", with({0x00800000}) + "v_div_scale_f32 v0, vcc_lo, v10, 1.0, v10" + flag, {0x20800000, ~0U}},
      {"gfx1100",
       "s_mov_b32 vcc_lo, 1; v_div_fmas_f32 v0, 1.0, 1.0, 1.0; v_div_fmas_f32 v1, 1.0, 2.0, 2.0",
       {0x20000000, 0x60800000}},
  });
}

TEST_CASE("rare forms", "[instructions]") {
  check({
      {"gfx1100",
       with({~0U}) + "s_mov_b32 s0, 1; v_add_co_ci_u32 v0, s1, v10, 0, s0 clamp; v_sub_co_ci_u32 v1, s1, 5, "
                     "5, s0 clamp; v_mov_b32 v2, s1",
       {~0U, 0, 1}},
      {"gfx1100", "v_mullit_f32 v0, 2.0, 2.0, 1.0; v_mullit_f32 v1, 2.0, 2.0, 0", {0x40800000, 0xff7fffff}},
      {"gfx1100",
       kOneLane + with({0, 7, 8, 9}) +
           "ds_store_b64 v10, v[11:12]; ds_storexchg_2addr_rtn_b32 v[0:1], v10, v13, v11 offset1:1; "
           "ds_load_b64 v[2:3], v10",
       {7, 8, 9, 7}},
      {"gfx1201",
       kLaneInV10 + "s_mov_b32 exec_lo, 1; v_mov_b32 v11, 20; ds_bpermute_fi_b32 v0, v11, v10; "
                    "ds_bpermute_b32 v1, v11, v10",
       {5, 0}},
      {"gfx1151", "s_mov_b32 s0, 2.0; s_fmamk_f32 s0, s0, 0x40400000, s0; v_mov_b32 v0, s0", {0x41000000}},
      {"gfx1100",
       kOneLane + with({0, 7}) + ".long 0xd8000000, 0x0b000b0a; ds_load_b32 v0, v10",
       {7}},  // ds_add_u32 v10, v11, with a result named.
      {"gfx1100", "s_add_u32 s0, 5, lit(2); v_mov_b32 v0, s0", {7}},
  });
}

TEST_CASE("NaNs have the bits that the manuals show", "[instructions]") {
  constexpr u32 kInvalid = 0xffc00000;
  check({
      {"gfx1100",
       with({0x7f800000}) + "v_sub_f32 v0, v10, v10; v_sin_f32 v1, v10; v_cos_f32 v2, v10; v_log_f32 v3, "
                            "-1.0; v_sqrt_f32 v4, -1.0; v_rsq_f32 v5, -1.0",
       std::vector(6, kInvalid)},
      {"gfx942",
       with({0x7f800123}) + "v_add_f32 v0, 1.0, v10; v_max_f32 v1, 1.0, v10; v_fma_f32 v2, 1.0, 1.0, v10",
       std::vector(3, 0x7fc00123U)},
      {"gfx1100", with({0x7c00}) + "v_sub_f16 v0.l, v10.l, v10.l; v_cos_f16 v0.h, v10.l", {0xfe00fe00}},
  });
}

TEST_CASE("CDNA 4's vector instructions", "[instructions]") {
  check({
      {"gfx950",
       with({0xf0f0f0f0, 0xcccccccc, 0xaaaaaaaa}) +
           "v_bitop3_b32 v0, v10, v11, v12 bitop3:0x6d; v_bitop3_b16 v1, v10, v11, v12 bitop3:0x1e "
           "op_sel:[0,0,0,1]",
       {0x6d6d6d6d, 0x1e1e0000}},
      {"gfx950",
       with({0x3f818000}) +
           "v_cvt_pk_bf16_f32 v0, v10, -2.0; v_cvt_pk_f16_f32 v1, 1.0, 2.0; v_cvt_f32_bf16 v2, v0",
       {0xc0003f82, 0x40003c00, 0x3f820000}},
      {"gfx950",
       with({1000, ~999U, 0x80000001}) +
           "v_ashr_pk_i8_i32 v0, v10, v11, 3; v_ashr_pk_u8_i32 v1, v10, v11, 1; v_prng_b32 v2, v12",
       {0x837d, 0x00ff, 199}},
      {"gfx950", with({0x38}) + "v_cvt_f32_fp8 v0, v10", {0x3f800000}},
      {"gfx942", with({0x38}) + "v_cvt_f32_fp8 v0, v10", {0x3f000000}},
      {"gfx950",
       kLaneInV10 + "v_mov_b32 v0, v10; v_add_u32 v1, 100, v10; v_permlane16_swap_b32 v0, v1",
       {134, 150},
       50},
      {"gfx950",
       kLaneInV10 + "v_mov_b32 v0, v10; v_add_u32 v1, 100, v10; v_permlane32_swap_b32 v0, v1",
       {3, 35},
       3},
  });
}

struct Product {
  const char* assembly;
  unsigned size;
  unsigned depth;
  std::array<unsigned, 2> bits;
  std::array<std::array<u32, 4>, 2> codes;  // Of 0, 1, 2 and -1.
};

// Where element k of a line is: its group of lanes, and its place in the lane.
std::pair<unsigned, unsigned> place_of(const Product& product, unsigned bits, unsigned k) {
  const unsigned groups = 64 / product.size;
  const unsigned held = product.depth / groups;
  if (held * bits < 256) return {k / held, k % held};
  return {k % (product.depth / 2) / 16, k / (product.depth / 2) * 16 + k % 16};
}

TEST_CASE("CDNA 4's matrix instructions", "[instructions]") {
  constexpr std::array<u32, 4> kF16{0, 0x3c00, 0x4000, 0xbc00};
  constexpr std::array<u32, 4> kBf16{0, 0x3f80, 0x4000, 0xbf80};
  constexpr std::array<u32, 4> kI8{0, 1, 2, 0xff};
  constexpr std::array<u32, 4> kFp8{0, 0x38, 0x40, 0xb8};
  constexpr std::array<u32, 4> kFp6{0, 0x08, 0x10, 0x28};
  constexpr std::array<u32, 4> kBf6{0, 0x0c, 0x10, 0x2c};
  constexpr std::array<u32, 4> kFp4{0, 2, 4, 10};
  const Product products[] = {
      {"v_mfma_f32_16x16x32_f16 v[0:3], v[16:19], v[24:27], 0", 16, 32, {16, 16}, {kF16, kF16}},
      {"v_mfma_f32_32x32x16_bf16 v[0:15], v[16:19], v[24:27], 0", 32, 16, {16, 16}, {kBf16, kBf16}},
      {"v_mfma_i32_16x16x64_i8 v[0:3], v[16:19], v[24:27], 0", 16, 64, {8, 8}, {kI8, kI8}},
      {"v_mfma_f32_16x16x32_fp8_fp8 v[0:3], v[16:17], v[24:25], 0", 16, 32, {8, 8}, {kFp8, kFp8}},
      {"v_mfma_f32_32x32x64_f8f6f4 v[0:15], v[16:21], v[24:29], 0 cbsz:2 blgp:3",
       32,
       64,
       {6, 6},
       {kFp6, kBf6}},
      {"v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[16:23], v[24:27], 0, v40, v41 op_sel:[1,0,0] blgp:4",
       16,
       128,
       {8, 4},
       {kFp8, kFp4}},
  };
  std::mt19937 random(3);
  for (const Product& product : products) {
    INFO(product.assembly);
    const std::string_view name = product.assembly;
    Machine machine("gfx950", product.assembly);
    std::array<std::vector<int>, 2> factors;
    for (unsigned which = 0; which < 2; ++which) {
      for (unsigned index = 0; index < product.size * product.depth; ++index) {
        const unsigned choice = random() % 4;
        factors[which].push_back(choice == 3 ? -1 : static_cast<int>(choice));
        const auto [group, item] = place_of(product, product.bits[which], index % product.depth);
        const unsigned bit = item * product.bits[which];
        const u64 code = u64{product.codes[which][choice]} << bit % 32;
        for (const unsigned dword : {0, 1}) {
          machine.vector(16 + 8 * which + bit / 32 + dword, group * product.size + index / product.depth) |=
              code >> 32 * dword;
        }
      }
    }
    for (unsigned lane = 0; lane < 64; ++lane) {
      machine.vector(40, lane) = (126 + lane / 16) << 8;
      machine.vector(41, lane) = 128;
    }
    REQUIRE(machine.run().empty());
    unsigned wrong = 0;
    for (unsigned index = 0; index < product.size * product.size; ++index) {
      const unsigned row = index / product.size;
      const unsigned column = index % product.size;
      int sum = 0;
      for (unsigned k = 0; k < product.depth; ++k) {
        sum += factors[0][row * product.depth + k] * factors[1][column * product.depth + k] *
               (name.starts_with("v_mfma_scale") ? 1 << k / 32 : 1);
      }
      const unsigned groups = 64 / product.size;
      const u32 got =
          machine.vector(row / 4 / groups * 4 + row % 4, row / 4 % groups * product.size + column);
      wrong += (name.starts_with("v_mfma_i32") ? static_cast<int>(got)
                                               : static_cast<int>(std::bit_cast<float>(got))) != sum;
    }
    CHECK(wrong == 0);
  }
}

// v0 is what the atomic returns, and v1 what it leaves.
Example atomic(const char* gpu, const char* name, u64 address, u32 old, u32 data, std::vector<u32> expected) {
  const Encoding encoding = find_gpu_model(gpu)->encoding;
  const char* returning = encoding == Encoding::kGfx12
                              ? "th:TH_ATOMIC_RETURN"
                              : (find_gpu_model(gpu)->has(kCdna3Pipeline) ? "sc0" : "glc");
  return {gpu,
          kOneLane + with({static_cast<u32>(address), 0, old, data}) +
              text("global_store_dword v[10:11], v12, off; global_atomic_{} v0, v[10:11], v13, off {}; "
                   "global_load_dword v1, v[10:11], off",
                   name, returning),
          std::move(expected)};
}

TEST_CASE("some atomics do nothing to fine-grained memory", "[instructions]") {
  constexpr u32 kOne = 0x3f800000;
  constexpr u32 kTwo = 0x40000000;
  for (const char* gpu : {"gfx90a", "gfx1030", "gfx1100"}) {
    check({
        atomic(gpu, "or", Machine::kFineInHost, 1, 2, {0, 1}),
        atomic(gpu, "sub", Machine::kFineInHost, 3, 2, {0, 3}),
        atomic(gpu, "add", Machine::kFineInHost, 1, 2, {1, 3}),
        atomic(gpu, "or", Machine::kFineInVram, 1, 2, {1, 3}),
    });
  }
  for (const char* gpu : {"gfx942", "gfx1151", "gfx1201"})
    check({atomic(gpu, "or", Machine::kFineInHost, 1, 2, {1, 3})});
  for (const char* gpu : {"gfx90a", "gfx1151"}) {
    check({atomic(gpu, "add_f32", Machine::kFineInVram, kOne, kOne, {0, kOne}),
           atomic(gpu, "add_f32", Machine::kCoarse, kOne, kOne, {kOne, kTwo})});
  }
  for (const char* gpu : {"gfx950", "gfx1201"})
    check({atomic(gpu, "add_f32", Machine::kFineInHost, kOne, kOne, {kOne, kTwo})});
}

TEST_CASE("floating-point atomics treat denormals and NaNs as the manuals say", "[instructions]") {
  const std::string in_lds = kOneLane + with({0, 1, 2}) + "ds_store_b32 v10, v11;";
  const std::string result = "; ds_load_b32 v0, v10";
  check({
      atomic("gfx1100", "add_f32", Machine::kCoarse, 1, 2, {1, 0}),
      atomic("gfx950", "add_f32", Machine::kCoarse, 1, 2, {1, 0}),
      atomic("gfx1201", "add_f32", Machine::kCoarse, 1, 2, {1, 3}),
      atomic("gfx942", "pk_add_f16", Machine::kCoarse, 1, 2, {1, 3}),
      atomic("gfx1100", "add_f32", Machine::kCoarse, 0, 0x7f800005, {0, 0x7fc00005}),
      atomic("gfx1100", "max_f32", Machine::kCoarse, 0, 0x7f800005, {0, 0x7fc00005}),
      atomic("gfx1100", "max_f32", Machine::kCoarse, 0, 0x7fc00005, {0, 0}),
      atomic("gfx1201", "max_num_f32", Machine::kCoarse, 0, 0x7f800005, {0, 0}),
      atomic("gfx1100", "min_f32", Machine::kCoarse, 0, 0x80000000, {0, 0x80000000}),
      {"gfx1100", in_lds + "ds_add_f32 v10, v12" + result, {3}},
      {"gfx1100", in_lds + "s_denorm_mode 12; ds_add_f32 v10, v12" + result, {0}},
      {"gfx1100", in_lds + "ds_max_f32 v10, v12" + result, {2}},
      {"gfx1100", in_lds + "s_denorm_mode 12; ds_max_f32 v10, v12" + result, {1}},
  });
}

}  // namespace
}  // namespace transom::emulator
