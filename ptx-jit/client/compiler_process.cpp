#include "ptx-jit/client/compiler_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <vector>

#include "ptx-jit/client/hidden_process.h"
#include "ptx-jit/client/translator.h"
#include "support/file_size_limit.h"
#include "support/files.h"
#include "support/text.h"

namespace transom::jit {
namespace {

// The application may have closed its standard streams, and ours must not take their numbers.
FileDescriptor above_standard_streams(FileDescriptor file) {
  if (file && file.get() <= STDERR_FILENO) file = FileDescriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 3));
  if (!file) throw_system_error("cannot open a channel to transom-jit");
  return file;
}

// A file, unlike a pipe, cannot raise SIGPIPE or fill up.
FileDescriptor memory_file(std::string_view bytes) {
  check_file_size_limit(bytes.size());
  FileDescriptor file = above_standard_streams(FileDescriptor(memfd_create("transom-jit", MFD_CLOEXEC)));
  write_all(file.get(), bytes, "the job for transom-jit");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::vector<char*> compiler_environment() {
  // The first three would load the application's libraries; comgr's would change the code behind the cache.
  constexpr std::string_view kDropped[] = {"LD_PRELOAD=", "LD_LIBRARY_PATH=", "LD_AUDIT=", "AMD_COMGR_",
                                           "CCC_OVERRIDE_OPTIONS="};
  std::vector<char*> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::none_of(kDropped, [&](auto name) { return variable.starts_with(name); })) {
      kept.push_back(*entry);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

std::string first_complaint(int errors) {
  char bytes[300];
  std::string line(bytes, std::max<ssize_t>(pread(errors, bytes, sizeof bytes, 0), 0));
  line.erase(0, line.find_first_not_of('\n'));
  line.resize(std::min(line.size(), line.find('\n')));
  return line.empty() ? line : ": " + line;
}

// Only a crash is the compiler's own doing, and so would happen again.
Error failure_of(const HiddenProcess& process, const std::filesystem::path& program, int errors) {
  if (const int error = process.start_error()) {
    const bool is_missing = error == ENOENT || error == EACCES || error == ENOEXEC;
    return {is_missing ? Error::Kind::kCompilerMissing : Error::Kind::kInterrupted,
            text("cannot start {}: {}", program.string(), std::generic_category().message(error))};
  }
  const int signal = WIFSIGNALED(process.status()) ? WTERMSIG(process.status()) : 0;
  const bool has_crashed =
      signal == SIGSEGV || signal == SIGABRT || signal == SIGILL || signal == SIGFPE || signal == SIGTRAP;
  const std::string ending =
      signal == 0 ? "ended without a result"
                  : text("{} signal {}", has_crashed ? "crashed with" : "was killed by", signal);
  return {has_crashed ? Error::Kind::kCompilerFailed : Error::Kind::kInterrupted,
          text("{} {}{}", program.filename().string(), ending, first_complaint(errors))};
}

bool is_whole(const std::string& received) {
  uint64_t length = 0;
  if (received.size() < sizeof length) return false;
  std::memcpy(&length, received.data(), sizeof length);
  return received.size() - sizeof length == length;
}

// Returns whether anything arrived. We hold the other end too, so there is no end of file.
bool receive(int pipe, int wait_ms, std::string& received) {
  pollfd ready{pipe, POLLIN, 0};
  if (poll(&ready, 1, wait_ms) <= 0) return false;
  const size_t used = received.size();
  received.resize(used + (1 << 16));
  const ssize_t count = read(pipe, received.data() + used, received.size() - used);
  received.resize(used + std::max<ssize_t>(count, 0));
  return count > 0;
}

}  // namespace

std::string run_compiler(const std::filesystem::path& program, std::string_view job,
                         std::chrono::milliseconds time_limit) try {
  const FileDescriptor input = memory_file(job);
  const FileDescriptor errors = memory_file("");
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_system_error("cannot open a channel to transom-jit");
  FileDescriptor writing(ends[1]);
  const FileDescriptor output = above_standard_streams(FileDescriptor(ends[0]));
  writing = above_standard_streams(std::move(writing));
  std::vector<char*> environment = compiler_environment();
  HiddenProcess child(program.c_str(), environment.data(), {input.get(), writing.get(), errors.get()});

  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  std::string received;
  while (!is_whole(received)) {
    const bool ended = child.has_ended();
    if (!receive(output.get(), ended ? 0 : 20, received) && ended)
      throw failure_of(child, program, errors.get());
    if (std::chrono::steady_clock::now() > deadline && !is_whole(received)) {
      throw Error(Error::Kind::kCompilerFailed,
                  text("transom-jit did not finish in {} s; TRANSOM_COMPILE_TIMEOUT allows it longer",
                       time_limit.count() / 1000.0));
    }
  }
  return received.substr(sizeof(uint64_t));
} catch (const std::system_error& error) {
  throw Error(Error::Kind::kInterrupted, error.what());
}

}  // namespace transom::jit
