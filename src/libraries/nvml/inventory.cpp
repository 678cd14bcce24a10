#include "libraries/nvml/inventory.h"

#include <cstring>

#include "generated/driver_calls.h"
#include "libraries/nvml/sysfs.h"
#include "ptx-jit/client/compiler_process.h"
#include "stubs/implicit_context.h"
#include "support/host.h"
#include "support/text.h"

namespace transom::nvml {
namespace {

bool is_same_gpu(const CUuuid& left, const CUuuid& right) {
  return std::memcmp(&left, &right, sizeof left) == 0;
}

}  // namespace

std::optional<uint64_t> free_bytes_from_cuda(const GpuRecord& gpu) {
  CUuuid uuid{};
  for (int device = 0, count = 0; cu::DeviceGetCount.status(&count) == CUDA_SUCCESS && device < count;
       ++device) {
    cu::DeviceGetUuid_v2(&uuid, device);
    if (!is_same_gpu(uuid, gpu.uuid)) continue;
    CUcontext context = nullptr;
    size_t free = 0;
    cu::CtxCreate_v2(&context, 0, device);
    const CUresult result = cu::MemGetInfo_v2.status(&free, nullptr);
    cu::CtxDestroy_v2(context);
    if (result == CUDA_SUCCESS) return free;
  }
  return std::nullopt;
}

std::vector<GpuRecord> list_gpus() {
  const std::string bytes =
      jit::run_compiler(library_directory() / "transom-gpus", "", std::chrono::minutes(1));
  std::vector<GpuRecord> gpus(bytes.size() / sizeof(GpuRecord));
  bytes.copy(reinterpret_cast<char*>(gpus.data()), gpus.size() * sizeof(GpuRecord));
  return gpus;
}

uint64_t free_bytes_now(const GpuRecord& gpu) {
  if (const auto used = Sysfs(gpu).number("mem_info_vram_used"))
    return gpu.total_bytes - std::min(*used, gpu.total_bytes);
  if (const auto free = free_bytes_from_cuda(gpu)) return *free;
  for (const GpuRecord& fresh : list_gpus()) {
    if (is_same_gpu(fresh.uuid, gpu.uuid)) return fresh.free_bytes;
  }
  throw std::runtime_error("the GPU is gone");
}

unsigned compute_capability() {
  unsigned capability = 0;
  if (const int status = stubs::own_table().get_compute_capability(&capability))
    throw std::runtime_error(text("the driver returned {}", status));
  return capability;
}

}  // namespace transom::nvml
