#pragma once
#include <sys/mman.h>

#include "support/files.h"

// A file that has a path, but leaves nothing behind.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view content = {}) { transom::write_file(path_, content); }
  const char* path() const { return path_.c_str(); }
  std::string read() const { return transom::read_file(path_); }

 private:
  transom::FileDescriptor file_{memfd_create("test", 0)};
  std::string path_ = "/proc/self/fd/" + std::to_string(file_.get());
};
