// Our versions of the C library's and libdrm's functions through which ROCr reaches the kernel.
#include "emulator/kfd/interception.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <libdrm/amdgpu.h>
#include <libdrm/amdgpu_drm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <list>

#include "emulator/kfd/driver.h"
#include "emulator/kfd/topology.h"
#include "emulator/memcheck.h"
#include "support/imports.h"
#include "support/text.h"

// libdrm leaves these two opaque.
struct amdgpu_device {
  transom::emulator::Gpu* gpu;
  std::string name;
};
struct amdgpu_bo {
  amdgpu_device* device;
  std::shared_ptr<transom::emulator::Buffer> buffer;
  uint32_t handle;
};

namespace transom::emulator {
namespace {

// A listing of a topology folder whose entries are numbers.
struct Listing {
  size_t count;
  size_t next = 0;
  dirent entry{};
};

struct Machine {
  Machine(void* library, const std::vector<const GpuModel*>& models)
      : rocr(library), driver(models), topology(topology_files(models)) {
    for (Gpu& gpu : driver.gpus()) devices.push_back({&gpu, text("AMD {} (emulated)", gpu.model.name)});
  }

  void* rocr;
  Driver driver;
  std::map<std::string, std::string, std::less<>> topology;
  std::vector<amdgpu_device> devices;

  std::mutex mutex;
  std::map<int, size_t> render_nodes;  // From descriptor to GPU.
  std::list<Listing> listings;
  std::map<u32, amdgpu_bo> imported;
  u32 next_import = 1;
};

// Never destroyed: kernels may be running when the process exits.
Machine* machine = nullptr;

// Turns an exception into -1 and errno.
template <class Function>
int system_call(Function function) {
  try {
    return function();
  } catch (const std::system_error& error) {
    errno = error.code().value();
  } catch (const std::exception&) {
    errno = ENOMEM;
  }
  return -1;
}

int open_render_node(int minor) {
  return system_call([&] {
    const size_t index = minor - kFirstRenderMinor;
    if (index >= machine->devices.size()) fail_with(ENOENT);
    const int descriptor = duplicate(machine->driver.buffers().backing_file());
    const std::lock_guard lock(machine->mutex);
    machine->render_nodes[descriptor] = index;
    return descriptor;
  });
}

int open_file(const char* path, int flags, ...) {
  constexpr std::string_view kRenderNode = "/dev/dri/renderD";
  const std::string_view name = path;
  if (name == "/dev/kfd") return system_call([] { return duplicate(machine->driver.device_file()); });
  if (name.starts_with(kRenderNode)) return open_render_node(atoi(path + kRenderNode.size()));
  va_list rest;
  va_start(rest, flags);
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return open(path, flags, mode);
}

int control_device(int descriptor, unsigned long request, void* arguments) {
  if (_IOC_TYPE(request) != 'K') return ioctl(descriptor, request, arguments);
  return system_call([&] {
    machine->driver.control(_IOC_NR(request), arguments);
    return 0;
  });
}

void* map_memory(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  const u64 view = offset - Buffer::kForeignOffset;
  if (descriptor < 0 || view >= Buffer::kForeignOffset)
    return mmap(address, size, protection, flags, descriptor, offset);
  // With no old size, this makes a second view of the same pages.
  void* copy = mremap(reinterpret_cast<void*>(view), 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, address);
  return copy != MAP_FAILED && mprotect(copy, size, protection) == 0 ? copy : MAP_FAILED;
}

// The kernel driver hears of every munmap, but we only of ROCr's.
int unmap_memory(void* address, size_t size) {
  machine->driver.svm().forget(reinterpret_cast<u64>(address), size);
  return memcheck::is_on() ? memcheck::unmap(address, size) : munmap(address, size);
}

const char* read_variable(const char* name) {
  // That is meant for the machine's own card, and would give ours the code of another GPU.
  if (std::string_view(name).starts_with("HSA_OVERRIDE_GFX_VERSION")) return nullptr;
  // To check memory, each allocation must have a mapping of its own, with a wide gap on either side.
  if (memcheck::is_on() && name == std::string_view("HSA_DISABLE_FRAGMENT_ALLOCATOR")) return "1";
  if (memcheck::is_on() && name == std::string_view("HSA_SVM_GUARD_PAGES")) return "4096";
  return getenv(name);
}

FILE* open_stream(const char* path, const char* mode) {
  if (!std::string_view(path).starts_with(kTopologyFolder)) return fopen(path, mode);
  const auto found = machine->topology.find(path + kTopologyFolder.size());
  if (found != machine->topology.end()) return fmemopen(found->second.data(), found->second.size(), "r");
  errno = ENOENT;
  return nullptr;
}

DIR* open_folder(const char* path) {
  if (!std::string_view(path).starts_with(kTopologyFolder)) return opendir(path);
  size_t count = 0;
  while (machine->topology.contains(text("{}/{}/properties", path + kTopologyFolder.size(), count))) ++count;
  const std::lock_guard lock(machine->mutex);
  return reinterpret_cast<DIR*>(&machine->listings.emplace_back(count));
}

dirent* read_folder(DIR* folder) {
  const std::lock_guard lock(machine->mutex);
  for (Listing& listing : machine->listings) {
    if (reinterpret_cast<DIR*>(&listing) != folder) continue;
    if (listing.next == listing.count) return nullptr;
    snprintf(listing.entry.d_name, sizeof listing.entry.d_name, "%zu", listing.next++);
    return &listing.entry;
  }
  return readdir(folder);
}

int close_folder(DIR* folder) {
  const std::lock_guard lock(machine->mutex);
  const auto ours = [&](Listing& listing) { return reinterpret_cast<DIR*>(&listing) == folder; };
  return machine->listings.remove_if(ours) != 0 ? 0 : closedir(folder);
}

int initialize_device(int descriptor, u32* major, u32* minor, amdgpu_device** device) {
  const std::lock_guard lock(machine->mutex);
  if (!machine->render_nodes.contains(descriptor)) return -EBADF;
  *major = 3;
  *minor = 59;
  *device = &machine->devices[machine->render_nodes[descriptor]];
  return 0;
}

int deinitialize_device(amdgpu_device* /*device*/) { return 0; }
int device_descriptor(amdgpu_device* /*device*/) { return machine->driver.buffers().backing_file(); }
const char* marketing_name(amdgpu_device* device) { return device->name.c_str(); }

int query_gpu(amdgpu_device* device, amdgpu_gpu_info* info) {
  *info = {};
  info->asic_id = device->gpu->model.device_id;
  info->family_id = device->gpu->model.family;
  info->ids_flags = device->gpu->model.has(kApu) ? AMDGPU_IDS_FLAGS_FUSION : 0;
  info->gpu_counter_freq = kRealtimeHertz / 1000;
  return 0;
}

int import_object(amdgpu_device* device, amdgpu_bo_handle_type /*type*/, u32 descriptor,
                  amdgpu_bo_import_result* result) {
  return system_call([&] {
    const std::shared_ptr<Buffer> buffer =
        machine->driver.buffers().import_descriptor(static_cast<int>(descriptor));
    const std::lock_guard lock(machine->mutex);
    const u32 handle = machine->next_import++;
    *result = {&(machine->imported[handle] = {device, buffer, handle}), buffer->size};
    return 0;
  });
}

int export_object(amdgpu_bo* object, amdgpu_bo_handle_type type, u32* handle) {
  *handle = object->handle;
  return type == amdgpu_bo_handle_type_kms ? 0 : -EINVAL;
}

int free_object(amdgpu_bo* object) {
  const std::lock_guard lock(machine->mutex);
  if (object != nullptr) machine->imported.erase(object->handle);
  return 0;
}

int map_object_on_host(amdgpu_bo* object, void** view) {
  *view = object->buffer->host;
  return 0;
}

// libdrm ignores the permissions, and maps for reading and writing.
int map_object_on_gpu(amdgpu_bo* object, u64 offset, u64 size, u64 address, u64 /*permissions*/,
                      u32 operation) {
  const Buffer& buffer = *object->buffer;
  AddressSpace& memory = object->device->gpu->memory;
  if (offset > buffer.size || size > buffer.size - offset) return -EINVAL;
  if (operation == AMDGPU_VA_OP_MAP) {
    machine->driver.svm().forget(address, size);
    memory.map({address, size, buffer.host + offset, true, (buffer.flags & Buffer::kCoherent) != 0,
                buffer.is_in_vram_of(*object->device->gpu)},
               object->buffer);
  } else {
    memory.unmap(address, size);
  }
  return 0;
}

int drm_command(int /*descriptor*/, unsigned long command, drm_amdgpu_gem_mmap* arguments,
                unsigned long /*size*/) {
  const std::lock_guard lock(machine->mutex);
  if (command != DRM_AMDGPU_GEM_MMAP || !machine->imported.contains(arguments->in.handle)) return -EINVAL;
  arguments->out.addr_ptr = machine->imported[arguments->in.handle].buffer->view_offset();
  return 0;
}

void* replacement(std::string_view name);

void* find_symbol(void* library, const char* name) {
  if (std::string_view(name).starts_with("amdgpu_") && replacement(name) != nullptr) return replacement(name);
  // The default scope would be ours, not ROCr's.
  void* own = library == RTLD_DEFAULT ? dlsym(machine->rocr, name) : nullptr;
  return own != nullptr ? own : dlsym(library, name);
}

void* replacement(std::string_view name) {
  const std::array rows{
      import_row("open", open_file),
      import_row("open64", open_file),
      import_row("ioctl", control_device),
      import_row("mmap", map_memory),
      import_row("mmap64", map_memory),
      import_row("munmap", unmap_memory),
      import_row("getenv", read_variable),
      import_row("fopen", open_stream),
      import_row("fopen64", open_stream),
      import_row("opendir", open_folder),
      import_row("readdir", read_folder),
      import_row("readdir64", read_folder),
      import_row("closedir", close_folder),
      import_row("dlsym", find_symbol),
      import_row("drmOpenRender", open_render_node),
      import_row("drmClose", close),
      import_row("drmCommandWriteRead", drm_command),
      import_row("amdgpu_device_initialize", initialize_device),
      import_row("amdgpu_device_deinitialize", deinitialize_device),
      import_row("amdgpu_device_get_fd", device_descriptor),
      import_row("amdgpu_get_marketing_name", marketing_name),
      import_row("amdgpu_query_gpu_info", query_gpu),
      import_row("amdgpu_bo_import", import_object),
      import_row("amdgpu_bo_export", export_object),
      import_row("amdgpu_bo_free", free_object),
      import_row("amdgpu_bo_cpu_map", map_object_on_host),
      import_row("amdgpu_bo_va_op", map_object_on_gpu),
  };
  return find_import(rows, name);
}

}  // namespace

void intercept(void* rocr, const std::vector<const GpuModel*>& models) {
  if (machine != nullptr) throw std::runtime_error("the emulator is already installed");
  machine = new Machine(rocr, models);
  replace_imports(rocr, replacement);
}

}  // namespace transom::emulator
