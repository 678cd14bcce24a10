// Whether each reader sees what the last writer wrote, where caches could hold the values of earlier rounds.
#include <atomic>
#include <numeric>
#include <thread>

#include "tests/selftest/memory.h"
#include "tests/selftest/mixing.h"

namespace transom::selftest {
namespace {

using Words = std::vector<unsigned>;

constexpr unsigned kMixBlock = 256;

unsigned round_count(Effort effort) { return effort == Effort::kQuick ? 4 : 64; }
unsigned word_count(Effort effort) { return effort == Effort::kQuick ? 1024 : 32768; }

Words first_words(unsigned count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 1);
  return words;
}

Words mix_on_host(const Words& from, unsigned round) {
  Words to(from.size());
  for (unsigned index = 0; index < to.size(); ++index)
    to[index] = mixed(from.data(), index, to.size(), round);
  return to;
}

void launch_mix(const unsigned* from, unsigned* to, unsigned count, unsigned round, CUstream stream) {
  void* parameters[] = {&from, &to, &count, &round};
  SUCCEED(cuLaunchKernel(built_in_kernel("mix"), count / kMixBlock, 1, 1, kMixBlock, 1, 1, 0, stream,
                         parameters, nullptr));
}

void copy_words(unsigned* to, const unsigned* from, size_t count, CUstream stream) {
  SUCCEED(cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), count * 4,
                        stream));
}

CUstream new_stream() {
  CUstream stream = nullptr;
  SUCCEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

void order_streams(CUstream earlier, CUstream later) {
  CUevent event = nullptr;
  SUCCEED(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  SUCCEED(cuEventRecord(event, earlier));
  SUCCEED(cuStreamWaitEvent(later, event, 0));
}

// In each round, one stream mixes, and the next either mixes or copies the result back.
void check_streams(const MemoryKind& kind, Effort effort) {
  const unsigned count = word_count(effort);
  Words wanted = first_words(count);
  unsigned* words = upload(wanted, kind.allocate);
  unsigned* other = upload(wanted, kind.allocate);
  const CUstream streams[] = {new_stream(), new_stream(), new_stream()};
  const auto run_rounds = [&] {
    for (unsigned round = 0; round < round_count(effort); ++round) {
      const CUstream next = streams[1 + round / 2 % 2];
      launch_mix(words, other, count, round, streams[0]);
      order_streams(streams[0], next);
      round % 2 == 0 ? launch_mix(other, words, count, round, next) : copy_words(words, other, count, next);
      order_streams(next, streams[0]);
    }
  };
  const auto compare = [&](const char* what) {
    for (unsigned round = 0; round < round_count(effort); ++round) {
      wanted = mix_on_host(wanted, round);
      if (round % 2 == 0) wanted = mix_on_host(wanted, round);
    }
    expect_equal(what, download(words, count), wanted);
  };
  run_rounds();
  compare("across streams");

  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  SUCCEED(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
  run_rounds();
  SUCCEED(cuStreamEndCapture(streams[0], &graph));
  SUCCEED(cuGraphInstantiate(&executable, graph, 0));
  SUCCEED(cuGraphLaunch(executable, streams[0]));
  compare("in a graph");
}

// Between launches, the host reads and writes the memory itself if it can, and otherwise copies.
void check_between_launches(const MemoryKind& kind, Effort effort) {
  const unsigned count = word_count(effort);
  Words input = first_words(count);
  unsigned* from = upload(input, kind.allocate);
  unsigned* to = upload(input, kind.allocate);
  const CUstream stream = new_stream();
  for (unsigned round = 0; round < round_count(effort); ++round) {
    kind.host_can_use ? void(std::ranges::copy(input, from)) : copy_words(from, input.data(), count, stream);
    launch_mix(from, to, count, round, stream);
    SUCCEED(cuStreamSynchronize(stream));
    input = mix_on_host(input, round);
    expect_equal(text("after the host's writes, in round {}", round),
                 kind.host_can_use ? Words(to, to + count) : download(to, count), input);
  }
}

void check_running_kernel(Effort effort) {
  unsigned count = kMixBlock;
  unsigned rounds = 4 * round_count(effort);
  unsigned* turn = upload(Words(1), allocate_pinned);
  unsigned* values = upload(Words(2 * count), allocate_pinned);
  void* parameters[] = {&turn, &values, &count, &rounds};
  SUCCEED(
      cuLaunchKernel(built_in_kernel("answer_host"), 1, 1, 1, count, 1, 1, 0, nullptr, parameters, nullptr));
  const std::atomic_ref shared_turn(*turn);
  Words got;
  Words wanted;
  Words input = first_words(count);
  for (unsigned round = 0; round < rounds; ++round) {
    std::ranges::copy(input, values);
    shared_turn = 2 * round + 1;
    // A query also finds a kernel that has failed.
    while (shared_turn != 2 * round + 2 && cuStreamQuery(nullptr) == CUDA_ERROR_NOT_READY)
      std::this_thread::yield();
    input = mix_on_host(input, round);
    got.insert(got.end(), values + count, values + 2 * count);
    wanted.insert(wanted.end(), input.begin(), input.end());
  }
  SUCCEED(cuCtxSynchronize());
  expect_equal("the kernel's answers", got, wanted);
}

// The grid is as large as the driver says can run at once. If that is wrong, the barrier hangs.
void check_grid_barrier(unsigned block, unsigned shared_bytes, Effort effort) {
  const CUfunction kernel = built_in_kernel("mix_in_rounds");
  int resident = 0;
  SUCCEED(cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, block, shared_bytes));
  const unsigned blocks = resident * device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  unsigned count = blocks * block;
  unsigned rounds = round_count(effort) / 2;
  unsigned* values = upload(first_words(2 * count));
  void* parameters[] = {&values, &count, &rounds};
  SUCCEED(cuLaunchCooperativeKernel(kernel, blocks, 1, 1, block, 1, 1, shared_bytes, nullptr, parameters));
  Words wanted = first_words(count);
  for (unsigned round = 0; round < rounds; ++round) wanted = mix_on_host(wanted, round);
  expect_equal(text("{} blocks", blocks), download(values, count), wanted);
}

}  // namespace

void add_coherence_checks(Checks& checks) {
  for (const MemoryKind& kind : memory_kinds()) {
    checks.push_back({text("coherence/{}", kind.name), [&kind](Effort effort) {
                        check_streams(kind, effort);
                        check_between_launches(kind, effort);
                      }});
  }
  checks.push_back({"coherence/running-kernel", check_running_kernel});
  checks.push_back({"grid-barrier/small-blocks", std::bind_front(check_grid_barrier, 32, 0)});
  checks.push_back({"grid-barrier/large-blocks", std::bind_front(check_grid_barrier, 1024, 0)});
  checks.push_back({"grid-barrier/shared-memory", std::bind_front(check_grid_barrier, 96, 9000)});
}

}  // namespace transom::selftest
