#include "libraries/rocm/redirect.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "libraries/common/device_memory.h"
#include "libraries/rocm/kernels.h"
#include "libraries/rocm/process_wide.h"
#include "support/imports.h"
#include "support/log.h"

namespace transom::rocm {
namespace {

using maths::Size3;

constexpr int kHipLaunchFailure = 719;
enum CopyKind : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kInferred };

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// `extra` has pairs of a key and a value, with the same keys as CUDA's; but its end is 3.
std::string packed_parameters(const NativeKernel& kernel, void** arguments, void** extra) {
  const auto& parameters = kernel.parameters;
  std::string bytes;
  if (extra != nullptr && arguments == nullptr) {
    require(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE,
            "a launch has an unknown setting");
    bytes.assign(static_cast<const char*>(extra[1]), *static_cast<const size_t*>(extra[3]));
  }
  bytes.resize(parameters.empty() ? 0 : parameters.back().offset + parameters.back().size);
  for (size_t index = 0; arguments != nullptr && index < parameters.size(); ++index)
    std::memcpy(&bytes[parameters[index].offset], arguments[index], parameters[index].size);
  return bytes;
}

void launch(Call& call, const NativeKernel& kernel, Size3 grid, Size3 block, unsigned shared_bytes,
            void** arguments, void** extra) {
  require(uint64_t{block.x} * block.y * block.z <= static_cast<uint64_t>(kernel.max_threads),
          "a launch has too many threads");
  // HIP refuses these, and the libraries ignore that.
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  call.add([=, function = reinterpret_cast<CUfunction>(kernel.kernel),
            bytes = packed_parameters(kernel, arguments, extra)](CUstream stream) mutable {
    size_t size = bytes.size();
    void* buffer[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, bytes.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                      CU_LAUNCH_PARAM_END};
    return cu::LaunchKernel.status(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                                   stream, nullptr, buffer);
  });
}

void launch_symbol(Call& call, const void* symbol, Size3 grid, Size3 block, void** arguments, size_t shared,
                   void* /*stream*/) {
  launch(call, *kernel_of_symbol(call.gpu(), symbol), grid, block, shared, arguments, nullptr);
}

void launch_blocks(Call& call, void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                   unsigned y, unsigned z, unsigned shared, void* /*stream*/, void** arguments,
                   void** extra) {
  launch(call, *kernel_of_function(function), {grid_x, grid_y, grid_z}, {x, y, z}, shared, arguments, extra);
}

void launch_work_items(Call& call, void* function, unsigned items_x, unsigned items_y, unsigned items_z,
                       unsigned x, unsigned y, unsigned z, size_t shared, void* stream, void** arguments,
                       void** extra, void* /*start*/, void* /*stop*/, unsigned /*flags*/) {
  require(x * y * z != 0 && items_x % x == 0 && items_y % y == 0 && items_z % z == 0,
          "a launch ends in part of a block");
  launch_blocks(call, function, items_x / x, items_y / y, items_z / z, x, y, z, shared, stream, arguments,
                extra);
}

// Zero for the host's pageable memory, and for what HIP itself has allocated.
unsigned memory_type(const void* pointer) {
  unsigned type = 0;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  void* value = &type;
  cu::PointerGetAttributes(1, &attribute, &value, address_of(pointer));
  return type;
}

// The library's variable will be gone when a graph runs, so its words go into the nodes.
void upload_in_capture(Call& call, void* to, const void* from, size_t size) {
  constexpr size_t kMaxBytes = 256;
  if (size > kMaxBytes || (size | address_of(to)) % sizeof(uint32_t) != 0) call.wait();
  for (size_t offset = 0; offset < size; offset += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, static_cast<const char*>(from) + offset, sizeof word);
    call.add(
        [=](CUstream stream) { return cu::MemsetD32Async.status(address_of(to) + offset, word, 1, stream); });
  }
}

void copy_async(Call& call, void* to, const void* from, size_t size, CopyKind kind, void* /*stream*/) {
  if (size == 0) return;
  const bool is_to_ours = memory_type(to) != 0, is_from_ours = memory_type(from) != 0;
  require((is_to_ours || (kind != kHostToDevice && kind != kDeviceToDevice)) &&
              (is_from_ours || (kind != kDeviceToHost && kind != kDeviceToDevice)),
          "a copy has memory that is not CUDA's");
  if (is_to_ours && !is_from_ours) {
    if (call.is_captured()) return upload_in_capture(call, to, from, size);
    return call.add([to, bytes = std::string(static_cast<const char*>(from), size)](CUstream stream) {
      return cu::MemcpyHtoDAsync_v2.status(address_of(to), bytes.data(), bytes.size(), stream);
    });
  }
  call.add([=](CUstream stream) {
    return cu::MemcpyAsync.status(address_of(to), address_of(from), size, stream);
  });
  if (!is_to_ours) call.wait();
}

void copy_with_stream(Call& call, void* to, const void* from, size_t size, CopyKind kind, void* stream) {
  copy_async(call, to, from, size, kind, stream);
  if (kind != kHostToDevice && kind != kDeviceToDevice) call.wait();
}

void copy(Call& call, void* to, const void* from, size_t size, CopyKind kind) {
  copy_with_stream(call, to, from, size, kind, nullptr);
}

void copy_rows_async(Call& call, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                     size_t height, CopyKind /*kind*/, void* /*stream*/) {
  require(memory_type(to) != 0 && memory_type(from) != 0, "a copy has memory that is not CUDA's");
  const CUDA_MEMCPY2D rows{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = address_of(from),
                           .srcPitch = from_pitch,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = address_of(to),
                           .dstPitch = to_pitch,
                           .WidthInBytes = width,
                           .Height = height};
  call.add([rows](CUstream stream) { return cu::Memcpy2DAsync_v2.status(&rows, stream); });
}

void copy_rows(Call& call, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
               size_t height, CopyKind kind) {
  copy_rows_async(call, to, to_pitch, from, from_pitch, width, height, kind, nullptr);
  call.wait();
}

void fill(Call& call, void* to, int value, size_t size) {
  if (size == 0) return;
  require(memory_type(to) != 0, "a fill has memory that is not CUDA's");
  call.add([=](CUstream stream) { return cu::MemsetD8Async.status(address_of(to), value, size, stream); });
}

void fill_async(Call& call, void* to, int value, size_t size, void* /*stream*/) {
  fill(call, to, value, size);
}

void wait_for_stream(Call& call, void* /*stream*/) { call.wait(); }
void wait_for_device(Call& call) { call.wait(); }

// A call has one stream, so the libraries need none of HIP's, each of which would take a hardware queue.
void create_stream(Call& /*call*/, void** stream) { *stream = nullptr; }

struct PointerAttributes {
  int type, device;
  const void *on_device, *on_host;
  int is_managed;
  unsigned flags;
};

// HIP numbers the host's and the device's memory as CUDA does.
void describe_pointer(Call& call, PointerAttributes* found, const void* pointer) {
  *found = {
      .type = static_cast<int>(memory_type(pointer)), .device = call.gpu().ordinal, .on_device = pointer};
}

struct Allocations {
  std::mutex mutex;
  std::map<const void*, maths::DeviceMemory> by_address;
};

Allocations& allocations() { return shared_instance<Allocations>(library_memory); }

void allocate(Call& call, void** address, size_t size) {
  // The library will free it while the graph still needs it.
  if (call.is_captured()) call.wait();
  const maths::DeviceMemory memory(size);
  *address = memory.as<void>();
  const std::lock_guard lock(allocations().mutex);
  if (size != 0) allocations().by_address[*address] = memory;
}

void allocate_async(Call& call, void** address, size_t size, void* /*stream*/) {
  allocate(call, address, size);
}

// Returns false if it is HIP's. A library may free in one call, or outside any, what it made in another.
bool release(const void* address) {
  std::unique_lock lock(allocations().mutex);
  const auto entry = allocations().by_address.extract(address);
  lock.unlock();
  if (Call* call = Call::current(); call != nullptr && entry)
    call->add([kept = entry.mapped()](CUstream) { return CUDA_SUCCESS; });
  return address == nullptr || entry;
}

int free_now(void* address) { return release(address) ? 0 : Function<void*>{"hipFree"}.status(address); }

int free_async(void* address, void* stream) {
  return release(address) ? 0 : Function<void*, void*>{"hipFreeAsync"}.status(address, stream);
}

int free_on_host(void* address) {
  if (Call* call = Call::current()) call->serve([&] { call->wait(); });
  return Function<void*>{"hipHostFree"}.status(address);
}

// A module that the application's own call loads may serve ours later.
int load_with(Function<void**, const void*> load, void** module, const void* source) {
  const auto outcome = std::make_shared<std::pair<int, void*>>(kHipLaunchFailure, nullptr);
  const auto load_and_note = [=] {
    note_module([&] {
      outcome->first = load.status(&outcome->second, source);
      return outcome->first == 0 ? outcome->second : nullptr;
    });
  };
  if (Call* call = Call::current()) {
    if (!call->serve([&] { run_watched(call->gpu(), load_and_note); })) return kHipLaunchFailure;
  } else {
    try {
      load_and_note();
    } catch (const std::exception& error) {
      log::debug(error.what());
    }
  }
  *module = outcome->second;
  return outcome->first;
}

int load_file(void** module, const char* path) { return load_with({"hipModuleLoad"}, module, path); }
int load_data(void** module, const void* image) { return load_with({"hipModuleLoadData"}, module, image); }

int get_function(void** function, void* module, const char* name) {
  const int status =
      Function<void**, void*, const char*>{"hipModuleGetFunction"}.status(function, module, name);
  if (status == 0) note_function(*function, module, name);
  return status;
}

int unload(void* module) {
  forget_module(module);
  return Function<void*>{"hipModuleUnload"}.status(module);
}

[[noreturn]] void give_up() {
  if (Call* call = Call::current()) call->abandon();
  Function<>{"rocblas_abort"}.status();
  std::abort();
}

// Inside a call, `kBody` takes the place of HIP's function, which has the same parameters.
template <auto kBody>
struct InCall;

template <class... Parameters, void (*kBody)(Call&, Parameters...)>
struct InCall<kBody> {
  static inline const char* name = nullptr;

  static int stand_in(Parameters... arguments) {
    Call* call = Call::current();
    if (call == nullptr) return Function<Parameters...>{name}.status(arguments...);
    return call->serve([&] { kBody(*call, arguments...); }) ? 0 : kHipLaunchFailure;
  }
};

template <auto kBody>
ImportRow in_call(const char* name) {
  InCall<kBody>::name = name;
  return import_row(name, InCall<kBody>::stand_in);
}

}  // namespace

void* redirected_function(std::string_view name) {
  static const std::array rows{
      in_call<launch_symbol>("hipLaunchKernel"),
      in_call<launch_blocks>("hipModuleLaunchKernel"),
      in_call<launch_work_items>("hipExtModuleLaunchKernel"),
      in_call<copy>("hipMemcpy"),
      in_call<copy_async>("hipMemcpyAsync"),
      in_call<copy_with_stream>("hipMemcpyWithStream"),
      in_call<copy_rows>("hipMemcpy2D"),
      in_call<copy_rows_async>("hipMemcpy2DAsync"),
      in_call<fill>("hipMemset"),
      in_call<fill_async>("hipMemsetAsync"),
      in_call<wait_for_stream>("hipStreamSynchronize"),
      in_call<wait_for_device>("hipDeviceSynchronize"),
      in_call<create_stream>("hipStreamCreate"),
      in_call<describe_pointer>("hipPointerGetAttributes"),
      in_call<allocate>("hipMalloc"),
      in_call<allocate_async>("hipMallocAsync"),
      import_row("hipFree", free_now),
      import_row("hipFreeAsync", free_async),
      import_row("hipHostFree", free_on_host),
      import_row("hipModuleLoad", load_file),
      import_row("hipModuleLoadData", load_data),
      import_row("hipModuleGetFunction", get_function),
      import_row("hipModuleUnload", unload),
      import_row("rocblas_abort", give_up),
  };
  return find_import(rows, name);
}

bool has_lost_memory() {
  const std::lock_guard lock(allocations().mutex);
  return std::ranges::any_of(allocations().by_address,
                             [](const auto& each) { return each.second.is_lost(); });
}

}  // namespace transom::rocm
