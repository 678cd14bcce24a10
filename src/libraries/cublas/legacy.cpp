// The interface of cublas.h, in terms of the one with handles. Each function has letters for options, takes
// its scalars by value, and returns its result; its status is kept for cublasGetError.
#include <cublas.h>

#include <atomic>
#include <cctype>
#include <mutex>
#include <tuple>
#include <utility>

#include "libraries/common/entry.h"
#include "libraries/common/launch.h"

namespace transom::cublas {
namespace {

std::atomic<cublasStatus_t> last_error;
std::mutex handle_mutex;
cublasHandle_t shared_handle;

// Programs often leave out cublasInit.
cublasHandle_t legacy_handle() {
  const std::scoped_lock lock(handle_mutex);
  if (shared_handle == nullptr) maths::pass_on(cublasCreate_v2(&shared_handle));
  return shared_handle;
}

void initialise() { legacy_handle(); }

void shut_down() {
  const std::scoped_lock lock(handle_mutex);
  if (shared_handle != nullptr) maths::pass_on(cublasDestroy_v2(std::exchange(shared_handle, nullptr)));
}

void get_version(int* version) { maths::pass_on(cublasGetVersion_v2(nullptr, version)); }
void set_stream(cudaStream_t stream) { maths::pass_on(cublasSetStream_v2(legacy_handle(), stream)); }

void allocate(int count, int size, void** memory) {
  require(count > 0 && size > 0, "a size is not positive");
  stubs::require_context();
  cu::MemAlloc_v2(reinterpret_cast<CUdeviceptr*>(&deref(memory)), size_t{1} * count * size);
}

void release(void* memory) {
  stubs::require_context();
  cu::MemFree_v2(reinterpret_cast<CUdeviceptr>(memory));
}

// In the order of the enumerators.
constexpr std::string_view letters(cublasOperation_t) { return "NTC"; }
constexpr std::string_view letters(cublasFillMode_t) { return "LU"; }
constexpr std::string_view letters(cublasDiagType_t) { return "NU"; }
constexpr std::string_view letters(cublasSideMode_t) { return "LR"; }

template <class Parameter, class Argument>
Parameter modernise(Argument& argument) {
  if constexpr (std::is_enum_v<Parameter>) {
    const size_t index = letters(Parameter{}).find(static_cast<char>(std::toupper(argument)));
    require(index != std::string_view::npos, "an option's letter is unknown");
    return static_cast<Parameter>(index);
  } else if constexpr (std::is_pointer_v<Parameter> && !std::is_pointer_v<Argument>) {
    return &argument;
  } else {
    return argument;
  }
}

template <class... Parameters>
void forward(const char* name, cublasStatus_t (*modern)(cublasHandle_t, Parameters...), auto&... arguments) {
  const int status = stubs::guarded(
      name, [&] { maths::pass_on(modern(legacy_handle(), modernise<Parameters>(arguments)...)); });
  if (status != 0) last_error = static_cast<cublasStatus_t>(status);
}

template <class Declared, const char* kName, auto kModern>
struct Legacy;

template <class Result, class... Arguments, const char* kName, class... Parameters,
          cublasStatus_t (*kModern)(cublasHandle_t, Parameters...)>
struct Legacy<Result(Arguments...), kName, kModern> {
  static Result call(Arguments... arguments) {
    constexpr size_t kCount = sizeof...(Arguments);
    if constexpr (!std::is_void_v<Result>) {
      Result result{};
      forward(kName, kModern, arguments..., result);
      return result;
    } else if constexpr (sizeof...(Parameters) == kCount + 2) {
      // trmm overwrites its last operand, where the newer one has an output.
      const auto all = std::tie(arguments...);
      forward(kName, kModern, arguments..., std::get<kCount - 2>(all), std::get<kCount - 1>(all));
    } else {
      forward(kName, kModern, arguments...);
    }
  }
};

}  // namespace

TRANSOM_MATHS_EXPORT(cublasInit, initialise);
TRANSOM_MATHS_EXPORT(cublasShutdown, shut_down);
TRANSOM_MATHS_EXPORT(cublasGetVersion, get_version);
TRANSOM_MATHS_EXPORT(cublasSetKernelStream, set_stream);
TRANSOM_MATHS_EXPORT(cublasAlloc, allocate);
TRANSOM_MATHS_EXPORT(cublasFree, release);
TRANSOM_MATHS_API cublasStatus_t cublasGetError() { return last_error.exchange(CUBLAS_STATUS_SUCCESS); }

#define TRANSOM_LEGACY(name)                                      \
  TRANSOM_JUMP(name, "transom_target_" #name);                    \
  static constexpr char transom_name_##name[] = #name;            \
  extern "C" [[gnu::used]] constexpr auto transom_target_##name = \
      &Legacy<decltype(::name), transom_name_##name, name##_v2>::call

TRANSOM_LEGACY(cublasSnrm2);
TRANSOM_LEGACY(cublasDnrm2);
TRANSOM_LEGACY(cublasScnrm2);
TRANSOM_LEGACY(cublasDznrm2);
TRANSOM_LEGACY(cublasSdot);
TRANSOM_LEGACY(cublasDdot);
TRANSOM_LEGACY(cublasCdotu);
TRANSOM_LEGACY(cublasCdotc);
TRANSOM_LEGACY(cublasZdotu);
TRANSOM_LEGACY(cublasZdotc);
TRANSOM_LEGACY(cublasSscal);
TRANSOM_LEGACY(cublasDscal);
TRANSOM_LEGACY(cublasCscal);
TRANSOM_LEGACY(cublasZscal);
TRANSOM_LEGACY(cublasCsscal);
TRANSOM_LEGACY(cublasZdscal);
TRANSOM_LEGACY(cublasSaxpy);
TRANSOM_LEGACY(cublasDaxpy);
TRANSOM_LEGACY(cublasCaxpy);
TRANSOM_LEGACY(cublasZaxpy);
TRANSOM_LEGACY(cublasScopy);
TRANSOM_LEGACY(cublasDcopy);
TRANSOM_LEGACY(cublasCcopy);
TRANSOM_LEGACY(cublasZcopy);
TRANSOM_LEGACY(cublasSswap);
TRANSOM_LEGACY(cublasDswap);
TRANSOM_LEGACY(cublasCswap);
TRANSOM_LEGACY(cublasZswap);
TRANSOM_LEGACY(cublasIsamax);
TRANSOM_LEGACY(cublasIdamax);
TRANSOM_LEGACY(cublasIcamax);
TRANSOM_LEGACY(cublasIzamax);
TRANSOM_LEGACY(cublasIsamin);
TRANSOM_LEGACY(cublasIdamin);
TRANSOM_LEGACY(cublasIcamin);
TRANSOM_LEGACY(cublasIzamin);
TRANSOM_LEGACY(cublasSasum);
TRANSOM_LEGACY(cublasDasum);
TRANSOM_LEGACY(cublasScasum);
TRANSOM_LEGACY(cublasDzasum);
TRANSOM_LEGACY(cublasSrot);
TRANSOM_LEGACY(cublasDrot);
TRANSOM_LEGACY(cublasCrot);
TRANSOM_LEGACY(cublasZrot);
TRANSOM_LEGACY(cublasCsrot);
TRANSOM_LEGACY(cublasZdrot);
TRANSOM_LEGACY(cublasSrotg);
TRANSOM_LEGACY(cublasDrotg);
TRANSOM_LEGACY(cublasCrotg);
TRANSOM_LEGACY(cublasZrotg);
TRANSOM_LEGACY(cublasSrotm);
TRANSOM_LEGACY(cublasDrotm);
TRANSOM_LEGACY(cublasSrotmg);
TRANSOM_LEGACY(cublasDrotmg);
TRANSOM_LEGACY(cublasSgemv);
TRANSOM_LEGACY(cublasDgemv);
TRANSOM_LEGACY(cublasCgemv);
TRANSOM_LEGACY(cublasZgemv);
TRANSOM_LEGACY(cublasSgbmv);
TRANSOM_LEGACY(cublasDgbmv);
TRANSOM_LEGACY(cublasCgbmv);
TRANSOM_LEGACY(cublasZgbmv);
TRANSOM_LEGACY(cublasStrmv);
TRANSOM_LEGACY(cublasDtrmv);
TRANSOM_LEGACY(cublasCtrmv);
TRANSOM_LEGACY(cublasZtrmv);
TRANSOM_LEGACY(cublasStbmv);
TRANSOM_LEGACY(cublasDtbmv);
TRANSOM_LEGACY(cublasCtbmv);
TRANSOM_LEGACY(cublasZtbmv);
TRANSOM_LEGACY(cublasStpmv);
TRANSOM_LEGACY(cublasDtpmv);
TRANSOM_LEGACY(cublasCtpmv);
TRANSOM_LEGACY(cublasZtpmv);
TRANSOM_LEGACY(cublasStrsv);
TRANSOM_LEGACY(cublasDtrsv);
TRANSOM_LEGACY(cublasCtrsv);
TRANSOM_LEGACY(cublasZtrsv);
TRANSOM_LEGACY(cublasStpsv);
TRANSOM_LEGACY(cublasDtpsv);
TRANSOM_LEGACY(cublasCtpsv);
TRANSOM_LEGACY(cublasZtpsv);
TRANSOM_LEGACY(cublasStbsv);
TRANSOM_LEGACY(cublasDtbsv);
TRANSOM_LEGACY(cublasCtbsv);
TRANSOM_LEGACY(cublasZtbsv);
TRANSOM_LEGACY(cublasSsymv);
TRANSOM_LEGACY(cublasDsymv);
TRANSOM_LEGACY(cublasChemv);
TRANSOM_LEGACY(cublasZhemv);
TRANSOM_LEGACY(cublasSsbmv);
TRANSOM_LEGACY(cublasDsbmv);
TRANSOM_LEGACY(cublasChbmv);
TRANSOM_LEGACY(cublasZhbmv);
TRANSOM_LEGACY(cublasSspmv);
TRANSOM_LEGACY(cublasDspmv);
TRANSOM_LEGACY(cublasChpmv);
TRANSOM_LEGACY(cublasZhpmv);
TRANSOM_LEGACY(cublasSger);
TRANSOM_LEGACY(cublasDger);
TRANSOM_LEGACY(cublasCgeru);
TRANSOM_LEGACY(cublasCgerc);
TRANSOM_LEGACY(cublasZgeru);
TRANSOM_LEGACY(cublasZgerc);
TRANSOM_LEGACY(cublasSsyr);
TRANSOM_LEGACY(cublasDsyr);
TRANSOM_LEGACY(cublasCher);
TRANSOM_LEGACY(cublasZher);
TRANSOM_LEGACY(cublasSspr);
TRANSOM_LEGACY(cublasDspr);
TRANSOM_LEGACY(cublasChpr);
TRANSOM_LEGACY(cublasZhpr);
TRANSOM_LEGACY(cublasSsyr2);
TRANSOM_LEGACY(cublasDsyr2);
TRANSOM_LEGACY(cublasCher2);
TRANSOM_LEGACY(cublasZher2);
TRANSOM_LEGACY(cublasSspr2);
TRANSOM_LEGACY(cublasDspr2);
TRANSOM_LEGACY(cublasChpr2);
TRANSOM_LEGACY(cublasZhpr2);
TRANSOM_LEGACY(cublasSgemm);
TRANSOM_LEGACY(cublasDgemm);
TRANSOM_LEGACY(cublasCgemm);
TRANSOM_LEGACY(cublasZgemm);
TRANSOM_LEGACY(cublasSsyrk);
TRANSOM_LEGACY(cublasDsyrk);
TRANSOM_LEGACY(cublasCsyrk);
TRANSOM_LEGACY(cublasZsyrk);
TRANSOM_LEGACY(cublasCherk);
TRANSOM_LEGACY(cublasZherk);
TRANSOM_LEGACY(cublasSsyr2k);
TRANSOM_LEGACY(cublasDsyr2k);
TRANSOM_LEGACY(cublasCsyr2k);
TRANSOM_LEGACY(cublasZsyr2k);
TRANSOM_LEGACY(cublasCher2k);
TRANSOM_LEGACY(cublasZher2k);
TRANSOM_LEGACY(cublasSsymm);
TRANSOM_LEGACY(cublasDsymm);
TRANSOM_LEGACY(cublasCsymm);
TRANSOM_LEGACY(cublasZsymm);
TRANSOM_LEGACY(cublasChemm);
TRANSOM_LEGACY(cublasZhemm);
TRANSOM_LEGACY(cublasStrsm);
TRANSOM_LEGACY(cublasDtrsm);
TRANSOM_LEGACY(cublasCtrsm);
TRANSOM_LEGACY(cublasZtrsm);
TRANSOM_LEGACY(cublasStrmm);
TRANSOM_LEGACY(cublasDtrmm);
TRANSOM_LEGACY(cublasCtrmm);
TRANSOM_LEGACY(cublasZtrmm);

}  // namespace transom::cublas
