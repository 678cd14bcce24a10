#pragma once
#include <sys/resource.h>

#include <system_error>

namespace transom::jit {

// Writing past `ulimit -f` would kill the application with SIGXFSZ.
inline void check_file_size_limit(size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
    throw std::system_error(EFBIG, std::generic_category(), "the limit on file size (ulimit -f) is too low");
}

}  // namespace transom::jit
