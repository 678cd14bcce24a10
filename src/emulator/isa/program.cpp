#include "emulator/isa/program.h"

#include <atomic>
#include <utility>

#include "emulator/isa/disassembler.h"
#include "emulator/isa/errata.h"
#include "emulator/isa/wait_states.h"
#include "emulator/isa/wave.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

// Bounds the work spent on code that may never run.
constexpr size_t kLongestTrace = 512;

std::span<const u8> code_at(u64 address, Tlb& tlb) {
  const u8* first = tlb.translate(address, sizeof(u32), false);
  const Mapping& mapping = tlb.find(address);
  return {first, mapping.address + mapping.size - address};
}

// An instruction that we cannot decode is an error only when it is reached. Trying again gives the reason.
void run_undecodable(Wave& wave, const Instruction& instruction) {
  const KernelShape& shape = wave.group->program->shape();
  const Disassembly line =
      disassemble(*shape.model, shape.lanes, code_at(instruction.address, *wave.group->tlb));
  decode(line.text, line.first_word, shape);
  reject("the code changed while it ran");
}

void run_violation(Wave& /*wave*/, const Instruction& instruction) { reject(std::string(instruction.name)); }

}  // namespace

Instruction Program::violation(std::string reason, u64 address) {
  return {.run = run_violation,
          .ends_trace = true,
          .address = address,
          .name = violations_.emplace_back(std::move(reason))};
}

std::vector<Instruction> Program::decode_checked(std::span<const u8> code, WaitStates& wait_states) {
  const Disassembly line = disassemble(*shape_.model, shape_.lanes, code);
  std::vector<Instruction> steps = decode(line.text, line.first_word, shape_);
  const u8 checks = shape_.strictness.checks;
  if ((checks & (kScalarWaits | kWaitStates | kPrecautions)) != 0) {
    const Syntax syntax(line.text, line.first_word, shape_);
    if ((checks & kScalarWaits) != 0 && shape_.model->has(kScalarReadHazards))
      steps.front().scalar_use = ScalarHazards::use_by(syntax, steps);
    std::optional<std::string> breach = wait_states.issue(syntax, steps);
    if (!breach && (checks & kPrecautions) != 0) breach = erratum_of(syntax);
    if (breach) steps = {violation(std::move(*breach))};
  }
  for (Instruction& step : steps) {
    step.length = line.length;
    if ((checks & kLoadWaits) != 0) step.touched = Scoreboard::digest(step);
  }
  return steps;
}

// LLVM counts a branch as one wait state, and so does this, although a taken one may be worth more.
std::optional<std::string> Program::breach_after(const Instruction& jump, WaitStates wait_states,
                                                 unsigned distance, Tlb& tlb) const try {
  for (u64 address = jump.jump_address(); distance-- != 0;) {
    const Disassembly line = disassemble(*shape_.model, shape_.lanes, code_at(address, tlb));
    std::vector<Instruction> steps = decode(line.text, line.first_word, shape_);
    if (auto breach = wait_states.issue({line.text, line.first_word, shape_}, steps))
      return text("{}, at '{}' after a branch", *breach, line.text);
    Instruction& step = steps.front();
    step.address = std::exchange(address, address + line.length);
    step.length = line.length;
    if (step.form == kJump) {
      if (auto breach = breach_after(step, wait_states, distance / 2, tlb)) return breach;
    }
    if (step.ends_trace) break;
  }
  return std::nullopt;
} catch (const WaveError&) {
  return std::nullopt;  // That is an error only when it is reached.
}

void Program::decode_trace(u64 address, Tlb& tlb) {
  const std::span<const u8> code = code_at(address, tlb);
  std::vector<Instruction> instructions;
  WaitStates wait_states;
  size_t used = 0;
  while (instructions.empty() || !instructions.back().ends_trace) {
    std::vector<Instruction> steps;
    if (instructions.size() >= kLongestTrace || used + sizeof(u32) > code.size() ||
        decoded_.contains(address + used)) {
      steps.push_back({.run = run_branch, .category = kUncounted, .form = kJump, .ends_trace = true});
    } else {
      try {
        steps = decode_checked(code.subspan(used), wait_states);
      } catch (const WaveError&) {
        steps.push_back({.run = run_undecodable, .length = sizeof(u32), .ends_trace = true});
      }
    }
    for (Instruction& step : steps) {
      step.address = address + used;
      const bool looks_ahead = step.form == kJump && (shape_.strictness.checks & kPrecautions) != 0;
      auto breach = looks_ahead ? breach_after(step, wait_states, WaitStates::kLongest, tlb) : std::nullopt;
      instructions.push_back(breach ? violation(std::move(*breach), step.address) : step);
    }
    used += steps.back().length;
  }
  instructions.shrink_to_fit();
  traces_.push_back({address, {code.begin(), code.begin() + used}, std::move(instructions)});
  for (const Instruction& instruction : traces_.back().instructions) {
    if (instruction.category != kUncounted) decoded_.emplace(instruction.address, &instruction);
  }
}

const Instruction* Program::at(u64 address, Tlb& tlb) {
  const std::lock_guard lock(mutex_);
  if (!decoded_.contains(address)) decode_trace(address, tlb);
  return decoded_.at(address);
}

void Program::compile(const Instruction& first, u32 mode) {
  CompiledRegion region = compiler_(&first, shape_, mode);
  const std::lock_guard lock(mutex_);
  for (const CompiledEntry& entry : regions_.emplace_back(std::move(region)).entries) {
    std::atomic_ref(entry.start->entry).store(&entry, std::memory_order_release);
  }
}

bool Program::is_current(Tlb& tlb) {
  const std::lock_guard lock(mutex_);
  for (const Trace& trace : traces_) {
    const Mapping& mapping = tlb.find(trace.address);
    if (!mapping.holds(trace.address, trace.code.size())) return false;
    if (std::memcmp(mapping.at(trace.address), trace.code.data(), trace.code.size()) != 0) return false;
  }
  return true;
}

std::string Program::disassembly(u64 address, Tlb& tlb) const {
  if (!tlb.find(address).holds(address, sizeof(u32))) return "unmapped memory";
  const Disassembly line = disassemble(*shape_.model, shape_.lanes, code_at(address, tlb));
  return line.length != 0 ? line.text : "invalid code";
}

}  // namespace transom::emulator
