// One wave of an emulated GPU, with no driver around it, that runs assembly text.
#pragma once
#include <string>
#include <vector>

#include "emulator/isa/program.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {

class Machine {
 public:
  // Three mappings of `memory`.
  static constexpr u64 kCoarse = 0x20000;
  static constexpr u64 kFineInHost = 0x30000;
  static constexpr u64 kFineInVram = 0x40000;
  static constexpr unsigned kRegisters = 64;

  // Registers and LDS start as zero, all lanes are active, and MODE keeps denormals.
  Machine(const char* gpu, const std::string& assembly, Strictness strictness = {});

  u32& vector(unsigned reg, unsigned lane = 0) { return wave_.lane(reg, lane); }
  u32& scalar(unsigned reg) { return wave_.scalars[reg]; }
  unsigned lanes() const { return wave_.lanes(); }

  // From the first instruction. Returns why the wave was stopped, or nothing if it reached the end.
  std::string run(bool compiled = false);

  std::vector<u32> memory;  // 64 dwords, which start as 100, 101 and so on.

 private:
  std::vector<u8> code_;
  std::vector<u32> rows_;
  std::vector<u8> lds_;
  AddressSpace space_;
  Tlb tlb_;
  Program program_;
  WorkgroupState group_;
  Wave wave_{};
};

}  // namespace transom::emulator
