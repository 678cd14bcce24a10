// Chooses between real and emulated GPUs, and starts ROCr. Nothing else may know which it chose.
#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hsa/system.h"
#include "stubs/cuda_driver.h"

namespace transom::core {

struct Platform {
  std::filesystem::path rocr;
  bool is_own_rocr = false;
  std::vector<std::string> isas;  // Of the GPUs that the kernel driver has, whether ROCr knows them or not.
  std::string emulated_gpus;      // Empty for real hardware.
  std::string why_no_real_gpu;    // Empty unless we looked for one in vain.
  std::string why_gpu_is_closed;  // Empty unless there is one that we may not open.
};

// Decides from TRANSOM_EMULATE and the machine, without loading anything.
Platform choose_platform();
void start_platform(const Platform& platform, hsa::FaultHandler on_fault);

// Why the running ROCr is too old for a GPU that it lists, if it is.
std::optional<std::string> rocr_defect(const hsa::Gpu& gpu);

// The compute capability that the user has chosen, if any: 89 for 8.9.
std::optional<unsigned> requested_capability();
// What we report to applications: 13000 for 13.0.
int driver_version();

std::string name_of(const hsa::Gpu& gpu);
CUuuid uuid_of(const hsa::Gpu& gpu);
std::string uuid_text(const CUuuid& uuid);

enum class Specialise { kOff, kBackground, kWait };

struct SpecialisationSettings {
  Specialise mode = Specialise::kBackground;
  unsigned hot_launches = 0;
};

const SpecialisationSettings& specialisation_settings();

}  // namespace transom::core
