// The state of a wave, and what it shares with its workgroup.
#pragma once
#include <bit>
#include <cstring>
#include <exception>

#include "emulator/address_space.h"
#include "emulator/isa/observer.h"
#include "emulator/isa/scoreboard.h"

namespace transom::emulator {

class Events;
class Program;

struct WorkgroupState {
  const GpuModel* model = nullptr;
  Program* program = nullptr;
  Events* events = nullptr;
  Tlb* tlb = nullptr;
  u8* lds = nullptr;
  u32 lds_bytes = 0;
  unsigned processor = 0;
  unsigned live_waves = 0;
  unsigned arrived_waves = 0;
  u64 barriers_passed = 0;
  Observer* observer = nullptr;
  bool has_long_sleeper = false;  // In this round.
};

// Fields of the MODE register. Rounding and denormals have two bits for single precision, then two for
// double and half precision.
constexpr unsigned kModeRounding = 0;
constexpr unsigned kModeDenormals = 4;
enum DenormalUse : u32 { kKeepInputs = 1, kKeepOutputs = 2 };
constexpr u32 kModeClampNan = 1 << 8;
constexpr u32 kModeIeee = 1 << 9;
constexpr u32 kModeSaturateHalf = 1 << 23;
constexpr u32 kModeIndexing = 1 << 27;

struct Wave {
  enum State : u8 { kRunning, kYielding, kAtBarrier, kEnded, kFailed };

  std::array<u32, kScalarRegisters> scalars;
  std::array<u32*, 2> halves{};
  const Instruction* jump = nullptr;  // Set by an instruction that leaves the straight line, or pauses.
  WorkgroupState* group = nullptr;
  unsigned half_count = 1;
  unsigned vector_registers = 0;
  u32 mode = 0;
  State state = kRunning;
  unsigned index = 0;
  u64 awaited_barrier = 0;  // The value of barriers_passed that lets it on.
  const Instruction* next = nullptr;
  std::exception_ptr failure;
  unsigned stray_lane = 0;              // The last one whose access needed a closer look.
  const Instruction* marker = nullptr;  // The last s_ttracedata.
  Scoreboard scoreboard;

  unsigned lanes() const { return half_count * kRow; }
  u32* row(unsigned half, unsigned reg) const { return halves[half] + reg * kRow; }
  u32* spare(unsigned half, unsigned which) const { return row(half, vector_registers + which); }
  u32& lane(unsigned reg, unsigned lane) const { return row(lane / kRow, reg)[lane % kRow]; }

  template <class T>
  T scalar(unsigned reg) const {
    T value;
    std::memcpy(&value, &scalars[reg], sizeof value);
    return value;
  }
  template <class T>
  void set_scalar(unsigned reg, T value) {
    std::memcpy(&scalars[reg], &value, sizeof value);
  }

  // A scalar register or a constant.
  template <class T>
  T read(const Operand& operand, unsigned index = 0) const {
    const void* from = &operand.value;
    if (operand.kind == Operand::kScalar) from = &scalars[operand.reg];
    T value;
    std::memcpy(&value, static_cast<const T*>(from) + index, sizeof value);
    return value;
  }
  u32 read_lane(const Operand& operand, unsigned which) const {
    return operand.kind == Operand::kVector ? lane(operand.reg, which) : read<u32>(operand);
  }

  u64 mask(unsigned reg) const { return half_count == 1 ? scalars[reg] : scalar<u64>(reg); }
  void set_mask(unsigned reg, u64 bits) {
    if (half_count == 1) {
      scalars[reg] = static_cast<u32>(bits);
    } else {
      set_scalar(reg, bits);
    }
  }
  u64 exec() const { return mask(kExec); }
};

// No exception may pass through compiled code, so what it calls leaves them in the wave.
template <Handler Run>
void guarded(Wave& wave, const Instruction& instruction) noexcept {
  try {
    Run(wave, instruction);
  } catch (...) {
    wave.failure = std::current_exception();
    wave.state = Wave::kFailed;
    wave.jump = &instruction;
  }
}

// What a host thread needs to give waves their turns.
struct Turn {
  static constexpr unsigned kSpills = 1024;

  Turn();

  InstructionCounts counts{};
  i64 budget = 0;  // The instructions that the running wave has left.
  // These two are for compiled code.
  alignas(32) std::array<u32, 2 * kRow> lane_indices;
  std::array<std::array<u32, 8>, kSpills> spills;
};

template <class Mask, class Function>
[[gnu::always_inline]] inline void for_each_lane(Mask mask, Function function) {
  for (; mask != 0; mask &= mask - 1) function(static_cast<unsigned>(std::countr_zero(mask)));
}

void fill_with_junk(u32* first, size_t count);
void count_up(u32* first, unsigned count, u32 start);

// Runs the wave until it ends, waits, or has had its turn. After an exception, `next` is the culprit.
void run_wave(Wave& wave, Turn& turn);

}  // namespace transom::emulator
