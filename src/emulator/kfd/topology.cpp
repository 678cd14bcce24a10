#include "emulator/kfd/topology.h"

#include <unistd.h>

#include <algorithm>

#include "emulator/engine/gpu.h"
#include "support/settings.h"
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

// The host's NUMA nodes come first, and the GPUs are dealt out among them.
struct Nodes {
  size_t hosts;
  const std::vector<const GpuModel*>& gpus;

  size_t count() const { return hosts + gpus.size(); }
  bool is_gpu(size_t node) const { return node >= hosts; }
  size_t host_of(size_t node) const { return node % hosts; }
  // A GPU's link from the host is listed only if the host can reach all of its memory, and ROCr goes by that.
  bool has_link(size_t from, size_t to) const {
    return from != to && (is_gpu(from) || !is_gpu(to) || gpus[to - hosts]->has(kLargeBar));
  }
};

std::string link_properties(const Nodes& nodes, size_t from, size_t to) {
  constexpr u64 kHyperTransport = 1, kPciExpress = 2;
  constexpr u64 kEnabled = 1, kNoAtomics = 0b1100;
  const bool lacks_atomics = !is_switched_on("TRANSOM_EMULATOR_PCIE_ATOMICS");
  const u64 slots = u64{nodes.is_gpu(from)} + u64{nodes.is_gpu(to)};
  return properties({{"type", slots != 0 ? kPciExpress : kHyperTransport},
                     {"node_from", from},
                     {"node_to", to},
                     {"weight", 20 * slots + (nodes.host_of(from) != nodes.host_of(to) ? 32 : 0)},
                     {"max_bandwidth", 32000},
                     {"flags", kEnabled | (lacks_atomics ? kNoAtomics : 0)}});
}

void add_node(TopologyFiles& files, const Nodes& nodes, size_t node, u64 id, HeapType heap, u64 bytes,
              const std::string& own) {
  const std::string folder = text("nodes/{}/", node);
  size_t links = 0;
  for (size_t other = 0; other < nodes.count(); ++other) {
    if (nodes.has_link(node, other))
      files[text("{}io_links/{}/properties", folder, links++)] = link_properties(nodes, node, other);
  }
  files[folder + "gpu_id"] = text("{}\n", id);
  files[folder + "properties"] =
      properties({{"mem_banks_count", 1}, {"io_links_count", links}, {"p2p_links_count", 0}}) + own;
  files[folder + "mem_banks/0/properties"] = properties(
      {{"heap_type", heap}, {"size_in_bytes", bytes}, {"flags", 0}, {"width", 256}, {"mem_clk_max", 1000}});
}

std::string gpu_properties(const GpuModel& model, size_t index) {
  constexpr u64 kWideDoorbells = 0x2000, kSvm = 1 << 27;
  constexpr u64 kMostScratchSlots = 4095;  // For one shader engine, which is all that we report.
  const u64 processors = timing::processors_of(model);
  const u64 units = processors * model.units_per_processor();
  return properties({
      {"cpu_cores_count", 0},
      {"caches_count", 2},
      {"simd_count", processors * kSimdsPerProcessor},
      {"simd_id_base", 0x80001000 + 0x1000 * index},
      {"simd_per_cu", kSimdsPerProcessor / model.units_per_processor()},
      {"array_count", 1},
      {"simd_arrays_per_engine", 1},
      {"cu_per_simd_array", units},
      {"max_waves_per_simd", model.waves_per_simd},
      {"max_slots_scratch_cu", std::min<u64>(32, kMostScratchSlots / units)},
      {"lds_size_in_kb", model.lds_bytes >> 10},
      {"wave_front_size", model.native_lanes()},
      {"gfx_target_version", model.version},
      {"vendor_id", 0x1002},
      {"device_id", model.device_id},
      {"location_id", (index + 1) << 8},
      {"domain", 0},
      {"unique_id", 0x7472616e736f6d00 + index},
      {"drm_render_minor", kFirstRenderMinor + index},
      {"capability", kWideDoorbells | kSvm},
      {"fw_version", 2000},
      {"max_engine_clk_fcompute", 1000},
      {"num_sdma_engines", 2},
      {"num_sdma_queues_per_engine", 2},
      {"num_cp_queues", queue_slots(model)},
      {"num_gws", 64},
      {"num_xcc", 1},
  });
}

void add_caches(TopologyFiles& files, size_t node, size_t index) {
  constexpr u64 kGpuDataCache = 9;
  for (const u64 level : {1, 2}) {
    files[text("nodes/{}/caches/{}/properties", node, level - 1)] =
        properties({{"processor_id_low", 0x80001000 + 0x1000 * index},
                    {"level", level},
                    {"size", level == 1 ? 32 : 4096},
                    {"cache_line_size", 128},
                    {"type", kGpuDataCache}});
  }
}

}  // namespace

unsigned queue_slots(const GpuModel& model) {
  if (model.encoding == Encoding::kGfx9) return 24;
  return model.encoding == Encoding::kGfx12 ? 4 : 8;
}

TopologyFiles topology_files(const std::vector<const GpuModel*>& gpus) {
  TopologyFiles files{
      {"generation_id", "1\n"},
      {"system_properties", properties({{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}})}};
  const Nodes nodes{std::clamp<size_t>(count_setting("TRANSOM_EMULATOR_NUMA_NODES").value(), 1, kMaxGpus),
                    gpus};
  const u64 cores = std::max<u64>(sysconf(_SC_NPROCESSORS_ONLN) / nodes.hosts, 1);
  for (size_t node = 0; node < nodes.hosts; ++node) {
    add_node(
        files, nodes, node, 0, kSystemHeap, sysconf(_SC_PHYS_PAGES) / nodes.hosts * sysconf(_SC_PAGESIZE),
        properties(
            {{"cpu_cores_count", cores}, {"simd_count", 0}, {"caches_count", 0}, {"cpu_core_id_base", 0}}));
  }
  for (size_t index = 0; index < gpus.size(); ++index) {
    // Instinct cards always have a large BAR; Radeons need not.
    const HeapType heap = gpus[index]->has(kLargeBar) ? kVisibleVram : kPrivateVram;
    add_node(files, nodes, nodes.hosts + index, Gpu::kFirstId + index, heap, kVramBytes,
             gpu_properties(*gpus[index], index));
    add_caches(files, nodes.hosts + index, index);
  }
  return files;
}

}  // namespace transom::emulator
