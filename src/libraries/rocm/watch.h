// rocBLAS and rocSOLVER reach HIP through functions of ours, because on their own they
//  - ignore a launch that fails, and HIP 6 forgets its last error at the next call that succeeds;
//  - copy and fill with HIP, which does not know our allocations;
//  - abort the process when they cannot go on;
//  - wait, when the process exits, for work that may never finish.
// Calls that the application makes to them itself pass through unchanged.
#pragma once
#include <atomic>
#include <string>
#include <string_view>

namespace transom::rocm {

// What became of one call through the bridge.
struct [[gnu::visibility("default")]] RocmCall {
  void* handle = nullptr;      // rocBLAS's.
  void* stream = nullptr;      // HIP's.
  const void* zero = nullptr;  // A word of zero that the GPU can read.

  std::atomic<unsigned> launches = 0;
  std::string failure;  // The first. Nothing is launched after it.
  // The library tried to abort. Its thread sleeps for good instead.
  std::atomic<bool> has_aborted = false;
};

// Each of our libraries has a copy of the bridge, but rocBLAS calls only the one that came last. So these are
// exported, as unique symbols, which the loader merges.
#pragma GCC visibility push(default)
inline namespace process_wide {

// The call that this thread is making, if any.
inline constinit thread_local RocmCall* current_rocm_call = nullptr;

// Those whose work on the GPU has not ended.
inline std::atomic<unsigned> unfinished_rocm_calls = 0;

// For good: rocBLAS has aborted, holding who knows which locks, or one of HIP's queues waits for a context
// that has failed.
inline std::atomic<bool> rocm_is_lost = false;

}  // namespace process_wide
#pragma GCC visibility pop

// What takes the place of a function that the libraries import; null for those that stay.
void* watching_function(std::string_view name);

}  // namespace transom::rocm
