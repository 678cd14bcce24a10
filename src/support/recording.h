// What a run did, for TRANSOM_REPORT and TRANSOM_TRACE. Each library in each process adds to the same files.
#pragma once
#include <chrono>
#include <string_view>

namespace transom::recording {

using Clock = std::chrono::steady_clock;

enum class Kind { kCall, kCompilation, kKernel };

bool is_on();
bool is_tracing();

// `track` tells the trace's rows apart; zero means the calling thread.
void add(Kind kind, std::string_view name, Clock::time_point start, Clock::time_point end,
         uint64_t track = 0);
void add_failure(std::string_view function, int code, std::string_view cause);

void note_platform(bool is_emulated);

// What a report has in place of a function, for a finding of TRANSOM_MEMCHECK; and the status of such a run.
inline constexpr std::string_view kMemoryChecker = "memcheck";
inline constexpr int kMemoryErrorStatus = 1;
// Reads the report's file.
bool reports_failure_of(std::string_view function);

// Records the time for which it exists.
class Span {
 public:
  Span(Kind kind, const char* name) : kind_(kind), name_(is_on() ? name : nullptr) {
    if (name_ != nullptr) start_ = Clock::now();
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (name_ != nullptr) add(kind_, name_, start_, Clock::now());
  }

 private:
  Kind kind_;
  const char* name_;
  Clock::time_point start_;
};

// Leaves each file valid, and empty.
void start_files();

}  // namespace transom::recording
