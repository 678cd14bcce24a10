#include "core/device/rocr_versions.h"

#include <algorithm>

#include "support/text.h"

namespace transom::core {
namespace {

constexpr RocrRequirement kOldest{"", "6.0", 12};
constexpr RocrRequirement kRequirements[] = {
    {"gfx950", "6.4", 15},
    {"gfx1150", "6.1", 13},
    {"gfx1151", "7.2", 18, 15, "gives its waves too little room to be saved in, so kernels hang or crash"},
    {"gfx1152", "6.3", 14},
    {"gfx1153", "6.4", 15},
    {"gfx1200", "6.2", 14},
    {"gfx1201", "6.2", 14},
};

}  // namespace

const RocrRequirement& rocr_requirement(std::string_view isa) {
  const auto* found = std::ranges::find(kRequirements, isa, &RocrRequirement::isa);
  return found != std::end(kRequirements) ? *found : kOldest;
}

bool rocr_may_serve(const std::filesystem::path& rocr, std::string_view isa) {
  std::error_code error;
  const auto parts = split(std::filesystem::canonical(rocr, error).filename().string(), '.');
  return !error && (parts.size() < 4 ||
                    std::strtoul(parts[3].c_str(), nullptr, 10) >= rocr_requirement(isa).library_minor);
}

}  // namespace transom::core
