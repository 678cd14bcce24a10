// After a memory fault, the kernel driver takes all of the process's queues off that GPU, ROCr's own among
// them. ROCr does not know that, and its calls that wait for the GPU then never return.
#pragma once
#include <hsa/hsa.h>

#include <functional>
#include <vector>

namespace transom::hsa {

bool is_halted(hsa_agent_t gpu);
void set_halted(hsa_agent_t gpu, bool halted);

// Makes such a call on another thread, and throws if one of the agents halts first. The call is then
// abandoned, so it must own whatever it uses.
void run_unless_halted(const std::vector<hsa_agent_t>& agents, std::function<void()> call);

}  // namespace transom::hsa
