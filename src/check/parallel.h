#pragma once
#include <functional>
#include <string_view>

namespace transom::check {

// Calls `task` with each index below `count`, on `jobs` threads; with 0, on one for each usable CPU. Progress
// goes to standard error: a bar on a terminal, and otherwise a line now and then. Rethrows the first
// exception.
void run_in_parallel(std::string_view activity, size_t count, unsigned jobs,
                     const std::function<void(size_t)>& task);

}  // namespace transom::check
