// What /dev/kfd does for ROCr.
#pragma once
#include <bitset>
#include <deque>

#include "emulator/engine/scheduler.h"
#include "emulator/kfd/buffers.h"
#include "emulator/kfd/svm.h"

namespace transom::emulator {

class Driver {
 public:
  explicit Driver(const std::vector<const GpuModel*>& models);

  // ROCr maps the doorbells from this file.
  int device_file() const { return device_.get(); }
  Buffers& buffers() { return buffers_; }
  SvmRanges& svm() { return svm_; }
  std::deque<Gpu>& gpus() { return gpus_; }

  // Carries out an ioctl. Throws std::system_error.
  void control(unsigned number, void* arguments);

 private:
  static constexpr size_t kMaxQueues = 1024;

  struct Allocation {
    u64 address;
    std::shared_ptr<Buffer> buffer;
    std::bitset<kMaxGpus> mapped;
  };

  // The arguments of the ioctls, laid out as in the kernel's kfd_ioctl.h.
  struct CreateQueue;
  struct ClockCounters;
  struct CreateEvent;
  struct WaitEvents;
  struct Apertures;
  struct AllocateMemory;
  struct MapMemory;
  struct DmaBufInfo;
  struct ImportDmaBuf;
  struct ImportShared;

  Gpu& gpu_with_id(u32 id);
  Allocation& allocation(u64 handle);
  u64 add_allocation(u64 address, std::shared_ptr<Buffer> buffer);

  void control_queues(unsigned number, void* arguments);
  void control_memory(unsigned number, void* arguments);
  void create_queue(CreateQueue& arguments);
  void create_event(CreateEvent& arguments);
  void describe_apertures(Apertures& arguments);
  void allocate(AllocateMemory& arguments);
  void set_mapped(Allocation& allocation, Gpu& gpu, bool mapped);
  void set_mapped(MapMemory& arguments, bool mapped);

  std::deque<Gpu> gpus_;
  FileDescriptor device_;
  u64* doorbells_ = nullptr;
  Buffers buffers_;
  SvmRanges svm_{gpus_};
  Events events_;
  Scheduler scheduler_;

  std::mutex mutex_;
  std::bitset<kMaxQueues> queue_ids_;
  std::array<const Gpu*, kMaxQueues> queue_gpus_{};  // By id, for those that take a compute slot.
  std::map<u64, Allocation> allocations_;
  u64 next_handle_ = 1;
};

}  // namespace transom::emulator
