#include <dlfcn.h>

#include <stdexcept>

#include "emulator/engine/workgroup.h"
#include "emulator/kfd/interception.h"
#include "emulator/memcheck.h"
#include "emulator/strictness.h"
#include "support/log.h"
#include "support/text.h"
#include "transom/emulator.h"

namespace transom::emulator {
namespace {

void install(void* rocr, const char* gpus) {
  if (!__builtin_cpu_supports("x86-64-v3")) {
    throw std::runtime_error("the emulated GPU needs a processor with AVX2 and FMA (x86-64-v3)");
  }
  if (rocr == nullptr || dlsym(rocr, "hsa_init") == nullptr)
    throw std::runtime_error("that library is not ROCr");
  std::vector<const GpuModel*> models;
  for (const std::string& name : split(gpus != nullptr ? gpus : "", ',')) {
    if (models.emplace_back(find_gpu_model(name)) == nullptr) {
      throw std::runtime_error(text("cannot emulate '{}'; the choices are {}", name, gpu_model_names()));
    }
  }
  if (models.empty() || models.size() > kMaxGpus) {
    throw std::runtime_error(text("cannot emulate {} GPUs; name from 1 to {}", models.size(), kMaxGpus));
  }
  for (const GpuModel* model : models) timing::processors_of(*model);
  if (timing::runs_samples_only())
    log::warning("TRANSOM_EMULATOR_SAMPLES_ONLY leaves most of each grid unrun, so results are wrong");
  time_limit();
  default_strictness();
  intercept(rocr, models);
}

}  // namespace
}  // namespace transom::emulator

const char* transom_emulator_install(void* rocr, const char* gpus) {
  try {
    transom::emulator::install(rocr, gpus);
    return nullptr;
  } catch (const std::exception& error) {
    thread_local std::string reason;
    return (reason = error.what()).c_str();
  }
}

void transom_emulator_note_allocation(uint64_t address, uint64_t size, bool is_live) {
  transom::emulator::memcheck::note_allocation(address, size, is_live);
}

void transom_emulator_write_statistics() { transom::emulator::write_statistics(); }

bool transom_emulator_has_memory_error() { return transom::emulator::memcheck::has_finding; }

bool transom_emulator_has_timed_out() { return transom::emulator::has_timed_out.exchange(false); }
