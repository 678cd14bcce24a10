#include "emulator/isa/program.h"

#include <atomic>

#include "emulator/isa/disassembler.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

// Bounds the work spent on code that may never run.
constexpr size_t kLongestTrace = 512;

std::span<const u8> code_at(u64 address, Tlb& tlb) {
  const u8* first = tlb.translate(address, sizeof(u32), false);
  const Mapping& mapping = tlb.find(address);
  return {first, mapping.address + mapping.size - address};
}

std::vector<Instruction> decode_code(std::span<const u8> code, const KernelShape& shape) {
  const Disassembly line = disassemble(*shape.model, shape.lanes, code);
  u32 first_word = 0;
  std::memcpy(&first_word, code.data(), sizeof first_word);
  std::vector<Instruction> steps = decode(line.text, first_word, shape);
  for (Instruction& step : steps) step.length = line.length;
  return steps;
}

// An instruction that we cannot decode is an error only when it is reached. Trying again gives the reason.
void run_undecodable(Wave& wave, const Instruction& instruction) {
  decode_code(code_at(instruction.address, *wave.group->tlb), wave.group->program->shape());
  reject("the code changed while it ran");
}

}  // namespace

void Program::decode_trace(u64 address, Tlb& tlb) {
  const std::span<const u8> code = code_at(address, tlb);
  std::vector<Instruction> instructions;
  size_t used = 0;
  while (instructions.empty() || !instructions.back().ends_trace) {
    std::vector<Instruction> steps;
    if (instructions.size() >= kLongestTrace || used + sizeof(u32) > code.size() ||
        decoded_.contains(address + used)) {
      steps.push_back({.run = run_branch, .category = kUncounted, .form = kJump, .ends_trace = true});
    } else {
      try {
        steps = decode_code(code.subspan(used), shape_);
      } catch (const WaveError&) {
        steps.push_back({.run = run_undecodable, .length = sizeof(u32), .ends_trace = true});
      }
    }
    for (Instruction& step : steps) {
      step.address = address + used;
      step.touched = Scoreboard::digest(step);
      instructions.push_back(step);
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

void Program::compile(const Instruction& first, u32 mode, bool checking) {
  CompiledRegion region = compile_region(&first, shape_, mode, checking);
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
