#include "core/code/deferred_functions.h"

#include <cstring>

#include "core/base/phase.h"
#include "core/code/progress.h"
#include "core/stream/context.h"
#include "image/elf.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {
namespace {

void require_stack(uint32_t needed, uint32_t available) {
  if (needed <= available) return;
  fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
       text("a function needs {} bytes of stack, and its kernel has {}; raise cudaLimitStackSize", needed,
            available));
}

uint64_t symbol_address(std::string_view code_object, std::string_view name) {
  const auto symbols = image::elf_symbols(code_object, image::SymbolTable::kDynamic);
  const auto found = std::ranges::find(symbols, name, &image::Symbol::name);
  require(found != symbols.end(), "a function's code lacks a symbol");
  return found->address;
}

}  // namespace

DeferredFunctions::DeferredFunctions(const std::shared_ptr<Library>& library, const Device& device,
                                     jit::Frame frame)
    : library_(library),
      device_(device),
      frame_(std::move(frame)),
      table_(hsa::Memory::on_host(
          *device.gpu.host, sizeof(abi::DeferredFunctions) + (frame_.functions + 1) * sizeof(uint64_t))) {
  std::memset(table_.data(), 0, table_.size());
  head().rows = frame_.functions + 1;
}

Resource DeferredFunctions::serve(Stream& stream, uint32_t registers, uint32_t stack_bytes) {
  const std::lock_guard lock(mutex_);
  require_stack(needed_stack_, stack_bytes);
  least_stack_ = std::min(least_stack_, stack_bytes);
  least_registers_ = std::min(least_registers_, registers);
  return watcher_.watch(stream, [self = shared_from_this()] { self->compile_wanted(); });
}

void DeferredFunctions::compile_wanted() {
  const auto row_of = [&](uint64_t function) {
    return std::atomic_ref(
        reinterpret_cast<uint64_t*>(&head() + 1)[abi::function_number(function) % (frame_.functions + 1)]);
  };
  uint64_t wanted = 0;
  {
    const auto running = hold_off_exit();
    wanted = std::atomic_ref(head().wanted).exchange(0);
    if (wanted == 0 || row_of(wanted) != 0) return;
  }
  uint64_t code = abi::DeferredFunctions::kFailed;
  try {
    code = load(wanted);
  } catch (const std::exception& error) {
    log::error(error.what());
  }
  const auto running = hold_off_exit();
  row_of(wanted) = code;
}

uint64_t DeferredFunctions::load(uint64_t function) {
  const auto library = library_.lock();
  require(library != nullptr, "the module has been unloaded");
  const CompilationNotice notice;
  const jit::Translation translation =
      jit::translate(library->source(), {.gpu = device_.gpu.isa, .function = function, .frame = frame_});
  const auto running = hold_off_exit();
  auto executable = std::make_unique<hsa::Executable>(device_.gpu, translation.bytes);
  const hsa::KernelSymbol caller = executable->kernel(jit::kDeferredCaller);
  const std::lock_guard lock(mutex_);
  require_stack(caller.private_bytes, least_stack_);
  require(translation.kernels.at(0).vector_registers <= least_registers_,
          "a function needs more registers than its kernel has");
  needed_stack_ = std::max(needed_stack_, caller.private_bytes);
  executables_.push_back(std::move(executable));
  return caller.object - symbol_address(translation.bytes, text("{}.kd", jit::kDeferredCaller)) +
         symbol_address(translation.bytes, jit::kDeferredFunction);
}

}  // namespace transom::core
