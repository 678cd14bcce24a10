#include "hsa/signal.h"

#include "hsa/call.h"

namespace transom::hsa {

Signal::Signal(hsa_signal_value_t initial) {
  ROCR_CHECKED(hsa_amd_signal_create, initial, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &handle_);
}

Signal::~Signal() { ROCR(hsa_signal_destroy)(handle_); }

hsa_signal_value_t Signal::load() const { return ROCR(hsa_signal_load_scacquire)(handle_); }

hsa_amd_profiling_dispatch_time_t Signal::times(const Gpu& gpu) const {
  hsa_amd_profiling_dispatch_time_t time{};
  ROCR_CHECKED(hsa_amd_profiling_get_dispatch_time, gpu.agent, handle_, &time);
  return time;
}

uint64_t ticks_now() {
  uint64_t ticks = 0;
  ROCR_CHECKED(hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP, &ticks);
  return ticks;
}

}  // namespace transom::hsa
