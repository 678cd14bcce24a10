#pragma once
#include <memory>
#include <string>

#include "hsa/system.h"

namespace transom::hsa {

struct KernelSymbol {
  uint64_t object = 0;
  uint32_t group_bytes = 0;
  uint32_t private_bytes = 0;
  bool has_dynamic_stack = false;
};

// A code object, loaded on one GPU.
class Executable {
 public:
  Executable(const Gpu& gpu, std::string code_object);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  KernelSymbol kernel(const std::string& name) const;
  uint64_t variable(const std::string& name) const;

 private:
  hsa_executable_symbol_t symbol(const std::string& name) const;
  void release();

  hsa_agent_t agent_;
  std::string code_object_;  // The loader keeps pointing into it.
  hsa_code_object_reader_t reader_{};
  hsa_executable_t executable_{};
};

}  // namespace transom::hsa
