// A graph of small kernels gives the host's results on every launch, whichever of them have been fused.
// tests/cli also runs this, and looks at what was.
#include <array>
#include <functional>
#include <random>

#include "../check.h"

constexpr int kCount = 500, kThreads = 128, kBlocks = 4, kArrays = 4, kPitch = 2048;
using Words = std::vector<unsigned>;

#define KERNEL extern "C" __global__ void
__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL mix(unsigned* out, const unsigned* in, int count) {
  if (const int i = thread_index(); i < count) out[i] = out[i] * 3 + in[i];
}
KERNEL strided(unsigned* out, const unsigned* __restrict__ in, int count) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) out[i] ^= __ldg(in + i) >> 1;
}
KERNEL mirror_in_block(unsigned* out, const unsigned* in, int /*count*/) {
  out[thread_index()] += in[(blockIdx.x + 1) * blockDim.x - 1 - threadIdx.x];
}
KERNEL mirror(unsigned* out, const unsigned* in, int count) {
  if (const int i = thread_index(); i < count) out[i] += in[count - 1 - i];
}
KERNEL neighbour(unsigned* out, const unsigned* in, int count) {
  if (const int i = thread_index(); i < count) out[i] -= in[i + 1];
}
KERNEL halved(unsigned* out, const unsigned* in, int count) {
  if (const int i = thread_index(); i < count) out[i] += in[i / 2];
}
KERNEL broadcast(unsigned* out, const unsigned* in, int count) {
  if (const int i = thread_index(); i < count) out[i] += __ldg(in + 7);
}
KERNEL gather(unsigned* out, const unsigned* in, int count) {
  if (const int i = thread_index(); i < count) out[i] += in[in[i] % count];
}

struct Operation {
  void (*kernel)(unsigned*, const unsigned*, int);
  std::function<unsigned(unsigned out, const unsigned* in, int i, int count)> on_host;
};
const Operation kOperations[] = {
    {mix, [](unsigned out, auto in, int i, int) { return out * 3 + in[i]; }},
    {strided, [](unsigned out, auto in, int i, int) { return out ^ in[i] >> 1; }},
    {mirror_in_block, [](unsigned out, auto in, int i, int) { return out + in[i ^ (kThreads - 1)]; }},
    {mirror, [](unsigned out, auto in, int i, int count) { return out + in[count - 1 - i]; }},
    {neighbour, [](unsigned out, auto in, int i, int) { return out - in[i + 1]; }},
    {halved, [](unsigned out, auto in, int i, int) { return out + in[i / 2]; }},
    {broadcast, [](unsigned out, auto in, int, int) { return out + in[7]; }},
    {gather, [](unsigned out, auto in, int i, int count) { return out + in[in[i] % count]; }}};

struct Step {
  const Operation* operation;
  int out, in;
  bool is_enabled = true;
};

class Chain {
 public:
  Chain(std::vector<Step> steps, int blocks) : steps_(std::move(steps)), blocks_(blocks) {
    OK(cudaGraphCreate(&graph_, 0));
    for (const Step& step : steps_) {
      const cudaKernelNodeParams parameters = parameters_of(step);
      cudaGraphNode_t node;
      OK(cudaGraphAddKernelNode(&node, graph_, nodes_.empty() ? nullptr : &nodes_.back(), !nodes_.empty(),
                                &parameters));
      nodes_.push_back(node);
    }
    OK(cudaGraphInstantiate(&executable_, graph_, 0));
  }

  void launch(int times) {
    for (int time = 0; time < times; ++time) {
      OK(cudaGraphLaunch(executable_, nullptr));
      for (const auto& [operation, out, in, is_enabled] : steps_) {
        const int end = operation->kernel == mirror_in_block ? blocks_ * kThreads : count();
        for (int i = 0; is_enabled && i < end; ++i)
          expected_[out + i] = operation->on_host(expected_[out + i], &expected_[in], i, count());
      }
      EXPECT(download(memory_, expected_.size()) == expected_);
    }
  }

  void change(int index, Step step) {
    const cudaKernelNodeParams parameters = parameters_of(steps_[index] = step);
    OK(cudaGraphExecKernelNodeSetParams(executable_, nodes_[index], &parameters));
  }

  void enable(int index, bool wanted) {
    OK(cudaGraphNodeSetEnabled(executable_, nodes_[index], steps_[index].is_enabled = wanted));
  }

 private:
  int count() const { return blocks_ * kCount / kBlocks; }

  cudaKernelNodeParams parameters_of(const Step& step) {
    out_ = memory_ + step.out;
    in_ = memory_ + step.in;
    count_ = count();
    return {reinterpret_cast<void*>(step.operation->kernel), dim3(blocks_), dim3(kThreads), 0, arguments_};
  }

  std::vector<Step> steps_;
  const int blocks_;
  Words expected_ = numbers<unsigned>(kArrays * kPitch, 1 << 24);
  unsigned* const memory_ = upload(expected_);
  unsigned *out_, *in_;
  int count_;
  void* arguments_[3] = {&out_, &in_, &count_};
  cudaGraph_t graph_;
  cudaGraphExec_t executable_;
  std::vector<cudaGraphNode_t> nodes_;
};

// Each step reads what the last wrote, in its own block.
void check_changes() {
  std::vector<Step> steps;
  for (int index = 0; index < 6; ++index)
    steps.push_back({&kOperations[index % 3], index % 2 * kPitch, (index + 1) % 2 * kPitch});
  Chain chain(steps, kBlocks);
  chain.launch(4);
  chain.enable(2, false);
  chain.launch(4);
  chain.enable(2, true);
  chain.launch(8);
  chain.change(3, {&kOperations[0], kPitch, 1});
  chain.launch(16);
}

// The arrays overlap in any way, but for a step's own two.
void check_random_chains(int blocks) {
  std::mt19937 random(blocks);
  const auto shift = [&] {
    return random() % 4 != 0 ? 0 : std::array{1, kThreads, kCount, kCount - 1}[random() % 4];
  };
  std::vector<Step> steps;
  for (int index = 0; index < (blocks == 1 ? 16 : 40); ++index) {
    const int out = random() % kArrays, in = (out + 1 + random() % (kArrays - 1)) % kArrays;
    const auto operation = blocks == 1 ? index % 8 : random() % 2 == 0 ? random() % 3 : random() % 8;
    steps.push_back({&kOperations[operation], out * kPitch + shift(), in * kPitch + shift()});
  }
  Chain(steps, blocks).launch(5);
}

KERNEL keep_subnormal(float* value) { asm("add.f32 %0, %1, %1;" : "=f"(value[1]) : "f"(value[0])); }
KERNEL flush_subnormal(float* value) { asm("add.ftz.f32 %0, %1, %1;" : "=f"(value[2]) : "f"(value[0])); }

void check_modes() {
  float* values = upload(std::vector<float>{1e-40f, 1, 1});
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  keep_subnormal<<<1, 1, 0, cudaStreamPerThread>>>(values);
  flush_subnormal<<<1, 1, 0, cudaStreamPerThread>>>(values);
  OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  for (int launch = 0; launch < 4; ++launch) {
    OK(cudaGraphLaunch(executable, nullptr));
    EXPECT(download(values, 3) == (std::vector<float>{1e-40f, 2 * 1e-40f, 0}));
  }
}

KERNEL mirror_either(unsigned* out, const unsigned* first, const unsigned* second) {
  const unsigned* in = first != nullptr ? first : second;
  if (const int i = thread_index(); i < kCount) out[i] += in[kCount - 1 - i];
}

// An access that might have gone through a null argument still goes somewhere.
void check_null_arguments() {
  Words a = numbers<unsigned>(kCount, 1 << 24), b = numbers<unsigned>(kCount, 1 << 24, 2);
  unsigned *on_a = upload(a), *on_b = upload(b), *spare = upload(a);
  mirror_either<<<kBlocks, kThreads>>>(spare, on_a, on_b);  // Its variant then takes any pointers.
  OK(cudaDeviceSynchronize());
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  mirror_either<<<kBlocks, kThreads, 0, cudaStreamPerThread>>>(on_a, on_b, nullptr);
  mirror_either<<<kBlocks, kThreads, 0, cudaStreamPerThread>>>(on_b, on_a, nullptr);
  mirror_either<<<kBlocks, kThreads, 0, cudaStreamPerThread>>>(on_a, nullptr, on_b);
  mirror_either<<<kBlocks, kThreads, 0, cudaStreamPerThread>>>(on_b, nullptr, on_a);
  OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  for (int launch = 0; launch < 4; ++launch) {
    OK(cudaGraphLaunch(executable, nullptr));
    for (int pair = 0; pair < 2; ++pair) {
      for (int i = 0; i < kCount; ++i) a[i] += b[kCount - 1 - i];
      for (int i = 0; i < kCount; ++i) b[i] += a[kCount - 1 - i];
    }
    EXPECT(download(on_a, kCount) == a && download(on_b, kCount) == b);
  }
}

int main() {
  setenv("TRANSOM_SPECIALISE", "wait", 1);
  setenv("TRANSOM_SPECIALISE_AFTER", "1", 1);
  check_changes();
  check_random_chains(kBlocks);
  check_random_chains(1);
  check_modes();
  check_null_arguments();
  return pass();
}
