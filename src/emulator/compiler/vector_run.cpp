#include "emulator/compiler/vector_run.h"

#include <algorithm>

#include "emulator/isa/modifiers.h"
#include "emulator/isa/vector_execution.h"

namespace transom::emulator {
namespace {

// With the largest operation added, and in two copies, the nodes still have a place each to be spilled to.
constexpr size_t kLargestRun = Turn::kSpills / 4;

}  // namespace

void emit_call(Assembler& out, Handler handler, const Instruction& instruction) {
  out.scalar(kOpLoad, true, kRdi, Location::in(kWavePointer));
  out.load_immediate(kRsi, reinterpret_cast<u64>(&instruction));
  out.call(reinterpret_cast<const void*>(handler));
}

VectorRun::Half VectorRun::row(unsigned reg) {
  const auto found = row_writes_.find(reg);
  return found != row_writes_.end() ? written(found->second)
                                    : Half(graph_.add({Node::kVectorRegister, static_cast<u16>(reg)}));
}

void VectorRun::write_row(unsigned reg, Half value) {
  row_writes_[reg] = graph_.add({Node::kVectorWrite, static_cast<u16>(reg), {value.word.node}}).node;
}

VectorRun::Half VectorRun::lane_mask(const Operand& operand) {
  const auto is_set = [](Half bytes) {
    const Half bits(Recorded::constant(Vector{1, 2, 4, 8, 16, 32, 64, 128}));
    return as<u32>((bytes & bits) == bits);
  };
  if (operand.kind == Operand::kConstant) {
    const Half lane(graph_.add({Node::kLaneNumber}));
    const Half bits =
        Half(static_cast<u32>(operand.value)) >> lane | Half(operand.value >> 32) >> (lane - 32);
    return operand.value == 0 ? Half(0) : 0 - (bits & 1);
  }
  const auto found = mask_writes_.find(operand.reg);
  return found != mask_writes_.end() ? written(found->second)
                                     : is_set(Half(graph_.add({Node::kMaskByte, operand.reg})));
}

Pair<Recorded> VectorRun::fetch(const Operand& operand) {
  if (operand.type == kLaneMask) return {lane_mask(operand), 0};
  if (operand.type == kLaneIndex) return {Half(graph_.add({Node::kLaneNumber})), 0};
  if (operand.kind == Operand::kVector) return rows(operand.reg);
  if (operand.kind != Operand::kScalar)
    return {static_cast<u32>(operand.value), static_cast<u32>(operand.value >> 32)};
  return {Half(graph_.add({Node::kScalarRegister, operand.reg})),
          Half(graph_.add({Node::kScalarRegister, static_cast<u16>(operand.reg + 1)}))};
}

Operand VectorRun::source_of(const Instruction& instruction, size_t index) const {
  Operand source = instruction.sources[index];
  if (instruction.pattern && index == instruction.pattern->operand) source.reg = spare(kGatheredRows);
  return source;
}

// A mask reaches its register only after the loop, so until then it cannot be read as a number.
bool VectorRun::must_flush_before(const Instruction& instruction) const {
  const auto reads_new_mask = [&](const Operand& source) {
    return source.kind == Operand::kScalar && source.type != kLaneMask &&
           (writes_[source.reg] || (is_wide(source.type) && writes_[source.reg + 1]));
  };
  return graph_.nodes().size() > kLargestRun || mask_writes_.size() + 2 > kMaxMasks ||
         std::ranges::any_of(instruction.sources, reads_new_mask);
}

void VectorRun::gather(const Instruction& instruction, const RegisterSet& live) {
  flush(live);
  emit_call(out_, gather_pattern, instruction);
}

std::array<Recorded, 3> VectorRun::inline_operation(const Instruction& instruction) {
  std::array<Recorded, 8> halves{};
  for (size_t index = 0; index < instruction.control; ++index) {
    const Operand source = source_of(instruction, index);
    const Pair<Recorded> value = modify_source(source, mode_for(instruction, mode_), fetch(source));
    halves[2 * index] = value.low.word;
    halves[2 * index + 1] = value.high.word;
  }
  std::array<Recorded, 3> results{};
  instruction.compute.record(halves.data(), results.data());
  return results;
}

// The run ends by putting the operation's arguments in rows, and the next one starts with its results.
std::array<Recorded, 3> VectorRun::call_operation(const Instruction& instruction, RegisterSet live) {
  std::vector<std::pair<HostRegister, unsigned>> arguments{{kRdi, spare(kResultRows)}};
  for (size_t index = 0; index < instruction.control; ++index) {
    const Operand source = source_of(instruction, index);
    const Pair<Recorded> raw = fetch(source);
    const Pair<Recorded> value = modify_source(source, mode_for(instruction, mode_), raw);
    unsigned reg = source.reg;
    if (source.kind != Operand::kVector || value.low.word != raw.low.word ||
        value.high.word != raw.high.word) {
      reg = spare(kArgumentRows + 2 * index);
      write_row(reg, value.low);
      if (is_wide(source.type)) write_row(reg + 1, value.high);
      live.set(vector_bit(reg)).set(vector_bit(reg + 1));
    }
    arguments.emplace_back(std::array{kRsi, kRdx, kRcx, kR8}[index], reg);
  }
  flush(live);
  for (unsigned half = 0; half < half_count(); ++half) {
    for (const auto& [to, reg] : arguments) {
      out_.scalar(kOpAddress, true, to,
                  Location::at(kRowsPointer, (half * spare(kSpareRows) + reg) * kRowBytes));
    }
    out_.scalar(kOpLoad, false, kR9, scalar_location(kExec + half));
    out_.call(reinterpret_cast<const void*>(instruction.compute.run));
  }
  const Pair<Recorded> result = rows(spare(kResultRows));
  return {result.low.word, result.high.word, top_bit(row(spare(kResultRows + 2))).word};
}

void VectorRun::add(const Instruction& instruction, const Effects& effects) {
  if (must_flush_before(instruction)) flush(effects.live);
  if (instruction.pattern) gather(instruction, effects.live);
  const auto [low, high, flag] = instruction.compute.record != nullptr
                                     ? inline_operation(instruction)
                                     : call_operation(instruction, effects.live);
  const Lanes<bool, Recorded> enabled = instruction.pattern ? as<bool>(row(spare(kEnabledRow))) : true;
  const Operand& destination = instruction.destination;
  if (destination.kind == Operand::kVector) {
    const Pair<Recorded> old = rows(destination.reg);
    const Pair<Recorded> value = modify_result<Recorded>(
        instruction, *shape_.model, mode_for(instruction, mode_), {Half(low), Half(high)}, old.low);
    write_row(destination.reg, select(enabled, value.low, old.low));
    if (destination.count == 2) write_row(destination.reg + 1, select(enabled, value.high, old.high));
  }
  if (instruction.flag.kind != Operand::kNone) {
    const int mask = (Half(flag) & as<u32>(enabled)).word.node;
    mask_writes_[instruction.flag.reg] = graph_.add({Node::kMaskWrite, instruction.flag.reg, {mask}}).node;
    if (instruction.writes_exec) mask_writes_[kExec] = graph_.add({Node::kMaskWrite, kExec, {mask}}).node;
  }
  reads_ |= effects.reads;
  writes_ |= effects.writes;
  if (writes_[kExec] || writes_[kExec + 1]) flush(~RegisterSet{});
}

void VectorRun::flush(const RegisterSet& live) {
  LoopPlan plan{graph_.nodes(), {}, half_count(), spare(kSpareRows) * kRowBytes};
  for (const auto& [reg, node] : row_writes_) {
    if (live[vector_bit(reg)]) plan.writes.push_back(node);
  }
  for (const auto& [reg, node] : mask_writes_) {
    if (reg != kDiscard && (live[reg] || live[reg + half_count() - 1])) plan.writes.push_back(node);
  }
  graph_.clear();
  row_writes_.clear();
  mask_writes_.clear();
  reads_.reset();
  writes_.reset();
  if (plan.writes.empty()) return;
  const MaskedLoop& masked = masked_loops_.emplace_back(std::move(plan), out_.new_label(), out_.new_label());
  out_.with_immediate(kOpCompare, half_count() == 2, scalar_location(kExec), -1);
  out_.jump(kIfNotZero, masked.start);
  emit_loop(out_, masked.plan, false);
  out_.bind(masked.resume);
}

void VectorRun::emit_masked_loops() {
  for (const MaskedLoop& masked : masked_loops_) {
    out_.bind(masked.start);
    emit_loop(out_, masked.plan, true);
    out_.jump(kAlways, masked.resume);
  }
}

}  // namespace transom::emulator
