// Our own threads. They start on first use, and never take the application's signals.
#pragma once
#include <chrono>
#include <functional>

namespace transom::core {

// Calls `attempt` again and again, until it returns true.
void poll_in_background(std::function<bool()> attempt);

// On the same thread, so the task must be short. Returns false if there can be no such thread.
bool run_after(std::chrono::nanoseconds delay, std::function<void()> task);

// Tasks may block on one another, so each gets a thread, up to a generous limit.
void run_in_background(std::function<void()> task);

enum class Leisure { kOneAtATime, kOnAllCores };

// For work that nobody waits for, behind the application's own threads.
// Returns false if there can be no thread for it.
bool run_at_leisure(Leisure kind, std::function<void()> task);

// Whether this thread runs the tasks of run_in_background, and so must not wait for a stream.
bool is_background_thread();

}  // namespace transom::core
