#include "emulator/isa/disassembler.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <algorithm>
#include <array>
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
    const char* features = lanes == 64 ? "+wavefrontsize64,-wavefrontsize32" : "+wavefrontsize32";
    context =
        LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", model.name, features, nullptr, 0, nullptr, nullptr);
  }
  return context;
}

// LLVM 19 crashes when it prints an SDWA instruction that selects a part numbered 7, of which there is none.
bool selects_unknown_part(const std::array<u8, kLongestInstruction>& bytes) {
  constexpr u8 kSdwaOperand = 0xf9;
  constexpr u8 kComparison = 0x3e;
  if (bytes[0] != kSdwaOperand || (bytes[1] & 1) != 0 || bytes[3] >> 7 != 0) return false;
  const auto is_unknown = [&](size_t index) { return (bytes[index] & 7) == 7; };
  return is_unknown(6) || is_unknown(7) || (bytes[3] >> 1 != kComparison && is_unknown(5));
}

}  // namespace

Disassembly disassemble(const GpuModel& model, unsigned lanes, std::span<const u8> bytes) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::array<u8, kLongestInstruction> input{};
  const size_t available = std::min(bytes.size(), input.size());
  std::copy_n(bytes.begin(), available, input.begin());
  if (selects_unknown_part(input)) return {};
  std::array<char, 512> output;
  output[0] = '\0';
  const size_t length = LLVMDisasmInstruction(context_for(model, lanes), input.data(), available, 0,
                                              output.data(), output.size());
  std::string text = output.data();
  text.erase(0, text.find_first_not_of(" \t"));
  return {text, static_cast<unsigned>(length)};
}

}  // namespace transom::emulator
