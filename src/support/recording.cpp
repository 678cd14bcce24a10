#include "support/recording.h"

#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::recording {
namespace {

using Json = nlohmann::json;

constexpr std::array kListNames{"calls", "compilations", "kernels"};
constexpr std::string_view kEmptyReport =
    R"({"version": 1, "emulated": null, "calls": [], "compilations": [], "kernels": [], "failures": []})";
// Events go between these two, each after a comma, so the file is whole after every write.
constexpr std::string_view kTraceStart =
    R"({"version": 1, "traceEvents": [{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "Transom"}})";
constexpr std::string_view kTraceEnd = "\n]}\n";

std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

// Rows that differ only in their count are one row.
void add_row(Json& list, Json row, uint64_t count) {
  for (Json& known : list) {
    row["count"] = known.at("count");
    if (known != row) continue;
    known["count"] = known["count"].get<uint64_t>() + count;
    return;
  }
  row["count"] = count;
  list.push_back(std::move(row));
}

class Recorder {
 public:
  void add(Kind kind, std::string_view name, Clock::time_point start, Clock::time_point end, uint64_t track) {
    constexpr size_t kMaxUnwrittenBytes = 1 << 18;
    const auto lock = claim();
    if (report_) ++counts_[{kind, std::string(name)}];
    if (!trace_) return;
    const auto microseconds = [](Clock::duration time) {
      return std::chrono::duration<double, std::micro>(time).count();
    };
    events_ += text(
        ",\n"
        R"({{"ph": "X", "cat": "{}", "name": {}, "ts": {:.3f}, "dur": {:.3f}, "pid": {}, "tid": {}{}}})",
        kListNames.at(size_t(kind)), json_text(name), microseconds(start.time_since_epoch()),
        microseconds(end - start), process_, track != 0 ? track : uint64_t(syscall(SYS_gettid)),
        kind == Kind::kKernel && is_profiling_ && is_emulated_ == true ? R"(, "args": {"time": "estimated"})"
                                                                       : "");
    if (events_.size() > kMaxUnwrittenBytes && !has_stream_) write();
  }

  // Programs often abort after a failure, so a new one is written at once.
  void add_failure(std::string_view function, int code, std::string_view cause) {
    const auto lock = claim();
    const auto [entry, is_new] = failures_.try_emplace({std::string(function), code, std::string(cause)});
    ++entry->second;
    if (is_new && !has_stream_) write();
  }

  void note_platform(bool is_emulated) {
    const auto lock = claim();
    is_emulated_ = is_emulated;
  }

  void flush() {
    const auto lock = claim();
    write();
  }

 private:
  // What a forked child inherits is its parent's to write.
  std::unique_lock<std::mutex> claim() {
    std::unique_lock lock(mutex_);
    if (std::exchange(process_, getpid()) != process_) forget();
    return lock;
  }

  void forget() {
    counts_.clear();
    events_.clear();
    for (auto& [failure, count] : failures_) count = 0;
  }

  void write() {
    try {
      if (report_)
        update_file(*report_, [&](const std::string& before) { return merged_report(before, *report_); });
      if (trace_) append_events(*trace_);
    } catch (const std::exception& error) {
      log::once(log::Level::kError, text("cannot record the run: {}", error.what()));
    }
    forget();
  }

  std::string merged_report(const std::string& before, const std::string& path) const {
    Json report = Json::parse(before.empty() ? kEmptyReport : before);
    if (report.at("version") != 1) throw std::runtime_error(path + " has another version");
    if (is_emulated_) report["emulated"] = *is_emulated_ || report["emulated"] == true;
    for (const auto& [key, count] : counts_)
      add_row(report.at(kListNames.at(size_t(key.first))), {{"name", key.second}}, count);
    for (const auto& [failure, count] : failures_) {
      const auto& [function, code, cause] = failure;
      if (count != 0)
        add_row(report.at("failures"), {{"function", function}, {"code", code}, {"cause", cause}}, count);
    }
    return json_text(report, 2) + '\n';
  }

  void append_events(const std::string& path) const {
    if (is_stream(path))
      return update_file(path,
                         [&](const std::string&) { return text("{}{}{}", kTraceStart, events_, kTraceEnd); });
    const FileDescriptor file = open_locked(path);
    const bool is_new = lseek(file.get(), -off_t(kTraceEnd.size()), SEEK_END) < 0;
    if (!is_new && read_all(file.get(), path) != kTraceEnd)
      throw std::runtime_error(path + " is not a trace");
    if (!is_new) lseek(file.get(), -off_t(kTraceEnd.size()), SEEK_END);
    write_all(file.get(), text("{}{}{}", is_new ? kTraceStart : "", events_, kTraceEnd), path);
  }

  const std::optional<std::string> report_ = setting("TRANSOM_REPORT");
  const std::optional<std::string> trace_ = setting("TRANSOM_TRACE");
  const bool is_profiling_ = is_switched_on("TRANSOM_PROFILE");
  // A stream cannot be added to, so it gets one document at the end.
  const bool has_stream_ = (report_ && is_stream(*report_)) || (trace_ && is_stream(*trace_));
  std::mutex mutex_;
  std::optional<bool> is_emulated_;
  pid_t process_ = getpid();
  std::map<std::pair<Kind, std::string>, uint64_t> counts_;
  std::map<std::tuple<std::string, int, std::string>, uint64_t> failures_;
  std::string events_;
};

std::atomic<bool> has_recorded = false;

Recorder& recorder() {
  has_recorded = true;
  return immortal<Recorder>();
}

// Runs after the application's static destructors, which may still call us.
[[gnu::destructor]] void finish_recording() {
  if (has_recorded) recorder().flush();
}

}  // namespace

bool is_tracing() {
  static const bool is_wanted = setting("TRANSOM_TRACE").has_value();
  return is_wanted;
}

bool is_on() {
  static const bool is_wanted = is_tracing() || setting("TRANSOM_REPORT");
  return is_wanted;
}

// Destructors call this, and a lost record must not end the process.
void add(Kind kind, std::string_view name, Clock::time_point start, Clock::time_point end,
         uint64_t track) try {
  recorder().add(kind, name, start, end, track);
} catch (...) {  // NOLINT(bugprone-empty-catch)
}

void add_failure(std::string_view function, int code, std::string_view cause) {
  if (is_on()) recorder().add_failure(function, code, cause);
}

void note_platform(bool is_emulated) {
  if (is_on()) recorder().note_platform(is_emulated);
}

bool reports_failure_of(std::string_view function) {
  const Json report = Json::parse(read_file(setting("TRANSOM_REPORT").value()));
  return std::ranges::any_of(report.at("failures"),
                             [&](const Json& row) { return row.at("function") == function; });
}

void start_files() {
  if (const auto path = setting("TRANSOM_REPORT")) write_file(*path, text("{}\n", kEmptyReport));
  if (const auto path = setting("TRANSOM_TRACE")) write_file(*path, text("{}{}", kTraceStart, kTraceEnd));
}

}  // namespace transom::recording
