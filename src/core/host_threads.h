// Our own threads. They start on first use, and never take the application's signals.
#pragma once
#include <functional>

namespace transom::core {

// Calls `attempt` again and again, until it returns true.
void poll_in_background(std::function<bool()> attempt);

// Tasks may block on one another, so each gets a thread, up to a generous limit.
void run_in_background(std::function<void()> task);

// Whether this thread runs such tasks, and so must not wait for a stream.
bool is_background_thread();

}  // namespace transom::core
