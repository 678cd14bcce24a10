#include "core/nested_work.h"

#include "core/backoff.h"
#include "core/context.h"
#include "core/process.h"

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
          context->health->fail(failure);
        }
      });
}

void wait_for_inner(Stream& inner) {
  wait_until([&] {
    const auto running = hold_off_exit();
    inner.context->health->check();
    return !inner.advance() && inner.is_idle();
  });
}

}  // namespace transom::core
