#include "core/code/progress.h"

#include <unistd.h>

#include <mutex>

#include "core/base/host_threads.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A hit in the cache is shorter than the first.
constexpr auto kShortestCompilation = 30ms, kMuchWaiting = 2000ms, kBetweenLines = 15000ms;

struct Waits {
  std::mutex mutex;
  unsigned open = 0, finished = 0;
  Clock::time_point open_since, told_at;
  Clock::duration total{};
  bool has_timer = false;
};

// Whole lines, since the application is writing to the terminal too.
void tell_terminal() {
  Waits& waits = immortal<Waits>();
  const std::lock_guard lock(waits.mutex);
  const auto now = Clock::now();
  const auto waited = waits.total + (waits.open != 0 ? now - waits.open_since : 0s);
  waits.has_timer = waits.open != 0 && run_after(1s, tell_terminal);
  if (waits.open == 0 || waited < kMuchWaiting || now - waits.told_at < kBetweenLines) return;
  log::warning(waits.told_at == Clock::time_point()
                   ? "compiling kernels for this GPU; they are kept, so later runs start sooner"
                   : text("still compiling: {} done", waits.finished));
  waits.told_at = now;
}

}  // namespace

CompilationNotice::CompilationNotice() {
  Waits& waits = immortal<Waits>();
  const std::lock_guard lock(waits.mutex);
  if (waits.open++ == 0) waits.open_since = start_;
  if (!waits.has_timer && isatty(STDERR_FILENO) != 0) waits.has_timer = run_after(250ms, tell_terminal);
}

CompilationNotice::~CompilationNotice() {
  Waits& waits = immortal<Waits>();
  const std::lock_guard lock(waits.mutex);
  const auto now = Clock::now();
  const bool has_compiled = now - start_ >= kShortestCompilation;
  waits.finished += has_compiled ? 1 : 0;
  if (--waits.open == 0 && has_compiled) waits.total += now - waits.open_since;
}

bool is_compiling_much() {
  Waits& waits = immortal<Waits>();
  const std::lock_guard lock(waits.mutex);
  return waits.total >= kMuchWaiting;
}

}  // namespace transom::core
