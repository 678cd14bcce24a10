#include "cli/supervised.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>
#include <optional>
#include <thread>

#include "support/files.h"

namespace transom::cli {
namespace {

using namespace std::chrono_literals;

// Unlike a pipe, a file never fills up, and needs no reader while the child runs.
FileDescriptor capture_file() {
  FileDescriptor file(memfd_create("transom-output", MFD_CLOEXEC));
  if (!file) throw_system_error("cannot capture a process's output");
  return file;
}

std::string contents_of(const FileDescriptor& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), "a process's output");
}

[[noreturn]] void run_child(const std::function<int()>& work, int output, int errors) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  int status = 1;
  try {
    status = work();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  std::cout.flush();
  _exit(status);
}

std::optional<int> status_within(pid_t child, std::chrono::duration<double> time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    std::this_thread::sleep_for(5ms);
  }
  return status;
}

}  // namespace

Outcome run_supervised(const std::function<int()>& work, std::chrono::duration<double> time_limit) {
  const FileDescriptor output = capture_file();
  const FileDescriptor errors = capture_file();
  // If our own parent ignored this signal, the child's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  std::cout.flush();
  const pid_t child = fork();
  if (child < 0) throw_system_error("cannot start a process");
  if (child == 0) run_child(work, output.get(), errors.get());

  Outcome outcome{Outcome::Ending::kTimedOut};
  if (const auto status = status_within(child, time_limit)) {
    outcome = WIFSIGNALED(*status) ? Outcome{Outcome::Ending::kCrashed, WTERMSIG(*status)}
                                   : Outcome{Outcome::Ending::kExited, WEXITSTATUS(*status)};
  } else {
    // A process that waits in the kernel for a hung GPU may never die.
    kill(child, SIGKILL);
    status_within(child, 5s);
  }
  outcome.output = contents_of(output);
  outcome.errors = contents_of(errors);
  return outcome;
}

}  // namespace transom::cli
