#include "libraries/rocm/matmul.h"

#include <array>
#include <map>
#include <mutex>

#include "libraries/rocm/abi.h"
#include "libraries/rocm/call.h"
#include "support/lifetime.h"
#include "support/log.h"

namespace transom::rocm {
namespace {

// hipDataType has cudaDataType's numbers.
enum class Compute { kF32 = 2 };
enum class LayoutAttribute { kBatchCount, kBatchStride };
enum class Attribute { kTransposeA, kTransposeB, kEpilogue, kBias, kBiasType, kScaleA, kScaleB };
enum class PreferenceAttribute { kMaxWorkspace = 1 };
struct Choice {
  std::array<uint64_t, 3> algorithm;
  size_t workspace_bytes;
  std::array<int, 6> unused;
};

constexpr Function<void**> kCreateLt{"hipblasLtCreate"};
constexpr Function<void**, cudaDataType, uint64_t, uint64_t, int64_t> kCreateMatrix{
    "hipblasLtMatrixLayoutCreate"};
constexpr Function<void*> kDestroyMatrix{"hipblasLtMatrixLayoutDestroy"};
constexpr Function<void*, LayoutAttribute, const void*, size_t> kSetMatrix{
    "hipblasLtMatrixLayoutSetAttribute"};
constexpr Function<void**, Compute, cudaDataType> kCreateOperation{"hipblasLtMatmulDescCreate"};
constexpr Function<void*> kDestroyOperation{"hipblasLtMatmulDescDestroy"};
constexpr Function<void*, Attribute, const void*, size_t> kSetOperation{"hipblasLtMatmulDescSetAttribute"};
constexpr Function<void**> kCreatePreference{"hipblasLtMatmulPreferenceCreate"};
constexpr Function<void*> kDestroyPreference{"hipblasLtMatmulPreferenceDestroy"};
constexpr Function<void*, PreferenceAttribute, const void*, size_t> kSetPreference{
    "hipblasLtMatmulPreferenceSetAttribute"};
// The handle, the operation, the four layouts and the preference; then room for so many choices.
constexpr Function<void*, void*, void*, void*, void*, void*, void*, int, Choice*, int*> kChoose{
    "hipblasLtMatmulAlgoGetHeuristic"};
// The handle and the operation; alpha, A and B, and beta, C and D, each matrix with its layout; the
// algorithm, the workspace and the stream.
constexpr Function<void*, void*, const float*, const void*, void*, const void*, void*, const float*,
                   const void*, void*, void*, void*, const void*, void*, size_t, void*>
    kMatmul{"hipblasLtMatmul"};

template <class Name, class Value>
void set(Function<void*, Name, const void*, size_t> function, const Owned& object, Name name, Value value) {
  function(object.get(), name, static_cast<const void*>(&value),
           sizeof value);  // NOLINT(bugprone-sizeof-expression)
}

Owned describe(const Matmul::Layout& of, int32_t count) {
  Owned layout = make_owned(kCreateMatrix, kDestroyMatrix, of.type, of.rows, of.columns, of.leading);
  set(kSetMatrix, layout, LayoutAttribute::kBatchCount, count);
  set(kSetMatrix, layout, LayoutAttribute::kBatchStride, of.stride);
  return layout;
}

Owned describe(const Matmul& matmul) {
  const Matmul::Problem& problem = matmul.problem;
  Owned operation = make_owned(kCreateOperation, kDestroyOperation, Compute::kF32, CUDA_R_32F);
  const auto order = [](bool transposes) { return transposes ? Operation::kTranspose : Operation::kNone; };
  set(kSetOperation, operation, Attribute::kTransposeA, order(problem.transposes_a));
  set(kSetOperation, operation, Attribute::kTransposeB, order(problem.transposes_b));
  set(kSetOperation, operation, Attribute::kEpilogue, problem.epilogue);
  if (matmul.bias != nullptr) {
    set(kSetOperation, operation, Attribute::kBias, matmul.bias);
    set(kSetOperation, operation, Attribute::kBiasType, problem.bias_type);
  }
  if (problem.has_a_scale) set(kSetOperation, operation, Attribute::kScaleA, matmul.a_scale);
  if (problem.has_b_scale) set(kSetOperation, operation, Attribute::kScaleB, matmul.b_scale);
  return operation;
}

// A handle has counters in device memory that its kernels share, so each stream needs its own.
struct LtSession {
  std::mutex mutex;
  void* handle = nullptr;
  std::map<Matmul::Problem, std::optional<Choice>> choices;
};

// Null if there is to be none.
LtSession* session_for(CUstream stream) {
  constexpr size_t kMaxSessions = 16;  // Each takes 25 MiB.
  struct Sessions {
    std::mutex mutex;
    std::map<std::pair<unsigned long long, CUstream>, LtSession> by_stream;
  }& sessions = immortal<Sessions>();
  stubs::require_context();
  std::pair<unsigned long long, CUstream> key{0, stream};
  cu::CtxGetId(nullptr, &key.first);
  const std::lock_guard lock(sessions.mutex);
  if (const auto found = sessions.by_stream.find(key); found != sessions.by_stream.end())
    return &found->second;
  if (sessions.by_stream.size() == kMaxSessions || stream == CU_STREAM_PER_THREAD) return nullptr;
  LtSession& session = sessions.by_stream[key];
  if (const std::string& isa = current_gpu().isa; !has_tensile_kernels(kCreateLt.name, isa)) {
    log::once(log::Level::kInfo, text("hipBLASLt has no kernels for {}", isa));
  } else if (!prepare(kCreateLt.name, [&] { return kCreateLt.status(&session.handle); })) {
    session.handle = nullptr;
  }
  return &session;
}

}  // namespace

bool run_matmul(CUstream stream, const Matmul& matmul) {
  constexpr size_t kMaxChoices = 4096;
  constexpr uint64_t kMaxWorkspaceBytes = 32 << 20;
  LtSession* session = kCreateLt.is_installed() ? session_for(stream) : nullptr;
  if (session == nullptr || session->handle == nullptr) return false;
  const Matmul::Problem& problem = matmul.problem;
  const Owned operation = describe(matmul), a = describe(problem.a, problem.count),
              b = describe(problem.b, problem.count), c = describe(problem.c, problem.count),
              d = describe(problem.d, problem.count);

  const std::lock_guard lock(session->mutex);
  if (session->choices.size() == kMaxChoices) session->choices.clear();
  const auto [entry, is_new] = session->choices.try_emplace(problem);
  std::optional<Choice>& choice = entry->second;
  if (is_new) {
    const Owned preference = make_owned(kCreatePreference, kDestroyPreference);
    set(kSetPreference, preference, PreferenceAttribute::kMaxWorkspace, kMaxWorkspaceBytes);
    Choice best{};
    int count = 0;
    const auto status = Call(kChoose.name, stream, Call::Mode::kQuery).run([&] {
      return kChoose.status(session->handle, operation.get(), a.get(), b.get(), c.get(), d.get(),
                            preference.get(), 1, &best, &count);
    });
    if (status == 0 && count == 1) choice = best;
  }
  if (!choice) return false;
  const maths::Scratch workspace(stream, choice->workspace_bytes);
  return Call(kMatmul.name, stream, Call::Mode::kAsynchronous).run([&] {
    return kMatmul.status(session->handle, operation.get(), &matmul.alpha, matmul.a, a.get(), matmul.b,
                          b.get(), &matmul.beta, matmul.c, c.get(), matmul.d, d.get(), &choice->algorithm,
                          workspace.as<void>(), choice->workspace_bytes, nullptr);
  }) == 0;
}

}  // namespace transom::rocm
