// A decoded instruction, ready to run.
#pragma once
#include <array>
#include <bitset>
#include <memory>
#include <string>

#include "emulator/gpu_model.h"
#include "emulator/statistics.h"

namespace transom::emulator {

struct CompiledEntry;
struct Instruction;
struct MatrixLayout;
struct Recorded;
struct Wave;

// Vector registers are held in rows of 32 lanes. A wave64 has two halves, each with its own rows.
constexpr unsigned kRow = 32;

// The scalar register file, beyond the numbered registers.
enum ScalarRegister : u16 {
  kVcc = 106,
  kTtmp = 108,
  kM0 = 124,
  kExec = 126,
  kFlatScratch = 128,
  kScc = 130,
  kDiscard = 132,  // Takes what is written to `null`.
  kScalarRegisters = 160,
};

// Rows that follow a half's vector registers, for the emulator's own use.
enum SpareRow : u16 {
  kDecoderRow = 0,
  kGatheredRows = 1,
  kEnabledRow = 3,
  kArgumentRows = 4,  // Two for each source of a RowFunction.
  kResultRows = 12,
  kSpareRows = 15,
};

// How an operand's bits are read. The letters spell the signatures in the tables of operations.
enum Type : char {
  kInt32 = 'u',
  kUint16 = 'w',
  kInt16 = 's',
  kUint64 = 'U',
  kInt64 = 'I',
  kHalf = 'h',  // Widened to float for the operation, and narrowed again.
  kFloat = 'f',
  kDouble = 'd',
  kHalfBits = 'r',  // These three take sign modifiers, but are never flushed.
  kFloatBits = 'b',
  kDoubleBits = 'D',
  kHalfPair = 'p',
  kLaneMask = 'm',  // One bit per lane, in scalar registers.
  kLaneIndex = 'l',
  kTruthTable = 't',
};

constexpr bool is_wide(Type type) {
  return type == kUint64 || type == kInt64 || type == kDouble || type == kDoubleBits;
}
constexpr bool is_narrow(Type type) {
  return type == kUint16 || type == kInt16 || type == kHalf || type == kHalfBits;
}

struct Operand {
  enum Kind : u8 { kNone, kVector, kScalar, kConstant };

  u64 value = 0;
  u16 reg = 0;
  Kind kind = kNone;
  u8 count = 0;  // Registers.
  Type type = kInt32;
  // The part of the register that is read or written, in bits.
  u8 shift = 0;
  u8 width = 32;
  bool negate : 1 = false;
  bool absolute : 1 = false;
  bool sign_extend : 1 = false;
  bool preserve : 1 = false;  // A partial write keeps the other bits.
  // A pair of halves, rearranged. `shift` and `negate` apply to the low one.
  bool rearranged : 1 = false;
  bool high_from_low : 1 = false;
  bool negate_high : 1 = false;
  bool relative : 1 = false;  // M0 is added to the register number.
};

// Where each lane takes one of its sources from (DPP).
struct LanePattern {
  u8 operand = 0;
  std::array<i8, 64> source;  // Negative: there is no such lane.
  u64 enabled = ~u64{0};
  bool zero_fill = false;  // A lane without a source reads zero, instead of being disabled.
  bool fetch_inactive = false;
};

// What the compiler may assume about an instruction.
enum Form : u8 {
  kOpaque,      // Nothing.
  kModeChange,  // Nothing, not even that MODE stays as it is.
  kEnd,
  kHint,
  kWait,
  kJump,             // By `offset`, if the scalar register in `control` is zero, or with kJumpIfSet is not.
  kPlain,            // It writes only its destination, SCC and memory, and does not throw.
  kScalarOperation,  // Likewise, and EXEC if it says so.
  kVectorOperation,
};
constexpr u32 kJumpIfSet = 1 << 8;

// The counters that an instruction is outstanding in, until the wave waits for it.
enum Counter : u8 { kVectorCounter = 1, kLdsCounter = 2, kScalarCounter = 4 };

using Handler = void (*)(Wave&, const Instruction&);
// Computes three rows: the two halves of the results, and flags such as carries in the top bits of the third.
// It may skip the lanes that are not active. No source overlaps the result.
using RowFunction = void (*)(u32* result, const u32* a, const u32* b, const u32* c, const u32* d, u32 active);
// Gives the compiler the same steps, from the halves of the sources to those of the result, and the flag.
using Recorder = void (*)(const Recorded* sources, Recorded* results);
struct Computation {
  RowFunction run = nullptr;
  Recorder record = nullptr;  // Without one, compiled code calls `run`.
};
// Moves data between a half's registers and `base + offsets[lane]`, for the lanes in `mask`.
using Transfer = void (*)(const Instruction&, u32* registers, u32 mask, u8* base, const u32* offsets,
                          u32 mode);
// Gives what an atomic leaves in memory.
using Combiner = u64 (*)(u64 old, u64 data, u64 second, u32 mode);

// How far from the GPU's cache an atomic can be carried out. See HostLink.
enum AtomicClass : u8 { kNotAtomic, kPcieAtomic, kIntegerAtomic, kFloatAtomic };

// Vector instructions, by how fast they issue.
enum Rate : u8 { kFullRate, kWideShift, kIntegerProduct, kTranscendental, kDoublePrecision, kRates };

// An instruction, as ScalarHazards sees it.
struct ScalarUse {
  using Registers = std::bitset<128>;
  enum Role : u8 { kIgnored, kScalarUnit, kVectorUnit, kDrainsAll, kWaitAlu };

  Registers reads;
  Registers writes;
  Role role = kIgnored;
  u16 counts = 0;  // The immediate of s_wait_alu.
};

struct Instruction {
  Handler run = nullptr;
  Computation compute;
  Transfer transfer = nullptr;
  Category category = kWaitOrHint;
  Form form = kOpaque;
  u8 counters = 0;  // Of Counter.
  u8 length = 0;
  bool ends_trace : 1 = false;
  bool clamp : 1 = false;
  bool ignores_mode : 1 = false;  // Rounds to nearest, and flushes single-precision denormals.
  bool writes_exec : 1 = false;
  bool writes_memory : 1 = false;
  bool skips_first_cache : 1 = false;
  bool invalidates_cache : 1 = false;
  AtomicClass atomic = kNotAtomic;
  Rate rate = kFullRate;
  u8 output_scale = 0;  // 0: none; 1: times 2; 2: times 4; 3: halved.
  u8 bytes = 0;         // Accessed by each lane.
  i32 offset = 0;
  u32 control = 0;  // Each handler has its own use for this.
  u64 touched = 0;  // Scoreboard::digest of its operands.
  Operand destination;
  std::array<Operand, 5> sources;
  Operand flag;  // Takes carries and the results of comparisons.

  u64 address = 0;
  mutable const Instruction* target = nullptr;  // Where it last jumped to.
  mutable const CompiledEntry* entry = nullptr;
  mutable u32 visits = 0;  // How often the interpreter has started from here.
  std::string_view name;   // Of a kScalarOperation; or why a wave must stop here.
  ScalarUse scalar_use;
  Combiner combine = nullptr;
  std::shared_ptr<const LanePattern> pattern;
  std::shared_ptr<const MatrixLayout> matrix;

  u64 following() const { return address + length; }
  u64 jump_address() const { return following() + i64{offset} * 4; }
  bool is_relative() const { return destination.relative || sources[0].relative; }
};

struct MatrixWork {
  unsigned products;
  unsigned bits;  // Of a factor.
};
MatrixWork matrix_work(const Instruction& instruction);

// Thrown to stop a kernel.
struct WaveError {
  enum Kind { kIllegalInstruction, kTrap, kMemoryViolation };
  Kind kind;
  std::string reason;
};

}  // namespace transom::emulator
