// Measures the calling thread's CPU time for each kernel launch, in one way of launching, and prints it in
// ns.
//
//   launch_cost runtime | driver | graph
//   launch_cost hip LIBRARY_FOLDER CODE_OBJECT [EMULATED_GPU]
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

extern "C" __global__ void idle(float*, const float*, float, int) {}

namespace {

// Few enough that no queue fills, so no launch waits for the GPU.
constexpr int kBatch = 200;
constexpr int kBatches = 101;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "a call failed with error %d\n", status);
  std::exit(1);
}

double thread_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e9 * now.tv_sec + now.tv_nsec;
}

template <class Launch, class Wait>
void measure(int calls, Launch launch, Wait wait) {
  std::vector<double> times;
  for (int batch = 0; batch < kBatches; ++batch) {
    const double start = thread_nanoseconds();
    for (int call = 0; call < calls; ++call) launch();
    times.push_back((thread_nanoseconds() - start) / kBatch);
    check(wait());
  }
  std::sort(times.begin(), times.end());
  std::printf("%.1f\n", times[kBatches / 2]);
}

template <class Result = int, class... Arguments>
auto function_in(void* library, const char* name) {
  void* found = library != nullptr ? dlsym(library, name) : nullptr;
  check(found == nullptr ? -1 : 0);
  return reinterpret_cast<Result (*)(Arguments...)>(found);
}

float* pointer = nullptr;
float scale = 2;
int count = 1;
void* parameters[] = {&pointer, &pointer, &scale, &count};

void measure_hip(const std::string& folder, const char* code_path, const char* emulated) {
  const auto open = [&](const char* name) { return dlopen((folder + name).c_str(), RTLD_NOW); };
  if (emulated != nullptr) {
    void* rocr = open("/rocm/libhsa-runtime64.so.1");
    const auto install = function_in<const char*, void*, const char*>(open("/libtransom-emulator.so"),
                                                                      "transom_emulator_install");
    check(install(rocr, emulated) != nullptr ? -1 : 0);
  }
  void* hip = open("/rocm/libamdhip64.so.6");
  std::ifstream file(code_path);
  const std::string code(std::istreambuf_iterator<char>(file), {});
  CUstream stream = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  // HIP's module functions have the driver API's signatures.
#define HIP(name) reinterpret_cast<decltype(&cu##name)>(function_in(hip, "hip" #name))
  check(function_in<int, CUstream*>(hip, "hipStreamCreate")(&stream));
  check(HIP(ModuleLoadData)(&module, code.data()));
  check(HIP(ModuleGetFunction)(&function, module, "idle"));
  const auto launch = reinterpret_cast<decltype(&cuLaunchKernel)>(function_in(hip, "hipModuleLaunchKernel"));
  measure(
      kBatch, [&] { check(launch(function, 1, 1, 1, 32, 1, 1, 0, stream, parameters, nullptr)); },
      [&] { return HIP(StreamSynchronize)(stream); });
}

void measure_cuda(const std::string& way) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const auto wait = [&] { return cudaStreamSynchronize(stream) | cudaGetLastError(); };
  const auto launch = [&] { idle<<<1, 32, 0, stream>>>(pointer, pointer, scale, count); };
  if (way == "runtime") return measure(kBatch, launch, wait);
  if (way == "driver") {
    CUfunction function = nullptr;
    check(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(idle)));
    return measure(
        kBatch, [&] { check(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, parameters, nullptr)); },
        wait);
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < kBatch; ++node) launch();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  measure(1, [&] { check(cudaGraphLaunch(executable, stream)); }, wait);
}

}  // namespace

int main(int count, char** arguments) {
  if (count == 2) {
    measure_cuda(arguments[1]);
  } else {
    check(count < 4 ? -1 : 0);
    measure_hip(arguments[2], arguments[3], arguments[4]);
    // HIP's destructors race with its own handlers of signals, and now and then crash.
    std::fflush(stdout);
    std::_Exit(0);
  }
}
