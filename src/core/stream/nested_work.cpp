#include "core/stream/nested_work.h"

#include "core/base/backoff.h"
#include "core/base/phase.h"
#include "core/stream/context.h"

namespace transom::core {

void run_nested(Stream& outer, std::function<void(Stream& inner)> decide) {
  outer.call_on_host(
      [context = outer.context, priority = outer.priority.load(), decide = std::move(decide)](int error) {
        if (error != 0) return;
        try {
          const auto inner = context->streams.create_internal(priority);
          decide(*inner);
          wait_for_inner(*inner);
        } catch (const std::exception& failure) {
          context->sticky_error->set(failure);
        }
      });
}

void wait_for_inner(Stream& inner) {
  wait_until([&] {
    const auto running = hold_off_exit();
    inner.context->sticky_error->check();
    return !inner.advance() && inner.is_idle();
  });
}

}  // namespace transom::core
