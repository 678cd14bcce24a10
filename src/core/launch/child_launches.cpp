#include "core/launch/child_launches.h"

#include <cstring>

#include "core/launch/launch.h"
#include "core/launch/transfer_kernel.h"
#include "core/stream/nested_work.h"

namespace transom::core {
namespace {

using abi::ChildLaunch;

// What we allow for each pending launch, with its parameters.
constexpr size_t kBytesPerLaunch = 512;

// Leaves the buffer as a new one, for the stream's next kernel.
std::vector<std::byte> take_records(const hsa::Memory& buffer) {
  auto& launches = *reinterpret_cast<abi::ChildLaunches*>(buffer.data());
  const uint64_t capacity = buffer.size() - sizeof launches;
  const std::span used(buffer.data() + sizeof launches, std::min<uint64_t>(launches.bytes_used, capacity));
  std::vector<std::byte> records(used.begin(), used.end());
  std::ranges::fill(used, std::byte{});
  launches = {.capacity = capacity};
  return records;
}

void run_transfer(Stream& stream, const ChildLaunch& child, std::span<const std::byte> parameters) {
  abi::ChildTransfer transfer{};
  std::memcpy(&transfer, parameters.data(), std::min(parameters.size(), sizeof transfer));
  if (transfer.bytes == 0) return;
  if (child.kernel == ChildLaunch::kCopy) {
    dispatch_copy(stream, {transfer.to}, {transfer.from}, {transfer.bytes}, nullptr);
  } else {
    dispatch_fill(stream, {transfer.to}, (transfer.from & 0xff) * 0x0101010101010101, {transfer.bytes},
                  nullptr);
  }
}

void run_child(Stream& stream, Module& module, const ChildLaunch& child,
               std::span<const std::byte> parameters) {
  if (child.kernel == ChildLaunch::kCopy || child.kernel == ChildLaunch::kFill)
    return run_transfer(stream, child, parameters);
  const auto& kernels = module.library->interface().kernels;
  const auto kernel = std::ranges::find(kernels, child.kernel, &jit::KernelInterface::address);
  require(kernel != kernels.end() && kernel->parameter_bytes <= parameters.size(),
          "a kernel launched something that is not a kernel of its module", CUDA_ERROR_LAUNCH_FAILED);
  const KernelLaunch launch{.function = module.function(module.library->find_kernel(kernel->name)),
                            .grid = std::to_array(child.grid),
                            .block = std::to_array(child.block),
                            .dynamic_shared_bytes = child.dynamic_shared_bytes,
                            .parameters = parameters.first(kernel->parameter_bytes)};
  validate(launch);
  run(stream, launch);
}

}  // namespace

std::shared_ptr<const hsa::Memory> child_launch_buffer(Stream& stream) {
  const size_t capacity = stream.context->home().pending_launches * kBytesPerLaunch;
  return stream.scratch(Stream::Scratch::kChildLaunches, sizeof(abi::ChildLaunches) + capacity,
                        [](size_t bytes) {
                          hsa::Memory buffer = hsa::Memory::on_host(bytes);
                          std::memset(buffer.data(), 0, buffer.size());
                          take_records(buffer);
                          return buffer;
                        });
}

void run_child_launches(Stream& stream, std::shared_ptr<Module> module,
                        std::shared_ptr<const hsa::Memory> buffer) {
  run_nested(stream, [module = std::move(module), buffer = std::move(buffer)](Stream& inner) {
    const std::vector<std::byte> records = take_records(*buffer);
    for (const auto order : {ChildLaunch::Order::kAtOnce, ChildLaunch::Order::kTail}) {
      for (std::span rest = records; rest.size() >= sizeof(ChildLaunch);) {
        ChildLaunch child{};
        std::memcpy(&child, rest.data(), sizeof child);
        rest = rest.subspan(sizeof child);
        const auto parameters = rest.first(std::min<size_t>(child.parameter_bytes, rest.size()));
        rest = rest.subspan(parameters.size());
        if (child.order == order) run_child(inner, *module, child, parameters);
      }
    }
  });
}

}  // namespace transom::core
