#include "emulator/isa/disassembler.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>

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

// LLVM crashes when it prints an SDWA instruction that selects a part numbered 7, of which there is none.
bool selects_unknown_part(const std::array<u8, kLongestInstruction>& bytes) {
  constexpr u8 kSdwaOperand = 0xf9;
  constexpr u8 kComparison = 0x3e;
  if (bytes[0] != kSdwaOperand || (bytes[1] & 1) != 0 || bytes[3] >> 7 != 0) return false;
  const auto is_unknown = [&](size_t index) { return (bytes[index] & 7) == 7; };
  return is_unknown(6) || is_unknown(7) || (bytes[3] >> 1 != kComparison && is_unknown(5));
}

// It also crashes on a literal in an encoding that has no room for one, as gfx9's long ones have not.
bool misplaces_literal(const GpuModel& model, const std::array<u8, kLongestInstruction>& bytes) {
  constexpr u32 kVop3 = 0x34;
  constexpr u32 kLiteral = 255;
  const auto words = std::bit_cast<std::array<u32, kLongestInstruction / 4>>(bytes);
  if (model.encoding != Encoding::kGfx9 || words[0] >> 26 != kVop3) return false;
  return std::ranges::any_of(std::array{0, 9, 18},
                             [&](int at) { return (words[1] >> at & 511) == kLiteral; });
}

}  // namespace

Disassembly disassemble(const GpuModel& model, unsigned lanes, std::span<const u8> bytes) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::array<u8, kLongestInstruction> input{};
  const size_t available = std::min(bytes.size(), input.size());
  std::copy_n(bytes.begin(), available, input.begin());
  if (selects_unknown_part(input) || misplaces_literal(model, input)) return {};
  std::array<char, 512> output;
  output[0] = '\0';
  const size_t length = LLVMDisasmInstruction(context_for(model, lanes), input.data(), input.size(), 0,
                                              output.data(), output.size());
  if (length > available) return {};
  std::string text = output.data();
  text.erase(0, text.find_first_not_of(" \t"));
  return {text, static_cast<unsigned>(length)};
}

}  // namespace transom::emulator
