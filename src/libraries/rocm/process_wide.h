// Each of our libraries has a copy of the bridge, but rocBLAS calls only the one that came last. So their
// state is exported, as unique symbols, which the loader merges. No exception may pass from one copy to
// another.
#pragma once
#include <atomic>

namespace transom::rocm {

#pragma GCC visibility push(default)
inline namespace process_wide {

// The call that this thread is making, if any.
inline constinit thread_local void* current_call = nullptr;

// The first of ROCm's libraries to be loaded, through which HIP and ROCr are found.
inline std::atomic<void*> hip_scope = nullptr;
inline std::atomic<void*> kernel_table = nullptr, library_memory = nullptr;

// For good: a library has aborted, holding who knows which locks, or HIP waits for a GPU that has failed.
inline std::atomic<bool> is_lost = false;

}  // namespace process_wide
#pragma GCC visibility pop

template <class T>
T& shared_instance(std::atomic<void*>& place) {
  void* found = place;
  if (found != nullptr) return *static_cast<T*>(found);
  auto* made = new T();
  if (place.compare_exchange_strong(found, made)) return *made;
  delete made;
  return *static_cast<T*>(found);
}

}  // namespace transom::rocm
