// comgr links the code object and reads its metadata. Only code_generator.cpp uses this.
#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace transom::jit {

struct RegisterCounts {
  uint32_t vector = 0;
  uint32_t scalar = 0;
  uint32_t spilled = 0;  // Of the vector registers.
};

std::string link_code_object(std::string_view object);
// By kernel.
std::map<std::string, RegisterCounts> read_register_counts(std::string_view code_object);
std::string comgr_version();

}  // namespace transom::jit
