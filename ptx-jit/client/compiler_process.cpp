#include "ptx-jit/client/compiler_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <vector>

#include "ptx-jit/client/file_size_limit.h"
#include "ptx-jit/client/translator.h"
#include "support/files.h"
#include "support/text.h"

namespace transom::jit {
namespace {

// The application may have closed its standard streams, and ours must not take their numbers.
FileDescriptor above_standard_streams(int descriptor) {
  FileDescriptor file(descriptor);
  if (file && descriptor <= STDERR_FILENO) file = FileDescriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 3));
  if (!file) throw_system_error("cannot open a channel to transom-jit");
  return file;
}

// A file, unlike a pipe, cannot raise SIGPIPE or fill up.
FileDescriptor memory_file(std::string_view bytes) {
  check_file_size_limit(bytes.size());
  FileDescriptor file = above_standard_streams(memfd_create("transom-jit", MFD_CLOEXEC));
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

class Child {
 public:
  Child(const std::filesystem::path& program, int input, int output, int errors) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

    // In a group of its own, it misses a Ctrl-C that the application means to survive.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    std::string name = program;
    char* arguments[] = {name.data(), nullptr};
    const int error =
        posix_spawn(&id_, name.c_str(), &actions, &attributes, arguments, compiler_environment().data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
      const bool missing = error == ENOENT || error == EACCES || error == ENOEXEC;
      throw Error(missing ? Error::Kind::kCompilerMissing : Error::Kind::kCompilerFailed,
                  text("cannot start {}: {}", name, std::generic_category().message(error)));
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (has_ended()) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  // The application may reap it first, so the status only ever improves a message.
  bool has_ended() {
    if (!ended_) ended_ = waitpid(id_, &status_, WNOHANG) != 0;
    return ended_;
  }

  std::string ending() const {
    return WIFSIGNALED(status_) ? text("crashed with signal {}", WTERMSIG(status_))
                                : "ended without a result";
  }

 private:
  pid_t id_ = 0;
  int status_ = 0;
  bool ended_ = false;
};

std::string first_complaint(int errors) {
  char bytes[300];
  std::string line(bytes, std::max<ssize_t>(pread(errors, bytes, sizeof bytes, 0), 0));
  line.erase(0, line.find_first_not_of('\n'));
  line.resize(std::min(line.size(), line.find('\n')));
  return line.empty() ? line : ": " + line;
}

bool is_whole(const std::string& received) {
  uint64_t length = 0;
  if (received.size() < sizeof length) return false;
  std::memcpy(&length, received.data(), sizeof length);
  return received.size() - sizeof length == length;
}

// Returns whether anything arrived. End of file proves nothing: a fork of the application may hold the pipe.
bool receive(int pipe, int wait_ms, std::string& received) {
  pollfd ready{pipe, POLLIN, 0};
  if (poll(&ready, 1, wait_ms) <= 0) return false;
  const size_t used = received.size();
  received.resize(used + (1 << 16));
  const ssize_t count = read(pipe, received.data() + used, received.size() - used);
  received.resize(used + std::max<ssize_t>(count, 0));
  if (count == 0) poll(nullptr, 0, 1);
  return count > 0;
}

}  // namespace

std::string run_compiler(const std::filesystem::path& program, std::string_view job,
                         std::chrono::milliseconds time_limit) try {
  const FileDescriptor input = memory_file(job);
  const FileDescriptor errors = memory_file("");
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_system_error("cannot open a channel to transom-jit");
  const FileDescriptor output = above_standard_streams(ends[0]);
  Child child(program, input.get(), above_standard_streams(ends[1]).get(), errors.get());

  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  std::string received;
  while (!is_whole(received)) {
    const bool ended = child.has_ended();
    if (!receive(output.get(), ended ? 0 : 100, received) && ended) {
      throw Error(Error::Kind::kCompilerFailed, text("{} {}{}", program.filename().string(), child.ending(),
                                                     first_complaint(errors.get())));
    }
    if (std::chrono::steady_clock::now() > deadline && !is_whole(received)) {
      throw Error(Error::Kind::kCompilerFailed,
                  text("transom-jit did not finish in {} s; TRANSOM_COMPILE_TIMEOUT allows it longer",
                       time_limit.count() / 1000.0));
    }
  }
  return received.substr(sizeof(uint64_t));
} catch (const std::system_error& error) {
  throw Error(Error::Kind::kCompilerFailed, error.what());
}

}  // namespace transom::jit
