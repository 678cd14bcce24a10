#include "core/platform.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <charconv>
#include <cstring>

#include "ptx-jit/client/translator.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/files.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"
#include "transom/emulator.h"

namespace transom::core {
namespace {

constexpr const char* kRocrName = "libhsa-runtime64.so.1";
constexpr const char* kDefaultEmulatedGpu = "gfx1100";

// The driver can be loaded with no GPU behind it; then each node has a gpu_id of 0.
bool kernel_driver_has_gpu() {
  std::error_code error;
  for (const auto& node : std::filesystem::directory_iterator("/sys/class/kfd/kfd/topology/nodes", error)) {
    const FileDescriptor id(open((node.path() / "gpu_id").c_str(), O_RDONLY | O_CLOEXEC));
    char digit = '0';
    if (id && read(id.get(), &digit, 1) == 1 && digit != '0') return true;
  }
  return false;
}

std::string why_no_real_gpu() {
  if (access("/dev/kfd", F_OK) != 0) return "there is no /dev/kfd";
  if (access("/dev/kfd", R_OK | W_OK) != 0) return "no permission for /dev/kfd; join the group that owns it";
  return kernel_driver_has_gpu() ? "" : "the amdgpu driver has found no GPU";
}

// ROCm 6.0 brought libhsa-runtime64.so.1.12.
bool is_rocm_6_or_later(const std::filesystem::path& rocr) {
  std::error_code error;
  const auto parts = split(std::filesystem::canonical(rocr, error).filename().string(), '.');
  return !error && (parts.size() < 4 || std::strtol(parts[3].c_str(), nullptr, 10) >= 12);
}

std::optional<std::filesystem::path> system_rocr() {
  const std::filesystem::path rocm = setting("ROCM_PATH").value_or("/opt/rocm");
  for (const std::filesystem::path& folder :
       {rocm / "lib", {"/usr/lib/x86_64-linux-gnu"}, {"/usr/lib64"}, {"/usr/lib"}}) {
    if (is_rocm_6_or_later(folder / kRocrName)) return folder / kRocrName;
  }
  return std::nullopt;
}

void* load_library(const std::filesystem::path& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  const std::string_view cause = dlerror();
  const bool is_old_libstdcxx = cause.find("CXX") != std::string_view::npos;
  fail(CUDA_ERROR_NO_DEVICE,
       text("cannot load {}: {}{}", path.filename().string(), cause,
            is_old_libstdcxx ? "; use `transom run` or `transom env`, which preload a newer libstdc++" : ""));
}

void install_emulator(void* rocr, const std::string& gpus) {
  void* emulator = load_library(library_directory() / "libtransom-emulator.so");
  auto* install =
      reinterpret_cast<decltype(&transom_emulator_install)>(dlsym(emulator, "transom_emulator_install"));
  require(install != nullptr, "the emulator's library is damaged", CUDA_ERROR_NO_DEVICE);
  if (const char* cause = install(rocr, gpus.c_str())) fail(CUDA_ERROR_NO_DEVICE, cause);
}

// A variable of the form X.Y, in tenths.
unsigned version_setting(const char* variable, const char* usual) {
  const std::string wanted = setting(variable).value_or(usual);
  char* rest = nullptr;
  const unsigned long major = std::strtoul(wanted.c_str(), &rest, 10);
  if (major < 1 || major > 99 || std::strlen(rest) != 2 || rest[0] != '.' || std::isdigit(rest[1]) == 0)
    fail(kInvalidValue, text("{} is '{}'; it takes a value such as {}", variable, wanted, usual));
  return static_cast<unsigned>(major * 10 + (rest[1] - '0'));
}

}  // namespace

Platform choose_platform() {
  Platform platform{library_directory() / "rocm" / kRocrName, true};
  const auto wanted = setting("TRANSOM_EMULATE");
  if (wanted && *wanted != "never") {
    platform.emulated_gpus = *wanted;
    return platform;
  }
  platform.why_no_real_gpu = why_no_real_gpu();
  if (!platform.why_no_real_gpu.empty()) {
    if (!wanted) platform.emulated_gpus = kDefaultEmulatedGpu;
  } else if (const auto installed = system_rocr()) {
    platform.rocr = *installed;
    platform.is_own_rocr = false;
  }
  return platform;
}

void start_platform(const Platform& platform, hsa::FaultHandler on_fault) {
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
      if (setting(variable)) log::warning(text("{} works only on an emulated GPU; add --emulate", variable));
    }
  }
  hsa::start(rocr, on_fault);
}

std::optional<std::string> why_unusable(const hsa::Gpu& gpu) {
  if (jit::find_gpu(gpu.isa) != nullptr) return std::nullopt;
  return text("Transom cannot generate code for {}", gpu.isa);
}

std::optional<unsigned> requested_capability() {
  constexpr const char* kVariable = "TRANSOM_COMPUTE_CAPABILITY";
  static const auto capability =
      setting(kVariable) ? std::optional(version_setting(kVariable, "8.9")) : std::nullopt;
  return capability;
}

int driver_version() {
  static const int tenths = static_cast<int>(version_setting("TRANSOM_DRIVER_VERSION", "13.0"));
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
    SpecialisationSettings read;
    const std::string mode = setting("TRANSOM_SPECIALISE").value_or("background");
    if (mode == "off" || mode == "0") {
      read.mode = Specialise::kOff;
    } else if (mode == "wait") {
      read.mode = Specialise::kWait;
    } else if (mode != "background" && mode != "on" && mode != "1") {
      fail(kInvalidValue, text("TRANSOM_SPECIALISE is '{}', and must be background, wait or off", mode));
    }
    if (const auto count = setting("TRANSOM_SPECIALISE_AFTER")) {
      const char* end = count->data() + count->size();
      const auto [stop, error] = std::from_chars(count->data(), end, read.hot_launches);
      if (stop != end || error != std::errc())
        fail(kInvalidValue,
             text("TRANSOM_SPECIALISE_AFTER is '{}', and must be a number of launches", *count));
    }
    return read;
  }();
  return settings;
}

}  // namespace transom::core
