// The table of `transom run --profile`.
#pragma once
#include <string>

namespace transom::cli {

// From the run's statistics if the emulator has estimated its times, or else from its trace.
std::string profile_table(const std::string& statistics, const std::string& trace);

}  // namespace transom::cli
