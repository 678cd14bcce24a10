#include "cli/relay.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>

#include "cli/profile.h"
#include "support/recording.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::cli {
namespace {

// Returns the program's status, as waitpid gives it.
int run_and_pass_on_signals(const std::function<int()>& start) {
  sigset_t handled;
  sigset_t previous;
  sigemptyset(&handled);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&handled, signal);
  sigprocmask(SIG_BLOCK, &handled, &previous);
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  const pid_t program = fork();
  if (program < 0) throw_system_error("cannot start a process");
  if (program == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, inherited);
    sigprocmask(SIG_SETMASK, &previous, nullptr);
    _exit(start());
  }
  int status = 0;
  while (waitpid(program, &status, WNOHANG) != program) {
    siginfo_t signal{};
    // A terminal sends its signals to the program itself.
    if (sigwaitinfo(&handled, &signal) > 0 && signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL)
      kill(program, signal.si_signo);
  }
  sigprocmask(SIG_SETMASK, &previous, nullptr);
  return status;
}

}  // namespace

Relay::Relay()
    : checks_memory_(is_switched_on("TRANSOM_MEMCHECK")), profiles_(is_switched_on("TRANSOM_PROFILE")) {
  for (const char* variable : {"TRANSOM_STATS", "TRANSOM_REPORT", "TRANSOM_TRACE"}) {
    const auto path = environment(variable);
    if (path && is_stream(*path)) collect(variable, open_stream(*path), *path);
  }
  if (checks_memory_ && !setting("TRANSOM_REPORT")) collect("TRANSOM_REPORT", FileDescriptor(), "the report");
  if (profiles_ && !setting("TRANSOM_STATS")) collect("TRANSOM_STATS", FileDescriptor(), "the statistics");
  if (profiles_ && !setting("TRANSOM_TRACE")) collect("TRANSOM_TRACE", FileDescriptor(), "the trace");
}

void Relay::collect(const char* variable, FileDescriptor destination, const std::string& name) {
  FileDescriptor collected(memfd_create("transom-record", MFD_CLOEXEC));
  if (!collected) throw_system_error("cannot collect " + name);
  setenv(variable, text("/proc/{}/fd/{}", getpid(), collected.get()).c_str(), 1);
  records_.push_back({std::move(collected), std::move(destination), name});
}

int Relay::run(const std::function<int()>& start) const {
  const int status = run_and_pass_on_signals(start);
  for (const Record& record : records_) {
    if (record.destination)
      write_all(record.destination.get(), read_all(record.collected.get(), record.name), record.name);
  }
  if (profiles_ && WIFEXITED(status))
    std::cerr << profile_table(read_file(setting("TRANSOM_STATS").value()),
                               read_file(setting("TRANSOM_TRACE").value()));
  if (WIFSIGNALED(status)) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
  }
  if (WEXITSTATUS(status) != 0) return WEXITSTATUS(status);
  return checks_memory_ && recording::reports_failure_of(recording::kMemoryChecker)
             ? recording::kMemoryErrorStatus
             : 0;
}

}  // namespace transom::cli
