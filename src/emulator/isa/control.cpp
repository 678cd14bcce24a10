// Branches, waits, barriers, hardware registers and clocks.
#include <atomic>
#include <unordered_map>

#include "emulator/events.h"
#include "emulator/isa/program.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

void jump_to(Wave& wave, const Instruction& instruction, u64 address) {
  const std::atomic_ref cached(instruction.target);
  const Instruction* target = cached.load(std::memory_order_acquire);
  if (target == nullptr || target->address != address) [[unlikely]] {
    target = wave.group->program->at(address, *wave.group->tlb);
    cached.store(target, std::memory_order_release);
  }
  wave.jump = target;
}

void run_branch_if(Wave& wave, const Instruction& instruction) {
  const unsigned tested = instruction.control & ~kJumpIfSet;
  const u64 value = tested == kScc ? wave.scalars[kScc] : wave.mask(tested);
  if ((value != 0) == ((instruction.control & kJumpIfSet) != 0)) run_branch(wave, instruction);
}

void run_get_pc(Wave& wave, const Instruction& instruction) {
  wave.set_scalar(instruction.destination.reg, instruction.following());
}

void run_call(Wave& wave, const Instruction& instruction) {
  run_get_pc(wave, instruction);
  run_branch(wave, instruction);
}

void run_set_pc(Wave& wave, const Instruction& instruction) {
  jump_to(wave, instruction, wave.read<u64>(instruction.sources[0]) & ~u64{3});
}

void run_swap_pc(Wave& wave, const Instruction& instruction) {
  run_set_pc(wave, instruction);
  run_get_pc(wave, instruction);
}

void run_nothing(Wave& /*wave*/, const Instruction& /*instruction*/) {}

void run_marker(Wave& wave, const Instruction& instruction) { wave.marker = &instruction; }

// The host orders everything but a store before a load, which a cache invalidation must order too.
void run_fence(Wave& /*wave*/, const Instruction& /*instruction*/) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void run_sleep(Wave& wave, const Instruction& instruction) {
  constexpr int kLongestSleep = 127;
  wave.group->has_long_sleeper |= instruction.offset == kLongestSleep;
  wave.state = Wave::kYielding;
  wave.jump = &instruction + 1;
}

void release_barrier_if_full(WorkgroupState& group) {
  if (group.arrived_waves == 0 || group.arrived_waves < group.live_waves) return;
  group.arrived_waves = 0;
  ++group.barriers_passed;
}

void run_barrier_signal(Wave& wave, const Instruction& /*instruction*/) {
  if ((wave.group->program->shape().strictness.checks & kPrecautions) != 0 &&
      wave.scoreboard.is_accessing_lds())
    reject("precautions: a barrier comes before the s_waitcnt for an access to LDS");
  wave.awaited_barrier = wave.group->barriers_passed + 1;
  ++wave.group->arrived_waves;
  release_barrier_if_full(*wave.group);
}

void run_barrier_signal_is_first(Wave& wave, const Instruction& instruction) {
  wave.scalars[kScc] = wave.group->arrived_waves == 0;
  run_barrier_signal(wave, instruction);
}

void run_barrier_wait(Wave& wave, const Instruction& instruction) {
  if (wave.group->barriers_passed >= wave.awaited_barrier) return;
  wave.state = Wave::kAtBarrier;
  wave.jump = &instruction + 1;
}

void run_barrier(Wave& wave, const Instruction& instruction) {
  run_barrier_signal(wave, instruction);
  run_barrier_wait(wave, instruction);
}

void run_end(Wave& wave, const Instruction& instruction) {
  WorkgroupState& group = *wave.group;
  wave.state = Wave::kEnded;
  wave.jump = &instruction;
  if (wave.awaited_barrier > group.barriers_passed) --group.arrived_waves;
  --group.live_waves;
  release_barrier_if_full(group);
}

void run_trap(Wave& /*wave*/, const Instruction& instruction) {
  // Without a debugger, ROCr's trap handler returns from a debug trap.
  constexpr i32 kDebugTrap = 3;
  if ((instruction.offset & 0xff) != kDebugTrap) throw WaveError{WaveError::kTrap, "the kernel trapped"};
}

void run_wait(Wave& wave, const Instruction& instruction) {
  const u32 limits = instruction.control;
  wave.scoreboard.wait(limits & 0xff, limits >> 8 & 0xff, limits >> 16);
}

bool bind_wait(const Syntax& syntax, Instruction& instruction) {
  const unsigned bits = syntax.immediate();
  unsigned vector = Scoreboard::kNoWait;
  unsigned lds = Scoreboard::kNoWait;
  unsigned scalar = Scoreboard::kNoWait;
  if (syntax.mnemonic() == "s_waitcnt" && syntax.model().encoding >= Encoding::kGfx11) {
    vector = bits >> 10;
    lds = scalar = bits >> 4 & 63;
  } else if (syntax.mnemonic() == "s_waitcnt") {
    vector = (bits & 15) | (bits >> 14 << 4);
    lds = scalar = bits >> 8 & (syntax.model().encoding == Encoding::kGfx9 ? 15 : 63);
  } else if (syntax.is_any({"s_waitcnt_vmcnt", "s_wait_loadcnt"})) {
    vector = bits & 63;
  } else if (syntax.mnemonic() == "s_waitcnt_lgkmcnt") {
    lds = scalar = bits & 63;
  } else if (syntax.is_any({"s_wait_dscnt", "s_wait_storecnt_dscnt"})) {
    lds = bits & 63;
  } else if (syntax.mnemonic() == "s_wait_loadcnt_dscnt") {
    vector = bits >> 8 & 63;
    lds = bits & 63;
  } else if (syntax.mnemonic() == "s_wait_kmcnt") {
    scalar = bits & 31;
  } else if (syntax.mnemonic() == "s_wait_idle") {
    vector = lds = scalar = 0;
  } else {
    return false;
  }
  instruction.run = run_wait;
  instruction.form = kWait;
  instruction.control = vector | lds << 8 | scalar << 16;
  return true;
}

enum HardwareRegister : u32 {
  kModeRegister = 1,
  kStatusRegister = 2,
  kTrapStatusRegister = 3,
  kCdnaIdRegister = 4,
  kAperturesRegister = 15,
  kFlatScratchLowRegister = 20,  // XCC_ID on CDNA 3.
  kFlatScratchHighRegister = 21,
  kRdnaIdRegister = 23,
  kRdnaQueueIdRegister = 24,
  kCyclesRegister = 29,
  kCyclesHighRegister = 30,
};

// The shader clock runs at 1 GHz.
u32 hardware_register(const Wave& wave, u32 id) {
  const GpuModel& model = *wave.group->model;
  const u32 simd = wave.index % kSimdsPerProcessor;
  const u32 slot = wave.index / kSimdsPerProcessor;
  switch (id) {
    case kModeRegister: return wave.mode;
    case kStatusRegister:
      return wave.scalars[kScc] | u32{wave.exec() == 0} << 9 | u32{wave.mask(kVcc) == 0} << 10;
    case kTrapStatusRegister:
    case kRdnaQueueIdRegister: return 0;
    case kCdnaIdRegister:
      return model.encoding == Encoding::kGfx9 ? slot | simd << 4 | wave.group->processor << 8 : 0;
    case kAperturesRegister: return kLdsAperture >> 48 << 16 | kScratchAperture >> 48;
    case kFlatScratchLowRegister: return model.encoding == Encoding::kGfx9 ? 0 : wave.scalars[kFlatScratch];
    case kFlatScratchHighRegister: return wave.scalars[kFlatScratch + 1];
    case kRdnaIdRegister: return slot | simd << 8 | wave.group->processor << 10;
    case kCyclesRegister: return nanoseconds() & (model.has(kWideCycleCounter) ? 0xffffffff : 0xfffff);
    case kCyclesHighRegister: return nanoseconds() >> 32;
    default: reject("the emulator does not know this hardware register");
  }
}

struct RegisterField {
  explicit RegisterField(u32 bits)
      : id(bits & 63), shift(bits >> 6 & 31), mask(~u32{0} >> (31 - (bits >> 11 & 31)) << shift) {}
  u32 id;
  u32 shift;
  u32 mask;
};

void run_get_register(Wave& wave, const Instruction& instruction) {
  const RegisterField field(instruction.offset);
  wave.scalars[instruction.destination.reg] = (hardware_register(wave, field.id) & field.mask) >> field.shift;
}

void run_set_register(Wave& wave, const Instruction& instruction) {
  const RegisterField field(instruction.offset);
  const u32 inserted = wave.read<u32>(instruction.sources[0]) << field.shift & field.mask;
  const u32 value = (hardware_register(wave, field.id) & ~field.mask) | inserted;
  if (field.id == kModeRegister) wave.mode = value;
  const bool flat_scratch = field.id == kFlatScratchLowRegister || field.id == kFlatScratchHighRegister;
  if (flat_scratch && !wave.group->model->has(kArchitectedScratch)) {
    wave.scalars[kFlatScratch + field.id - kFlatScratchLowRegister] = value;
  }
}

template <unsigned Shift>
void run_set_mode_field(Wave& wave, const Instruction& instruction) {
  wave.mode = (wave.mode & ~(15 << Shift)) | (instruction.offset & 15) << Shift;
}

// M0 holds the index in its low byte, and from bit 12 the operands that it applies to.
void run_set_index(Wave& wave, const Instruction& instruction) {
  wave.scalars[kM0] = (wave.scalars[kM0] & ~0xff) | (wave.read<u32>(instruction.sources[0]) & 0xff);
}

void set_indexed_operands(Wave& wave, u32 operands) {
  wave.scalars[kM0] = (wave.scalars[kM0] & ~0xf000) | (operands & 15) << 12;
}

void run_indexing_mode(Wave& wave, const Instruction& instruction) {
  set_indexed_operands(wave, instruction.offset);
}

void run_indexing_on(Wave& wave, const Instruction& instruction) {
  run_set_index(wave, instruction);
  set_indexed_operands(wave, instruction.offset >> 8);
  wave.mode |= kModeIndexing;
}

void run_indexing_off(Wave& wave, const Instruction& /*instruction*/) { wave.mode &= ~kModeIndexing; }

template <u64 (*Clock)()>
void run_clock(Wave& wave, const Instruction& instruction) {
  const u64 now = Clock();
  std::memcpy(&wave.scalars[instruction.destination.reg], &now, instruction.destination.count * sizeof(u32));
}

void run_message(Wave& wave, const Instruction& instruction) {
  constexpr i32 kInterrupt = 1;
  if (instruction.offset != kInterrupt) reject("the emulator does not know this message");
  wave.group->events->interrupt(wave.scalars[kM0]);
}

void run_returning_message(Wave& wave, const Instruction& instruction) {
  constexpr i32 kGetRealtime = 0x83;
  if ((instruction.offset & 0xff) != kGetRealtime) reject("the emulator does not know this message");
  run_clock<realtime_ticks>(wave, instruction);
}

struct ControlRow {
  Handler run;
  Category category = kWaitOrHint;
  Form form = kOpaque;
  // A letter for each operand: destination, source, 64-bit source, ignored, or the workgroup's barrier.
  std::string_view operands = {};
  bool ends_trace = false;
  u8 counters = 0;
  u32 control = 0;
};

constexpr ControlRow branch_if(u32 test) {
  return {.run = run_branch_if, .category = kBranch, .form = kJump, .control = test};
}

const std::unordered_map<std::string_view, ControlRow>& control_table() {
  static const auto* const table = [] {
    auto* rows = new std::unordered_map<std::string_view, ControlRow>{
        {"s_branch", {run_branch, kBranch, kJump, "", true}},
        {"s_cbranch_scc0", branch_if(kScc)},
        {"s_cbranch_scc1", branch_if(kScc | kJumpIfSet)},
        {"s_cbranch_vccz", branch_if(kVcc)},
        {"s_cbranch_vccnz", branch_if(kVcc | kJumpIfSet)},
        {"s_cbranch_execz", branch_if(kExec)},
        {"s_cbranch_execnz", branch_if(kExec | kJumpIfSet)},
        {"s_getpc_b64", {run_get_pc, kScalarAlu, kPlain, "d"}},
        {"s_call_b64", {run_call, kBranch, kOpaque, "d", true}},
        {"s_setpc_b64", {run_set_pc, kBranch, kOpaque, "S", true}},
        {"s_swappc_b64", {run_swap_pc, kBranch, kOpaque, "dS", true}},
        {"s_endpgm", {run_end, kBranch, kEnd, "", true}},
        {"s_trap", {run_trap, kBranch}},
        {"s_sleep", {run_sleep}},
        {"s_sleep_var", {run_sleep}},
        {"s_barrier", {run_barrier}},
        {"s_barrier_signal", {run_barrier_signal, kWaitOrHint, kOpaque, "b"}},
        {"s_barrier_signal_isfirst", {run_barrier_signal_is_first, kWaitOrHint, kOpaque, "b"}},
        {"s_barrier_wait", {run_barrier_wait, kWaitOrHint, kOpaque, "b"}},
        {"s_getreg_b32", {run_get_register, kScalarAlu, kOpaque, "d"}},
        {"s_setreg_b32", {run_set_register, kScalarAlu, kModeChange, "-s"}},
        {"s_setreg_imm32_b32", {run_set_register, kScalarAlu, kModeChange, "-s"}},
        {"s_round_mode", {run_set_mode_field<kModeRounding>, kScalarAlu, kModeChange}},
        {"s_denorm_mode", {run_set_mode_field<kModeDenormals>, kScalarAlu, kModeChange}},
        {"s_set_gpr_idx_on", {run_indexing_on, kScalarAlu, kModeChange, "s"}},
        {"s_set_gpr_idx_idx", {run_set_index, kScalarAlu, kOpaque, "s"}},
        {"s_set_gpr_idx_mode", {run_indexing_mode, kScalarAlu}},
        {"s_set_gpr_idx_off", {run_indexing_off, kScalarAlu, kModeChange}},
        {"s_memtime", {run_clock<nanoseconds>, kScalarMemory, kOpaque, "d", false, kScalarCounter}},
        {"s_memrealtime", {run_clock<realtime_ticks>, kScalarMemory, kOpaque, "d", false, kScalarCounter}},
        {"global_inv", {run_fence, kGlobalMemory, kPlain, "", false, kVectorCounter}},
        {"s_ttracedata", {run_marker, kWaitOrHint, kPlain}},
        {"s_sendmsg", {run_message}},
        {"s_sendmsg_rtn_b32", {run_returning_message, kScalarAlu, kOpaque, "d", false, kScalarCounter}},
        {"s_sendmsg_rtn_b64", {run_returning_message, kScalarAlu, kOpaque, "d", false, kScalarCounter}},
    };
    for (const char* name :
         {"buffer_gl0_inv", "buffer_gl1_inv", "buffer_inv", "buffer_invl2", "buffer_wbinvl1",
          "buffer_wbinvl1_vol", "buffer_wbl2", "global_wb", "global_wbinv"}) {
      rows->emplace(name, ControlRow{run_fence, kGlobalMemory, kPlain});
    }
    // Hints, and waits for what is never outstanding here.
    for (const char* name : {"s_nop",
                             "v_nop",
                             "ds_nop",
                             "s_delay_alu",
                             "s_clause",
                             "s_waitcnt_depctr",
                             "s_waitcnt_vscnt",
                             "s_waitcnt_expcnt",
                             "s_wait_alu",
                             "s_wait_storecnt",
                             "s_wait_samplecnt",
                             "s_wait_bvhcnt",
                             "s_wait_expcnt",
                             "s_wait_event",
                             "s_setprio",
                             "s_wakeup",
                             "s_inst_prefetch",
                             "s_set_inst_prefetch_distance",
                             "s_prefetch_inst",
                             "s_prefetch_inst_pc_rel",
                             "s_prefetch_data",
                             "s_prefetch_data_pc_rel",
                             "s_buffer_prefetch_data",
                             "s_icache_inv",
                             "s_dcache_inv",
                             "s_dcache_inv_vol",
                             "s_dcache_wb",
                             "s_dcache_wb_vol",
                             "s_gl1_inv",
                             "s_incperflevel",
                             "s_decperflevel",
                             "s_ttracedata_imm",
                             "s_version",
                             "s_singleuse_vdst",
                             "v_pipeflush",
                             "v_clrexcp",
                             "s_cbranch_cdbgsys",
                             "s_cbranch_cdbguser",
                             "s_cbranch_cdbgsys_or_user",
                             "s_cbranch_cdbgsys_and_user"}) {
      rows->emplace(name, ControlRow{run_nothing, kWaitOrHint, kHint});
    }
    return rows;
  }();
  return *table;
}

}  // namespace

void run_branch(Wave& wave, const Instruction& instruction) {
  jump_to(wave, instruction, instruction.jump_address());
}

bool bind_control(const Syntax& syntax, Instruction& instruction) {
  constexpr u16 kReleaseRegisters = 3;
  const bool hint = syntax.mnemonic() == "s_sendmsg" && syntax.immediate() == kReleaseRegisters;
  const auto found = control_table().find(hint ? "s_nop" : syntax.mnemonic());
  if (found == control_table().end()) return bind_wait(syntax, instruction);
  const ControlRow& row = found->second;
  instruction.run = row.run;
  instruction.category = row.category;
  instruction.form = row.form;
  instruction.control = row.control;
  instruction.ends_trace = row.ends_trace;
  instruction.counters = row.counters;
  instruction.invalidates_cache = syntax.mnemonic().find("inv") != std::string::npos;
  instruction.offset = static_cast<i16>(syntax.immediate());
  for (size_t index = 0; index < row.operands.size(); ++index) {
    const char role = row.operands[index];
    if (role == 'd') instruction.destination = syntax.destination(index);
    if (role == 's' || role == 'S')
      instruction.sources[0] = syntax.source(index, role == 'S' ? kUint64 : kInt32);
    if (role == 'b' && static_cast<i16>(syntax.source(index).value) != -1) reject("only barrier -1 exists");
  }
  return true;
}

}  // namespace transom::emulator
