#include "core/device/platform.h"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/device/kernel_driver.h"
#include "core/device/rocr_versions.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/host.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/recording.h"
#include "support/settings.h"
#include "support/text.h"
#include "transom/emulator.h"

namespace transom::core {
namespace {

constexpr const char* kRocrName = "libhsa-runtime64.so.1";
constexpr const char* kDefaultEmulatedGpu = "gfx1100";

struct Started : Platform {};

// The emulator never preempts a wave, which is where the defects lie.
bool is_spared(const Platform& platform, const RocrRequirement& needs) {
  return needs.defect != nullptr && !platform.emulated_gpus.empty();
}

// Real GPUs get the system's, which matches their kernel driver, and emulated ones get ours; but either gives
// way to one that is new enough for more of the GPUs.
std::filesystem::path choose_rocr(const Platform& platform, const std::filesystem::path& own) {
  if (const auto chosen = setting("TRANSOM_ROCR")) return *chosen;
  const std::filesystem::path rocm = environment("ROCM_PATH").value_or("/opt/rocm");
  std::vector<std::filesystem::path> candidates;
  for (const std::filesystem::path& folder :
       {rocm / "lib", {"/usr/lib/x86_64-linux-gnu"}, {"/usr/lib64"}, {"/usr/lib"}}) {
    if (rocr_may_serve(folder / kRocrName, "")) candidates.push_back(folder / kRocrName);
  }
  candidates.insert(platform.emulated_gpus.empty() ? candidates.end() : candidates.begin(), own);
  return std::ranges::max(candidates, {}, [&](const std::filesystem::path& rocr) {
    return std::ranges::count_if(platform.isas, [&](const std::string& isa) {
      return is_spared(platform, rocr_requirement(isa)) || rocr_may_serve(rocr, isa);
    });
  });
}

std::string too_old_for(const RocrRequirement& needs) {
  return text(
      "{} needs the ROCr of ROCm {} or later, and {} is older{}; install that, or name it in "
      "TRANSOM_ROCR",
      needs.isa, needs.release, immortal<Started>().rocr.string(),
      needs.defect != nullptr ? text(" and {}", needs.defect) : "");
}

// ROCr says nothing of a GPU that it does not know.
void report_unlisted_gpus(const Platform& platform) {
  const auto& listed = hsa::system().gpus;
  if (listed.size() >= platform.isas.size()) return;
  for (const std::string& isa : platform.isas) {
    if (rocr_may_serve(platform.rocr, isa) || std::ranges::count(listed, isa, &hsa::Gpu::isa) != 0) continue;
    const std::string cause = too_old_for(rocr_requirement(isa));
    if (listed.empty() || !platform.emulated_gpus.empty()) fail(CUDA_ERROR_NO_DEVICE, cause);
    log::once(log::Level::kWarning, cause);
  }
}

void* load_library(const std::filesystem::path& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  fail(CUDA_ERROR_NO_DEVICE, text("cannot load {}: {}", path.filename().string(), dlerror()));
}

void install_emulator(void* rocr, const std::string& gpus) {
  void* emulator = load_library(library_directory() / "libtransom-emulator.so");
  auto* install =
      reinterpret_cast<decltype(&transom_emulator_install)>(dlsym(emulator, "transom_emulator_install"));
  require(install != nullptr, "the emulator's library is damaged", CUDA_ERROR_NO_DEVICE);
  if (const char* cause = install(rocr, gpus.c_str())) fail(CUDA_ERROR_NO_DEVICE, cause);
}

}  // namespace

Platform choose_platform() {
  Platform platform;
  const auto wanted = setting("TRANSOM_EMULATE");
  if (wanted && *wanted != "never") {
    platform.emulated_gpus = *wanted;
  } else {
    const KernelDriver driver = look_at_kernel_driver();
    platform.isas = driver.isas;
    platform.why_no_real_gpu = driver.why_no_gpu;
    platform.why_gpu_is_closed = driver.why_closed;
    if (!platform.why_no_real_gpu.empty() && !wanted) platform.emulated_gpus = kDefaultEmulatedGpu;
  }
  if (!platform.emulated_gpus.empty()) platform.isas = split(platform.emulated_gpus, ',');
  const std::filesystem::path own = library_directory() / "rocr" / kRocrName;
  platform.rocr = choose_rocr(platform, own);
  platform.is_own_rocr = platform.rocr == own;
  return platform;
}

void start_platform(const Platform& platform, hsa::FaultHandler on_fault) {
  if (!platform.why_gpu_is_closed.empty()) {
    fail(CUDA_ERROR_NO_DEVICE,
         text("this machine has an AMD GPU, but {}. To emulate one instead, set TRANSOM_EMULATE={}",
              platform.why_gpu_is_closed, kDefaultEmulatedGpu));
  }
  if (!platform.why_no_real_gpu.empty()) {
    if (platform.emulated_gpus.empty()) {
      fail(CUDA_ERROR_NO_DEVICE,
           text("no AMD GPU ({}), and emulation is turned off", platform.why_no_real_gpu));
    }
    log::warning(text("no AMD GPU ({}); emulating {}", platform.why_no_real_gpu, platform.emulated_gpus));
  }
  void* rocr = load_library(platform.rocr);
  if (!platform.emulated_gpus.empty()) {
    install_emulator(rocr, platform.emulated_gpus);
  } else {
    for (const char* variable : {"TRANSOM_STATS", "TRANSOM_MEMCHECK", "TRANSOM_TIMEOUT"}) {
      if (environment(variable))
        log::warning(text("{} works only on an emulated GPU; add --emulate", variable));
    }
  }
  immortal<Started>() = {platform};
  recording::note_platform(!platform.emulated_gpus.empty());
  hsa::start(rocr, on_fault);
  report_unlisted_gpus(platform);
}

std::optional<std::string> rocr_defect(const hsa::Gpu& gpu) {
  const RocrRequirement& needs = rocr_requirement(gpu.isa);
  if (hsa::system().extension_minor >= needs.extension_minor || is_spared(immortal<Started>(), needs))
    return std::nullopt;
  return too_old_for(needs);
}

std::optional<unsigned> requested_capability() {
  static const auto capability = version_setting("TRANSOM_COMPUTE_CAPABILITY");
  return capability;
}

int driver_version() {
  static const int tenths = static_cast<int>(version_setting("TRANSOM_DRIVER_VERSION").value());
  return tenths / 10 * 1000 + tenths % 10 * 10;
}

std::string name_of(const hsa::Gpu& gpu) { return gpu.product.empty() ? "AMD " + gpu.isa : gpu.product; }

// The same in every process, whichever GPUs it sees.
CUuuid uuid_of(const hsa::Gpu& gpu) {
  const struct {
    uint32_t location, chip;
    uint64_t serial;
  } identity{
      __builtin_bswap32(gpu.pci_domain << 16 | gpu.pci_location),
      __builtin_bswap32(0x1002U << 16 | gpu.chip_id),
      __builtin_bswap64(std::strtoull(gpu.unique_id.c_str() + gpu.unique_id.find('-') + 1, nullptr, 16))};
  return std::bit_cast<CUuuid>(identity);
}

std::string uuid_text(const CUuuid& uuid) {
  std::string result = "GPU";
  for (int index = 0; const unsigned char byte : uuid.bytes) {
    if (index == 0 || (index >= 4 && index <= 10 && index % 2 == 0)) result += '-';
    result += text("{:02x}", byte);
    ++index;
  }
  return result;
}

const SpecialisationSettings& specialisation_settings() {
  static const SpecialisationSettings settings = [] {
    SpecialisationSettings read{.hot_launches = count_setting("TRANSOM_SPECIALISE_AFTER").value()};
    const auto mode = setting("TRANSOM_SPECIALISE");
    if (mode != "background") read.mode = mode == "wait" ? Specialise::kWait : Specialise::kOff;
    return read;
  }();
  return settings;
}

}  // namespace transom::core
