#include "support/files.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

namespace transom {

void throw_system_error(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

std::string read_all(int descriptor, const std::string& name) {
  constexpr size_t kChunk = 1 << 16;
  std::string bytes;
  for (;;) {
    const size_t used = bytes.size();
    bytes.resize(used + kChunk);
    const ssize_t count = read(descriptor, bytes.data() + used, kChunk);
    if (count < 0 && errno != EINTR) throw_system_error("cannot read " + name);
    bytes.resize(used + std::max<ssize_t>(count, 0));
    if (count == 0) return bytes;
  }
}

void write_all(int descriptor, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_system_error("cannot write " + name);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

std::string read_file(const std::filesystem::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("cannot read " + path.string());
  return read_all(file.get(), path);
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) throw_system_error("cannot write " + path.string());
  write_all(file.get(), bytes, path);
}

}  // namespace transom
