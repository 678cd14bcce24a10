#include "emulator/gpu_model.h"

#include <ctime>

namespace transom::emulator {
namespace {

constexpr GpuModel kModels[] = {
    {"gfx90a", 90010, 141, 0x740f, 8, 512, 8, false, true, false},
    {"gfx942", 90402, 141, 0x74a1, 8, 512, 8, true, true, true},
    {"gfx1030", 100300, 143, 0x73bf, 16, 1024, 16, false, false, true},
    {"gfx1100", 110000, 145, 0x744c, 16, 1536, 24, true, true, true},
    {"gfx1201", 120001, 152, 0x7550, 16, 1536, 24, true, true, true},
};

}  // namespace

const GpuModel* find_gpu_model(std::string_view name) {
  for (const GpuModel& model : kModels) {
    if (name == model.name) return &model;
  }
  return nullptr;
}

std::string gpu_model_names() {
  std::string names;
  for (const GpuModel& model : kModels) names.append(names.empty() ? "" : ", ").append(model.name);
  return names;
}

u64 nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);  // The clock that ROCr takes for the system's.
  return now.tv_sec * u64{1'000'000'000} + now.tv_nsec;
}

}  // namespace transom::emulator
