// The checking mode. Loads finish at once here, so this tracks those that hardware could still have in
// flight, and stops a wave that touches their registers before the s_waitcnt that covers them.
#pragma once
#include <bitset>
#include <vector>

#include "emulator/isa/instruction.h"
#include "emulator/isa/scalar_hazards.h"

namespace transom::emulator {

class Scoreboard {
 public:
  static constexpr unsigned kNoWait = 255;

  // A quick filter: it has a bit for each register that an instruction uses, which others may share.
  static u64 digest(const Instruction& instruction);

  static bool follows(const Instruction& instruction) {
    return instruction.touched != 0 || instruction.counters != 0 ||
           instruction.scalar_use.role != ScalarUse::kIgnored;
  }

  void clear() {
    wait(0, 0, 0);
    hazards_ = {};
  }

  void issue(const Instruction& instruction) {
    if ((instruction.touched & pending_) != 0) [[unlikely]]
      check(instruction);
    if (instruction.counters != 0) track(instruction);
    if (instruction.scalar_use.role != ScalarUse::kIgnored) hazards_.issue(instruction.scalar_use);
  }

  // The flat load that was just issued turns out to need the LDS counter too.
  void flat_load_reads_lds() {
    if (!loads_.empty()) loads_.back().counters |= kLdsCounter;
  }

  // Each limit is the number of operations that may stay outstanding.
  void wait(unsigned vector, unsigned lds, unsigned scalar) {
    if (lds != kNoWait && latest_lds_access_ + lds <= lds_issued_) latest_lds_access_ = 0;
    if (pending_ != 0) retire(vector, lds, scalar);
  }

  bool is_accessing_lds() const { return latest_lds_access_ != 0; }

 private:
  struct Load {
    u16 reg;
    u8 count;
    u8 counters;  // Those not yet waited for.
    u64 digest;
    u64 vector_position;
    u64 lds_position;
  };

  void check(const Instruction& instruction) const;
  void check(const Operand& operand) const;
  void track(const Instruction& instruction);
  void retire(unsigned vector, unsigned lds, unsigned scalar);

  u64 pending_ = 0;  // The digest of all registers in flight.
  u64 vector_issued_ = 0;
  u64 lds_issued_ = 0;
  u64 latest_lds_access_ = 0;  // Its position, while it may be in flight. A shuffle is not one.
  std::vector<Load> loads_;
  std::vector<Operand> replies_;  // Of s_sendmsg_rtn, oldest first.

  std::bitset<kScalarRegisters> scalars_;
  ScalarHazards hazards_;
};

}  // namespace transom::emulator
