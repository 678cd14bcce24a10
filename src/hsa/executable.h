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

  KernelSymbol kernel(const std::string& name) const;
  uint64_t variable(const std::string& name) const;

 private:
  struct Loaded;

  hsa_executable_symbol_t symbol(const std::string& name) const;

  hsa_agent_t agent_;
  std::shared_ptr<Loaded> loaded_;
};

}  // namespace transom::hsa
