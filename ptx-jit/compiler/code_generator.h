// Turns optimised bitcode into machine code. comgr does it, and this is all that the rest knows of comgr.
#pragma once
#include <map>
#include <string>
#include <string_view>

#include "ptx-jit/client/translator.h"

namespace transom::jit {

struct MachineCode {
  std::string bytes;
  std::map<std::string, uint32_t> vector_registers;  // By kernel. Empty for assembly.
};

MachineCode generate_code_object(std::string_view bitcode, const Gpu& gpu);
MachineCode generate_assembly(std::string_view bitcode, const Gpu& gpu);
std::string code_generator_version();

}  // namespace transom::jit
