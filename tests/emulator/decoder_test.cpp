// Walks the opcode space of each GPU, and checks that what LLVM's disassembler knows has a meaning here.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <random>
#include <regex>
#include <set>

#include "emulator/isa/disassembler.h"
#include "emulator/isa/syntax.h"

namespace transom::emulator {

namespace {

// The instructions that docs/emulator.md lists as missing.
constexpr const char* kMissing =
    "image_.*|tbuffer_.*|buffer_.*format.*|exp(ort)?|v_interp.*|(lds|ds)_(param|direct)_load|ds_bvh.*|"
    "v_cube.*|v_screen_partition.*|ds_.*_gs_reg_rtn|ds_ordered_count|ds_gws_.*|"
    "v_smfmac.*|v_swmmac.*|v_mfma_ld_scale_b32|v_cvt_scalef32_.*|v_cvt_sr_b?f16_f32|"
    "v_mqsad_u32_u8|v_movrelsd_2_b32|s_movrelsd_2_b32|v_swaprel_b32|"
    "s_(buffer_)?(atomic|store)_.*|s_scratch_.*|s_dcache_discard.*|s_atc_probe.*|"
    ".*addtid.*|buffer_(load|store)_lds_.*|.*_(load|store)_block|.*_tr_.*|global_atomic_ordered_add_b64|"
    "ds_condxchg32.*|s_barrier_(init|join|leave)|s_get_barrier_state|s_wakeup_barrier|"
    "s_cbranch_(._fork|join)|s_subvector_loop.*|s_setvskip|s_rfe.*|s_set(halt|kill)|s_sendmsghalt|"
    "s_endpgm_.*|s_alloc_vgpr|s_code_end|v_illegal";

// First words that reach every opcode field.
std::vector<u32> first_words() {
  std::vector<u32> words;
  for (u32 opcode = 0; opcode < 256; ++opcode) {
    words.insert(words.end(),
                 {0x7e000100 | opcode << 9, 0x7e000000 | opcode << 9, 0x7c000100 | opcode << 17,
                  opcode % 62 << 25 | 0x100, 0x80000000 | opcode % 128 << 23, 0xbe8000c1 | opcode << 8,
                  0xbe800000 | opcode << 8, 0xbf000000 | opcode << 16, 0xbf00ffff | opcode << 16});
  }
  for (u32 high = 0xc000; high <= 0xffff; ++high) {
    const u32 encoding = high >> 10;
    const bool has_low_fields = encoding == 0x31 || encoding == 0x37 || encoding == 0x3b || encoding == 0x3d;
    for (u32 low = 0; low < (has_low_fields ? 8 : 1); ++low) {
      words.push_back(high << 16 | low << 13 | (encoding == 0x3b ? 0x7c : 0));
    }
  }
  return words;
}

TEST_CASE("every instruction that the disassembler knows is emulated or listed as missing", "[decoder]") {
  const GpuModel& model = gpu_models()[GENERATE(range(size_t{0}, gpu_models().size()))];
  const KernelShape shape{&model, model.native_lanes(), 512, 256};
  std::set<std::string> known;
  std::set<std::string> emulated;
  for (const u32 first : first_words()) {
    for (const u32 second : {0x0U, 0x18000000U, 0x7f0000U, 0x1c420900U, 0x04420900U, 0x20900U, 0x100U}) {
      const std::array words{first, second, 0U, 0U};
      const Disassembly line =
          disassemble(model, shape.lanes, {reinterpret_cast<const u8*>(words.data()), sizeof words});
      if (line.length == 0) continue;
      const std::string mnemonic = Syntax(line.text, first, shape).mnemonic();
      known.insert(mnemonic);
      try {
        if (emulated.contains(mnemonic) || !decode(line.text, first, shape).empty())
          emulated.insert(mnemonic);
        break;
      } catch (const WaveError&) {  // NOLINT(bugprone-empty-catch): other operands may suit it.
      }
    }
  }
  const std::regex missing(kMissing);
  std::string unexpected;
  for (const std::string& mnemonic : known) {
    if (!emulated.contains(mnemonic) && !std::regex_match(mnemonic, missing)) unexpected += mnemonic + ' ';
  }
  CAPTURE(model.name, emulated.size(), known.size());
  CAPTURE(unexpected);
  CHECK(unexpected.empty());
  CHECK(emulated.size() > 700);
}

TEST_CASE("damaged code is decoded or refused", "[decoder]") {
  const GpuModel& model = gpu_models()[GENERATE(range(size_t{0}, gpu_models().size()))];
  const KernelShape shape{&model, model.native_lanes(), 512, 256};
  constexpr int kInstructions = 20'000;
  std::mt19937 random(1);
  int refused = 0;
  for (int count = 0; count < kInstructions; ++count) {
    std::array<u32, kLongestInstruction / 4> words{};
    for (u32& word : words) {
      word = random();
      if (count % 2 != 0) word &= random();
    }
    if (count % 8 == 1) words[0] = (words[0] & 0x7ffffe00) | 0xf9;  // SDWA.
    const Disassembly line =
        disassemble(model, shape.lanes, {reinterpret_cast<const u8*>(words.data()), sizeof words});
    try {
      decode(line.text, words[0], shape);
    } catch (const WaveError&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
  CHECK(refused < kInstructions);
}

}  // namespace
}  // namespace transom::emulator
