// Work that may crash or hang, in a process of its own.
#pragma once
#include <chrono>
#include <functional>
#include <string>

namespace transom::cli {

struct Outcome {
  enum class Ending { kExited, kCrashed, kTimedOut };

  Ending ending;
  int number = 0;  // The exit status or the signal.
  std::string output;
  std::string errors;
};

// Forks, so the caller must have one thread. `work` returns the exit status, or replaces the process.
Outcome run_supervised(const std::function<int()>& work, std::chrono::duration<double> time_limit);

}  // namespace transom::cli
