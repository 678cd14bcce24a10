#include "core/launch/child_launches.h"

#include <cstring>

#include "core/launch/transfer_kernel.h"
#include "core/stream/nested_work.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::core {
namespace {

using abi::ChildLaunch;

struct Child {
  ChildLaunch launch;
  std::vector<std::byte> parameters;
};

// Adds a kernel's launches to a stack, so that they come off it in order, with the tail launches last. Leaves
// the buffer as a new one, for the stream's next kernel.
void take_records(const hsa::Memory& buffer, const Context& context, std::vector<Child>& stack) {
  auto& launches = *reinterpret_cast<abi::ChildLaunches*>(buffer.data());
  const uint64_t capacity = buffer.size() - sizeof launches;
  const std::span used(buffer.data() + sizeof launches, std::min<uint64_t>(launches.bytes_used, capacity));
  std::vector<Child> children;
  for (std::span rest = used; rest.size() >= sizeof(ChildLaunch);) {
    ChildLaunch launch{};
    std::memcpy(&launch, rest.data(), sizeof launch);
    rest = rest.subspan(sizeof launch);
    const auto parameters = rest.first(std::min<size_t>(launch.parameter_bytes, rest.size()));
    rest = rest.subspan(parameters.size());
    if (launch.order != ChildLaunch::Order::kNever)
      children.push_back({launch, {parameters.begin(), parameters.end()}});
  }
  std::ranges::stable_sort(children, {}, [](const Child& child) { return child.launch.order; });
  std::move(children.rbegin(), children.rend(), std::back_inserter(stack));
  if (launches.count > context.pending_launches || launches.bytes_used > capacity) {
    log::once(log::Level::kWarning,
              "a kernel made more launches than cudaLimitDevRuntimePendingLaunchCount allows, "
              "and was given cudaErrorLaunchPendingCountExceeded for the rest");
  }
  std::ranges::fill(used, std::byte{});
  launches = {.capacity = capacity};
}

void run_transfer(Stream& stream, const Child& child) {
  abi::ChildTransfer transfer{};
  std::memcpy(&transfer, child.parameters.data(), std::min(child.parameters.size(), sizeof transfer));
  if (transfer.bytes == 0) return;
  if (child.launch.kernel == ChildLaunch::kCopy) {
    dispatch_copy(stream, {transfer.to}, {transfer.from}, {transfer.bytes}, nullptr);
  } else {
    dispatch_fill(stream, {transfer.to}, (transfer.from & 0xff) * 0x0101010101010101, {transfer.bytes},
                  nullptr);
  }
}

// Returns where the child records its own launches, if it may make any.
std::shared_ptr<const hsa::Memory> run_child(Stream& stream, Module& module, const Child& child) {
  if (child.launch.kernel == ChildLaunch::kCopy || child.launch.kernel == ChildLaunch::kFill) {
    run_transfer(stream, child);
    return nullptr;
  }
  const auto& kernels = module.library->interface().kernels;
  const auto kernel = std::ranges::find(kernels, child.launch.kernel, &jit::KernelInterface::address);
  require(kernel != kernels.end() && kernel->parameter_bytes <= child.parameters.size(),
          "it is not a kernel of the same module", CUDA_ERROR_INVALID_HANDLE);
  const KernelLaunch launch{.function = module.function(module.library->find_kernel(kernel->name)),
                            .grid = std::to_array(child.launch.grid),
                            .block = std::to_array(child.launch.block),
                            .dynamic_shared_bytes = child.launch.dynamic_shared_bytes,
                            .parameters = std::span(child.parameters).first(kernel->parameter_bytes)};
  validate(launch);
  return run_without_children(stream, launch);
}

void describe_kernels(Module& module, std::span<abi::ChildKernel> rows) {
  for (const jit::KernelInterface& interface : module.library->interface().kernels) {
    const auto function = module.function(module.library->find_kernel(interface.name));
    rows[abi::function_number(interface.address)] = {
        .address = interface.address,
        .parameter_bytes = uint32_t(align_up(interface.parameter_bytes, alignof(ChildLaunch))),
        .max_threads = std::min(interface.max_threads, kMaxBlockThreads),
        .max_dynamic_shared_bytes =
            function->kernel->max_dynamic_shared_bytes(module.context->device, function->settings)};
  }
}

}  // namespace

uint64_t ChildLimits::address_in(Module& module) {
  const std::lock_guard lock(mutex_);
  if (memory_.data() == nullptr) {
    for (const jit::KernelInterface& kernel : module.library->interface().kernels) {
      rows_ = std::max(rows_, abi::function_number(kernel.address) + 1);
      record_bytes_ = std::max(record_bytes_,
                               sizeof(ChildLaunch) + align_up(kernel.parameter_bytes, alignof(ChildLaunch)));
    }
    memory_ = hsa::Memory::on_host(*module.context->device.gpu.host,
                                   sizeof(abi::ChildLimits) + rows_ * sizeof(abi::ChildKernel));
    std::memset(memory_.data(), 0, memory_.size());
  }
  auto& limits = *reinterpret_cast<abi::ChildLimits*>(memory_.data());
  limits = {.pending_launches = module.context->pending_launches, .rows = rows_};
  if (const uint64_t changes = KernelSettings::changes; described_at_ != changes) {
    describe_kernels(module, {reinterpret_cast<abi::ChildKernel*>(&limits + 1), rows_});
    described_at_ = changes;
  }
  return memory_.address();
}

std::shared_ptr<const hsa::Memory> prepare_for_children(Stream& stream, Module& module,
                                                        abi::LaunchArguments& arguments) {
  const auto limits = module.child_limits.get([] { return std::make_shared<ChildLimits>(); });
  arguments.child_limits = limits->address_in(module);
  // A huge limit seldom comes with huge parameters, and both at once would take all of the host's memory.
  const size_t count = module.context->pending_launches;
  const size_t capacity = std::min(count * limits->record_bytes(), std::max<size_t>(count * 512, 256 << 20));
  auto buffer = stream.scratch(
      Stream::Scratch::kChildLaunches, sizeof(abi::ChildLaunches) + capacity, [&](size_t bytes) {
        hsa::Memory made = hsa::Memory::on_host(*stream.context->device.gpu.host, bytes);
        std::memset(made.data(), 0, bytes);
        reinterpret_cast<abi::ChildLaunches*>(made.data())->capacity = bytes - sizeof(abi::ChildLaunches);
        return made;
      });
  arguments.child_launches = buffer->address();
  return buffer;
}

// One loop runs the whole tree, depth first, so neither its depth nor a chain of tail launches costs threads.
void run_child_launches(Stream& stream, std::shared_ptr<Module> module,
                        std::shared_ptr<const hsa::Memory> buffer) {
  run_nested(stream, [module = std::move(module), buffer = std::move(buffer)](Stream& inner) {
    std::vector<Child> stack;
    for (take_records(*buffer, *module->context, stack); !stack.empty();) {
      const Child child = std::move(stack.back());
      stack.pop_back();
      std::shared_ptr<const hsa::Memory> records;
      try {
        records = run_child(inner, *module, child);
      } catch (const ApiError& refusal) {
        inner.context->sticky_error->check();
        inner.context->defer_error(refusal.code(),
                                   text("a launch from a kernel was refused: {}", refusal.what()));
      }
      if (!records) continue;
      wait_for_inner(inner);
      take_records(*records, *module->context, stack);
    }
  });
}

}  // namespace transom::core
