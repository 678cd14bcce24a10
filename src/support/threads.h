// Threads of our own in the application's process.
#pragma once
#include <functional>
#include <memory>

namespace transom {

// Starts a detached thread that leaves the application's signals to the application's threads.
void start_thread(const char* name, std::function<void()> body);

// A thread for calls that may never return. One caller at a time may use it.
class CallThread {
 public:
  explicit CallThread(const char* name);
  CallThread(const CallThread&) = delete;
  CallThread& operator=(const CallThread&) = delete;
  ~CallThread();

  // Waits for the call, and throws what it throws. Meanwhile calls `check` now and then: if that throws, the
  // call is abandoned, and this thread is of no further use.
  void run(std::function<void()> call, const std::function<void()>& check);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace transom
