#pragma once
#include <sys/mman.h>

#include "support/files.h"

namespace transom {

// A file in memory, of which only the parts that are looked at get read.
class Mapping {
 public:
  Mapping(int descriptor, size_t size)
      : start_(mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0)), size_(size) {
    if (start_ == MAP_FAILED) throw_system_error("cannot map the file");
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(start_, size_); }
  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_;
  size_t size_;
};

}  // namespace transom
