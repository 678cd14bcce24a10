// What the calls that load or link code have in common.
#pragma once
#include "core/code/library.h"

namespace transom::driver {

// The options that tune NVIDIA's compiler are accepted and have no effect. Those that return something
// (the logs and the time) are filled in.
class JitOptions {
 public:
  JitOptions(unsigned count, CUjit_option* options, void** values);

  // Runs a step of loading. If it fails, its message goes to the error log too.
  void report_on(const std::function<void()>& step) const;

 private:
  struct Log {
    char* buffer = nullptr;
    void** size_slot = nullptr;
    size_t capacity = 0;

    void write(std::string_view message) const;
  };

  Log info_;
  Log errors_;
  void** time_slot_ = nullptr;
};

std::string read_code_file(const char* path);
// A file's one module, pointing into `bytes`.
image::Image image_in(const std::string& bytes);

}  // namespace transom::driver
