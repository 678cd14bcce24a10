// A process that the application cannot tell from not being there: wait() skips it, and it raises no SIGCHLD.
//
// Linux hides a child that has no exit signal, but execve gives it one. So the hidden child is only a keeper,
// which shares our memory, and starts and awaits the real program.
#pragma once
#include <sys/types.h>

#include <array>
#include <memory>

namespace transom::jit {

class HiddenProcess {
 public:
  // Both processes end with the calling thread. Throws std::system_error.
  HiddenProcess(const char* program, char** environment, std::array<int, 3> standard_streams);
  HiddenProcess(const HiddenProcess&) = delete;
  HiddenProcess& operator=(const HiddenProcess&) = delete;
  // Sends the program SIGTERM, if it is still running.
  ~HiddenProcess();

  bool has_ended();
  // Once it has ended: why the program could not start, or zero; and its status, as waitpid gives it.
  int start_error() const;
  int status() const;

  struct Shared;

 private:
  std::unique_ptr<Shared> shared_;
  pid_t keeper_ = 0;
  bool has_ended_ = false;
};

}  // namespace transom::jit
