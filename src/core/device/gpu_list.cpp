#include "core/device/gpu_list.h"

#include <algorithm>

#include "core/device/platform.h"
#include "ptx-jit/client/translator.h"
#include "support/api_error.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::core {

std::optional<std::string> why_unusable(const hsa::Gpu& gpu) {
  if (jit::find_gpu(gpu.isa) == nullptr) return text("Transom cannot generate code for {}", gpu.isa);
  if (auto defect = rocr_defect(gpu)) return defect;
  if (!gpu.has_host_atomics && !is_switched_on("TRANSOM_WITHOUT_PCIE_ATOMICS")) {
    return "its link to the host has no PCIe atomics, so atomics on pinned or managed memory, and kernels' "
           "printf, may go wrong; move it to a slot that is wired to the CPU or, if the program needs none "
           "of "
           "those, set TRANSOM_WITHOUT_PCIE_ATOMICS=1";
  }
  return std::nullopt;
}

std::vector<const hsa::Gpu*> in_device_order(const std::vector<hsa::Gpu>& gpus) {
  const std::string order = environment("CUDA_DEVICE_ORDER").value_or("FASTEST_FIRST");
  if (order != "FASTEST_FIRST" && order != "PCI_BUS_ID") {
    fail(CUDA_ERROR_INVALID_DEVICE,
         text("CUDA_DEVICE_ORDER is '{}', and must be FASTEST_FIRST or PCI_BUS_ID", order));
  }
  std::vector<const hsa::Gpu*> ordered;
  std::ranges::transform(gpus, std::back_inserter(ordered), [](const hsa::Gpu& gpu) { return &gpu; });
  std::ranges::stable_sort(ordered, {},
                           [](const hsa::Gpu* gpu) { return std::pair(gpu->pci_domain, gpu->pci_location); });
  if (order == "PCI_BUS_ID") return ordered;
  // Of two that are otherwise equal, the one with its own memory is the faster.
  std::ranges::stable_sort(ordered, std::greater{}, [](const hsa::Gpu* gpu) {
    return std::pair(uint64_t{gpu->compute_units} * gpu->simds_per_unit * gpu->clock_mhz,
                     !gpu->is_integrated);
  });
  return ordered;
}

}  // namespace transom::core
