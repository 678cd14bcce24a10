// CUPTI's activity records for kernels, from which profilers such as PyTorch's take their times.
#include "stubs/cuda_driver.h"
// After that, which chooses what cuda.h declares.
#include <cupti_activity.h>
#include <cupti_version.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <variant>

#include "libraries/common/entry.h"
#include "libraries/common/version.h"
#include "stubs/implicit_context.h"
#include "support/lifetime.h"
#include "support/log.h"

const transom::maths::Statuses transom::maths::kStatuses{
    .invalid_value = CUPTI_ERROR_INVALID_PARAMETER,
    .not_supported = CUPTI_ERROR_NOT_SUPPORTED,
    .bad_handle = CUPTI_ERROR_INVALID_PARAMETER,
    .not_initialized = CUPTI_ERROR_NOT_INITIALIZED,
    .allocation_failed = CUPTI_ERROR_OUT_OF_MEMORY,
    .execution_failed = CUPTI_ERROR_UNKNOWN,
};

namespace transom::cupti {
namespace {

using Clock = std::chrono::steady_clock;
using Record = std::variant<CUpti_ActivityKernel9, CUpti_ActivityExternalCorrelation>;

// Every record has this much room, so the fields that later releases append read as zero.
constexpr size_t kRecordBytes = 256;
constexpr size_t kMaxWaitingRecords = 1 << 20;

uint64_t steady_nanoseconds(Clock::time_point time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

uint64_t system_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// One moment, by our clock and by the profiler's, which may have any unit.
struct Moment {
  explicit Moment(CUpti_TimestampCallbackFunc clock)
      : ours(steady_nanoseconds(Clock::now())), theirs(clock()) {}
  uint64_t ours, theirs;
};

struct Buffer {
  uint8_t* start = nullptr;
  size_t size = 0, most_records = 0;
};

Buffer ask_for_buffer(CUpti_BuffersCallbackRequestFunc request) {
  Buffer buffer;
  request(&buffer.start, &buffer.size, &buffer.most_records);
  return buffer;
}

struct State {
  void add(const Record& record) {
    if (waiting.size() < kMaxWaitingRecords) return waiting.push_back(record);
    ++dropped;
  }

  std::mutex mutex;
  std::set<CUpti_ActivityKind> kinds;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_TimestampCallbackFunc clock = system_nanoseconds;
  Moment origin{clock};
  std::vector<Record> waiting;  // With times by our clock.
  std::vector<Buffer> held;
  size_t dropped = 0;
  uint32_t launches = 0;
  std::set<std::string> names;  // Records point to these for good.
};

// The ids that a thread has pushed, which tie its launches to the framework's operations.
struct ExternalIds : std::map<CUpti_ExternalCorrelationKind, std::vector<uint64_t>> {};

auto locked(auto body) {
  State& state = immortal<State>();
  const std::scoped_lock lock(state.mutex);
  return body(state);
}

uint32_t number_launch() {
  // A profiler that has lent no buffer does not flush.
  if (const auto request =
          locked([](State& state) { return state.held.empty() ? state.request : nullptr; })) {
    const Buffer buffer = ask_for_buffer(request);
    locked([&](State& state) { state.held.push_back(buffer); });
  }
  return locked([](State& state) {
    ++state.launches;
    for (const auto& [kind, ids] : thread_state<ExternalIds>()) {
      if (!ids.empty() && state.kinds.contains(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION))
        state.add(CUpti_ActivityExternalCorrelation{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind,
                                                    ids.back(), state.launches, 0});
    }
    return state.launches;
  });
}

void on_end(const stubs::WatchedKernel& kernel) {
  CUpti_ActivityKernel9 record{};
  record.start = steady_nanoseconds(kernel.start), record.end = steady_nanoseconds(kernel.end);
  record.deviceId = kernel.device, record.contextId = kernel.context, record.streamId = kernel.stream;
  record.gridX = kernel.grid[0], record.gridY = kernel.grid[1], record.gridZ = kernel.grid[2];
  record.blockX = kernel.block[0], record.blockY = kernel.block[1], record.blockZ = kernel.block[2];
  record.staticSharedMemory = kernel.static_shared_bytes,
  record.dynamicSharedMemory = kernel.dynamic_shared_bytes;
  record.localMemoryPerThread = kernel.local_bytes;
  record.gridId = record.correlationId = kernel.number;
  locked([&](State& state) {
    record.kind = state.kinds.contains(CUPTI_ACTIVITY_KIND_KERNEL) ? CUPTI_ACTIVITY_KIND_KERNEL
                                                                   : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    record.name = state.names.insert(kernel.name).first->c_str();
    state.add(record);
  });
}

// This also collects the kernels that have ended.
void tell_driver() {
  static constexpr stubs::KernelWatcher kWatcher{number_launch, on_end};
  const bool is_wanted = locked([](const State& state) {
    return state.kinds.contains(CUPTI_ACTIVITY_KIND_KERNEL) ||
           state.kinds.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  });
  if (const int status = stubs::own_table().watch_kernels(is_wanted ? &kWatcher : nullptr)) fail(status);
}

// Profilers give up altogether if what they ask for beside kernels is refused.
void warn_of_missing_records() {
  log::once(
      log::Level::kWarning,
      "this profile has only kernels: Transom's CUPTI has no callbacks, and records no copies or API calls");
}

void enable(CUpti_ActivityKind kind) {
  require(kind > CUPTI_ACTIVITY_KIND_INVALID && kind < CUPTI_ACTIVITY_KIND_FORCE_INT,
          "the kind of activity is unknown");
  if (kind != CUPTI_ACTIVITY_KIND_KERNEL && kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
      kind != CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)
    return warn_of_missing_records();
  locked([&](State& state) { state.kinds.insert(kind); });
  tell_driver();
}

void disable(CUpti_ActivityKind kind) {
  tell_driver();
  locked([&](State& state) { state.kinds.erase(kind); });
  tell_driver();
}

void register_buffers(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete) {
  require(request != nullptr && complete != nullptr, "a callback is null");
  locked([&](State& state) { state.request = request, state.complete = complete; });
}

void register_clock(CUpti_TimestampCallbackFunc clock) {
  require(clock != nullptr, "the callback is null");
  locked([&](State& state) { state.clock = clock, state.origin = Moment(clock); });
}

void get_timestamp(uint64_t* time) {
  out(time).set(locked([](const State& state) { return state.clock; })());
}

void flush(uint32_t /*flags*/) {
  tell_driver();
  auto [records, held, request, complete, origin, now] = locked([](State& state) {
    if (state.request == nullptr) maths::fail_with(CUPTI_ERROR_INVALID_OPERATION, "");
    return std::tuple(std::exchange(state.waiting, {}), std::exchange(state.held, {}), state.request,
                      state.complete, state.origin, Moment(state.clock));
  });
  const double rate =
      static_cast<double>(now.theirs - origin.theirs) / static_cast<double>(now.ours - origin.ours);
  const auto by_their_clock = [&](uint64_t time) {
    return now.theirs -
           static_cast<int64_t>(rate * static_cast<double>(static_cast<int64_t>(now.ours - time)));
  };
  for (Record& record : records) {
    if (auto* kernel = std::get_if<CUpti_ActivityKernel9>(&record))
      kernel->start = by_their_clock(kernel->start),
      kernel->completed = kernel->end = by_their_clock(kernel->end);
  }
  for (size_t next = 0, used = 0; next < records.size() || used < held.size(); ++used) {
    const auto [buffer, size, most] = used < held.size() ? held[used] : ask_for_buffer(request);
    const size_t count =
        buffer == nullptr ? 0
                          : std::min({records.size() - next, size / kRecordBytes, most != 0 ? most : size});
    std::fill_n(buffer, count * kRecordBytes, 0);
    for (size_t index = 0; index < count; ++index)
      std::visit(
          [&](const auto& record) { std::memcpy(buffer + index * kRecordBytes, &record, sizeof record); },
          records[next++]);
    if (buffer != nullptr) complete(nullptr, 0, buffer, size, count * kRecordBytes);
    if (count == 0 && used >= held.size())
      return locked([&](State& state) { state.dropped += records.size() - next; });
  }
}

void next_record(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  const size_t offset =
      deref(record) == nullptr ? 0 : reinterpret_cast<uint8_t*>(*record) - buffer + kRecordBytes;
  if (offset + kRecordBytes > size) maths::fail_with(CUPTI_ERROR_MAX_LIMIT_REACHED, "");
  *record = reinterpret_cast<CUpti_Activity*>(&deref(buffer) + offset);
}

void count_dropped(CUcontext /*context*/, uint32_t /*stream*/, size_t* count) {
  out(count).set(locked([](State& state) { return std::exchange(state.dropped, 0); }));
}

void push_id(CUpti_ExternalCorrelationKind kind, uint64_t id) {
  thread_state<ExternalIds>()[kind].push_back(id);
}

void pop_id(CUpti_ExternalCorrelationKind kind, uint64_t* id) {
  std::vector<uint64_t>& ids = thread_state<ExternalIds>()[kind];
  if (ids.empty()) maths::fail_with(CUPTI_ERROR_QUEUE_EMPTY, "");
  set_if_wanted(id, ids.back());
  ids.pop_back();
}

void finalize() {
  locked([](State& state) { state.kinds.clear(); });
  tell_driver();
}

// Applications refuse one that is older than the one that they were built with.
void get_version(uint32_t* version) {
  out(version).set(maths::version_for_soname({{12, CUPTI_API_VERSION}}, 130200));
}

void get_result_string(CUptiResult result, const char** name) {
  static const std::map<CUptiResult, const char*> names{
      {CUPTI_SUCCESS, "CUPTI_SUCCESS"},
      {CUPTI_ERROR_INVALID_PARAMETER, "CUPTI_ERROR_INVALID_PARAMETER"},
      {CUPTI_ERROR_INVALID_OPERATION, "CUPTI_ERROR_INVALID_OPERATION"},
      {CUPTI_ERROR_OUT_OF_MEMORY, "CUPTI_ERROR_OUT_OF_MEMORY"},
      {CUPTI_ERROR_MAX_LIMIT_REACHED, "CUPTI_ERROR_MAX_LIMIT_REACHED"},
      {CUPTI_ERROR_NOT_INITIALIZED, "CUPTI_ERROR_NOT_INITIALIZED"},
      {CUPTI_ERROR_QUEUE_EMPTY, "CUPTI_ERROR_QUEUE_EMPTY"},
      {CUPTI_ERROR_NOT_SUPPORTED, "CUPTI_ERROR_NOT_SUPPORTED"}};
  out(name).set(names.contains(result) ? names.at(result) : "CUPTI_ERROR_UNKNOWN");
}

struct Subscriber : maths::Object {};

void subscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/, void* /*data*/) {
  maths::create<Subscriber>(subscriber);
}

template <class... Which>
void enable_callbacks(uint32_t is_on, Subscriber& /*subscriber*/, Which... /*which*/) {
  if (is_on != 0) warn_of_missing_records();
}

void enable_call(CUpti_CallbackId /*call*/, uint8_t is_on) {
  if (is_on != 0) warn_of_missing_records();
}

void set_attribute(CUpti_ActivityAttribute /*attribute*/, size_t* size, void* value) {
  require(size != nullptr && value != nullptr, "the value or its size is null");
}

}  // namespace

TRANSOM_MATHS_EXPORT(cuptiGetVersion, get_version);
TRANSOM_MATHS_EXPORT(cuptiGetResultString, get_result_string);
TRANSOM_MATHS_EXPORT(cuptiGetTimestamp, get_timestamp);
TRANSOM_MATHS_EXPORT(cuptiFinalize, finalize);
TRANSOM_MATHS_EXPORT(cuptiActivityEnable, enable);
TRANSOM_MATHS_EXPORT(cuptiActivityDisable, disable);
TRANSOM_MATHS_EXPORT(cuptiActivityRegisterCallbacks, register_buffers);
TRANSOM_MATHS_EXPORT(cuptiActivityRegisterTimestampCallback, register_clock);
TRANSOM_MATHS_EXPORT(cuptiActivityFlushAll, flush);
TRANSOM_MATHS_EXPORT(cuptiActivityGetNextRecord, next_record);
TRANSOM_MATHS_EXPORT(cuptiActivityGetNumDroppedRecords, count_dropped);
TRANSOM_MATHS_EXPORT(cuptiActivityPushExternalCorrelationId, push_id);
TRANSOM_MATHS_EXPORT(cuptiActivityPopExternalCorrelationId, pop_id);
TRANSOM_MATHS_EXPORT(cuptiActivitySetAttribute, set_attribute);
TRANSOM_MATHS_EXPORT(cuptiActivityEnableDriverApi, enable_call);
TRANSOM_MATHS_EXPORT(cuptiActivityEnableRuntimeApi, enable_call);
TRANSOM_MATHS_EXPORT(cuptiSubscribe, subscribe);
TRANSOM_MATHS_EXPORT(cuptiUnsubscribe, maths::destroy<Subscriber>);
TRANSOM_MATHS_EXPORT(cuptiEnableCallback, enable_callbacks<CUpti_CallbackDomain, CUpti_CallbackId>);
TRANSOM_MATHS_EXPORT(cuptiEnableDomain, enable_callbacks<CUpti_CallbackDomain>);
TRANSOM_MATHS_EXPORT(cuptiEnableAllDomains, enable_callbacks<>);

}  // namespace transom::cupti
