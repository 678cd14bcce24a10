#include "stubs/entry_point.h"

#include <algorithm>

#include "support/log.h"
#include "support/text.h"

namespace transom::stubs {

void enter(const EntryPoint& point) {
  if (log::enabled(log::Level::kTrace)) log::write(log::Level::kTrace, point.function);
  per_thread_default = point.per_thread;
  if (point.needs != Needs::kNothing) provide(point.needs);
}

int report_gap(const EntryPoint& point) {
  const std::string cause = text("not supported: {}", point.gap);
  if (!kGapsAreOrdinary) return report_failure(point.function, {kNotSupportedCode, cause});
  log::once(log::Level::kInfo, text("{}: {}", point.function, cause));
  return kNotSupportedCode;
}

const ErrorCode* find_error(std::span<const ErrorCode> table, int code) {
  const auto found = std::ranges::find(table, code, &ErrorCode::code);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace transom::stubs
