#include "libraries/rocm/convolution.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <span>

#include "libraries/rocm/call.h"
#include "support/lifetime.h"
#include "support/settings.h"

namespace transom::rocm {
namespace {

using maths::Element;

enum class Type { kF16 = 0, kF32 = 1, kBf16 = 5 };
enum class Mode { kCorrelation };
enum class Setting { kDeterministic = 1 };
enum class Algorithm { kWinograd = 3, kImplicitGemm = 5 };
struct Solution {
  float time;
  size_t workspace_bytes;
  uint64_t id;
  Algorithm algorithm;
};
using Numbers = const int*;

constexpr Function<void**, void*> kCreateMiopen{"miopenCreateWithStream"};
constexpr Function<void**> kCreateTensor{"miopenCreateTensorDescriptor"};
constexpr Function<void*> kDestroyTensor{"miopenDestroyTensorDescriptor"};
constexpr Function<void*, Type, int, Numbers, Numbers> kSetTensor{"miopenSetTensorDescriptor"};
constexpr Function<void**> kCreateWindow{"miopenCreateConvolutionDescriptor"};
constexpr Function<void*> kDestroyWindow{"miopenDestroyConvolutionDescriptor"};
constexpr Function<void*, int, Numbers, Numbers, Numbers, Mode> kSetWindow{
    "miopenInitConvolutionNdDescriptor"};
constexpr Function<void*, int> kSetGroups{"miopenSetConvolutionGroupCount"};
constexpr Function<void*, Setting, int> kSet{"miopenSetConvolutionAttribute"};

// Each takes the handle, two inputs, the window and the result.
struct Direction {
  Function<void*, void*, void*, void*, void*, size_t, size_t*, Solution*> list;
  Function<void*, void*, void*, void*, void*, uint64_t> compile;
  Function<void*, void*, const void*, void*, const void*, void*, void*, const void*, void*, size_t, uint64_t>
      run;
  std::array<int, 3> order;  // Among x, w and y.
};

constexpr Direction kDirections[] = {
    {{"miopenConvolutionForwardGetSolution"},
     {"miopenConvolutionForwardCompileSolution"},
     {"miopenConvolutionForwardImmediate"},
     {1, 0, 2}},
    {{"miopenConvolutionBackwardDataGetSolution"},
     {"miopenConvolutionBackwardDataCompileSolution"},
     {"miopenConvolutionBackwardDataImmediate"},
     {2, 1, 0}},
    {{"miopenConvolutionBackwardWeightsGetSolution"},
     {"miopenConvolutionBackwardWeightsCompileSolution"},
     {"miopenConvolutionBackwardWeightsImmediate"},
     {2, 0, 1}},
};

std::vector<int> narrowed(const Convolution::Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

// MIOpen's kernels take for granted that all three tensors are packed, with their channels in the same place.
bool suits(const Convolution& c) {
  const auto all_are_packed = [&](bool has_channels_last) {
    return std::ranges::all_of(std::array{&c.x, &c.w, &c.y}, [&](const Convolution::Tensor* tensor) {
      const size_t rank = tensor->sizes.size();
      int64_t stride = 1;
      for (size_t place = rank; place-- > 0;) {
        const size_t axis = !has_channels_last || place == 0 ? place : place == rank - 1 ? 1 : place + 1;
        if (tensor->strides[axis] != stride) return false;
        stride *= tensor->sizes[axis];
      }
      return stride <= INT32_MAX && tensor->type == c.x.type;
    });
  };
  return (c.x.type == Element::kF16 || c.x.type == Element::kF32 || c.x.type == Element::kBf16) &&
         c.steps.size() >= 2 && std::ranges::min(c.paddings) >= 0 &&
         (all_are_packed(false) || all_are_packed(true));
}

struct Plan {
  std::array<Owned, 3> tensors;
  Owned window;
  Solution solution{};
};

std::optional<Plan> make_plan(void* handle, const Convolution& c, const Direction& direction) {
  Plan plan;
  const Type type = c.x.type == Element::kF16   ? Type::kF16
                    : c.x.type == Element::kF32 ? Type::kF32
                                                : Type::kBf16;
  for (size_t index = 0; index < plan.tensors.size(); ++index) {
    const Convolution::Tensor& tensor = *std::array{&c.x, &c.w, &c.y}[direction.order[index]];
    plan.tensors[index] = make_owned(kCreateTensor, kDestroyTensor);
    kSetTensor(plan.tensors[index].get(), type, tensor.sizes.size(), narrowed(tensor.sizes).data(),
               narrowed(tensor.strides).data());
  }
  plan.window = make_owned(kCreateWindow, kDestroyWindow);
  kSetWindow(plan.window.get(), c.steps.size(), narrowed(c.paddings).data(), narrowed(c.steps).data(),
             narrowed(c.dilations).data(), Mode::kCorrelation);
  kSetGroups(plan.window.get(), c.groups);
  kSet(plan.window.get(), Setting::kDeterministic, 1);
  const auto& [first, second, result] = plan.tensors;
  const bool is_ready = prepare(direction.compile.name, [&] {
    std::array<Solution, 8> solutions{};
    size_t count = 0;
    direction.list.status(handle, first.get(), second.get(), plan.window.get(), result.get(),
                          solutions.size(), &count, solutions.data());
    // Its other kernels are plain loops, or copy the image for a GEMM; so they run only if the user asks.
    const bool is_chosen = environment("MIOPEN_DEBUG_FIND_ONLY_SOLVER").has_value();
    const auto listed = std::span(solutions).first(count);
    const auto tuned = std::ranges::find_if(listed, [&](const Solution& each) {
      return is_chosen || each.algorithm == Algorithm::kWinograd ||
             each.algorithm == Algorithm::kImplicitGemm;
    });
    if (tuned == listed.end()) return -1;
    plan.solution = *tuned;
    return direction.compile.status(handle, first.get(), second.get(), plan.window.get(), result.get(),
                                    tuned->id);
  });
  return is_ready ? std::optional(plan) : std::nullopt;
}

struct MiopenSession {
  std::optional<void*> handle;  // Null if MIOpen cannot start.
  std::map<Convolution, std::optional<Plan>> plans;
};

}  // namespace

bool run_convolution(CUstream stream, const Convolution& problem, const void* x, const void* w,
                     const void* y) {
  constexpr size_t kMaxPlans = 4096;
  if (!suits(problem) || !kCreateMiopen.is_installed()) return false;
  struct MiopenSessions {
    std::mutex mutex;
    std::map<int, MiopenSession> by_gpu;
  }& sessions = immortal<MiopenSessions>();
  const Gpu& gpu = current_gpu();
  const std::lock_guard lock(sessions.mutex);
  auto& [handle, plans] = sessions.by_gpu[gpu.ordinal];
  if (!handle) {
    const auto made = std::make_shared<void*>();
    run_watched(gpu, [made] {
      if (kCreateMiopen.status(made.get(), nullptr) != 0) *made = nullptr;
    });
    handle = *made;
  }
  if (*handle == nullptr) return false;

  const Direction& direction = kDirections[static_cast<int>(problem.result)];
  if (plans.size() == kMaxPlans) plans.clear();
  const auto [entry, is_new] = plans.try_emplace(problem);
  if (is_new) entry->second = make_plan(*handle, problem, direction);
  const std::optional<Plan>& plan = entry->second;
  if (!plan) return false;
  const maths::Scratch workspace(stream, plan->solution.workspace_bytes);
  const auto data = [&](int index) { return std::array{x, w, y}[direction.order[index]]; };
  return Call(direction.run.name, stream, Call::Mode::kAsynchronous).run([&, own = *handle] {
    return direction.run.status(own, plan->tensors[0].get(), data(0), plan->tensors[1].get(), data(1),
                                plan->window.get(), plan->tensors[2].get(), data(2), workspace.as<void>(),
                                plan->solution.workspace_bytes, plan->solution.id);
  }) == 0;
}

}  // namespace transom::rocm
