#include "emulator/compiler/assembler.h"

#include <sys/mman.h>

#include <cstring>

namespace transom::emulator {
namespace {

bool fits_in_byte(i32 value) { return value == static_cast<i8>(value); }

// The fourth bits of the three register numbers, as REX and VEX order them.
unsigned extension_bits(unsigned reg, Location other) {
  return reg / 8 << 2 | other.index / 8 << 1 | other.reg / 8;
}

}  // namespace

Label Assembler::new_label() {
  labels_.push_back(0);
  return {labels_.size() - 1};
}

void Assembler::bind(Label label) { labels_[label.id] = code_.size(); }

Location Assembler::constant(const std::array<u32, 8>& lanes) {
  const auto [found, added] = constants_.try_emplace(lanes);
  if (added) found->second = new_label();
  return {.kind = Location::kAtLabel, .offset = static_cast<i32>(found->second.id)};
}

void Assembler::append(u64 value, unsigned bytes) {
  for (; bytes != 0; --bytes, value >>= 8) byte(value);
}

void Assembler::refer_to(size_t label, unsigned trailing_bytes) {
  references_.push_back({code_.size(), code_.size() + 4 + trailing_bytes, label});
  append(0, 4);
}

void Assembler::operands(unsigned reg, Location other, unsigned trailing_bytes) {
  const auto fields = [&](unsigned top, unsigned middle, unsigned low) {
    byte(top << 6 | middle % 8 << 3 | low % 8);
  };
  if (other.kind == Location::kRegister) {
    fields(3, reg, other.reg);
  } else if (other.kind == Location::kAtLabel) {
    fields(0, reg, kRbp);
    refer_to(other.offset, trailing_bytes);
  } else {
    const bool indexed = other.index != kRsp || other.reg % 8 == kRsp;
    fields(fits_in_byte(other.offset) ? 1 : 2, reg, indexed ? u8{kRsp} : other.reg);
    if (indexed) fields(other.log_scale, other.index, other.reg);
    append(other.offset, fits_in_byte(other.offset) ? 1 : 4);
  }
}

void Assembler::scalar(u16 opcode, bool wide, unsigned reg, Location other) {
  if (const unsigned rex = (wide ? 8 : 0) | extension_bits(reg, other); rex != 0) byte(0x40 | rex);
  if (opcode > 0xff) byte(opcode >> 8);
  byte(opcode);
  operands(reg, other, 0);
}

void Assembler::with_immediate(Opcode arithmetic, bool wide, Location target, i32 value) {
  scalar(fits_in_byte(value) ? 0x83 : 0x81, wide, arithmetic >> 3, target);
  append(value, fits_in_byte(value) ? 1 : 4);
}

void Assembler::with_register(u8 opcode, bool wide, HostRegister reg) {
  if (wide || reg >= kR8) byte(0x40 | (wide ? 8 : 0) | reg / 8);
  byte(opcode | reg % 8);
}

void Assembler::push(HostRegister reg) { with_register(0x50, false, reg); }
void Assembler::pop(HostRegister reg) { with_register(0x58, false, reg); }

void Assembler::load_immediate(HostRegister reg, u64 value) {
  const bool wide = value >> 32 != 0;
  with_register(0xb8, wide, reg);
  append(value, wide ? 8 : 4);
}

// After a vzeroupper.
void Assembler::return_to_caller() { append(0xc3'77f8c5, 4); }

void Assembler::jump(Test test, Label target) {
  if (test != kAlways) byte(0x0f);
  byte(test == kAlways ? 0xe9 : 0x80 | test);
  refer_to(target.id, 0);
}

void Assembler::call(const void* function) {
  load_immediate(kRax, reinterpret_cast<u64>(function));
  scalar(0xff, false, 2, Location::in(kRax));
}

void Assembler::vector(u32 encoding, unsigned reg, unsigned second, Location other, int immediate,
                       bool long_form) {
  const unsigned extensions = ~extension_bits(reg, other) << 5 & 0xe0;
  const unsigned map = encoding >> 8 & 15;
  const unsigned last =
      encoding >> 16 << 7 | (~second & 15) << 3 | (long_form ? 4 : 0) | (encoding >> 12 & 3);
  if (map == 1 && (extensions & 0x60) == 0x60 && last < 0x80) {
    append(0xc5 | ((extensions & 0x80) | last) << 8, 2);
  } else {
    append(0xc4 | (extensions | map) << 8 | last << 16, 3);
  }
  byte(encoding);
  operands(reg, other, immediate < 0 ? 0 : 1);
  if (immediate >= 0) byte(immediate);
}

std::shared_ptr<const u8> Assembler::finish() {
  code_.resize((code_.size() + 63) / 64 * 64);
  for (const auto& [lanes, label] : constants_) {
    bind(label);
    for (const u32 lane : lanes) append(lane, 4);
  }
  for (const Reference& reference : references_) {
    const auto distance = static_cast<i32>(labels_[reference.label] - reference.origin);
    std::memcpy(&code_[reference.field], &distance, sizeof distance);
  }
  const size_t size = code_.size();
  void* pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  const std::shared_ptr<u8> memory(static_cast<u8*>(pages), [size](u8* first) { munmap(first, size); });
  std::memcpy(pages, code_.data(), size);
  return mprotect(pages, size, PROT_READ | PROT_EXEC) == 0 ? memory : nullptr;
}

}  // namespace transom::emulator
