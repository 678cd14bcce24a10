#include "ptx-jit/client/hidden_process.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "support/system_call.h"

// clone, by the name that sanitizers leave alone: they would take it for a fork.
extern "C" int clone_directly(int (*body)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

// This code runs on stacks of its own, with the thread-local storage of a thread that is doing something
// else.
#define ON_BORROWED_THREAD __attribute__((no_sanitize("address", "thread"), no_stack_protector))

namespace transom::jit {

struct HiddenProcess::Shared {
  static constexpr size_t kStackBytes = 32 << 10;

  const char* arguments[2];
  char** environment;
  int streams[3];
  pid_t application = getpid();
  pid_t keeper = 0;
  int start_error = 0;
  int status = SIGKILL;
  alignas(16) char keeper_stack[kStackBytes];
  alignas(16) char program_stack[kStackBytes];
};

namespace {

using Shared = HiddenProcess::Shared;

constexpr size_t kSignalSetBytes = 8;

ON_BORROWED_THREAD void restore_default_action(int signal) {
  const unsigned long default_action[4] = {};
  raw_system_call(SYS_rt_sigaction, signal, default_action, nullptr, kSignalSetBytes);
}

// Returns false if the parent has gone already.
ON_BORROWED_THREAD bool end_with(pid_t parent, int signal) {
  raw_system_call(SYS_prctl, PR_SET_PDEATHSIG, signal);
  return raw_system_call(SYS_getppid) == parent;
}

ON_BORROWED_THREAD int become_program(void* argument) {
  auto& shared = *static_cast<Shared*>(argument);
  for (int signal = 1; signal < NSIG; ++signal) restore_default_action(signal);
  if (!end_with(shared.keeper, SIGTERM)) return 1;
  for (int stream = 0; stream < 3; ++stream) raw_system_call(SYS_dup2, shared.streams[stream], stream);
  const unsigned long none = 0;
  raw_system_call(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, kSignalSetBytes);
  shared.start_error = static_cast<int>(
      -raw_system_call(SYS_execve, shared.arguments[0], shared.arguments, shared.environment));
  return 1;
}

ON_BORROWED_THREAD int keep_program(void* argument) {
  auto& shared = *static_cast<Shared*>(argument);
  if (!end_with(shared.application, SIGKILL)) return 0;
  shared.keeper = static_cast<pid_t>(raw_system_call(SYS_getpid));
  // In a group of their own, the two miss a Ctrl-C that the application means to survive.
  raw_system_call(SYS_setpgid, 0, 0);
  restore_default_action(SIGCHLD);
  const int program = clone_directly(become_program, shared.program_stack + Shared::kStackBytes,
                                     CLONE_VM | CLONE_VFORK | SIGCHLD, &shared);
  if (program < 0) {
    shared.start_error = EAGAIN;
  } else {
    raw_system_call(SYS_wait4, program, &shared.status, 0, nullptr);
  }
  return 0;
}

}  // namespace

HiddenProcess::HiddenProcess(const char* program, char** environment, std::array<int, 3> standard_streams)
    : shared_(new Shared{
          {program, nullptr}, environment, {standard_streams[0], standard_streams[1], standard_streams[2]}}) {
  // The keeper must run none of the application's handlers, and hold none of its files open.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  keeper_ = clone_directly(keep_program, shared_->keeper_stack + Shared::kStackBytes,
                           CLONE_VM | CLONE_FS | CLONE_FILES, shared_.get());
  const int error = errno;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (keeper_ < 0) throw std::system_error(error, std::generic_category(), "cannot start a process");
}

HiddenProcess::~HiddenProcess() {
  // The keeper is left to reap the program, which would otherwise pass to init: that may be the application.
  while (!has_ended()) {
    kill(-keeper_, SIGTERM);
    kill(-keeper_, SIGCONT);
    usleep(100);
  }
}

bool HiddenProcess::has_ended() {
  if (!has_ended_) has_ended_ = waitpid(keeper_, nullptr, WNOHANG | __WCLONE) != 0;
  return has_ended_;
}

int HiddenProcess::start_error() const { return shared_->start_error; }

int HiddenProcess::status() const { return shared_->status; }

}  // namespace transom::jit
