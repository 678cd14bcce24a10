#include "emulator/compiler/assembler.h"

#include <sys/mman.h>

#include <cstring>

namespace transom::emulator {
namespace {

// By the names of Intel's manual, volume 2.
enum Prefix : u8 { kRex = 0x40, kRexW = 0x08, kEscape = 0x0f, kVex3 = 0xc4, kVex2 = 0xc5 };
enum OwnOpcode : u8 {
  kOpPush = 0x50,
  kOpPop = 0x58,
  kOpVzeroupper = 0x77,  // In the map of kEscape.
  kOpJumpIf = 0x80,      // So is this.
  kOpWithDword = 0x81,
  kOpWithByte = 0x83,
  kOpLoadImmediate = 0xb8,
  kOpReturn = 0xc3,
  kOpJump = 0xe9,
  kOpIndirect = 0xff,
};
constexpr unsigned kIndirectCall = 2;  // The extension of kOpIndirect.
// The top field of the ModRM byte.
enum Mod : u8 { kModNoOffset, kModByteOffset, kModDwordOffset, kModRegister };
// Fields of a VEX prefix. Those that name registers are inverted.
constexpr unsigned kVexR = 0x80, kVexX = 0x40, kVexB = 0x20, kVexW = 0x80, kVexLong = 0x04;
constexpr unsigned kVexNoSecond = 0x78, kVexEscapeMap = 1;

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
    fields(kModRegister, reg, other.reg);
  } else if (other.kind == Location::kAtLabel) {
    fields(kModNoOffset, reg, kRbp);
    refer_to(other.offset, trailing_bytes);
  } else {
    const bool indexed = other.index != kRsp || other.reg % 8 == kRsp;
    fields(fits_in_byte(other.offset) ? kModByteOffset : kModDwordOffset, reg,
           indexed ? u8{kRsp} : other.reg);
    if (indexed) fields(other.log_scale, other.index, other.reg);
    append(other.offset, fits_in_byte(other.offset) ? 1 : 4);
  }
}

void Assembler::scalar(u16 opcode, bool wide, unsigned reg, Location other) {
  if (const unsigned rex = (wide ? kRexW : 0) | extension_bits(reg, other); rex != 0) byte(kRex | rex);
  if (opcode > 0xff) byte(opcode >> 8);
  byte(opcode);
  operands(reg, other, 0);
}

void Assembler::with_immediate(Opcode arithmetic, bool wide, Location target, i32 value) {
  scalar(fits_in_byte(value) ? kOpWithByte : kOpWithDword, wide, arithmetic >> 3, target);
  append(value, fits_in_byte(value) ? 1 : 4);
}

void Assembler::with_register(u8 opcode, bool wide, HostRegister reg) {
  if (wide || reg >= kR8) byte(kRex | (wide ? kRexW : 0) | reg / 8);
  byte(opcode | reg % 8);
}

void Assembler::push(HostRegister reg) { with_register(kOpPush, false, reg); }
void Assembler::pop(HostRegister reg) { with_register(kOpPop, false, reg); }

void Assembler::load_immediate(HostRegister reg, u64 value) {
  const bool wide = value >> 32 != 0;
  with_register(kOpLoadImmediate, wide, reg);
  append(value, wide ? 8 : 4);
}

// Without vzeroupper, the caller's SSE code would be slow.
void Assembler::return_to_caller() {
  byte(kVex2);
  byte(kVexR | kVexNoSecond);
  byte(kOpVzeroupper);
  byte(kOpReturn);
}

void Assembler::jump(Test test, Label target) {
  if (test != kAlways) byte(kEscape);
  byte(test == kAlways ? u8{kOpJump} : kOpJumpIf + u8{test});
  refer_to(target.id, 0);
}

void Assembler::call(const void* function) {
  load_immediate(kRax, reinterpret_cast<u64>(function));
  scalar(kOpIndirect, false, kIndirectCall, Location::in(kRax));
}

void Assembler::vector(u32 encoding, unsigned reg, unsigned second, Location other, int immediate,
                       bool long_form) {
  const unsigned extensions = ~extension_bits(reg, other) << 5 & (kVexR | kVexX | kVexB);
  const unsigned map = encoding >> 8 & 15;
  const unsigned last =
      encoding >> 16 << 7 | (~second & 15) << 3 | (long_form ? kVexLong : 0) | (encoding >> 12 & 3);
  if (map == kVexEscapeMap && (extensions & kVexX) != 0 && (extensions & kVexB) != 0 && (last & kVexW) == 0) {
    byte(kVex2);
    byte((extensions & kVexR) | last);
  } else {
    byte(kVex3);
    byte(extensions | map);
    byte(last);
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
