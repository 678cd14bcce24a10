// CUDA 11's libraries, called as its headers declare them. The toolchain lacks those, so the calls are
// untyped.
#include <cublas_api.h>
#include <cufft.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "fixtures.h"

namespace {

constexpr const char* kRuntime = "libcudart.so.11.0";

// A library's symbols have its soname for their version.
class Function {
 public:
  Function(const char* soname, const char* name) : address_(dlvsym(dlopen(soname, RTLD_NOW), name, soname)) {
    REQUIRE(address_ != nullptr);
  }

  template <class... Arguments>
  intptr_t wide(Arguments... arguments) const {
    return reinterpret_cast<intptr_t (*)(Arguments...)>(address_)(arguments...);
  }
  int operator()(auto... arguments) const { return static_cast<int>(wide(arguments...)); }

 private:
  void* address_;
};

#define FROM(soname, name) const Function name(soname, #name)

// A structure of CUDA 11's size, and bytes after it that must stay as they are.
template <size_t kBytes>
struct Guarded {
  Guarded() { guard.fill(-1); }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { CHECK(std::ranges::count(guard, -1) == std::ssize(guard)); }

  alignas(8) std::array<int, kBytes / sizeof(int)> words{};
  std::array<int, 128> guard{};
};

constexpr const char* kPtx = R"(.version 7.8
.target sm_75
.address_size 64
.global .texref picture;
.global .surfref canvas;
.visible .entry sample(.param .u64 result) {
  .reg .f32 %f<4>; .reg .b64 %rd;
  ld.param.u64 %rd, [result];
  tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [picture, {1.25, 0.5}];
  st.global.f32 [%rd], %f0;
}
.visible .entry fetch(.param .u64 result) {
  .reg .f32 %f<4>; .reg .b64 %rd;
  ld.param.u64 %rd, [result];
  tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [picture, {2}];
  st.global.f32 [%rd], %f0;
  sust.b.2d.b32.trap [canvas, {4, 0}], %f0;
})";

// Registers the module as nvcc 11's code does.
struct WithModule {
  WithModule() {
    const auto none = nullptr;
    Function(kRuntime, "__cudaRegisterFunction")(module, &sample, none, "sample");
    Function(kRuntime, "__cudaRegisterFunction")(module, &fetch, none, "fetch");
    Function(kRuntime, "__cudaRegisterTexture")(module, &picture, none, "picture", 2, 0, 0);
    Function(kRuntime, "__cudaRegisterSurface")(module, &canvas, none, "canvas", 2, 0);
  }
  WithModule(const WithModule&) = delete;
  WithModule& operator=(const WithModule&) = delete;
  ~WithModule() { Function(kRuntime, "__cudaUnregisterFatBinary")(module); }

  float result_of(const char& kernel) const {
    float* cell = result.get();
    void* parameters[] = {static_cast<void*>(&cell)};
    OK(Function(kRuntime, "cudaLaunchKernel")(&kernel, dim3(1), dim3(1), parameters, size_t{0}, nullptr));
    return result.read()[0];
  }

  intptr_t module = Function(kRuntime, "__cudaRegisterFatBinary").wide(kPtx);
  char sample = 0, fetch = 0, canvas = 0;
  struct {
    int normalized = 0;
    cudaTextureFilterMode filterMode = cudaFilterModePoint;
    std::array<int, 29> rest{};
  } picture;
  DeviceArray<float> result{{0}};
  DeviceArray<float> texels{{10, 20, 30, 40, 50, 60, 70, 80}};
  cudaChannelFormatDesc floats{32, 0, 0, 0, cudaChannelFormatKindFloat};
};

}  // namespace

TEST_CASE("CUDA 11's libraries report its versions") {
  int value = 0;
  OK(Function(kRuntime, "cudaRuntimeGetVersion")(&value));
  CHECK(value == 11080);
  for (const auto& [soname, function, major] : {std::tuple{"libcublas.so.11", "cublasGetProperty", 11},
                                                {"libcublasLt.so.11", "cublasLtGetProperty", 11},
                                                {"libcufft.so.10", "cufftGetProperty", 10},
                                                {"libcusolver.so.10", "cusolverGetProperty", 10},
                                                {"libcusparse.so.11", "cusparseGetProperty", 11}}) {
    OK(Function(soname, function)(MAJOR_VERSION, &value));
    CHECK(value == major);
  }
}

TEST_CASE("CUDA 11's cuFFT transforms") {
  constexpr int kLength = 64;
  const DeviceArray<float2> data(std::vector<float2>(kLength, {1, 0}));
  cufftHandle plan = 0;
  OK(Function("libcufft.so.10", "cufftPlan1d")(&plan, kLength, CUFFT_C2C, 1));
  OK(Function("libcufft.so.10", "cufftExecC2C")(plan, data.get(), data.get(), CUFFT_FORWARD));
  for (int index = 0; const float2 value : data.read()) CHECK(value.x == (index++ == 0 ? kLength : 0));
}

TEST_CASE_METHOD(WithModule, "CUDA 11's shorter structures are filled, and no more") {
  Guarded<728> properties;
  OK(Function(kRuntime, "cudaGetDeviceProperties")(&properties, 0));
  CHECK(std::array{properties.words[90], properties.words[91], properties.words[180]} ==
        std::array{8, 9, 1024});
  Guarded<56> attributes;
  OK(Function(kRuntime, "cudaFuncGetAttributes")(&attributes, &sample));
  CHECK(attributes.words[8] == 75);
  Guarded<32> window;
  OK(Function(kRuntime, "cudaStreamGetAttribute")(nullptr, cudaStreamAttributeAccessPolicyWindow, &window));

  Guarded<68> sampling;
  cudaResourceDesc resource{cudaResourceTypeLinear, {.linear = {texels.get(), floats, 32}}};
  cudaTextureObject_t texture = 0;
  OK(Function(kRuntime, "cudaCreateTextureObject")(&texture, &resource, &sampling, nullptr));
  OK(Function(kRuntime, "cudaGetTextureObjectTextureDesc")(&sampling, texture));
  cudaTextureDesc whole{.seamlessCubemap = 1};
  OK(Function(kRuntime, "cudaGetTextureObjectTextureDesc_v2")(&whole, texture));
  CHECK(whole.seamlessCubemap == 0);
}

TEST_CASE("CUDA 11's graph functions and entry points take its arguments") {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphNode_t node = nullptr;
  std::array<char, 64> log{};
  OK(cudaGraphCreate(&graph, 0));
  OK(Function(kRuntime, "cudaGraphInstantiate")(&executable, graph, &node, log.data(), log.size()));
  OK(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
  cudaGraphExecUpdateResult outcome{};
  CHECK(Function(kRuntime, "cudaGraphExecUpdate")(executable, graph, &node, &outcome) ==
        cudaErrorGraphExecUpdateFailure);
  CHECK(outcome == cudaGraphExecUpdateErrorTopologyChanged);
  void* address = nullptr;
  OK(Function(kRuntime, "cudaGetDriverEntryPoint")("cuGraphExecUpdate", &address, 0ULL));
  CHECK(address == dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGraphExecUpdate"));
}

TEST_CASE_METHOD(WithModule, "texture and surface references read what they are bound to") {
  FROM(kRuntime, cudaBindTexture);
  FROM(kRuntime, cudaBindTexture2D);
  FROM(kRuntime, cudaBindTextureToArray);
  FROM(kRuntime, cudaBindTextureToMipmappedArray);
  FROM(kRuntime, cudaBindSurfaceToArray);
  FROM(kRuntime, cudaUnbindTexture);
  FROM(kRuntime, cudaGetTextureAlignmentOffset);
  FROM(kRuntime, cudaGetTextureReference);
  FROM(kRuntime, cudaGetSurfaceReference);
  const void* found = nullptr;
  CHECK((cudaGetTextureReference(&found, &picture) == 0 && found == &picture));
  CHECK((cudaGetSurfaceReference(&found, &canvas) == 0 && found == &canvas));
  CHECK(cudaGetTextureReference(&found, &canvas) == cudaErrorInvalidTexture);

  OK(cudaBindTexture2D(nullptr, &picture, texels.get(), &floats, size_t{8}, size_t{1}, size_t{32}));
  CHECK(result_of(sample) == 20);
  picture.filterMode = cudaFilterModeLinear;
  CHECK(result_of(sample) == 17.5F);
  picture.filterMode = cudaFilterModePoint;

  cudaMipmappedArray_t levels = nullptr;
  cudaArray_t array = nullptr;
  OK(cudaMallocMipmappedArray(&levels, &floats, {2, 1, 0}, 1, cudaArraySurfaceLoadStore));
  OK(cudaGetMipmappedArrayLevel(&array, levels, 0));
  OK(cudaBindSurfaceToArray(&canvas, array, &floats));
  size_t offset = 0;
  OK(cudaBindTexture(&offset, &picture, texels.get() + 5, &floats, size_t{12}));
  CHECK(result_of(fetch) == texels.read()[5 + 2 - offset / sizeof(float)]);
  OK(cudaBindTexture(nullptr, &picture, texels.get(), &floats, size_t{32}));
  CHECK((cudaGetTextureAlignmentOffset(&offset, &picture) == 0 && offset == 0));
  CHECK(result_of(fetch) == 30);
  OK(cudaBindTextureToArray(&picture, array, &floats));
  CHECK(result_of(sample) == 30);
  OK(cudaUnbindTexture(&picture));
  CHECK(cudaGetTextureAlignmentOffset(&offset, &picture) == cudaErrorInvalidTextureBinding);
  OK(cudaBindTextureToMipmappedArray(&picture, levels, &floats));
  CHECK(result_of(sample) == 30);
}

TEST_CASE("cuSPARSE's dropped conversions go there and back") {
  constexpr const char* kSparse = "libcusparse.so.11";
  void *handle = nullptr, *attributes = nullptr;
  OK(Function(kSparse, "cusparseCreate")(&handle));
  OK(Function(kSparse, "cusparseCreateMatDescr")(&attributes));
  OK(Function(kSparse, "cusparseSetMatIndexBase")(attributes, 1));
  using Floats = std::vector<float>;
  using Ints = std::vector<int>;
  const DeviceArray<float> dense(Floats{0, 1, 2, 0, 0, 3});  // Two rows, by columns.
  for (const auto& [there, back, entries, by_row, by_column] :
       {std::tuple{"cusparseSdense2csr", "cusparseScsr2dense", Floats{2, 1, 3}, Ints{1, 2, 4}, Ints{2, 1, 3}},
        {"cusparseSdense2csc", "cusparseScsc2dense", Floats{1, 2, 3}, Ints{2, 1, 2}, Ints{1, 2, 3, 4}}}) {
    const DeviceArray<float> values(Floats(3)), again(Floats(6, -1));
    const DeviceArray<int> rows(Ints(by_row.size())), columns(Ints(by_column.size()));
    OK(Function(kSparse, there)(handle, 2, 3, attributes, dense.get(), 2, nullptr, values.get(), rows.get(),
                                columns.get()));
    CHECK((values.read() == entries && rows.read() == by_row && columns.read() == by_column));
    OK(Function(kSparse, back)(handle, 2, 3, attributes, values.get(), rows.get(), columns.get(), again.get(),
                               2));
    CHECK(again.read() == dense.read());
  }
  const DeviceArray<float> packed(Floats(2)), spread(Floats(6));
  const DeviceArray<int> places(Ints{5, 2});
  OK(Function(kSparse, "cusparseSgthr")(handle, 2, dense.get(), packed.get(), places.get(), 0));
  OK(Function(kSparse, "cusparseSsctr")(handle, 2, packed.get(), places.get(), spread.get(), 1));
  CHECK(spread.read() == Floats{0, 2, 0, 0, 3, 0});
}

TEST_CASE("cuSOLVER's dropped 64-bit routines solve") {
  constexpr const char* kSolver = "libcusolver.so.11";
  constexpr int64_t kOne = 1, kTwo = 2;
  const DeviceArray<float> a({4, 2, 2, 5}), b({8, 12}), workspace({0});
  const DeviceArray<int> info({-1});
  void* handle = nullptr;
  size_t bytes = 0;
  OK(Function(kSolver, "cusolverDnCreate")(&handle));
  const auto call = [&](const char* name, auto... rest) {
    return Function(kSolver, name)(handle, nullptr, CUBLAS_FILL_MODE_LOWER, kTwo, rest...);
  };
  OK(call("cusolverDnPotrf_bufferSize", CUDA_R_32F, a.get(), kTwo, CUDA_R_32F, &bytes));
  OK(call("cusolverDnPotrf", CUDA_R_32F, a.get(), kTwo, CUDA_R_32F, workspace.get(), bytes, info.get()));
  CHECK(info.read()[0] == 0);
  OK(call("cusolverDnPotrs", kOne, CUDA_R_32F, a.get(), kTwo, CUDA_R_32F, b.get(), kTwo, info.get()));
  CHECK(b.read() == std::vector<float>{1, 2});
}
