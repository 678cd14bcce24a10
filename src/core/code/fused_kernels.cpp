#include "core/code/fused_kernels.h"

#include "core/base/host_threads.h"
#include "core/base/phase.h"
#include "core/code/kernel.h"
#include "core/device/platform.h"
#include "support/text.h"

namespace transom::core {
namespace {

// The kernels can always run apart, so a failure only keeps them so.
void compile(const Device& device, const std::vector<FusedPart>& parts, Once<KernelCode>& result) try {
  std::vector<jit::Part> sources;
  std::vector<std::string> names;
  for (const auto& [kernel, code] : parts) {
    sources.emplace_back(&kernel->library->source(), kernel->interface.name, code->specialisation);
    names.push_back(kernel->interface.name);
  }
  jit::Translation translation = jit::fuse(sources, device.gpu.isa);
  const auto running = hold_off_exit();
  result.get([&] { return KernelCode::load(device.gpu, jit::kFusedKernel, std::move(translation)); });
  log::info(text("fused {}", join(names, ", ")));
} catch (const std::exception& error) {
  log::info(text("cannot fuse {} with what follows: {}", parts[0].kernel->interface.name, error.what()));
}

}  // namespace

const KernelCode* fused_code(const Device& device, const std::vector<FusedPart>& parts) {
  constexpr size_t kMaxSequences = 32;
  FusedKernels::Key key;
  for (const auto& [kernel, code] : parts)
    key.emplace_back(kernel->library->source().digest, kernel->interface.name, code->specialisation);
  FusedKernels& known = parts[0].kernel->fused(device);
  std::unique_lock lock(known.mutex);
  if (const auto found = known.by_parts.find(key); found != known.by_parts.end()) return found->second.peek();
  if (known.by_parts.size() == kMaxSequences) return nullptr;
  Once<KernelCode>& result = known.by_parts[key];
  lock.unlock();
  if (specialisation_settings().mode == Specialise::kWait) {
    compile(device, parts, result);
  } else {
    run_at_leisure(Leisure::kOneAtATime, [&device, parts, &result] { compile(device, parts, result); });
  }
  return result.peek();
}

}  // namespace transom::core
