#pragma once
#include <map>

#include "core/base/backoff.h"
#include "core/device/device.h"
#include "core/stream/device_services.h"
#include "core/stream/staging.h"
#include "core/stream/stream_set.h"

namespace transom::core {

class Context : public Object, public std::enable_shared_from_this<Context> {
 public:
  using Handle = CUcontext;
  static constexpr const char* kNoun = "context";
  enum class Kind { kPrimary, kCreated, kGreen };

  // A value that a statically linked runtime keeps in the context.
  struct Attachment {
    void* value = nullptr;
    void (*on_destroy)(CUcontext context, void* key, void* value) = nullptr;
  };

  Context(Device& device, Kind kind, uint64_t id = Object().id());

  void activate();
  // Waits for the work, unless the context has failed, then frees everything that belongs to it.
  void destroy();
  bool is_active() const { return is_active_; }

  // The context that holds its memory, modules and events: itself, unless it is green.
  Context& home() { return primary ? *primary : *this; }
  void add_green_context(const std::shared_ptr<Context>& green);

  // Throws the sticky error, if there is one.
  void check();
  // Every wait of the application ends here, where its kernels' messages are printed.
  void wait_for(const Marker& marker, Waiting waiting = Waiting::kAuto);
  void synchronize();

  // For work that fails after its call has returned, and leaves the context sound. The next synchronisation
  // throws the first such error, once.
  void defer_error(int code, const std::string& cause);
  void throw_deferred_error();

  size_t limit(CUlimit limit);
  void set_limit(CUlimit limit, size_t value);
  void set_flags(unsigned value);

  void attach(void* key, const Attachment& attachment);
  std::optional<Attachment> attachment(void* key);
  bool detach(void* key);

  Device& device;
  const Kind kind;
  const uint64_t serial;  // Unlike the handle, it differs after a reset.
  const std::shared_ptr<StickyError> sticky_error = std::make_shared<StickyError>();
  const std::shared_ptr<StagingPool> staging;
  DeviceServices services;
  QueuePool queues;
  EngineBacklog engine_backlog;
  StreamSet streams;

  // Only for a green context.
  std::shared_ptr<Context> primary;
  std::vector<uint32_t> multiprocessors;

  std::atomic<unsigned> flags = 0;
  std::atomic<unsigned> references = 1;  // For cuCtxAttach.
  std::atomic<uint32_t> stack_bytes = 1024;
  std::atomic<uint32_t> pending_launches = 2048;  // That one kernel may make.
  std::atomic<uint64_t> launches = 0;
  // Hints: AMD's caches and shared memory have fixed sizes and banks.
  std::atomic<CUfunc_cache> cache_config = CU_FUNC_CACHE_PREFER_NONE;
  std::atomic<size_t> l2_fetch_granularity = 64;

 private:
  void on_queue_error(hsa_status_t status);

  std::atomic<bool> is_active_ = false;
  std::atomic<int> deferred_error_ = 0;
  std::mutex mutex_;
  std::map<void*, Attachment> attachments_;
  std::vector<std::weak_ptr<Context>> green_contexts_;
};

// Waits for every context that has not failed.
void synchronize_all_contexts();

}  // namespace transom::core
