#include "core/launch/copied_input.h"

#include <cstring>

#include "core/code/quirks.h"
#include "core/launch/transfer_kernel.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {
namespace {

LaunchView view_of(const KernelLaunch& launch) {
  return {launch.function->kernel->interface, launch.grid, launch.parameters};
}

}  // namespace

bool needs_copied_input(const KernelLaunch& launch) {
  const Quirk* quirk = launch.function->kernel->quirk;
  return quirk != nullptr && quirk->overwritten_input != nullptr && quirk->overwritten_input(view_of(launch));
}

CopiedInput copy_input(Stream& stream, const KernelLaunch& launch) {
  const Kernel& kernel = *launch.function->kernel;
  const LaunchView view = view_of(launch);
  const auto [parameter, bytes] = kernel.quirk->overwritten_input(view).value_or(KernelInput{});
  log::once(log::Level::kInfo, text("an input is copied, since {}", kernel.quirk->reason));
  const auto copy = stream.scratch(Stream::Scratch::kCopiedInput, bytes, [&](size_t size) {
    return hsa::Memory::on_gpu(stream.context->device.gpu, size);
  });
  const uint64_t address = copy->address();
  dispatch_copy(stream, {address}, {view.parameter_at<uint64_t>(parameter)}, {bytes}, copy);
  CopiedInput copied{{launch.parameters.begin(), launch.parameters.end()}, copy};
  std::memcpy(&copied.parameters[kernel.interface.parameters[parameter].offset], &address, sizeof address);
  return copied;
}

}  // namespace transom::core
