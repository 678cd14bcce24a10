#include "emulator/kfd/topology.h"

#include <unistd.h>

#include "emulator/engine/gpu.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

using TopologyFiles = std::map<std::string, std::string, std::less<>>;

enum HeapType { kSystemHeap, kVisibleVram, kPrivateVram };

std::string properties(std::initializer_list<std::pair<const char*, u64>> values) {
  std::string lines;
  for (const auto& [name, value] : values) lines += text("{} {}\n", name, value);
  return lines;
}

void add_node(TopologyFiles& files, size_t node, size_t nodes, u64 id, HeapType heap, u64 bytes,
              const std::string& own) {
  const std::string folder = text("nodes/{}/", node);
  files[folder + "gpu_id"] = text("{}\n", id);
  files[folder + "properties"] =
      properties({{"mem_banks_count", 1}, {"io_links_count", nodes - 1}, {"p2p_links_count", 0}}) + own;
  files[folder + "mem_banks/0/properties"] = properties(
      {{"heap_type", heap}, {"size_in_bytes", bytes}, {"flags", 0}, {"width", 256}, {"mem_clk_max", 1000}});
  for (size_t other = 0, link = 0; other < nodes; ++other) {
    if (other == node) continue;
    constexpr u64 kPciExpress = 2;
    files[text("{}io_links/{}/properties", folder, link++)] =
        properties({{"type", kPciExpress},
                    {"node_from", node},
                    {"node_to", other},
                    {"weight", node != 0 && other != 0 ? 40 : 20},
                    {"max_bandwidth", 32000},
                    {"flags", 1}});
  }
}

std::string gpu_properties(const GpuModel& model, size_t index) {
  constexpr u64 kWideDoorbells = 0x2000;
  const u64 units = kProcessors * model.units_per_processor();
  return properties({
      {"cpu_cores_count", 0},
      {"caches_count", 2},
      {"simd_count", kProcessors * kSimdsPerProcessor},
      {"simd_id_base", 0x80001000 + 0x1000 * index},
      {"simd_per_cu", kSimdsPerProcessor / model.units_per_processor()},
      {"array_count", 1},
      {"simd_arrays_per_engine", 1},
      {"cu_per_simd_array", units},
      {"max_waves_per_simd", model.waves_per_simd},
      {"max_slots_scratch_cu", 32},
      {"lds_size_in_kb", model.lds_bytes >> 10},
      {"wave_front_size", model.native_lanes()},
      {"gfx_target_version", model.version},
      {"vendor_id", 0x1002},
      {"device_id", model.device_id},
      {"location_id", (index + 1) << 8},
      {"domain", 0},
      {"unique_id", 0x7472616e736f6d00 + index},
      {"drm_render_minor", kFirstRenderMinor + index},
      {"capability", kWideDoorbells},
      {"fw_version", 2000},
      {"max_engine_clk_fcompute", 1000},
      // ROCr divides by this. The driver refuses SDMA queues, so copies run as kernels.
      {"num_sdma_engines", 2},
      {"num_sdma_queues_per_engine", 2},
      {"num_cp_queues", 24},
      {"num_gws", 64},
      {"num_xcc", 1},
  });
}

void add_caches(TopologyFiles& files, size_t index) {
  constexpr u64 kGpuDataCache = 9;
  for (const u64 level : {1, 2}) {
    files[text("nodes/{}/caches/{}/properties", index + 1, level - 1)] =
        properties({{"processor_id_low", 0x80001000 + 0x1000 * index},
                    {"level", level},
                    {"size", level == 1 ? 32 : 4096},
                    {"cache_line_size", 128},
                    {"type", kGpuDataCache}});
  }
}

}  // namespace

TopologyFiles topology_files(const std::vector<const GpuModel*>& gpus) {
  TopologyFiles files{
      {"generation_id", "1\n"},
      {"system_properties", properties({{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}})}};
  const size_t nodes = gpus.size() + 1;
  const u64 cores = sysconf(_SC_NPROCESSORS_ONLN);
  add_node(
      files, 0, nodes, 0, kSystemHeap, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
      properties(
          {{"cpu_cores_count", cores}, {"simd_count", 0}, {"caches_count", 0}, {"cpu_core_id_base", 0}}));
  for (size_t index = 0; index < gpus.size(); ++index) {
    // Instinct cards always have a large BAR; Radeons need not.
    const HeapType heap = gpus[index]->has(kLargeBar) ? kVisibleVram : kPrivateVram;
    add_node(files, index + 1, nodes, Gpu::kFirstId + index, heap, kVramBytes,
             gpu_properties(*gpus[index], index));
    add_caches(files, index);
  }
  return files;
}

}  // namespace transom::emulator
