#include "core/code/lookahead.h"

#include <set>

#include "core/base/host_threads.h"
#include "core/code/progress.h"
#include "ptx-jit/client/cache.h"
#include "support/host.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::core {
namespace {

// A guess costs one credit. A framework uses few of a module's kernels, and so soon runs out.
constexpr double kForRightGuess = 2, kForOtherKernel = 1.0 / 16;

struct Guesses {
  using Key = std::pair<uint64_t, const jit::KernelInterface*>;

  std::mutex mutex;
  std::set<Key> needed, guessed;
  const unsigned cores = usable_cpus();
  double credit = cores;
  unsigned running = 0;
};

void guess(const std::weak_ptr<Library>& owner, const jit::Request& request) {
  try {
    if (const auto library = owner.lock()) jit::translate(library->source(), request);
  } catch (const std::exception& error) {
    log::debug(text("cannot compile ahead: {}", error.what()));
  }
  Guesses& guesses = immortal<Guesses>();
  const std::lock_guard lock(guesses.mutex);
  --guesses.running;
}

}  // namespace

void compile_ahead(const std::shared_ptr<Library>& library, const jit::KernelInterface& needed,
                   const Device& device) {
  Guesses& guesses = immortal<Guesses>();
  const std::lock_guard lock(guesses.mutex);
  guesses.needed.emplace(library->id(), &needed);
  if (guesses.cores == 1 || !is_compiling_much() || setting("TRANSOM_PASSES") ||
      jit::CodeCache::has_failed_to_store() || !cache_directory())
    return;
  guesses.credit += guesses.guessed.contains({library->id(), &needed}) ? kForRightGuess : kForOtherKernel;
  const auto& kernels = library->interface().kernels;
  for (size_t step = 1; step < kernels.size() && guesses.credit >= 1 && guesses.running < guesses.cores;
       ++step) {
    const jit::KernelInterface& next = kernels[(&needed - kernels.data() + step) % kernels.size()];
    if (guesses.needed.contains({library->id(), &next}) ||
        !guesses.guessed.emplace(library->id(), &next).second)
      continue;
    const jit::Request request{.gpu = device.gpu.isa, .kernels = {next.name}};
    if (!run_at_leisure(Leisure::kOnAllCores,
                        [owner = std::weak_ptr(library), request] { guess(owner, request); }))
      return;
    --guesses.credit, ++guesses.running;
  }
}

}  // namespace transom::core
