#include "emulator/compiler/region.h"

#include <algorithm>
#include <atomic>

#include "emulator/compiler/scalar_code.h"
#include "emulator/compiler/vector_run.h"

namespace transom::emulator {
namespace {

void run_handler(Wave& wave, const Instruction& instruction) { instruction.run(wave, instruction); }
void issue(Wave& wave, const Instruction& instruction) { wave.scoreboard.issue(instruction); }

std::span<const Instruction> region_from(const Instruction* first) {
  const Instruction* last = first;
  while (!last->ends_trace && last->form != kModeChange) ++last;
  return {first, last + 1};
}

class RegionCompiler {
 public:
  RegionCompiler(const Instruction* first, const KernelShape& shape, u32 mode)
      : code_(region_from(first)),
        wave64_(shape.lanes == 64),
        mode_(mode),
        checking_(shape.strictness.checks != 0),
        effects_(analyse(code_, shape.lanes / kRow, mode)),
        run_(out_, shape, mode) {}

  CompiledRegion compile() {
    find_blocks();
    for (auto block = blocks_.begin(); block->first != code_.size(); ++block) {
      out_.bind(block->second);
      emit_block(block->first, std::next(block)->first);
    }
    out_.bind(blocks_.at(code_.size()));
    blocks_.erase(code_.size());
    out_.jump(kAlways, exit_to(code_.data() + code_.size()));
    run_.emit_masked_loops();
    emit_exits();
    for (auto& [index, label] : blocks_) label = emit_entry(label);
    CompiledRegion region{out_.finish()};
    if (!region.code) return region;
    for (const auto& [index, label] : blocks_) {
      const auto address = reinterpret_cast<uintptr_t>(region.code.get()) + out_.offset_of(label);
      region.entries.push_back(
          {reinterpret_cast<decltype(CompiledEntry::run)>(address), mode_, &code_[index]});
    }
    return region;
  }

 private:
  static constexpr Location kBudget{Location::kMemory, kTurnPointer, kRsp, 0, offsetof(Turn, budget)};

  std::optional<size_t> target_within(const Instruction& jump) const {
    const auto found = std::ranges::find_if(code_, [&](const Instruction& instruction) {
      return instruction.address == jump.jump_address() && instruction.category != kUncounted;
    });
    return found != code_.end() ? std::optional<size_t>(found - code_.begin()) : std::nullopt;
  }

  void find_blocks() {
    const auto start_at = [&](size_t index) { blocks_.emplace(index, out_.new_label()); };
    start_at(0);
    start_at(code_.size());
    for (size_t index = 0; index < code_.size(); ++index) {
      if (code_[index].form == kJump || code_[index].form == kOpaque) start_at(index + 1);
      if (code_[index].form != kJump) continue;
      if (const auto target = target_within(code_[index])) start_at(*target);
    }
  }

  Label exit_to(const Instruction* next) { return exits_.try_emplace(next, out_.new_label()).first->second; }

  void call(Handler handler, const Instruction& instruction) {
    emit_call(out_, handler, instruction);
    out_.with_immediate(kOpCompare, true, Location::at(kWavePointer, offsetof(Wave, jump)), 0);
    out_.jump(kIfNotZero, block_exit_);
  }

  void emit_counts(size_t first, size_t end) {
    InstructionCounts counts{};
    for (size_t index = first; index < end; ++index) ++counts[code_[index].category];
    for (size_t category = 0; category < kUncounted; ++category) {
      const Location count = Location::at(kTurnPointer, offsetof(Turn, counts) + category * sizeof(u64));
      if (counts[category] != 0) out_.with_immediate(kOpAdd, true, count, counts[category]);
    }
    out_.with_immediate(kOpSubtract, true, kBudget, end - first);
  }

  void emit_jump(size_t index) {
    const Instruction& jump = code_[index];
    const std::optional<size_t> within = target_within(jump);
    const Instruction* known = std::atomic_ref(jump.target).load(std::memory_order_acquire);
    const Label not_taken = blocks_.at(index + 1);
    if (!jump.ends_trace) {
      const unsigned tested = jump.control & ~kJumpIfSet;
      const bool if_set = (jump.control & kJumpIfSet) != 0;
      out_.with_immediate(kOpCompare, wave64_ && tested != kScc, scalar_location(tested), 0);
      out_.jump(if_set ? kIfZero : kIfNotZero, not_taken);
    }
    if (within && *within > index) {
      out_.jump(kAlways, blocks_.at(*within));
    } else if (within) {
      out_.with_immediate(kOpCompare, true, kBudget, 0);
      out_.jump(kIfGreater, blocks_.at(*within));
      out_.jump(kAlways, exit_to(&code_[*within]));
    } else if (known != nullptr) {
      out_.jump(kAlways, exit_to(known));
    } else {
      call(guarded<run_handler>, jump);
    }
  }

  void emit_instruction(size_t index) {
    const Instruction& instruction = code_[index];
    const Effects& effects = effects_[index];
    if (checking_ && Scoreboard::follows(instruction)) call(guarded<issue>, instruction);
    switch (const Form form = form_under(instruction, mode_)) {
      case kHint: break;
      case kWait:
        if (checking_) emit_call(out_, instruction.run, instruction);
        break;
      case kVectorOperation: run_.add(instruction, effects); break;
      case kScalarOperation:
      case kPlain:
        if (!run_.can_overtake(effects)) run_.flush(effects.live);
        if (form == kPlain || !emit_scalar_operation(out_, instruction)) call(instruction.run, instruction);
        break;
      case kJump:
        run_.flush(effects.live);
        emit_jump(index);
        break;
      default: run_.flush(effects.live); call(guarded<run_handler>, instruction);
    }
  }

  void emit_block(size_t first, size_t end) {
    block_exit_ = exit_to(code_.data() + end);
    emit_counts(first, end);
    for (size_t index = first; index < end; ++index) emit_instruction(index);
    run_.flush(effects_[end].live);
  }

  void emit_exits() {
    const Label leave = out_.new_label();
    for (const auto& [next, label] : exits_) {
      out_.bind(label);
      out_.load_immediate(kRax, reinterpret_cast<u64>(next));
      out_.jump(kAlways, leave);
    }
    out_.bind(leave);
    for (const HostRegister reg : {kTurnPointer, kRowsPointer, kWavePointer}) out_.pop(reg);
    out_.return_to_caller();
  }

  // The three pushes also align the stack.
  Label emit_entry(Label block) {
    const Label entry = out_.new_label();
    out_.bind(entry);
    for (const HostRegister reg : {kWavePointer, kRowsPointer, kTurnPointer}) out_.push(reg);
    out_.scalar(kOpLoad, true, kWavePointer, Location::in(kRdi));
    out_.scalar(kOpLoad, true, kTurnPointer, Location::in(kRsi));
    out_.scalar(kOpLoad, true, kRowsPointer, Location::at(kWavePointer, offsetof(Wave, halves)));
    out_.jump(kAlways, block);
    return entry;
  }

  const std::span<const Instruction> code_;
  const bool wave64_;
  const u32 mode_;
  const bool checking_;
  const std::vector<Effects> effects_;
  Assembler out_;
  VectorRun run_;
  std::map<size_t, Label> blocks_;  // By their first instruction.
  std::map<const Instruction*, Label> exits_;
  Label block_exit_{};
};

}  // namespace

CompiledRegion compile_region(const Instruction* first, const KernelShape& shape, u32 mode) {
  return RegionCompiler(first, shape, mode).compile();
}

}  // namespace transom::emulator
