#include "core/device/emulator_checks.h"

#include <dlfcn.h>

#include "support/host.h"
#include "support/settings.h"
#include "transom/emulator.h"

namespace transom::core {
namespace {

// Null on a real GPU.
template <class Function>
Function* emulator_function(const char* name) {
  static void* const emulator =
      dlopen((library_directory() / "libtransom-emulator.so").c_str(), RTLD_NOW | RTLD_NOLOAD);
  return emulator != nullptr ? reinterpret_cast<Function*>(dlsym(emulator, name)) : nullptr;
}

auto* allocation_watcher() {
  static auto* const watcher =
      is_switched_on("TRANSOM_MEMCHECK")
          ? emulator_function<decltype(transom_emulator_note_allocation)>("transom_emulator_note_allocation")
          : nullptr;
  return watcher;
}

}  // namespace

bool is_checking_memory() { return allocation_watcher() != nullptr; }

void note_allocation(uint64_t address, uint64_t size, bool is_live) {
  if (is_checking_memory()) allocation_watcher()(address, size, is_live);
}

bool has_memory_error() {
  return is_checking_memory() && emulator_function<decltype(transom_emulator_has_memory_error)>(
                                     "transom_emulator_has_memory_error")();
}

bool has_kernel_timed_out() {
  auto* ask = emulator_function<decltype(transom_emulator_has_timed_out)>("transom_emulator_has_timed_out");
  return ask != nullptr && ask();
}

}  // namespace transom::core
