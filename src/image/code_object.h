// What an AMDGPU code object says of itself. LLVM's "User Guide for AMDGPU Backend" gives the format.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace transom::image {

struct NativeArgument {
  uint32_t offset = 0;
  uint32_t size = 0;
  std::string kind;  // Those that the runtime supplies start with "hidden_".
};

struct NativeKernel {
  std::string name;
  std::vector<NativeArgument> arguments;
  uint32_t argument_bytes = 0;
  uint32_t shared_bytes = 0;
  uint32_t max_threads = 0;
  uint32_t vector_registers = 0;
  uint32_t scalar_registers = 0;
  std::vector<uint32_t> required_block;
};

struct NativeVariable {
  std::string name;
  uint64_t address = 0;  // Within the file's own image.
  uint64_t size = 0;
};

struct CodeObject {
  std::string gpu;  // Such as gfx1100. Assembled code may not say.
  std::vector<NativeKernel> kernels;
  std::vector<NativeVariable> variables;  // In order of address.
};

bool is_code_object(std::string_view bytes);
// Throws Malformed.
CodeObject read_code_object(std::string_view bytes);

}  // namespace transom::image
