// The driver's start in a process, and what it does at fork and exit.
#pragma once

namespace transom::core {

// Only the first call does anything; later ones repeat its result.
void initialize();

}  // namespace transom::core
