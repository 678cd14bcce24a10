#include "core/stream/faults.h"

#include <thread>

#include "core/base/phase.h"
#include "core/device/device_list.h"
#include "core/stream/context.h"
#include "hsa/halt.h"
#include "support/text.h"
#include "support/threads.h"

namespace transom::core {
namespace {

constexpr auto kWatchInterval = std::chrono::milliseconds(200);
// An answer is awaited in naps, not until a deadline, which would pass while the process was stopped.
constexpr auto kNap = std::chrono::milliseconds(1);
constexpr int kMaxNaps = 3000;

std::vector<std::shared_ptr<Context>> active_contexts_on(hsa_agent_t gpu) {
  auto contexts = all_objects<Context>();
  std::erase_if(contexts, [&](const auto& context) {
    return context->device.gpu.agent.handle != gpu.handle || !context->is_active();
  });
  return contexts;
}

void halt(hsa_agent_t gpu, const std::string& cause) {
  hsa::set_halted(gpu, true);
  for (const auto& context : active_contexts_on(gpu))
    context->sticky_error->set(CUDA_ERROR_ILLEGAL_ADDRESS, cause);
}

// A barrier packet needs no compute unit, so it passes however busy the GPU is.
bool has_fallen_silent(const hsa::Gpu& gpu) {
  HardwareQueue probe(gpu, hsa::QueueKind::kNormal, std::make_shared<StickyError>(), [](hsa_status_t) {});
  const uint64_t sequence = probe.raise(std::make_shared<hsa::Signal>(1));
  for (int naps = 0; naps < kMaxNaps && !probe.has_completed(sequence) && is_running(); ++naps)
    std::this_thread::sleep_for(kNap);
  const bool is_silent = !probe.has_completed(sequence) && is_running();
  probe.stop();
  return is_silent;
}

void watch(const hsa::Gpu& gpu) try {
  const auto running = hold_off_exit();
  if (hsa::is_halted(gpu.agent) || active_contexts_on(gpu.agent).empty() || !has_fallen_silent(gpu)) return;
  halt(gpu.agent,
       "the GPU has stopped, as it does when a kernel accesses memory that it may not use; ROCr "
       "gives the address only for a process's first such fault");
} catch (const std::exception& error) {
  log::debug(text("cannot tell whether {} runs: {}", gpu.product, error.what()));
}

}  // namespace

void on_memory_fault(hsa_agent_t gpu, uint64_t address) {
  halt(gpu, text("a kernel accessed {:#x}, which is not memory that it may use", address));
  watch_for_unreported_faults();
}

void watch_for_unreported_faults() try {
  start_thread("transom-faults", [] {
    for (; is_running(); std::this_thread::sleep_for(kWatchInterval)) {
      for (const auto& device : devices()) watch(device->gpu);
    }
  });
} catch (const std::system_error& error) {
  log::warning(text("cannot watch for further memory faults: {}", error.what()));
}

void require_running_gpu(const hsa::Gpu& gpu) {
  if (!hsa::is_halted(gpu.agent)) return;
  require(!has_fallen_silent(gpu), "the GPU runs nothing more for this process since a kernel faulted",
          CUDA_ERROR_ILLEGAL_ADDRESS);
  hsa::set_halted(gpu.agent, false);
}

}  // namespace transom::core
