#include "emulator/kfd/driver.h"

#include <sys/mman.h>

#include <algorithm>

#include "emulator/kfd/topology.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

enum Ioctl : unsigned {
  kGetVersion = 0x01,
  kCreateQueue = 0x02,
  kDestroyQueue = 0x03,
  kSetMemoryPolicy = 0x04,
  kGetClockCounters = 0x05,
  kUpdateQueue = 0x07,
  kCreateEvent = 0x08,
  kDestroyEvent = 0x09,
  kSetEvent = 0x0a,
  kResetEvent = 0x0b,
  kWaitEvents = 0x0c,
  kSetScratchBacking = 0x11,
  kGetTileConfig = 0x12,
  kSetTrapHandler = 0x13,
  kGetApertures = 0x14,
  kAcquireVm = 0x15,
  kAllocateMemory = 0x16,
  kFreeMemory = 0x17,
  kMapMemory = 0x18,
  kUnmapMemory = 0x19,
  kSetUnitMask = 0x1a,
  kGetDmaBufInfo = 0x1c,
  kImportDmaBuf = 0x1d,
  kAllocateQueueGws = 0x1e,
  kSvm = 0x20,
  kSetXnackMode = 0x21,
  kAvailableMemory = 0x23,
  kExportDmaBuf = 0x24,
  kImportShared = 0x80,
  kExportShared = 0x81,
};

// The device file holds a page of doorbells, which all GPUs share, then pages that nothing reads.
constexpr u64 kDoorbellBytes = 8192;
constexpr u64 kRegisterPageOffset = kDoorbellBytes;
constexpr u64 kEventPageOffset = 4 * kDoorbellBytes;
constexpr u64 kDeviceFileBytes = 1 << 20;

struct Version {
  u32 major, minor;
};
struct UpdateQueue {
  u64 ring;
  u32 id, ring_size, percentage, priority;
};
struct SetUnitMask {
  u32 id, bit_count;
  const u32* bits;
};
struct TileConfig {
  u32 *tiles, *macro_tiles;
  u32 tile_count, macro_tile_count, gpu_id, address_config;
};
struct AvailableMemory {
  u64 bytes;
  u32 gpu_id;
};
struct ExportDmaBuf {
  u64 handle;
  u32 flags;
  i32 descriptor;
};
// Its attributes follow.
struct SvmRequest {
  u64 address, size;
  u32 is_query, count;
};
struct ExportShared {
  u64 handle;
  ShareHandle shared;
  u32 gpu_id, flags;
};

template <class T>
T& as(void* arguments) {
  return *static_cast<T*>(arguments);
}

void require(bool condition) {
  if (!condition) fail_with(EINVAL);
}

}  // namespace

struct Driver::CreateQueue {
  u64 ring, write_pointer, read_pointer, doorbell_offset;
  u32 ring_size, gpu_id, type, percentage, priority, id;
};
struct Driver::ClockCounters {
  u64 gpu, cpu, system, system_frequency;
};
struct Driver::CreateEvent {
  u64 page_offset;
  u32 trigger_data, type, auto_reset, node, id, slot;
};
struct Driver::WaitEvents {
  AwaitedEvent* events;
  u32 count, all, milliseconds;
  Events::WaitResult result;
};
struct Driver::Apertures {
  struct OfGpu {
    u64 lds_base, lds_limit, scratch_base, scratch_limit, vm_base, vm_limit;
    u32 gpu_id;
  };
  OfGpu* list;
  u32 count;
};
struct Driver::AllocateMemory {
  u64 address, size, handle, offset;
  u32 gpu_id, flags;
};
struct Driver::MapMemory {
  u64 handle;
  const u32* gpu_ids;
  u32 count, done;
};
struct Driver::DmaBufInfo {
  u64 size, metadata;
  u32 metadata_size, gpu_id, flags;
  i32 descriptor;
};
struct Driver::ImportDmaBuf {
  u64 address, handle;
  u32 gpu_id;
  i32 descriptor;
};
struct Driver::ImportShared {
  u64 handle, address, offset;
  ShareHandle shared;
  u32 gpu_id, flags;
};

Driver::Driver(const std::vector<const GpuModel*>& models)
    : device_(make_memory_file("transom-kfd", kDeviceFileBytes)) {
  for (const GpuModel* model : models) gpus_.emplace_back(*model, gpus_.size());
  void* page = mmap(nullptr, kDoorbellBytes, PROT_READ | PROT_WRITE, MAP_SHARED, device_.get(), 0);
  if (page == MAP_FAILED) throw_system_error("cannot map the emulated GPU's doorbells");
  doorbells_ = static_cast<u64*>(page);
}

Gpu& Driver::gpu_with_id(u32 id) {
  require(id - Gpu::kFirstId < gpus_.size());
  return gpus_[id - Gpu::kFirstId];
}

void Driver::create_queue(CreateQueue& arguments) {
  constexpr u32 kSdmaQueue = 1, kAqlQueue = 2;
  require(arguments.type == kAqlQueue || arguments.type == kSdmaQueue);
  Gpu& gpu = gpu_with_id(arguments.gpu_id);
  u32 id = 0;
  while (id < kMaxQueues && queue_ids_[id]) ++id;
  if (id == kMaxQueues) fail_with(ENOMEM);
  queue_ids_[id] = true;
  arguments.id = id;
  arguments.doorbell_offset = id * sizeof(u64);
  if (arguments.type == kSdmaQueue) {
    const std::span ring(reinterpret_cast<const u32*>(arguments.ring), arguments.ring_size / sizeof(u32));
    scheduler_.add_queue(
        id, std::make_unique<SdmaQueue>(gpu, events_, ring, *reinterpret_cast<u64*>(arguments.read_pointer),
                                        doorbells_[id]));
    return;
  }
  auto* descriptor =
      reinterpret_cast<amd_queue_t*>(arguments.read_pointer - offsetof(amd_queue_t, read_dispatch_id));
  auto queue = std::make_unique<Queue>(gpu, events_, *descriptor, doorbells_ + id);
  queue->priority = arguments.priority;
  scheduler_.add_queue(id, std::move(queue));
  queue_gpus_[id] = &gpu;
  if (const unsigned queues = std::ranges::count(queue_gpus_, &gpu); queues > queue_slots(gpu.model)) {
    log::info(text("the emulated {} is oversubscribed, with {} queues for {} slots; a real one would be slow",
                   gpu.model.name, queues, queue_slots(gpu.model)));
  }
}

void Driver::control_queues(unsigned number, void* arguments) {
  const std::lock_guard lock(mutex_);
  if (number == kCreateQueue) {
    create_queue(as<CreateQueue>(arguments));
  } else if (number == kUpdateQueue) {
    const auto& update = as<UpdateQueue>(arguments);
    require(scheduler_.update_queue(update.id, (update.percentage & 0xff) == 0, update.priority));
  } else if (number == kSetUnitMask) {
    const auto& mask = as<SetUnitMask>(arguments);
    require(mask.bit_count != 0 && mask.bit_count % 32 == 0 &&
            scheduler_.confine_queue(mask.id, mask.bits[0]));
  } else {
    require(scheduler_.remove_queue(as<u32>(arguments)));
    queue_gpus_[as<u32>(arguments)] = nullptr;
    queue_ids_[as<u32>(arguments)] = false;
  }
}

void Driver::create_event(CreateEvent& arguments) {
  const std::optional<u32> id = events_.create(arguments.type, arguments.auto_reset != 0);
  if (!id) fail_with(ENOSPC);
  const bool has_mailbox = arguments.type == Events::kSignal || arguments.type == Events::kDebug;
  arguments.id = arguments.trigger_data = *id;
  arguments.slot = has_mailbox ? *id : 0;
  arguments.page_offset = has_mailbox ? kEventPageOffset : 0;
}

void Driver::describe_apertures(Apertures& arguments) {
  constexpr u64 kLast = 0xffffffff;
  for (size_t index = 0; index < std::min<size_t>(arguments.count, gpus_.size()); ++index) {
    arguments.list[index] = {kLdsAperture, kLdsAperture + kLast, kScratchAperture, kScratchAperture + kLast,
                             0x10000,      (u64{1} << 47) - 1,   gpus_[index].id()};
  }
  if (arguments.count == 0 || arguments.count > gpus_.size()) arguments.count = gpus_.size();
}

Driver::Allocation& Driver::allocation(u64 handle) {
  require(allocations_.contains(handle));
  return allocations_[handle];
}

u64 Driver::add_allocation(u64 address, std::shared_ptr<Buffer> buffer) {
  allocations_[next_handle_] = {address, std::move(buffer)};
  return next_handle_++;
}

void Driver::allocate(AllocateMemory& arguments) {
  const bool user = (arguments.flags & Buffer::kUserPointer) != 0;
  std::shared_ptr<Buffer> buffer =
      buffers_.allocate({.gpu_index = gpu_with_id(arguments.gpu_id).index,
                         .flags = arguments.flags,
                         .size = arguments.size,
                         .host = user ? reinterpret_cast<u8*>(arguments.offset) : nullptr});
  arguments.offset = buffer->offset != 0 ? buffer->offset : kRegisterPageOffset;
  arguments.handle = add_allocation(arguments.address, std::move(buffer));
}

void Driver::set_mapped(Allocation& allocation, Gpu& gpu, bool mapped) {
  const Buffer& buffer = *allocation.buffer;
  if (allocation.mapped[gpu.index] == mapped || buffer.host == nullptr) return;
  allocation.mapped[gpu.index] = mapped;
  if (mapped) {
    svm_.forget(allocation.address, buffer.size);
    gpu.memory.map({allocation.address, buffer.size, buffer.host, (buffer.flags & Buffer::kWritable) != 0,
                    (buffer.flags & Buffer::kCoherent) != 0, buffer.is_in_vram_of(gpu)},
                   allocation.buffer);
  } else {
    gpu.memory.unmap(allocation.address, buffer.size);
  }
}

void Driver::set_mapped(MapMemory& arguments, bool mapped) {
  for (; arguments.done < arguments.count; ++arguments.done) {
    set_mapped(allocation(arguments.handle), gpu_with_id(arguments.gpu_ids[arguments.done]), mapped);
  }
}

void Driver::control_memory(unsigned number, void* arguments) {
  record_memory_call();
  const std::lock_guard lock(mutex_);
  switch (number) {
    case kSvm: {
      auto& request = as<SvmRequest>(arguments);
      const std::span attributes(reinterpret_cast<SvmRanges::Attribute*>(&request + 1), request.count);
      request.is_query != 0 ? svm_.get(request.address, request.size, attributes)
                            : svm_.set(request.address, request.size, attributes);
      break;
    }
    case kAllocateMemory: allocate(as<AllocateMemory>(arguments)); break;
    case kMapMemory: set_mapped(as<MapMemory>(arguments), true); break;
    case kUnmapMemory: set_mapped(as<MapMemory>(arguments), false); break;
    case kFreeMemory:
      for (Gpu& gpu : gpus_) set_mapped(allocation(as<u64>(arguments)), gpu, false);
      allocations_.erase(as<u64>(arguments));
      break;
    case kAvailableMemory: {
      auto& available = as<AvailableMemory>(arguments);
      available.bytes = buffers_.free_vram(gpu_with_id(available.gpu_id).index);
      break;
    }
    case kExportDmaBuf: {
      auto& request = as<ExportDmaBuf>(arguments);
      request.descriptor = duplicate(buffers_.export_descriptor(allocation(request.handle).buffer).get());
      break;
    }
    case kGetDmaBufInfo: {
      auto& info = as<DmaBufInfo>(arguments);
      const std::shared_ptr<Buffer> buffer = buffers_.import_descriptor(info.descriptor);
      info = {buffer->size,  info.metadata,  0, gpus_[buffer->gpu_index % gpus_.size()].id(),
              buffer->flags, info.descriptor};
      break;
    }
    case kImportDmaBuf: {
      auto& request = as<ImportDmaBuf>(arguments);
      request.handle = add_allocation(request.address, buffers_.import_descriptor(request.descriptor));
      break;
    }
    case kExportShared: {
      auto& request = as<ExportShared>(arguments);
      request.shared = buffers_.share(*allocation(request.handle).buffer, request.flags);
      break;
    }
    case kImportShared: {
      auto& request = as<ImportShared>(arguments);
      const std::shared_ptr<Buffer> buffer = Buffers::import(request.shared, &request.flags);
      request.handle = add_allocation(request.address, buffer);
      request.offset = buffer->view_offset();
      request.gpu_id = gpus_[buffer->gpu_index % gpus_.size()].id();
      break;
    }
    default: fail_with(EINVAL);
  }
}

void Driver::control(unsigned number, void* arguments) {
  switch (number) {
    case kGetVersion: as<Version>(arguments) = {1, 15}; break;
    case kGetApertures: describe_apertures(as<Apertures>(arguments)); break;
    case kGetClockCounters: {
      const u64 now = nanoseconds();
      as<ClockCounters>(arguments) = {now / (1'000'000'000 / kRealtimeHertz), now, now, 1'000'000'000};
      break;
    }
    case kGetTileConfig: {
      // ROCr's image library asks, though the tables of tiles have been empty since gfx9.
      constexpr u32 kSixteenPipes = 0x444;
      auto& config = as<TileConfig>(arguments);
      config = {config.tiles, config.macro_tiles, 0, 0, gpu_with_id(config.gpu_id).id(), kSixteenPipes};
      break;
    }
    case kSetXnackMode:
      if (as<i32>(arguments) > 0) fail_with(EPERM);
      as<i32>(arguments) = 0;
      break;
    case kCreateQueue:
    case kUpdateQueue:
    case kSetUnitMask:
    case kDestroyQueue: control_queues(number, arguments); break;
    case kCreateEvent: create_event(as<CreateEvent>(arguments)); break;
    case kDestroyEvent: require(events_.destroy(as<u32>(arguments))); break;
    case kResetEvent: require(events_.reset(as<u32>(arguments))); break;
    case kSetEvent:
      require(events_.set(as<u32>(arguments)));
      scheduler_.expect_work();
      break;
    case kWaitEvents: {
      auto& wait = as<WaitEvents>(arguments);
      scheduler_.expect_work();
      wait.result = events_.wait({wait.events, wait.count}, wait.all != 0, wait.milliseconds);
      if (wait.result == Events::WaitResult::kFailed) fail_with(EIO);
      break;
    }
    // These set up hardware that makes no difference here.
    case kAcquireVm:
    case kSetMemoryPolicy:
    case kSetScratchBacking:
    case kSetTrapHandler:
    case kAllocateQueueGws: break;
    default: control_memory(number, arguments);
  }
}

}  // namespace transom::emulator
