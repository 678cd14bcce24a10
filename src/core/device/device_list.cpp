#include "core/device/device_list.h"

#include <charconv>

#include "core/device/gpu_list.h"
#include "support/api_error.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {
namespace {

using Devices = std::vector<std::unique_ptr<Device>>;

// As CUDA does, keeps the entries of CUDA_VISIBLE_DEVICES that come before the first invalid one.
std::vector<const hsa::Gpu*> visible_among(const std::vector<const hsa::Gpu*>& gpus) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return gpus;
  std::vector<const hsa::Gpu*> visible;
  for (std::string entry : split(list, ',')) {
    std::erase(entry, ' ');
    std::vector<const hsa::Gpu*> named;
    size_t index = 0;
    if (entry.starts_with("GPU-")) {
      std::ranges::copy_if(gpus, std::back_inserter(named),
                           [&](const hsa::Gpu* gpu) { return uuid_text(uuid_of(*gpu)).starts_with(entry); });
    } else if (std::from_chars(entry.data(), entry.data() + entry.size(), index).ec == std::errc() &&
               index < gpus.size()) {
      named.push_back(gpus[index]);
    }
    if (named.size() != 1) break;
    require(std::ranges::count(visible, named[0]) == 0, "CUDA_VISIBLE_DEVICES names a GPU twice",
            CUDA_ERROR_INVALID_DEVICE);
    visible.push_back(named[0]);
  }
  require(!visible.empty(), "CUDA_VISIBLE_DEVICES hides every GPU", CUDA_ERROR_NO_DEVICE);
  return visible;
}

std::vector<const hsa::Gpu*> usable_gpus() {
  std::vector<const hsa::Gpu*> usable;
  std::vector<std::string> refusals;
  for (const hsa::Gpu* gpu : in_device_order(hsa::system().gpus)) {
    if (const auto cause = why_unusable(*gpu)) {
      refusals.push_back(text("cannot use {}: {}", name_of(*gpu), *cause));
    } else {
      usable.push_back(gpu);
    }
  }
  if (usable.empty())
    fail(CUDA_ERROR_NO_DEVICE, refusals.empty() ? "ROCr has found no GPU" : join(refusals, "; "));
  for (const std::string& refusal : refusals) log::warning(refusal);
  return usable;
}

}  // namespace

void find_devices() {
  auto& found = immortal<Devices>();
  for (const hsa::Gpu* gpu : visible_among(usable_gpus()))
    found.push_back(std::make_unique<Device>(found.size(), *gpu));
}

const Devices& devices() { return immortal<Devices>(); }

Device& device_at(int ordinal) {
  if (ordinal < 0 || ordinal >= std::ssize(devices())) {
    fail(CUDA_ERROR_INVALID_DEVICE,
         text("there is no device {}; the last is {}", ordinal, devices().size() - 1));
  }
  return *devices()[ordinal];
}

}  // namespace transom::core
