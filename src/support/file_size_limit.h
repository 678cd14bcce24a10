// Writing past `ulimit -f` would kill the application with SIGXFSZ.
#pragma once
#include <sys/resource.h>

#include <system_error>

namespace transom {

inline bool exceeds_file_size_limit(size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur;
}

inline void check_file_size_limit(size_t bytes) {
  if (exceeds_file_size_limit(bytes))
    throw std::system_error(EFBIG, std::generic_category(), "the limit on file size (ulimit -f) is too low");
}

}  // namespace transom
