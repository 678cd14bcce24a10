#include "hsa.h"

#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <cstring>
#include <map>
#include <thread>

namespace emulator_test {
namespace {

hsa_status_t add_agent(hsa_agent_t handle, void* data) {
  hsa_device_type_t type{};
  hsa_agent_get_info(handle, HSA_AGENT_INFO_DEVICE, &type);
  auto& system = *static_cast<System*>(data);
  Agent& agent = type == HSA_DEVICE_TYPE_GPU ? system.gpus.emplace_back() : system.host;
  agent.handle = handle;
  const auto take_first = [](hsa_amd_memory_pool_t pool, void* first) {
    *static_cast<hsa_amd_memory_pool_t*>(first) = pool;
    return HSA_STATUS_INFO_BREAK;
  };
  hsa_amd_agent_iterate_memory_pools(handle, take_first, &agent.pool);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t note_fault(const hsa_amd_event_t* event, void* data) {
  static_cast<System*>(data)->fault_address = event->memory_fault.virtual_address;
  return HSA_STATUS_SUCCESS;
}

hsa_executable_t executable_for(int device) {
  static std::map<int, hsa_executable_t> executables;
  hsa_executable_t& executable = executables[device];
  if (executable.handle != 0) return executable;
  const std::string code = compile("runtime.hip", kTargets[device]);
  hsa_code_object_reader_t reader{};
  REQUIRE_HSA(hsa_code_object_reader_create_from_memory(code.data(), code.size(), &reader));
  REQUIRE_HSA(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                        &executable));
  REQUIRE_HSA(hsa_executable_load_agent_code_object(executable, hsa_system().gpus[device].handle, reader,
                                                    nullptr, nullptr));
  REQUIRE_HSA(hsa_executable_freeze(executable, nullptr));
  return executable;
}

}  // namespace

System& hsa_system() {
  static System* const system = [] {
    install_emulator();
    auto* made = new System;
    REQUIRE_HSA(hsa_init());
    REQUIRE_HSA(hsa_iterate_agents(add_agent, made));
    REQUIRE_HSA(hsa_amd_register_system_event_handler(note_fault, made));
    return made;
  }();
  return *system;
}

u32* device_words(const Agent& gpu, size_t count) {
  void* memory = nullptr;
  REQUIRE_HSA(hsa_amd_memory_pool_allocate(gpu.pool, count * sizeof(u32), 0, &memory));
  return static_cast<u32*>(memory);
}

u32* host_words(size_t count) {
  u32* words = device_words(hsa_system().host, count);
  const auto gpus =
      tabulate(hsa_system().gpus.size(), [](size_t index) { return hsa_system().gpus[index].handle; });
  REQUIRE_HSA(hsa_amd_agents_allow_access(gpus.size(), gpus.data(), nullptr, words));
  std::fill_n(words, count, 0);
  return words;
}

hsa_signal_t make_signal(hsa_signal_value_t value) {
  hsa_signal_t signal{};
  REQUIRE_HSA(hsa_signal_create(value, 0, nullptr, &signal));
  return signal;
}

void await_zero(hsa_signal_t signal) {
  constexpr u64 kMinute = 60'000'000'000;
  REQUIRE(hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, kMinute, HSA_WAIT_STATE_BLOCKED) ==
          0);
}

bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 30'000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

void copy_words(void* to, const Agent& to_agent, const void* from, const Agent& from_agent, size_t count) {
  const hsa_signal_t done = make_signal();
  REQUIRE_HSA(hsa_amd_memory_async_copy(to, to_agent.handle, from, from_agent.handle, count * sizeof(u32), 0,
                                        nullptr, done));
  await_zero(done);
}

TestQueue::TestQueue(int device, hsa_queue_type32_t type) : device_(device) {
  const auto on_error = [](hsa_status_t status, hsa_queue_t*, void* self) {
    static_cast<TestQueue*>(self)->error_ = status;
  };
  REQUIRE_HSA(hsa_queue_create(hsa_system().gpus[device].handle, 64, type, on_error, this, UINT32_MAX,
                               UINT32_MAX, &queue_));
}

hsa_kernel_dispatch_packet_t TestQueue::packet_for(const std::string& kernel, void* pointer, u32 number,
                                                   u32 groups) const {
  hsa_executable_symbol_t symbol{};
  REQUIRE_HSA(hsa_executable_get_symbol_by_name(executable_for(device_), (kernel + ".kd").c_str(),
                                                &hsa_system().gpus[device_].handle, &symbol));
  u32* arguments = host_words(128);
  std::memcpy(arguments, static_cast<void*>(&pointer), sizeof pointer);
  arguments[2] = number;
  hsa_kernel_dispatch_packet_t packet{};
  packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER;
  packet.setup = packet.workgroup_size_y = packet.workgroup_size_z = packet.grid_size_y = packet.grid_size_z =
      1;
  packet.workgroup_size_x = 64;
  packet.grid_size_x = 64 * groups;
  packet.kernarg_address = arguments;
  packet.completion_signal = make_signal();
  hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object);
  hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
                                 &packet.private_segment_size);
  return packet;
}

hsa_signal_t TestQueue::submit(const hsa_kernel_dispatch_packet_t& packet) {
  const u64 index = hsa_queue_add_write_index_relaxed(queue_, 1);
  while (index - hsa_queue_load_read_index_scacquire(queue_) >= queue_->size) std::this_thread::yield();
  auto& slot = static_cast<hsa_kernel_dispatch_packet_t*>(queue_->base_address)[index % queue_->size];
  std::memcpy(reinterpret_cast<u16*>(&slot) + 1, reinterpret_cast<const u16*>(&packet) + 1,
              sizeof packet - sizeof(u16));
  std::atomic_ref(slot.header) = packet.header;
  hsa_signal_store_screlease(queue_->doorbell_signal, static_cast<i64>(index));
  return packet.completion_signal;
}

int run_in_child(const std::string& test, const std::vector<std::string>& variables) {
  std::vector<const char*> environment =
      tabulate(variables.size(), [&](size_t index) { return variables[index].c_str(); });
  environment.push_back(nullptr);
  const char* arguments[] = {"/proc/self/exe", test.c_str(), nullptr};
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, arguments[0], nullptr, nullptr, const_cast<char**>(arguments),
                      const_cast<char**>(environment.data())) == 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status;
}

}  // namespace emulator_test
