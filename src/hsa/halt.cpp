#include "hsa/halt.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/lifetime.h"
#include "support/threads.h"

namespace transom::hsa {
namespace {

struct Halted {
  std::mutex mutex;
  std::set<uint64_t> agents;
};

}  // namespace

bool is_halted(hsa_agent_t gpu) {
  auto& halted = immortal<Halted>();
  const std::lock_guard lock(halted.mutex);
  return halted.agents.contains(gpu.handle);
}

void set_halted(hsa_agent_t gpu, bool halted) {
  auto& [mutex, agents] = immortal<Halted>();
  const std::lock_guard lock(mutex);
  if (halted) {
    agents.insert(gpu.handle);
  } else {
    agents.erase(gpu.handle);
  }
}

void run_unless_halted(const std::vector<hsa_agent_t>& agents, std::function<void()> call) {
  const auto check = [&] {
    if (std::ranges::any_of(agents, is_halted)) fail(CUDA_ERROR_ILLEGAL_ADDRESS);
  };
  check();
  CallThread("transom-rocr").run(std::move(call), check);
}

}  // namespace transom::hsa
