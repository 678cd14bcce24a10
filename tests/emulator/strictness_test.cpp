// The checks for hazards, and the coarse approximations.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <random>

#include "machine.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

// `cure` goes between the two parts, and `short_of_it` is not enough.
struct Hazard {
  const char* gpu;
  const char* before;
  const char* after;
  const char* cure;
  const char* short_of_it;
};

void check_hazards(u8 check, std::string_view name, std::initializer_list<Hazard> hazards) {
  for (const Hazard& hazard : hazards) {
    for (const bool compiled : {false, true}) {
      CAPTURE(hazard.gpu, hazard.before, hazard.after, compiled);
      const auto run = [&](const char* between, u8 checks) {
        return Machine(hazard.gpu, text("{};{};{}", hazard.before, between, hazard.after), {checks})
            .run(compiled);
      };
      CHECK(run(hazard.short_of_it, check).starts_with(name));
      CHECK(run(hazard.short_of_it, 0).empty());
      CHECK(run(hazard.cure, check).empty());
    }
  }
}

TEST_CASE("RDNA 4 must wait for a write to a scalar register that a vector instruction has read",
          "[strictness]") {
  constexpr const char* kScalarWrite = "s_wait_alu 0xfffe";
  constexpr const char* kVccWrite = "s_wait_alu 0xfffd";
  constexpr const char* kVectorWrite = "s_wait_alu 0xf1ff";
  check_hazards(
      kScalarWaits, "scalar-waits",
      {
          {"gfx1201", "v_mov_b32 v0, s0; s_mov_b32 s0, 1", "v_mov_b32 v0, s0", kScalarWrite, kVectorWrite},
          {"gfx1201", "v_mov_b32 v0, s0; s_mov_b32 s1, 1", "s_mov_b32 s2, s1", kScalarWrite, "s_branch 0"},
          {"gfx1201", "v_mov_b32 v0, s0; v_readfirstlane_b32 s0, v0", "v_mov_b32 v0, s0", kVectorWrite,
           kScalarWrite},
          {"gfx1201", "v_mov_b32 v0, s0; v_readfirstlane_b32 s0, v0", "v_mov_b32 v0, s0", "s_mov_b32 s4, s0",
           ""},
          {"gfx1201", "v_cndmask_b32 v0, v1, v2; v_cmp_eq_u32 v0, v1", "v_cndmask_b32 v0, v1, v2", kVccWrite,
           kVectorWrite},
          {"gfx1201", "v_cndmask_b32 v0, v1, v2; s_mov_b32 vcc_lo, 1", "s_cbranch_vccz 0", kScalarWrite,
           kVccWrite},
          {"gfx1201", "s_mov_b32 s8, 0x20000; v_mov_b32 v0, s0; s_mov_b32 s0, 1", "v_mov_b32 v0, s0",
           "s_load_b32 s4, s[8:9], 0", ""},
      });
  CHECK(Machine("gfx1201", "v_mov_b32 v0, s2; s_mov_b32 s0, 1; v_mov_b32 v0, s0", {kScalarWaits})
            .run()
            .empty());
  CHECK(Machine("gfx1100", "v_mov_b32 v0, s0; s_mov_b32 s0, 1; v_mov_b32 v0, s0", {kScalarWaits})
            .run()
            .empty());
}

TEST_CASE("CDNA needs wait states between some instructions", "[strictness]") {
  check_hazards(
      kWaitStates, "wait-states",
      {
          {"gfx90a", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1", "s_getreg_b32 s0, hwreg(HW_REG_MODE)",
           "s_nop 1", "s_nop 0"},
          {"gfx90a", "v_readfirstlane_b32 s0, v0", "v_readlane_b32 s1, v0, s0", "s_nop 3", "s_nop 2"},
          {"gfx90a", "v_readfirstlane_b32 s4, v0", "buffer_load_dword v0, off, s[0:3], s4", "s_nop 4",
           "s_nop 3"},
          {"gfx90a", "v_cmp_eq_u32 vcc, v0, v1", "v_div_fmas_f32 v0, v1, v2, v3", "s_nop 3", "s_nop 2"},
          {"gfx90a", "v_mov_b32 v1, 1", "v_mov_b32 v0, v1 row_shl:1", "v_mov_b32 v2, 0; s_nop 0",
           "v_mov_b32 v2, 0"},
          {"gfx90a", "s_mov_b32 m0, 0", "s_movrels_b32 s0, s1", "s_nop 0", ""},
          {"gfx90a", "v_mfma_f32_16x16x16f16 v[0:3], v[4:5], v[6:7], 0", "v_mov_b32 v8, v3", "s_nop 10",
           "s_nop 9"},
          {"gfx942", "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0", "ds_write_b32 v8, v3", "s_nop 6",
           "s_nop 5"},
          {"gfx942", "v_mov_b32 v4, 0", "v_mfma_f32_16x16x4_f32 v[0:3], v4, v5, 0", "s_nop 1", "s_nop 0"},
          {"gfx942", "buffer_store_dwordx4 v[0:3], off, s[0:3], 0", "v_mov_b32 v2, 0", "s_nop 1", "s_nop 0"},
          {"gfx942", "v_exp_f32 v0, v1", "v_add_f32 v0, v0, v0", "s_nop 0", ""},
          {"gfx950", "v_cmp_eq_u32 vcc, v0, v1", "v_cndmask_b32 v0, v1, v2, vcc", "s_nop 1", "s_nop 0"},
          {"gfx90a", "v_mfma_f32_16x16x16f16 v[0:3], v[8:9], v[8:9], 0",
           "v_mfma_f32_16x16x16f16 v[2:5], v[8:9], v[8:9], v[2:5]", "s_nop 7", "s_nop 6"},
          {"gfx942", "v_mfma_f32_16x16x16_f16 v[0:3], v[8:9], v[8:9], 0",
           "v_mfma_f32_16x16x16_f16 v[2:5], v[8:9], v[8:9], v[2:5]", "s_nop 4", "s_nop 3"},
          {"gfx90a", "v_mfma_f32_16x16x16f16 v[0:3], v[8:9], v[8:9], v[4:7]", "v_mov_b32 v5, 0", "s_nop 6",
           "s_nop 5"},
      });
  constexpr const char* kProduct = "v_mfma_f32_16x16x16_f16 v[0:3], v[8:9], v[8:9], v[0:3];";
  CHECK(Machine("gfx942", text("{0}{0}", kProduct), {kWaitStates | kPrecautions}).run().empty());
}

TEST_CASE("RDNA needs a vector instruction between a product and its use as a factor", "[strictness]") {
  check_hazards(
      kWaitStates, "wait-states",
      {
          {"gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7]",
           "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]", "v_nop", "s_nop 7"},
          {"gfx1201", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[8:11], v[0:7]",
           "v_wmma_f32_16x16x16_f16 v[16:23], v[8:11], v[4:7], v[16:23]", "v_mov_b32 v30, 0", "s_nop 7"},
      });
}

TEST_CASE("the precautions are rules that the manuals lack", "[strictness]") {
  constexpr const char* kAllResults = "s_waitcnt_depctr 0xfff";
  constexpr const char* kPair = "v_dual_add_f32 v8, v0, v4 :: v_dual_add_f32 v9, v2, v5";
  check_hazards(
      kPrecautions, "precautions",
      {
          {"gfx950", "v_mfma_f32_16x16x32_f16 v[0:3], v[8:11], v[8:11], 0",
           "v_mfma_f32_16x16x16_f16 v[0:3], v[8:9], v[8:9], v[0:3]", "s_nop 4", "s_nop 3"},
          {"gfx942", "buffer_store_dwordx4 v[0:3], off, s[0:3], s4", "v_mov_b32 v1, 0", "s_nop 0", ""},
          {"gfx1201", "v_cmpx_eq_u32 v0, v0", "v_permlanex16_b32 v1, v1, s0, s0", "v_mov_b32 v1, v1",
           "v_nop"},
          {"gfx1100", "v_exp_f32 v0, v1", "v_add_f32 v0, v0, v0", kAllResults, "s_waitcnt_depctr 0xfffe"},
          {"gfx1100", "v_exp_f32 v0, v1; v_nop; v_nop; v_nop; v_nop; v_nop", "v_add_f32 v0, v0, v0", "v_nop",
           "s_nop 7"},
          {"gfx1151", "v_mov_b32 v2, 0", kPair, kAllResults, "v_mov_b32 v10, 0"},
          {"gfx942", "ds_write_b32 v0, v1; ds_bpermute_b32 v2, v0, v1", "s_barrier", "s_waitcnt lgkmcnt(1)",
           "s_waitcnt lgkmcnt(2)"},
          {"gfx1201", "ds_load_b32 v1, v0", "s_barrier_signal -1", "s_wait_dscnt 0", "s_wait_loadcnt 0"},
      });
  constexpr const char* kBroadcast = "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[0,1,0]";
  const std::pair<const char*, std::string> harmless[] = {
      {"gfx942", kBroadcast},
      {"gfx942", "v_lshlrev_b64 v[62:63], v55, v[62:63]"},
      {"gfx1100", "v_lshlrev_b64 v[0:1], v63, v[0:1]"},
      {"gfx1151", "v_exp_f32 v0, v1; v_add_f32 v0, v0, v0"},
      {"gfx1100", text("v_mov_b32 v4, 0; {}", kPair)},
      {"gfx1201", text("v_mov_b32 v2, 0; {}", kPair)},
  };
  for (const auto& [gpu, assembly] : harmless) CHECK(Machine(gpu, assembly, {kPrecautions}).run().empty());
  const std::pair<const char*, const char*> errata[] = {{"gfx942", "v_lshlrev_b64 v[0:1], v63, v[0:1]"},
                                                        {"gfx950", kBroadcast}};
  for (const auto& [gpu, assembly] : errata) {
    CHECK(Machine(gpu, assembly, {kPrecautions}).run().starts_with("precautions"));
    CHECK(Machine(gpu, assembly, {kWaitStates}).run().empty());
  }
}

TEST_CASE("with the precautions, wait states are counted along branches too", "[strictness]") {
  check_hazards(kWaitStates | kPrecautions, "wait-states",
                {
                    {"gfx942", "v_readfirstlane_b32 s0, v2; s_cbranch_scc1 1; s_nop 7",
                     "v_readlane_b32 s1, v0, s0", "s_nop 2", "s_nop 1"},
                    {"gfx942", "v_readfirstlane_b32 s0, v2; s_branch 0; s_cbranch_scc1 1; s_nop 7",
                     "v_readlane_b32 s1, v0, s0", "s_nop 1", "s_nop 0"},
                });
}

template <class T>
void put(Machine& machine, unsigned reg, unsigned lane, T value) {
  const auto dwords = std::bit_cast<std::array<u32, sizeof(T) / 4>>(value);
  for (const u32 dword : dwords) machine.vector(reg++, lane) = dword;
}

template <class T>
T get(Machine& machine, unsigned lane) {
  std::array<u32, sizeof(T) / 4> dwords{};
  for (unsigned reg = 0; reg < dwords.size(); ++reg) dwords[reg] = machine.vector(reg, lane);
  return std::bit_cast<T>(dwords);
}

// The assembly takes its argument from v10, and copies it to v20 as a float. `digits` gives the unit of
// error.
template <class T>
void check_errors(const char* assembly, long double (*exact)(long double), int digits, double allowed) {
  const bool compiled = GENERATE(false, true);
  CAPTURE(assembly, compiled);
  Machine machine("gfx942", assembly, {.coarse = true});
  std::mt19937 random(1);
  std::array<long double, 2> range{};
  for (int round = 0; round < 32; ++round) {
    // Values that a half can hold.
    for (unsigned lane = 0; lane < 64; ++lane)
      put(machine, 10, lane, std::ldexp(static_cast<T>(1025 + random() % 1023), -10 + round % 2));
    REQUIRE(machine.run(compiled).empty());
    for (unsigned lane = 0; lane < 64; ++lane) {
      const long double truth = exact(std::bit_cast<float>(machine.vector(20, lane)));
      const long double error = std::ldexp(get<T>(machine, lane) - truth, digits - 1 - std::ilogb(truth));
      range = {std::min(range[0], error), std::max(range[1], error)};
    }
  }
  for (const long double worst : {-range[0], range[1]}) {
    CHECK(worst <= allowed);
    CHECK(worst > std::max(0.5, 0.95 * allowed));
  }
}

TEST_CASE("coarse approximations err as far as the manuals allow, in both directions", "[strictness]") {
  const std::pair<const char*, long double (*)(long double)> functions[] = {
      {"rcp", [](long double x) { return 1 / x; }},
      {"sqrt", [](long double x) { return std::sqrt(x); }},
      {"rsq", [](long double x) { return 1 / std::sqrt(x); }},
      {"exp", [](long double x) { return std::exp2(x); }},
      {"log", [](long double x) { return std::log2(x); }},
  };
  const size_t index = GENERATE(0, 1, 2, 3, 4);
  const auto [name, exact] = functions[index];
  check_errors<float>(text("v_mov_b32 v20, v10; v_{}_f32 v0, v10", name).c_str(), exact, 24, 1);
  check_errors<float>(
      text("v_mov_b32 v20, v10; v_cvt_f16_f32 v0, v10; v_{}_f16 v0, v0; v_cvt_f32_f16 v0, v0", name).c_str(),
      exact, 11, 0.51);
  if (index < 3)
    check_errors<double>(text("v_cvt_f32_f64 v20, v[10:11]; v_{}_f64 v[0:1], v[10:11]", name).c_str(), exact,
                         53, 0x1p29);
}

// v0 = v10 / v11, in the steps that AMD prescribes.
constexpr const char* kDivision =
    "v_div_scale_f32 v1, s[0:1], v11, v11, v10; v_div_scale_f32 v2, vcc, v10, v11, v10; v_rcp_f32 v3, v1;"
    "v_fma_f32 v4, -v1, v3, 1.0; v_fma_f32 v3, v4, v3, v3; v_mul_f32 v4, v2, v3; v_fma_f32 v5, -v1, v4, v2;"
    "v_fma_f32 v4, v5, v3, v4; v_fma_f32 v5, -v1, v4, v2; v_div_fmas_f32 v0, v5, v3, v4; v_div_fixup_f32 v0, "
    "v0, v11, v10";

TEST_CASE("division is correctly rounded, with coarse reciprocals too", "[strictness]") {
  Machine machine("gfx942", kDivision, {.coarse = GENERATE(false, true)});
  std::mt19937 random(2);
  const auto any_float = [&] {
    const std::array<u32, 4> mantissas{0, 0x7fffff, static_cast<u32>(random()), static_cast<u32>(random())};
    return static_cast<u32>(random() % 255 << 23 | (mantissas[random() % 4] & 0x807fffff));
  };
  std::string wrong;
  for (int round = 0; round < 2000 && wrong.empty(); ++round) {
    for (unsigned lane = 0; lane < 128; ++lane) machine.vector(10 + lane / 64, lane % 64) = any_float();
    machine.run();
    for (unsigned lane = 0; lane < 64; ++lane) {
      const auto value = [&](unsigned reg) { return std::bit_cast<float>(machine.vector(reg, lane)); };
      if (machine.vector(0, lane) != std::bit_cast<u32>(value(10) / value(11)))
        wrong = text("{:a} / {:a} gave {:a}", value(10), value(11), value(0));
    }
  }
  CAPTURE(wrong);
  CHECK(wrong.empty());
}

}  // namespace
}  // namespace transom::emulator
