#include "emulator/strictness.h"

#include <algorithm>
#include <stdexcept>

#include "support/settings.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

struct NamedChecks {
  std::string_view name;
  u8 checks;
};

constexpr NamedChecks kNames[] = {
    {"0", 0},
    {"1", kLoadWaits | kScalarWaits | kWaitStates},
    {"load-waits", kLoadWaits},
    {"scalar-waits", kScalarWaits},
    {"wait-states", kWaitStates},
    {"stale-reads", kStaleReads},
    {"precautions", kPrecautions},
};

u8 wanted_checks() {
  u8 checks = 0;
  for (const std::string& name : split(setting("TRANSOM_EMULATOR_CHECKS").value(), ',')) {
    const auto* found = std::ranges::find(kNames, name, &NamedChecks::name);
    if (found == std::end(kNames)) {
      throw std::runtime_error(text(
          "TRANSOM_EMULATOR_CHECKS names '{}'; give some of load-waits, scalar-waits and wait-states, or 1 "
          "for those three, and precautions and stale-reads",
          name));
    }
    checks |= found->checks;
  }
  return checks;
}

}  // namespace

std::string_view name_of(Check check) { return std::ranges::find(kNames, check, &NamedChecks::checks)->name; }

const Strictness& default_strictness() {
  static const Strictness strictness{wanted_checks(), is_switched_on("TRANSOM_EMULATOR_COARSE"),
                                     is_switched_on("TRANSOM_EMULATOR_KEEP_PACE")};
  return strictness;
}

}  // namespace transom::emulator
