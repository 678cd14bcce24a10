#include "core/stream/current_context.h"

#include "core/stream/primary_context.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

struct ContextStack : std::vector<std::shared_ptr<Context>> {};

void require_active(const Context& context) {
  if (!context.is_active()) fail(CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

}  // namespace

std::shared_ptr<Context> find_context(CUcontext handle) {
  return find<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
}

CUcontext current_handle() {
  const auto& stack = thread_state<ContextStack>();
  return stack.empty() ? nullptr : handle_of(*stack.back());
}

void push_context(std::shared_ptr<Context> context) {
  thread_state<ContextStack>().push_back(std::move(context));
}

CUcontext pop_context() {
  CUcontext handle = current_handle();
  if (handle != nullptr) thread_state<ContextStack>().pop_back();
  return handle;
}

const std::shared_ptr<Context>& current_context() {
  auto& stack = thread_state<ContextStack>();
  // Libraries ask in order to find out, so this is no cause for a message.
  if (stack.empty()) fail(CUDA_ERROR_INVALID_CONTEXT);
  auto& top = stack.back();
  // A reset puts a new object behind a primary context's handle.
  if (!top->is_active() && top->kind == Context::Kind::kPrimary) top = primary_context_of(top->device).get();
  require_active(*top);
  return top;
}

const std::shared_ptr<Context>& checked_context() {
  const auto& context = current_context();
  context->check();
  return context;
}

std::shared_ptr<Context> context_or_current(CUcontext handle) {
  if (handle == nullptr) return current_context();
  auto context = find_context(handle);
  require_active(*context);
  return context;
}

}  // namespace transom::core
