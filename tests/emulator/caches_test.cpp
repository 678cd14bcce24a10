// The check `stale-reads`: each missing fence is caught, and the narrowest right ones pass.
#include "hsa.h"

namespace emulator_test {
namespace {

constexpr auto kNone = HSA_FENCE_SCOPE_NONE, kAgent = HSA_FENCE_SCOPE_AGENT, kSystem = HSA_FENCE_SCOPE_SYSTEM;
constexpr int kOneDie = 0, kSeveralDies = 1;

class FencedQueue {
 public:
  explicit FencedQueue(int device) : queue_(device) {}

  // Whether the kernel ran to its end.
  bool runs(const char* kernel, u32* words, hsa_fence_scope_t acquire, hsa_fence_scope_t release) {
    hsa_kernel_dispatch_packet_t packet = queue_.packet_for(kernel, words, 64);
    packet.header |= acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                     release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    const hsa_signal_t done = queue_.submit(packet);
    REQUIRE(eventually(
        [&] { return hsa_signal_load_scacquire(done) == 0 || queue_.error() != HSA_STATUS_SUCCESS; }));
    return queue_.error() == HSA_STATUS_SUCCESS;
  }

 private:
  TestQueue queue_;
};

TEST_CASE("stale reads: after another kernel's writes", "[.caches]") {
  const auto [device, release, acquire, is_right] =
      GENERATE(table<int, hsa_fence_scope_t, hsa_fence_scope_t, bool>({
          {kOneDie, kNone, kAgent, true},
          {kOneDie, kSystem, kNone, false},
          {kSeveralDies, kAgent, kAgent, true},
          {kSeveralDies, kNone, kSystem, false},
      }));
  u32* words = host_words(128);
  FencedQueue queue(device);
  REQUIRE(queue.runs("copy_up", words, kSystem, kSystem));
  REQUIRE(queue.runs("store_value", words, kNone, release));
  CHECK(queue.runs("copy_up", words, acquire, kSystem) == is_right);
}

TEST_CASE("stale reads: a store that goes through needs no release", "[.caches]") {
  u32* words = host_words(128);
  FencedQueue queue(kSeveralDies);
  REQUIRE(queue.runs("copy_up", words, kSystem, kSystem));
  REQUIRE(queue.runs("store_through", words, kNone, kNone));
  CHECK(queue.runs("copy_up", words, kAgent, kSystem));
}

TEST_CASE("stale reads: after the host's writes", "[.caches]") {
  const auto acquire = GENERATE(kAgent, kSystem);
  u32* words = host_words(128);
  FencedQueue queue(kOneDie);
  REQUIRE(queue.runs("copy_up", words, kSystem, kSystem));
  words[5] = 1;
  CHECK(queue.runs("copy_up", words, acquire, kSystem) == (acquire == kSystem));
}

TEST_CASE("stale reads: by a copy engine", "[.caches]") {
  const Agent& gpu = hsa_system().gpus[kOneDie];
  u32* words = device_words(gpu, 64);
  FencedQueue queue(kOneDie);
  REQUIRE(queue.runs("store_value", words, kSystem, kSystem));
  copy_words(host_words(64), hsa_system().host, words, gpu, 64);
  CHECK(hsa_system().fault_address == 0);
  REQUIRE(queue.runs("store_value", words, kSystem, kAgent));
  REQUIRE_HSA(hsa_amd_memory_async_copy(host_words(64), hsa_system().host.handle, words, gpu.handle, 256, 0,
                                        nullptr, make_signal()));
  CHECK(eventually([] { return hsa_system().fault_address != 0; }));
}

}  // namespace
}  // namespace emulator_test
