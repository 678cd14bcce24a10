#include "hsa/executable.h"

#include "hsa/call.h"
#include "hsa/halt.h"

namespace transom::hsa {

struct Executable::Loaded {
  std::string code_object;  // The loader keeps pointing into it.
  hsa_code_object_reader_t reader{};
  hsa_executable_t executable{};

  ~Loaded() {
    if (executable.handle != 0) ROCR(hsa_executable_destroy)(executable);
    if (reader.handle != 0) ROCR(hsa_code_object_reader_destroy)(reader);
  }
};

Executable::Executable(const Gpu& gpu, std::string code_object)
    : agent_(gpu.agent), loaded_(std::make_shared<Loaded>(std::move(code_object))) {
  auto& [bytes, reader, executable] = *loaded_;
  ROCR_CHECKED(hsa_code_object_reader_create_from_memory, bytes.data(), bytes.size(), &reader);
  ROCR_CHECKED(hsa_executable_create_alt, HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
               &executable);
  ROCR_CHECKED(hsa_executable_load_agent_code_object, executable, agent_, reader, nullptr, nullptr);
  // The GPU copies the code, and flushes its caches.
  run_unless_halted({agent_},
                    [loaded = loaded_] { ROCR_CHECKED(hsa_executable_freeze, loaded->executable, nullptr); });
}

hsa_executable_symbol_t Executable::symbol(const std::string& name) const {
  hsa_executable_symbol_t found{};
  ROCR_CHECKED(hsa_executable_get_symbol_by_name, loaded_->executable, name.c_str(), &agent_, &found);
  return found;
}

uint64_t Executable::variable(const std::string& name) const {
  uint64_t address = 0;
  ROCR_CHECKED(hsa_executable_symbol_get_info, symbol(name), HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS,
               &address);
  return address;
}

KernelSymbol Executable::kernel(const std::string& name) const {
  const hsa_executable_symbol_t descriptor = symbol(name + ".kd");
  const auto read = [&](hsa_executable_symbol_info_t attribute, void* value) {
    ROCR_CHECKED(hsa_executable_symbol_get_info, descriptor, attribute, value);
  };
  KernelSymbol kernel;
  read(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel.object);
  read(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &kernel.group_bytes);
  read(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &kernel.private_bytes);
  read(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK, &kernel.has_dynamic_stack);
  return kernel;
}

}  // namespace transom::hsa
