// What transom-selftest and the command that runs it agree on.
#pragma once

namespace transom::cli {

// A check exits with 0 if it passes, with this if it does not apply, and otherwise fails.
inline constexpr int kCheckSkipped = 77;

}  // namespace transom::cli
