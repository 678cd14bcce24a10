// How much the emulator holds against a kernel, beyond computing its results.
#pragma once
#include "emulator/gpu_model.h"

namespace transom::emulator {

// Rules that hardware leaves to software. Breaking one corrupts results there, and stops the kernel here.
enum Check : u8 {
  kLoadWaits = 1,
  kScalarWaits = 2,
  kWaitStates = 4,
  kStaleReads = 8,
  kPrecautions = 16,  // Those that AMD's compilers take, and its manuals lack.
};
std::string_view name_of(Check check);

struct Strictness {
  u8 checks = 0;        // Of Check.
  bool coarse = false;  // Approximate instructions err as much as they may.
  // A workgroup's waves take turns at every instruction, which hides most races, as hardware's timing does.
  bool keeps_pace = false;
};

// From the environment. Throws if that names an unknown check.
const Strictness& default_strictness();

}  // namespace transom::emulator
