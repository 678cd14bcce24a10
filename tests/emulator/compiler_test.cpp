// Runs random programs from random states, interpreted and compiled, and compares everything they leave.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "emulator/compiler/region.h"
#include "emulator/isa/disassembler.h"
#include "emulator/isa/program.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

constexpr unsigned kRegisters = 32;
constexpr u64 kProgramAddress = 0x10000;

struct Encoded {
  std::vector<u32> words;
  std::string text;
};

class ProgramMaker {
 public:
  explicit ProgramMaker(const KernelShape& shape) : shape_(shape) {
    for (int attempt = 0; attempt < 16000; ++attempt) consider(random_words());
  }

  u32 below(u32 limit) { return random_() % limit; }
  u32 edgy_value() {
    constexpr u32 kEdges[] = {0,          1,          32,         ~0U,        0x80000000,
                              0x7fffffff, 0x7f800000, 0xff800001, 0x00400000, 0x3c00bc00};
    const std::array values{kEdges[below(10)], below(64) * 8,
                            std::bit_cast<u32>(static_cast<float>(below(999)) / 7),
                            static_cast<u32>(random_())};
    return values[below(4)];
  }

  // Some instructions can be branched over.
  Encoded program() {
    Encoded whole;
    const size_t kinds = below(2) == 0 ? 1 : pools_.size();
    for (u32 left = 1 + below(60); left != 0; --left) {
      const std::vector<Encoded>& pool = pools_[below(2) * below(kinds)];
      const Encoded& next = pool[below(pool.size())];
      if (kinds > 1 && below(16) == 0) {
        whole.words.push_back((is_recent() ? 0xbfa10000 : 0xbf840000) + (below(6) << 16) + next.words.size());
        whole.text += "(maybe) ";
      }
      whole.words.insert(whole.words.end(), next.words.begin(), next.words.end());
      whole.text += next.text + '\n';
    }
    // s_sleep, where every register is still live, and s_endpgm.
    whole.words.insert(whole.words.end(),
                       {is_recent() ? 0xbf830000 : 0xbf8e0000, is_recent() ? 0xbfb00000 : 0xbf810000});
    return whole;
  }

 private:
  bool is_recent() const { return shape_.model->encoding >= Encoding::kGfx11; }
  u32 vector_register() { return below(2) == 0 ? below(12) * 2 : below(25); }
  u32 scalar_register() {
    return std::array{below(4) * 2, below(4) * 2, below(8), 106U, 106U, 126U}[below(below(8) == 0 ? 6 : 5)];
  }
  u32 scalar_source() {
    return std::array{scalar_register(), 128 + below(81), 240 + below(8), 255U}[below(4)];
  }
  u32 source() { return below(3) != 0 ? 256 + vector_register() : scalar_source(); }
  u32 sometimes(u32 mask) { return below(4) == 0 ? random_() & mask : 0; }

  std::array<u32, 4> random_words() {
    const bool cdna = shape_.model->encoding == Encoding::kGfx9;
    const u32 to = vector_register();
    const u32 from = vector_register();
    const u32 pair = (source() | source() << 9 | (below(2) * source()) << 18 | sometimes(0xf8000000));
    const u32 narrow =
        std::array{0x7e000000 | below(128) << 9 | to << 17, below(62) << 25 | to << 17 | from << 9,
                   0x7c000000 | below(256) << 17 | from << 9}[below(3)];
    const u32 selections =
        below(7) << 8 | below(3) << 11 | below(7) << 16 | below(7) << 24 | sometimes(0x38382000);
    switch (below(14)) {
      case 0:
      case 1: return {narrow | source(), edgy_value()};
      case 2:
        return {narrow | 0xfa, vector_register() | below(0x170) << 8 | (0xff000000 ^ sometimes(0xfffc0000))};
      case 3: return {narrow | (is_recent() ? 0xe9 : 0xf9), vector_register() | selections};
      case 4:
        return {(cdna ? 0xd3800000 : 0xcc000000) | below(64) << 16 | to | sometimes(0xff00), pair,
                edgy_value()};
      case 5:
        return {0xc8000000 | below(14) << 22 | below(19) << 17 | from << 9 | source(),
                to << 24 | vector_register() / 2 << 17 | vector_register() << 9 | source(), edgy_value()};
      case 6:
        return {
            0x80000000 | below(96) << 23 | scalar_register() << 16 | scalar_source() << 8 | scalar_source(),
            edgy_value()};
      case 7:
        return {
            std::array{0xbe800000 | scalar_register() << 16 | below(64) << 8,
                       0xbf000000 | below(20) << 16 | scalar_source() << 8,
                       0xb0000000 | below(17) << 23 | scalar_register() << 16 | below(256) << 8}[below(3)] |
                scalar_source(),
            edgy_value()};
      case 8:
        return {0xd8000000 | below(256) << (cdna ? 17 : 18) | sometimes(0x0c0c),
                vector_register() | below(2) * from << 8 | below(2) * to << 24};
      default:
        return {(cdna ? 0xd0000000 : 0xd4000000) | below(0x380) << 16 |
                    (below(4) == 0 ? scalar_register() : to) |
                    (below(8) == 0 ? scalar_register() << 8 : sometimes(0xff00)),
                pair, edgy_value()};
    }
  }

  void consider(const std::array<u32, 4>& words) try {
    const Disassembly line =
        disassemble(*shape_.model, shape_.lanes, {reinterpret_cast<const u8*>(words.data()), sizeof words});
    const Instruction step = decode(line.text, words[0], shape_).front();
    // These leave the program, or differ from one run to the next.
    if (step.category == kBranch || step.category == kScalarMemory || step.counters == kScalarCounter) return;
    const size_t kind = step.form == kVectorOperation
                            ? (step.compute.record != nullptr && !step.pattern ? 0 : 1)
                            : (step.form == kScalarOperation ? 2 : 3);
    pools_[kind].push_back({{words.begin(), words.begin() + line.length / 4}, line.text});
  } catch (const WaveError&) {  // NOLINT(bugprone-empty-catch): most random words mean nothing.
  }

  const KernelShape& shape_;
  std::mt19937 random_{5};
  std::array<std::vector<Encoded>, 4> pools_;
};

struct State {
  std::vector<u32> rows;
  std::vector<u32> lds;
  std::array<u32, kScalarRegisters> scalars;
  u32 mode;
  InstructionCounts counts{};
  bool failed = false;
};

State random_state(ProgramMaker& maker, const KernelShape& shape, const std::vector<u32>& values) {
  const auto slice = [&](size_t size) {
    const auto first = values.begin() + maker.below(values.size() - size);
    return std::vector<u32>(first, first + size);
  };
  State state{slice((kRegisters + kSpareRows) * shape.lanes), slice(256)};
  std::ranges::copy(slice(kScalarRegisters), state.scalars.begin());
  state.scalars[kScc] &= 1;
  if (maker.below(2) == 0) state.scalars[kExec] = state.scalars[kExec + 1] = ~0U;
  state.mode =
      std::array{0x3f0U, 0x3c0U, maker.below(64) << 4 | kModeSaturateHalf, maker.below(1024)}[maker.below(4)];
  return state;
}

State run_program(const Encoded& code, const KernelShape& shape, State state, bool compiled) {
  AddressSpace space;
  space.map(
      {kProgramAddress, code.words.size() * 4, reinterpret_cast<u8*>(const_cast<u32*>(code.words.data()))},
      nullptr);
  Tlb tlb;
  tlb.refresh(space);
  Program program(shape, compile_region);
  WorkgroupState group{shape.model, &program, nullptr, &tlb, reinterpret_cast<u8*>(state.lds.data()), 1024};
  Wave wave{state.scalars,
            {state.rows.data(), state.rows.data() + (kRegisters + kSpareRows) * kRow},
            nullptr,
            &group,
            shape.lanes / kRow,
            kRegisters,
            state.mode};
  wave.next = program.at(kProgramAddress, tlb);
  if (compiled) {
    program.compile(*wave.next, wave.mode);
    REQUIRE(wave.next->entry != nullptr);
  }
  static Turn turn;
  turn.counts = {};
  try {
    run_wave(wave, turn);
  } catch (const WaveError&) {
    state.failed = true;
  }
  for (unsigned half = 0; half < wave.half_count; ++half)
    std::fill_n(wave.spare(half, 0), kSpareRows * kRow, 0);
  wave.set_scalar(kDiscard, u64{0});
  state.scalars = wave.scalars;
  std::copy_n(turn.counts.begin(), kUncounted, state.counts.begin());
  return state;
}

TEST_CASE("compiled code does what the interpreter does", "[compiler]") {
  const auto [name, lanes] = GENERATE(table<const char*, unsigned>(
      {{"gfx1100", 32}, {"gfx1100", 64}, {"gfx1030", 32}, {"gfx1201", 32}, {"gfx942", 64}, {"gfx950", 64}}));
  const KernelShape shape{find_gpu_model(name), lanes, kRegisters, 4, Strictness{}};
  ProgramMaker maker(shape);
  std::vector<u32> values(1 << 14);
  std::ranges::generate(values, [&] { return maker.edgy_value(); });
  for (int round = 0; round < 500; ++round) {
    const Encoded code = maker.program();
    const State before = random_state(maker, shape, values);
    const State expected = run_program(code, shape, before, false);
    const State got = run_program(code, shape, before, true);
    CAPTURE(name, lanes, before.mode, before.scalars[kExec]);
    INFO(code.text);
    REQUIRE(got.failed == expected.failed);
    REQUIRE(got.counts == expected.counts);
    REQUIRE((got.lds == expected.lds));
    if (expected.failed) continue;  // Nothing can see the registers after that.
    REQUIRE((got.scalars == expected.scalars));
    const size_t first_difference = std::ranges::mismatch(got.rows, expected.rows).in1 - got.rows.begin();
    REQUIRE(first_difference / kRow == got.rows.size() / kRow);
  }
}

}  // namespace
}  // namespace transom::emulator
