#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "hsa.h"
#include "support/files.h"
#include "support/settings.h"

namespace emulator_test {
namespace {

u32 peek(u32& word) { return std::atomic_ref(word); }

void check_that_a_new_queue_works(int device = 0) {
  u32* out = host_words(64);
  TestQueue queue(device);
  await_zero(queue.dispatch("store_value", out, 100));
  CHECK(out[63] == 163);
}

TEST_CASE("ROCr finds five GPUs that say they are emulated", "[hsa]") {
  REQUIRE(hsa_system().gpus.size() == 5);
  for (size_t index = 0; index < 5; ++index) {
    char name[64] = {};
    REQUIRE_HSA(hsa_agent_get_info(hsa_system().gpus[index].handle,
                                   hsa_agent_info_t(HSA_AMD_AGENT_INFO_PRODUCT_NAME), name));
    CHECK(name == "AMD " + std::string(kTargets[index].name) + " (emulated)");
  }
}

TEST_CASE("a memory fault halts its GPU, and only the first is reported", "[hsa]") {
  std::vector<u32> unmapped(4096);
  TestQueue bystander;
  u32* counter = host_words(1);
  for (int fault = 0; fault < 2; ++fault) {
    hsa_system().fault_address = 0;
    const hsa_kernel_dispatch_packet_t probe = bystander.packet_for("increment", counter, 1);
    {
      TestQueue queue;
      const hsa_signal_t done = queue.dispatch("store_value", unmapped.data(), 1);
      // The bystander runs until the fault, and not after.
      CHECK(eventually([&] {
        hsa_signal_store_relaxed(probe.completion_signal, 1);
        constexpr u64 kSecond = 1'000'000'000;
        return hsa_signal_wait_scacquire(bystander.submit(probe), HSA_SIGNAL_CONDITION_EQ, 0, kSecond,
                                         HSA_WAIT_STATE_BLOCKED) != 0;
      }));
      check_that_a_new_queue_works(1);
      CHECK(hsa_system().fault_address / 4096 ==
            (fault == 0 ? reinterpret_cast<u64>(unmapped.data()) / 4096 : 0));
      CHECK(queue.error() == HSA_STATUS_SUCCESS);
      CHECK(hsa_signal_load_relaxed(done) == 1);
    }
    await_zero(probe.completion_signal);
  }
  CHECK(unmapped[0] == 0);
}

TEST_CASE("scalar registers limit how many waves are resident on gfx9", "[hsa]") {
  // Four processors with four SIMDs, whose 800 scalar registers hold seven waves of 112.
  const auto [kernel, waves] =
      GENERATE(std::pair{"await_value", 128U}, std::pair{"await_value_with_all_scalars", 112U});
  u32* flags = host_words(2);
  TestQueue queue(1);
  const hsa_signal_t done = queue.dispatch(kernel, flags, 1, 200);
  CHECK(eventually([&] { return peek(flags[1]) >= waves; }));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  CHECK(peek(flags[1]) == waves);
  std::atomic_ref(flags[0]).store(1);
  await_zero(done);
}

TEST_CASE("a link from the host is listed only for a GPU with a large BAR", "[hsa]") {
  const auto [device, hops] = GENERATE(std::pair{0, 0U}, std::pair{1, 1U});
  hsa_amd_memory_pool_access_t access{};
  REQUIRE_HSA(hsa_amd_agent_memory_pool_get_info(hsa_system().host.handle, hsa_system().gpus[device].pool,
                                                 HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
  CHECK((access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED) == (hops != 0));
}

TEST_CASE("a trap, an unknown instruction and a missing wait are queue errors", "[hsa]") {
  const int device = GENERATE(0, 2);
  const std::string kernel = GENERATE("trap", "unknown_instruction", "missing_wait");
  if (kernel == "missing_wait" && !transom::setting("TRANSOM_EMULATOR_CHECKS")) SKIP("the checks are off");
  TestQueue queue(device);
  queue.dispatch(kernel, host_words(64), 0);
  CHECK(eventually([&] { return queue.error() != HSA_STATUS_SUCCESS; }));
  CHECK(queue.error() ==
        (kernel == "trap" ? HSA_STATUS_ERROR_EXCEPTION : hsa_status_t(HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION)));
  check_that_a_new_queue_works(device);
}

TEST_CASE("a dispatch beyond the limits is refused", "[hsa]") {
  TestQueue queue;
  hsa_kernel_dispatch_packet_t packet = queue.packet_for("store_value", host_words(64), 0);
  packet.group_segment_size = 65537;
  queue.submit(packet);
  CHECK(eventually([&] { return queue.error() == HSA_STATUS_ERROR_INVALID_ALLOCATION; }));
}

TEST_CASE("LDS limits how many workgroups are resident, and destroying the queue aborts them", "[hsa]") {
  u32* flags = host_words(2);
  {
    TestQueue queue;
    hsa_kernel_dispatch_packet_t packet = queue.packet_for("await_value", flags, 1, 100);
    packet.group_segment_size = 40 << 10;
    queue.submit(packet);
    // Four processors, each with 128 KiB.
    CHECK(eventually([&] { return peek(flags[1]) >= 12; }));
    check_that_a_new_queue_works();
  }
  CHECK(flags[1] == 12);
  check_that_a_new_queue_works();
}

TEST_CASE("a spinning kernel sees stores from the host and from another queue", "[hsa]") {
  u32* flags = host_words(2);
  TestQueue waiting;
  TestQueue other;
  const hsa_signal_t first = waiting.dispatch("await_value", flags, 1);
  const hsa_signal_t second = waiting.dispatch("await_value", flags, 65);
  CHECK(eventually([&] { return peek(flags[1]) == 1; }));
  std::atomic_ref(flags[0]).store(1);
  await_zero(first);
  other.dispatch("increment", flags, 1);
  await_zero(second);
}

TEST_CASE("a barrier packet holds the queue, and every packet gets timestamps", "[hsa]") {
  TestQueue queue;
  REQUIRE_HSA(hsa_amd_profiling_set_profiler_enabled(queue.get(), 1));
  const hsa_signal_t gate = make_signal();
  const hsa_barrier_and_packet_t barrier{
      .header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = {{}, gate}, .completion_signal = make_signal()};
  u32* counter = host_words(1);
  queue.submit(std::bit_cast<hsa_kernel_dispatch_packet_t>(barrier));
  const hsa_signal_t done = queue.dispatch("increment", counter, 1);
  check_that_a_new_queue_works();
  CHECK(peek(*counter) == 0);
  hsa_signal_store_screlease(gate, 0);
  await_zero(done);
  CHECK(*counter == 64);
  hsa_amd_profiling_dispatch_time_t opened{};
  hsa_amd_profiling_dispatch_time_t ran{};
  REQUIRE_HSA(
      hsa_amd_profiling_get_dispatch_time(hsa_system().gpus[0].handle, barrier.completion_signal, &opened));
  REQUIRE_HSA(hsa_amd_profiling_get_dispatch_time(hsa_system().gpus[0].handle, done, &ran));
  CHECK(opened.end != 0);
  CHECK(ran.end > opened.end);
  CHECK(ran.end > ran.start);
}

TEST_CASE("many launches pass through a cooperative queue and one with a priority", "[hsa]") {
  const bool cooperative = GENERATE(false, true);
  TestQueue queue(0, cooperative ? HSA_QUEUE_TYPE_COOPERATIVE : HSA_QUEUE_TYPE_MULTI);
  if (!cooperative) REQUIRE_HSA(hsa_amd_queue_set_priority(queue.get(), HSA_AMD_QUEUE_PRIORITY_HIGH));
  u32* counter = host_words(1);
  const hsa_kernel_dispatch_packet_t packet = queue.packet_for("increment", counter, 1);
  hsa_signal_store_relaxed(packet.completion_signal, 5000);
  for (int launch = 0; launch < 5000; ++launch) queue.submit(packet);
  await_zero(packet.completion_signal);
  CHECK(*counter == 5000 * 64);
}

TEST_CASE("scratch that is lent for one dispatch is asked for again", "[hsa]") {
  TestQueue queue(GENERATE(0, 2));
  u32* out = host_words(640);
  for (const u32 index : {3, 9000, 4}) {
    out[639] = 0;
    await_zero(queue.dispatch("large_frame", out, index, 10));
    CHECK(out[639] == 640);
  }
}

TEST_CASE("float atomics do nothing on gfx90a's fine-grained memory", "[hsa]") {
  const int device = GENERATE(1, 2);
  TestQueue queue(device);
  u32* sum = host_words(1);
  await_zero(queue.dispatch("add_float", sum, 2));
  CHECK(std::bit_cast<float>(*sum) == (device == 2 ? 0 : 128));
}

TEST_CASE("launch twice, and exit while a kernel runs", "[.child]") {
  auto& queue = *new TestQueue;
  u32* flags = host_words(2);
  await_zero(queue.dispatch("increment", flags, 0, 1));
  await_zero(queue.dispatch("increment", flags, 0, 2));
  queue.dispatch("await_value", flags, 1, 8);
  CHECK(eventually([&] { return peek(flags[1]) == 8; }));
}

TEST_CASE("processes exit cleanly, and add their statistics to one file", "[hsa]") {
  const auto path = std::filesystem::temp_directory_path() / ("transom-stats-" + std::to_string(getpid()));
  std::vector<nlohmann::json> rows;
  for (int run = 0; run < 2; ++run) {
    CHECK(run_in_child("launch twice*", {"TRANSOM_STATS=" + path.string()}) == 0);
    const auto statistics = nlohmann::json::parse(transom::read_file(path));
    CHECK(statistics["version"].get<int>() == 1);
    CHECK(statistics["runtime_kernels"][0]["name"].get<std::string>() == "rocr_builtin");
    REQUIRE(statistics["kernels"].size() == 1);
    rows.push_back(statistics["kernels"][0]);
  }
  std::filesystem::remove(path);
  CHECK(rows[0]["name"].get<std::string>() == "increment");
  CHECK(rows[1]["launches"].get<int>() == 4);
  // Three workgroups of two waves, each with one atomic operation.
  CHECK(rows[0]["global_memory"].get<int>() == 6);
  CHECK(rows[1]["wave_instructions"].get<int>() == 2 * rows[0]["wave_instructions"].get<int>());
}

}  // namespace
}  // namespace emulator_test
