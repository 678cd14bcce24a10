#include "support/files.h"

#include <fcntl.h>
#include <sys/file.h>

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

FileDescriptor open_locked(const std::string& path) {
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file || flock(file.get(), LOCK_EX) != 0) throw_system_error("cannot open " + path);
  return file;
}

void update_file(const std::string& path, const std::function<std::string(const std::string&)>& change) {
  const FileDescriptor file = open_locked(path);
  const std::string after = change(read_all(file.get(), path));
  if (ftruncate(file.get(), 0) != 0 || lseek(file.get(), 0, SEEK_SET) != 0)
    throw_system_error("cannot empty " + path);
  write_all(file.get(), after, path);
}

}  // namespace transom
