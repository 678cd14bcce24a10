#pragma once
#include "hsa/system.h"

namespace transom::hsa {

// A signal that the host polls. It raises no interrupt, so completing one costs the GPU only a write.
class Signal {
 public:
  explicit Signal(hsa_signal_value_t initial);
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  hsa_signal_t handle() const { return handle_; }
  hsa_signal_value_t load() const;

  // When the packet that completed this signal ended, in System::ticks_per_second.
  hsa_amd_profiling_dispatch_time_t times(const Gpu& gpu) const;

 private:
  hsa_signal_t handle_{};
};

uint64_t ticks_now();

}  // namespace transom::hsa
