#include "support/threads.h"

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

namespace transom {

void start_thread(const char* name, std::function<void()> body) {
  struct SignalsBlocked {
    sigset_t previous{};
    SignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
      pthread_sigmask(SIG_BLOCK, &all, &previous);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
  } const blocked;
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  }).detach();
}

struct CallThread::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::function<void()> call;
  std::exception_ptr failure;
  bool is_busy = false;
  bool is_dismissed = false;

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return is_busy || is_dismissed; });
      if (is_dismissed) return;
      lock.unlock();
      try {
        std::exchange(call, nullptr)();
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      lock.lock();
      is_busy = false;
      changed.notify_all();
    }
  }
};

CallThread::CallThread(const char* name) : state_(std::make_shared<State>()) {
  start_thread(name, [state = state_] { state->serve(); });
}

CallThread::~CallThread() {
  const std::lock_guard lock(state_->mutex);
  state_->is_dismissed = true;
  state_->changed.notify_all();
}

void CallThread::run(std::function<void()> call, const std::function<void()>& check) {
  std::unique_lock lock(state_->mutex);
  state_->call = std::move(call);
  state_->is_busy = true;
  state_->changed.notify_all();
  while (!state_->changed.wait_for(lock, std::chrono::milliseconds(10), [&] { return !state_->is_busy; }))
    check();
  if (state_->failure) std::rethrow_exception(std::exchange(state_->failure, nullptr));
}

}  // namespace transom
