#include "core/device/capability.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "core/device/platform.h"
#include "image/capability.h"
#include "image/elf.h"
#include "support/api_error.h"
#include "support/log.h"
#include "support/mapping.h"
#include "support/text.h"

namespace transom::core {
namespace {

using image::kCapabilities;

// One word, so that it needs no lock, which a fork could leave held.
struct Capability {
  uint16_t value = kCapabilities[0];
  uint16_t is_fixed = 0;
};
constinit std::atomic<Capability> chosen_capability;

// Returns the capability, which is less than `wanted` if it was fixed before.
unsigned raise_capability(unsigned wanted, bool fixes) {
  if (const auto requested = requested_capability()) return *requested;
  Capability now = chosen_capability;
  while (now.is_fixed == 0) {
    const Capability next{std::max<uint16_t>(now.value, wanted), static_cast<uint16_t>(fixes)};
    if (chosen_capability.compare_exchange_weak(now, next)) return next.value;
  }
  return now.value;
}

bool is_capability_fixed() { return requested_capability() || chosen_capability.load().is_fixed != 0; }

// Unlike the loader's list, the kernel's has whole paths, and can be read while another thread is in dlopen.
std::set<std::string> files_with_code() {
  std::set<std::string> files;
  for (const std::string& line : split(read_file("/proc/self/maps"), '\n')) {
    const size_t path = line.find('/');
    if (path != std::string::npos && line.find(" r-x") < path) files.insert(line.substr(path));
  }
  return files;
}

// A library counts from when it is mapped: a static cudart shows us its modules only after it has asked.
unsigned capability_for_mapped_files() {
  unsigned capability = kCapabilities[0];
  for (const std::string& path : files_with_code()) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    try {
      const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      const Mapping mapping(file.get(), status.st_size);
      if (!image::is_elf(mapping.bytes())) continue;
      const unsigned needed = image::capability_for_file(mapping.bytes());
      if (needed > kCapabilities[0])
        log::info(text("{} needs compute capability {}", path, image::capability_text(needed)));
      capability = std::max(capability, needed);
    } catch (const std::runtime_error& error) {
      log::debug(text("cannot look for device code in {}: {}", path, error.what()));
    }
  }
  return capability;
}

}  // namespace

unsigned compute_capability() {
  return raise_capability(is_capability_fixed() ? 0 : capability_for_mapped_files(), true);
}

void expect_module(const image::Image& image) {
  if (!is_capability_fixed()) raise_capability(image::capability_for_image(image), false);
}

std::vector<image::Ptx> choose_ptx(const image::Image& image) {
  expect_module(image);
  // Where the capability decides the choice, the program must later be told the same one.
  return image::choose_ptx(image,
                           image::has_several_targets(image) ? compute_capability() : kCapabilities[0]);
}

void admit_target(const image::Image& image, unsigned target) {
  const unsigned capability = raise_capability(image::capability_for_target(target), false);
  if (target <= capability) return;
  fail(
      std::ranges::all_of(image.parts, image::is_ptx_text) ? CUDA_ERROR_INVALID_PTX
                                                           : CUDA_ERROR_NO_BINARY_FOR_GPU,
      text(
          "the module's PTX is for compute_{}, and the GPU {} compute capability {}; run the program with {}",
          target, requested_capability() ? "is set to report" : "has already reported",
          image::capability_text(capability), image::capability_flag(target)));
}

SharedMemoryLimits shared_memory_limits() {
  // From the Programming Guide's table, in KiB. A row holds until the next one's capability.
  constexpr std::pair<unsigned, SharedMemoryLimits> kLimits[] = {
      {0, {48, 48, 0}},    {50, {48, 64, 0}},  {52, {48, 96, 0}},   {53, {48, 64, 0}},   {61, {48, 96, 0}},
      {62, {48, 64, 0}},   {70, {96, 96, 0}},  {75, {64, 64, 0}},   {80, {163, 164, 1}}, {86, {99, 100, 1}},
      {87, {163, 164, 1}}, {88, {99, 100, 1}}, {90, {227, 228, 1}}, {120, {99, 100, 1}}};
  // All that Transom would choose have the same limits, so this need not fix one.
  const auto* next = std::ranges::upper_bound(kLimits, requested_capability().value_or(kCapabilities[0]), {},
                                              [](const auto& row) { return row.first; });
  const auto [block, multiprocessor, reserved] = next[-1].second;
  return {block << 10, multiprocessor << 10, reserved << 10};
}

}  // namespace transom::core
