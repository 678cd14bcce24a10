#include "support/files.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <csignal>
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

bool is_stream(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_other(path, error) || path.starts_with("/dev/std") ||
         path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

FileDescriptor open_stream(const std::string& path) {
  FileDescriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) throw_system_error("cannot write " + path);
  return file;
}

FileDescriptor open_locked(const std::string& path) {
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file || flock(file.get(), LOCK_EX) != 0) throw_system_error("cannot open " + path);
  return file;
}

// A reader that has gone must not kill the application.
static void write_to_stream(const std::string& path, std::string_view bytes) {
  struct PipeSignalIgnored {
    sigset_t pipe{}, previous{};
    PipeSignalIgnored() {
      sigemptyset(&pipe);
      sigaddset(&pipe, SIGPIPE);
      pthread_sigmask(SIG_BLOCK, &pipe, &previous);
    }
    ~PipeSignalIgnored() {
      const timespec now{};
      sigtimedwait(&pipe, nullptr, &now);
      pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    }
  } const ignored;
  write_all(open_stream(path).get(), bytes, path);
}

void update_file(const std::string& path, const std::function<std::string(const std::string&)>& change) {
  if (is_stream(path)) return write_to_stream(path, change(""));
  const FileDescriptor file = open_locked(path);
  const std::string after = change(read_all(file.get(), path));
  if (ftruncate(file.get(), 0) != 0 || lseek(file.get(), 0, SEEK_SET) != 0)
    throw_system_error("cannot empty " + path);
  write_all(file.get(), after, path);
}

}  // namespace transom
