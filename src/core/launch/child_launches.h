// The host's half of kernels that launch kernels.
#pragma once
#include "core/launch/launch.h"

namespace transom::core {

// What a module's kernels are told of one another, so that the thread which makes a bad launch hears of it.
class ChildLimits {
 public:
  // Brings it up to date.
  uint64_t address_in(Module& module);
  size_t record_bytes() const { return record_bytes_; }

 private:
  std::mutex mutex_;
  hsa::Memory memory_;
  uint32_t rows_ = 0;
  size_t record_bytes_ = sizeof(abi::ChildLaunch) + sizeof(abi::ChildTransfer);
  std::optional<uint64_t> described_at_;
};

// Fills in the arguments for launching, and returns where the stream's next kernel records its launches.
std::shared_ptr<const hsa::Memory> prepare_for_children(Stream& stream, Module& module,
                                                        abi::LaunchArguments& arguments);

// Holds the stream until the launches that its last kernel recorded have run, with all of their own.
void run_child_launches(Stream& stream, std::shared_ptr<Module> module,
                        std::shared_ptr<const hsa::Memory> buffer);

}  // namespace transom::core
