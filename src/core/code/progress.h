#pragma once
#include <chrono>

namespace transom::core {

// Exists while the application waits for the translator. Once such waits add up, a terminal is told of them.
class CompilationNotice {
 public:
  CompilationNotice();
  CompilationNotice(const CompilationNotice&) = delete;
  CompilationNotice& operator=(const CompilationNotice&) = delete;
  ~CompilationNotice();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Whether this process has waited so long that it must be a large program's first run.
bool is_compiling_much();

}  // namespace transom::core
