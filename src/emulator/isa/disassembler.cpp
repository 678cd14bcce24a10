#include "emulator/isa/disassembler.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "support/text.h"

namespace transom::emulator {
namespace {

LLVMDisasmContextRef context_for(const GpuModel& model, unsigned lanes) {
  static auto* const contexts = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    return new std::map<std::pair<const GpuModel*, unsigned>, LLVMDisasmContextRef>;
  }();
  LLVMDisasmContextRef& context = (*contexts)[{&model, lanes}];
  if (context == nullptr) {
    std::string features = lanes == 64 ? "+wavefrontsize64,-wavefrontsize32" : "+wavefrontsize32";
    // Without this, the text does not say which half of a register an operand is.
    if (model.has(kTrue16)) features += ",+real-true16";
    context = LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", model.name, features.c_str(), nullptr, 0,
                                          nullptr, nullptr);
  }
  return context;
}

using Words = std::array<u32, kLongestInstruction / 4>;

// LLVM crashes when it prints an SDWA instruction that selects a part numbered 7, of which there is none.
bool selects_unknown_part(const Words& words) {
  constexpr u32 kSdwaOperand = 0xf9;
  constexpr u32 kComparison = 0x3e;
  if ((words[0] & 0x800001ff) != kSdwaOperand) return false;
  const auto is_unknown = [&](unsigned bit) { return (words[1] >> bit & 7) == 7; };
  return is_unknown(16) || is_unknown(24) || (words[0] >> 25 != kComparison && is_unknown(8));
}

// It also crashes on a literal in an encoding that has no room for one, as gfx9's long ones have not.
bool misplaces_literal(const GpuModel& model, const Words& words) {
  constexpr u32 kVop3 = 0x34;
  constexpr u32 kLiteral = 255;
  if (model.encoding != Encoding::kGfx9 || words[0] >> 26 != kVop3) return false;
  return std::ranges::any_of(std::array{0, 9, 18},
                             [&](int at) { return (words[1] >> at & 511) == kLiteral; });
}

// And on a product of small floats whose factors are not in eight vector registers each.
bool misplaces_factor(const GpuModel& model, const Words& words) {
  constexpr u32 kLoadScale = 0xd3ac;  // It may come first. The two products have the next opcodes.
  const unsigned first = words[0] >> 16 == kLoadScale ? 2 : 0;
  if (model.encoding != Encoding::kGfx9 || (words[first] >> 16) - (kLoadScale + 1) > 1) return false;
  return std::ranges::any_of(std::array{0, 9}, [&](int at) {
    const u32 source = words[first + 1] >> at & 511;
    return source < 256 || source > 504 || source % 2 != 0;
  });
}

Disassembly ask_llvm(const GpuModel& model, unsigned lanes, Words words) {
  if (selects_unknown_part(words) || misplaces_literal(model, words) || misplaces_factor(model, words))
    return {};
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::array<char, 512> output;
  output[0] = '\0';
  const size_t length = LLVMDisasmInstruction(context_for(model, lanes), reinterpret_cast<u8*>(words.data()),
                                              sizeof words, 0, output.data(), output.size());
  std::string text = output.data();
  text.erase(0, text.find_first_not_of(" \t"));
  return {text, static_cast<unsigned>(length), words[0]};
}

// Register fields that some instructions of an encoding do not use. Hardware then ignores them, while LLVM
// wants them to be zero.
struct SpareField {
  u32 encoding;  // The first word's top six bits.
  unsigned word;
  unsigned shift;
};
constexpr u32 kDs = 0x36;
constexpr u32 kVopd = 0x32;
constexpr SpareField kSpareFields[] = {{kDs, 1, 24}, {kDs, 1, 16}, {kDs, 1, 8}, {kVopd, 0, 9}, {kVopd, 1, 9}};

Disassembly without_spare_field(const GpuModel& model, unsigned lanes, const Words& words) {
  for (const SpareField& field : kSpareFields) {
    if (words[0] >> 26 != field.encoding) continue;
    const auto with_register = [&](u32 reg) {
      Words changed = words;
      changed[field.word] = (words[field.word] & ~(255U << field.shift)) | reg << field.shift;
      return ask_llvm(model, lanes, changed);
    };
    // A field that is in use would take another register too.
    if (with_register(4).length != 0) continue;
    if (Disassembly line = with_register(0); line.length != 0) return line;
  }
  return {};
}

// LLVM prints the constant of `fmaak` and its kin as if it were an operand's code, so 0xb3 becomes 51. It is
// always the instruction's last word.
void restore_constants(Disassembly& line, const Words& words) {
  for (const auto& [marker, commas] : {std::pair{"ak_f", 3}, std::pair{"mk_f", 2}}) {
    for (size_t at = 0; (at = line.text.find(marker, at)) != std::string::npos;) {
      const u32 mask = line.text.compare(at + std::strlen(marker), 2, "16") == 0 ? 0xffff : ~0U;
      for (int comma = 0; comma < commas; ++comma) at = line.text.find(", ", at) + 2;
      const size_t end = std::min(line.text.find_first_of(", ", at), line.text.size());
      line.text.replace(at, end - at, text("{:#x}", words.at(line.length / sizeof(u32) - 1) & mask));
    }
  }
}

}  // namespace

Disassembly disassemble(const GpuModel& model, unsigned lanes, std::span<const u8> bytes) {
  Words words{};
  std::memcpy(words.data(), bytes.data(), std::min(bytes.size(), sizeof words));
  Disassembly line = ask_llvm(model, lanes, words);
  if (line.length == 0) line = without_spare_field(model, lanes, words);
  if (line.length != 0) restore_constants(line, words);
  return line.length <= bytes.size() ? line : Disassembly{};
}

}  // namespace transom::emulator
