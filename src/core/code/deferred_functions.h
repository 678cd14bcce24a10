#pragma once
#include "core/code/library.h"
#include "core/stream/launch_watcher.h"
#include "transom/kernel_abi.h"

namespace transom::core {

// The table through which kernels of one frame find their deferred functions. Each is compiled when a running
// kernel first asks for it.
class DeferredFunctions : public std::enable_shared_from_this<DeferredFunctions> {
 public:
  DeferredFunctions(const std::shared_ptr<Library>& library, const Device& device, jit::Frame frame);

  uint64_t address() const { return table_.address(); }
  // The launch is to be made while the result lasts. `stack_bytes` is what its own frame leaves for calls.
  Resource serve(Stream& stream, uint32_t registers, uint32_t stack_bytes);

 private:
  void compile_wanted();
  uint64_t load(uint64_t function);
  abi::DeferredFunctions& head() const { return *reinterpret_cast<abi::DeferredFunctions*>(table_.data()); }

  const std::weak_ptr<Library> library_;
  const Device& device_;
  const jit::Frame frame_;
  hsa::Memory table_;
  LaunchWatcher watcher_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<hsa::Executable>> executables_;
  // The most that a loaded function needs, and the least that a launch has had.
  uint32_t needed_stack_ = 0, least_stack_ = UINT32_MAX, least_registers_ = UINT32_MAX;
};

}  // namespace transom::core
