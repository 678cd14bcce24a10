// Runs random programs on the GPU and on the host. Prints "SEED agrees" for each, until one does not.
#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <random>

#include "support/files.h"
#include "tests/conformance/gpu.h"
#include "tests/random/host_block.h"

namespace transom::testing {
namespace {

constexpr unsigned kBlocks = 2;
constexpr size_t kStackBytes = 64 << 10;

struct Memory {
  std::vector<uint32_t> input;
  std::vector<uint32_t> scratch;
  std::vector<uint64_t> hashes;
};

using HostKernel = void (*)(const uint32_t* input, uint32_t* scratch, uint64_t* hashes);

// Plays a block's threads as coroutines: in each round, every one that can runs to its next wait or its end.
class HostScheduler {
 public:
  static HostScheduler& instance() {
    static HostScheduler scheduler;
    return scheduler;
  }

  const HostBlock* block() const { return &block_; }

  void run_block(HostKernel kernel, Memory& memory, unsigned index, unsigned threads) {
    kernel_ = kernel;
    memory_ = &memory;
    block_ = {.block = {index}, .size = {threads}, .exchange = exchange, .meet = meet};
    for (unsigned thread = 0; thread < threads; ++thread) {
      getcontext(&threads_[thread]);
      threads_[thread].uc_stack = {.ss_sp = &stacks_[thread * kStackBytes], .ss_size = kStackBytes};
      threads_[thread].uc_link = &scheduler_;
      makecontext(&threads_[thread], play_thread, 0);
    }
    waits_.fill(kRunning);
    do {
      for (block_.thread.x = 0; block_.thread.x < threads; ++block_.thread.x) {
        if (waits_[block_.thread.x] == kRunning) swapcontext(&scheduler_, &threads_[block_.thread.x]);
      }
    } while (release_groups() || release_barrier());
    if (!do_all_wait_for(kEnded))
      throw std::runtime_error("the program's threads wait for one another forever");
  }

 private:
  // What a thread waits for, if it is not a member mask.
  static constexpr int64_t kRunning = -1;
  static constexpr int64_t kBarrier = -2;
  static constexpr int64_t kEnded = -3;

  static void play_thread() {
    HostScheduler& self = instance();
    self.kernel_(self.memory_->input.data(), self.memory_->scratch.data(), self.memory_->hashes.data());
    self.waits_[self.block_.thread.x] = kEnded;
  }

  static const unsigned* exchange(unsigned value) { return instance().wait(kBarrier, value); }
  static const unsigned* meet(unsigned members, unsigned value) {
    return instance().wait(members, value) + instance().block_.thread.x / 32 * 32;
  }

  const unsigned* wait(int64_t reason, unsigned value) {
    waits_[block_.thread.x] = reason;
    sent_[block_.thread.x] = value;
    swapcontext(&threads_[block_.thread.x], &scheduler_);
    return received_.data();
  }

  bool do_all_wait_for(int64_t reason) const {
    return std::count(waits_.begin(), waits_.begin() + block_.size.x, reason) == block_.size.x;
  }

  bool release_groups() {
    const auto before = waits_;
    for (unsigned thread = 0; thread < block_.size.x; ++thread) {
      const auto* warp = &before[thread / 32 * 32];
      const int64_t members = before[thread];
      if (members > 0 && std::count(warp, warp + 32, members) == std::popcount(uint64_t(members)))
        waits_[thread] = kRunning;
    }
    received_ = sent_;
    return waits_ != before;
  }

  bool release_barrier() {
    if (!do_all_wait_for(kBarrier)) return false;
    waits_.fill(kRunning);
    return true;
  }

  HostKernel kernel_ = nullptr;
  Memory* memory_ = nullptr;
  HostBlock block_{};
  std::array<int64_t, kMaxThreads> waits_{};
  ucontext_t scheduler_{};
  std::array<ucontext_t, kMaxThreads> threads_{};
  std::array<unsigned, kMaxThreads> sent_{}, received_{};
  std::vector<char> stacks_ = std::vector<char>(kMaxThreads * kStackBytes);
};

Memory initial_memory(unsigned seed, unsigned threads) {
  std::mt19937 random(seed);
  const auto word = [&] {
    const uint32_t bits = random(), power = 1U << random() % 32;
    const uint32_t choices[] = {bits, bits, bits % 16, bits % 1000, 0 - bits % 16, power, power - 1};
    return choices[random() % std::size(choices)];
  };
  Memory memory{.hashes = std::vector<uint64_t>(threads)};
  while (memory.input.size() < kInputWords) memory.input.push_back(word());
  while (memory.scratch.size() < threads * kSlotWords) memory.scratch.push_back(word());
  return memory;
}

template <class T>
class DeviceCopy : public DeviceBytes {
 public:
  explicit DeviceCopy(const std::vector<T>& values) : DeviceBytes(values.size() * sizeof(T)) {
    require_success(cuMemcpyHtoD(address(), values.data(), values.size() * sizeof(T)), "cuMemcpyHtoD");
  }

  void require_equal(const std::vector<T>& expected, const std::string& name) const {
    std::vector<T> got(expected.size());
    require_success(cuMemcpyDtoH(got.data(), address(), got.size() * sizeof(T)), "cuMemcpyDtoH");
    for (size_t index = 0; index < got.size(); ++index) {
      if (got[index] == expected[index]) continue;
      throw std::runtime_error(name + "[" + std::to_string(index) + "] is " + std::to_string(got[index]) +
                               " on the GPU and " + std::to_string(expected[index]) + " on the host");
    }
  }
};

void* host_symbol(void* library, const std::string& name) {
  if (void* symbol = dlsym(library, name.c_str())) return symbol;
  throw std::runtime_error("the host's library lacks " + name);
}

void compare_program(const LoadedModule& module, void* library, unsigned seed) {
  const std::string name = "program_" + std::to_string(seed);
  const unsigned threads = 32 * (1 + seed % (kMaxThreads / 32));
  Memory memory = initial_memory(seed, kBlocks * threads);
  const DeviceCopy input(memory.input), scratch(memory.scratch);
  const DeviceCopy hashes(memory.hashes);

  const auto kernel = reinterpret_cast<HostKernel>(host_symbol(library, name));
  for (unsigned block = 0; block < kBlocks; ++block) {
    HostScheduler::instance().run_block(kernel, memory, block, threads);
  }
  module.launch(name, {{kBlocks, 1, 1}, {threads, 1, 1}},
                {input.address(), scratch.address(), hashes.address()});
  wait_for_gpu();
  hashes.require_equal(memory.hashes, "out");
  scratch.require_equal(memory.scratch, "scratch");
}

void compare_programs(const char* ptx_file, const char* library_file, std::span<char*> seeds) {
  void* library = dlopen(library_file, RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  *static_cast<const HostBlock**>(host_symbol(library, "host_block")) = HostScheduler::instance().block();
  use_gpu();
  // Debug builds have large frames, and some programs recurse.
  require_success(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 8192), "cuCtxSetLimit");
  const LoadedModule module(read_file(ptx_file));
  for (const char* seed : seeds) {
    compare_program(module, library, std::stoul(seed));
    std::printf("%s agrees\n", seed);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace transom::testing

int main(int count, char** arguments) try {
  if (count < 4) throw std::runtime_error("usage: random-runner PTX HOST-LIBRARY SEED...");
  transom::testing::compare_programs(arguments[1], arguments[2], {arguments + 3, arguments + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "random-runner: %s\n", error.what());
  return 1;
}
