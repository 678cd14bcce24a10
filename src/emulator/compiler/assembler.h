// Encodes x86-64 instructions, and keeps the result in executable memory.
#pragma once
#include <array>
#include <map>
#include <memory>
#include <vector>

#include "emulator/gpu_model.h"

namespace transom::emulator {

enum HostRegister : u8 { kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kR8, kR9, kR10, kR11, kR15 = 15 };

// The numbers that jumps, and the other conditional instructions, add to their opcodes.
enum Test : u8 {
  kIfOverflow = 0,
  kIfBelow = 2,
  kIfAtOrAbove,
  kIfZero,
  kIfNotZero,
  kIfAtOrBelow,
  kIfAbove,
  kIfLess = 12,
  kIfAtLeast,
  kIfAtMost,
  kIfGreater,
  kAlways,
};

// The opcodes of `operation register, location`.
enum Opcode : u16 {
  kOpAdd = 0x03,
  kOpOr = 0x0b,
  kOpAddCarry = 0x13,
  kOpSubtractBorrow = 0x1b,
  kOpAnd = 0x23,
  kOpSubtract = 0x2b,
  kOpXor = 0x33,
  kOpCompare = 0x3b,
  kOpStore = 0x89,
  kOpLoad = 0x8b,
  kOpAddress = 0x8d,
  kOpLoadIfZero = 0xf44,
  kOpMultiply = 0xfaf,
  kOpLoadByte = 0xfb6,
};

struct Label {
  size_t id;
};

// A general or vector register, or memory.
struct Location {
  enum Kind : u8 { kRegister, kMemory, kAtLabel };

  static Location in(unsigned reg) { return {kRegister, static_cast<u8>(reg)}; }
  static Location at(HostRegister base, i64 offset, HostRegister index = kRsp, u8 log_scale = 0) {
    return {kMemory, base, index, log_scale, static_cast<i32>(offset)};
  }

  Kind kind;
  u8 reg = 0;
  u8 index = kRsp;  // Which stands for none.
  u8 log_scale = 0;
  i32 offset = 0;  // Or the label.
};

class Assembler {
 public:
  Label new_label();
  void bind(Label label);
  size_t offset_of(Label label) const { return labels_[label.id]; }
  Location constant(const std::array<u32, 8>& lanes);

  // `reg` may also be an extension of the opcode.
  void scalar(u16 opcode, bool wide, unsigned reg, Location other);
  void with_immediate(Opcode arithmetic, bool wide, Location target, i32 value);
  void load_immediate(HostRegister reg, u64 value);
  void jump(Test test, Label target);
  void call(const void* function);
  void return_to_caller();
  void push(HostRegister reg);
  void pop(HostRegister reg);
  // A VEX instruction. The encoding's hexadecimal digits are W, the prefix, the opcode map, and the opcode.
  void vector(u32 encoding, unsigned reg, unsigned second, Location other, int immediate = -1,
              bool long_form = true);

  // Null if the system allows no executable memory.
  std::shared_ptr<const u8> finish();

 private:
  struct Reference {
    size_t field;
    size_t origin;
    size_t label;
  };

  void byte(u8 value) { code_.push_back(value); }
  void with_register(u8 opcode, bool wide, HostRegister reg);
  void append(u64 value, unsigned bytes);
  void refer_to(size_t label, unsigned trailing_bytes);
  void operands(unsigned reg, Location other, unsigned trailing_bytes);

  std::vector<u8> code_;
  std::vector<size_t> labels_;
  std::vector<Reference> references_;
  std::map<std::array<u32, 8>, Label> constants_;
};

}  // namespace transom::emulator
