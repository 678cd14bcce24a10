// An instruction, as the rules for wait states see it.
#pragma once
#include <span>

#include "emulator/isa/syntax.h"

namespace transom::emulator {

struct Issued {
  // The scalar registers, then the hardware registers, then the vector registers.
  static constexpr unsigned kFirstHardware = kScalarRegisters;
  static constexpr unsigned kFirstVector = kFirstHardware + 64;
  using Registers = std::bitset<kFirstVector + 512>;

  enum Trait : u32 {
    kSalu = 1 << 0,
    kValu = 1 << 1,  // Other than a matrix product.
    kProduct = 1 << 2,
    kVmem = 1 << 3,
    kLds = 1 << 4,
    kDpp = 1 << 5,
    kLaneAccess = 1 << 6,
    kLanePermute = 1 << 7,
    kDivFmas = 1 << 8,
    kCarryIn = 1 << 9,
    kTrans = 1 << 10,  // A transcendental.
    kDot = 1 << 11,
    kPartialResult = 1 << 12,
    kUsesM0 = 1 << 13,
    kDualIssue = 1 << 14,
    kVectorNop = 1 << 15,
    kAwaitsVectors = 1 << 16,  // For all of their results.
    kScalarOffset = 1 << 17,
    kOther = 1 << 18,
  };

  // A matrix product of CDNA. Each figure is in wait states, and the least among the GPUs that have it.
  struct Product {
    std::string name;
    std::string_view pipeline;  // Sums pass from one product to the next only within one.
    unsigned until_result = 0;
    unsigned until_sums = 0;  // For another product.
    unsigned reading_sums = 0;
  };

  Issued(const Syntax& syntax, std::span<const Instruction> steps);

  u32 traits;
  unsigned states;  // That it fills.
  Registers reads;
  Registers writes;
  // A lane select, a matrix's factors, the data of a wide store, or a dual-issue pair's sources that share a
  // port.
  Registers special;
  Registers sums;
  Registers implied;  // EXEC and M0.
  Product product;
};

}  // namespace transom::emulator
