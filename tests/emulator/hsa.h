// Drives the emulated GPUs through HSA alone, as Transom's core does.
#pragma once
#include <hsa/hsa_ext_amd.h>

#include <atomic>
#include <functional>

#include "hip.h"
#include "values.h"

#define REQUIRE_HSA(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

namespace emulator_test {

struct Agent {
  hsa_agent_t handle{};
  hsa_amd_memory_pool_t pool{};  // The host's is fine-grained; a GPU's is coarse-grained.
};

struct System {
  Agent host;
  std::vector<Agent> gpus;
  std::atomic<u64> fault_address = 0;
};

System& hsa_system();

// Zeroed host memory that every GPU can reach. It is never freed.
u32* host_words(size_t count);
u32* device_words(const Agent& gpu, size_t count);
hsa_signal_t make_signal(hsa_signal_value_t value = 1);
void await_zero(hsa_signal_t signal);
// Gives up after a time that only a hang would take.
bool eventually(const std::function<bool()>& condition);
void copy_words(void* to, const Agent& to_agent, const void* from, const Agent& from_agent, size_t count);

class TestQueue {
 public:
  explicit TestQueue(int device = 0, hsa_queue_type32_t type = HSA_QUEUE_TYPE_MULTI);
  TestQueue(const TestQueue&) = delete;
  TestQueue& operator=(const TestQueue&) = delete;
  ~TestQueue() { hsa_queue_destroy(queue_); }

  hsa_queue_t* get() const { return queue_; }
  hsa_status_t error() const { return error_; }

  // A packet for a kernel of kernels/runtime.hip, in workgroups of 64.
  hsa_kernel_dispatch_packet_t packet_for(const std::string& kernel, void* pointer, u32 number,
                                          u32 groups = 1) const;
  // Both return the completion signal.
  hsa_signal_t submit(const hsa_kernel_dispatch_packet_t& packet);
  hsa_signal_t dispatch(const std::string& kernel, void* pointer, u32 number, u32 groups = 1) {
    return submit(packet_for(kernel, pointer, number, groups));
  }

 private:
  int device_;
  hsa_queue_t* queue_ = nullptr;
  std::atomic<hsa_status_t> error_ = HSA_STATUS_SUCCESS;
};

// Runs a hidden test case in a new process, with these variables set, and returns its exit status.
int run_in_child(const std::string& test, const std::vector<std::string>& variables);

}  // namespace emulator_test
