// A kernel's instructions, decoded when a wave first reaches them.
#pragma once
#include <deque>
#include <mutex>
#include <unordered_map>

#include "emulator/address_space.h"
#include "emulator/isa/compiled.h"
#include "emulator/isa/syntax.h"

namespace transom::emulator {

class WaitStates;

class Program {
 public:
  Program(const KernelShape& shape, CompileRegion compiler) : shape_(shape), compiler_(compiler) {}

  const KernelShape& shape() const { return shape_; }

  // Throws PageFault if there is no memory at the address.
  const Instruction* at(u64 address, Tlb& tlb);
  // Gives the instruction an entry, and others after it in its trace.
  void compile(const Instruction& first, u32 mode);
  // Whether memory still holds the code that was decoded.
  bool is_current(Tlb& tlb);
  std::string disassembly(u64 address, Tlb& tlb) const;

 private:
  // Instructions that follow one another in memory. The last one always jumps.
  struct Trace {
    u64 address;
    std::vector<u8> code;
    std::vector<Instruction> instructions;
  };

  std::vector<Instruction> decode_checked(std::span<const u8> code, WaitStates& wait_states);
  Instruction violation(std::string reason, u64 address = 0);
  // Among so many instructions, from the jump's target on.
  std::optional<std::string> breach_after(const Instruction& jump, WaitStates wait_states, unsigned distance,
                                          Tlb& tlb) const;
  void decode_trace(u64 address, Tlb& tlb);

  const KernelShape shape_;
  const CompileRegion compiler_;
  std::mutex mutex_;
  std::deque<Trace> traces_;
  std::deque<std::string> violations_;
  std::deque<CompiledRegion> regions_;
  std::unordered_map<u64, const Instruction*> decoded_;
};

}  // namespace transom::emulator
