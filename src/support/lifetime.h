// State that outlives what the application tears down at exit.
#pragma once
#include <pthread.h>

namespace transom {

// The process's one T. It is never destroyed, because static destructors and other threads still call us.
template <class T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

// The thread's own T. Unlike a thread_local, the main thread's survives into the static destructors.
template <class T>
T& thread_state() {
  static constinit thread_local T* instance = nullptr;
  if (instance == nullptr) [[unlikely]] {
    static const pthread_key_t key = [] {
      pthread_key_t created{};
      pthread_key_create(&created, [](void* state) {
        instance = nullptr;
        delete static_cast<T*>(state);
      });
      return created;
    }();
    instance = new T();
    pthread_setspecific(key, instance);
  }
  return *instance;
}

}  // namespace transom
