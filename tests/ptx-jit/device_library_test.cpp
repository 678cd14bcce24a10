// The device library is plain C++, so here it runs on the host, against the C library and under real threads.
#define __scoped_atomic_load_n(place, order, scope) __atomic_load_n(place, order)
#define __scoped_atomic_store_n(place, value, order, scope) __atomic_store_n(place, value, order)
#define __scoped_atomic_fetch_add(place, value, order, scope) __atomic_fetch_add(place, value, order)
#define __scoped_atomic_fetch_and(place, value, order, scope) __atomic_fetch_and(place, value, order)
#define __scoped_atomic_compare_exchange_n(place, expected, value, weak, success, failure, scope) \
  __atomic_compare_exchange_n(place, expected, value, weak, success, failure)
#define doze(time) std::this_thread::yield()
#define ballot(condition) (condition)

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>
#include <thread>

#include "ptx-jit/client/device_messages.h"
#include "ptx-jit/device/heap.cpp"      // NOLINT(bugprone-suspicious-include)
#include "ptx-jit/device/messages.cpp"  // NOLINT(bugprone-suspicious-include)
#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

struct MessageBuffer {
  abi::Services services{.message_capacity = sizeof ring};
  abi::U64 ring[101] = {};

  // Packs the arguments as nvcc does.
  template <class... Arguments>
  int print(const char* format, Arguments... arguments) {
    alignas(8) char packed[8 * sizeof...(Arguments) + 1] = {};
    [[maybe_unused]] size_t end = 0;
    ((end = (end + 2 * sizeof(Arguments) - 1) / sizeof(Arguments) * sizeof(Arguments),
      std::memcpy(packed + end - sizeof(Arguments), &arguments, sizeof(Arguments))),
     ...);
    return device::print(services, format, packed);
  }

  template <class... Arguments>
  void check_like_host(const char* format, Arguments... arguments) {
    char expected[400];
    std::snprintf(expected, sizeof expected, format, arguments...);
    CHECK(print(format, arguments...) == sizeof...(Arguments));
    CHECK(drain_messages(services).output == expected);
  }
};

TEST_CASE("device printf prints as the C library does", "[device]") {
  MessageBuffer buffer;
  const char unterminated[3] = {'a', 'b', 'c'};
  for (int lap = 0; lap < 10; ++lap) {
    buffer.check_like_host("%d %lld %u%% %#x %c|%5.2f|%-8s|%p\n", -1, -(1LL << 40), ~0U, 255, 'z', 2.345,
                           "ab", static_cast<void*>(&buffer));
    buffer.check_like_host("%*d|%-*.*f|%.*s|%.*f", -5, 1, 9, 3, 1.0 / 3, 2, "abcdef", -1, 0.5);
    buffer.check_like_host("%hd %hhu %zu %lx %+e %G %a %lf", 70000, 300, size_t{1} << 33, ~0UL, 1e10, 1e-10,
                           1.5, 2.0);
    buffer.check_like_host("%s|%s|%.3s|%08o", "", "exactly8", unterminated, 8);
  }
}

TEST_CASE("device printf survives what the C library does not", "[device]") {
  MessageBuffer buffer;
  CHECK(buffer.print(nullptr) == -1);
  buffer.print("%n %y %s %", static_cast<const char*>(nullptr));
  CHECK(drain_messages(buffer.services).output == "%n %y (null) %");
}

TEST_CASE("a message that could never fit is counted as dropped", "[device]") {
  MessageBuffer buffer;
  buffer.print("%s", std::string(sizeof buffer.ring, 'x').c_str());
  CHECK(drain_messages(buffer.services).dropped == 1);
}

TEST_CASE("a failed assertion is worded as in CUDA", "[device]") {
  MessageBuffer buffer;
  device::report_assertion(buffer.services, "x > 0", "a.cu", 12, "void f()", 1, 2, 3, 4, 5, 6);
  CHECK(buffer.services.fault == abi::Fault::kAssertion);
  CHECK(drain_messages(buffer.services).assertions ==
        "a.cu:12: void f(): block: [1,2,3], thread: [4,5,6] Assertion `x > 0` failed.\n");
}

TEST_CASE("every message is printed whole, however small the buffer", "[device]") {
  constexpr int kThreads = 4;
  constexpr int kEach = 3000;
  MessageBuffer buffer;
  std::atomic<int> running = kThreads;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int index = 0; index < kEach; ++index) buffer.print("%d=%d\n", index, index);
      --running;
    });
  }
  size_t accounted = 0;
  for (bool is_last = false; !is_last;) {
    is_last = running == 0;
    const DeviceMessages messages = drain_messages(buffer.services);
    for (const std::string& line : split(messages.output, '\n')) {
      if (line.empty()) continue;
      ++accounted;
      REQUIRE(line == text("{0}={0}", std::stoi(line)));
    }
    std::this_thread::yield();
  }
  CHECK(accounted == kThreads * kEach);
}

TEST_CASE("the device heap never hands out a byte twice, and gets every byte back", "[device]") {
  constexpr size_t kBytes = 1 << 18;
  const abi::Services services{.heap_bytes = kBytes};
  std::vector<abi::U64> heap(kBytes / 8);
  const auto allocate = [&](size_t bytes, size_t alignment = 1) {
    return reinterpret_cast<char*>(device::allocate(services, heap.data(), bytes, alignment));
  };
  const auto release = [&](const char* block) {
    device::release(heap.data(), reinterpret_cast<const abi::U32*>(block));
  };

  std::atomic<int> faults = 0;
  std::vector<std::jthread> threads;
  for (char mark = 1; mark <= 4; ++mark) {
    threads.emplace_back([&, mark] {
      std::mt19937 random(mark);
      std::vector<std::string_view> held(16);
      for (int round = 0; round < 3000; ++round) {
        std::string_view& slot = held[random() % held.size()];
        faults += slot.find_first_not_of(mark) != std::string_view::npos;
        release(slot.data());
        const size_t bytes = random() % 1500;
        const size_t alignment = 16 << random() % 4;
        char* block = allocate(bytes, alignment);
        faults += block == nullptr || reinterpret_cast<uintptr_t>(block) % alignment != 0;
        slot = {block, block != nullptr ? bytes : 0};
        std::fill_n(block, slot.size(), mark);
      }
      for (const std::string_view slot : held) release(slot.data());
    });
  }
  threads.clear();
  CHECK(faults == 0);

  CHECK(allocate(kBytes) == nullptr);
  CHECK(allocate(SIZE_MAX) == nullptr);
  const char* nearly_all = allocate(kBytes * 98 / 100);
  REQUIRE(nearly_all != nullptr);
  CHECK(nearly_all + kBytes * 98 / 100 <= reinterpret_cast<char*>(heap.data()) + kBytes);
  CHECK(allocate(kBytes / 50) == nullptr);
}

}  // namespace
}  // namespace transom::jit::testing
