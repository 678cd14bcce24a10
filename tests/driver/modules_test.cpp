#include <bit>
#include <cstring>

#include "fixtures.h"

namespace {

constexpr const char* kCallerPtx = R"(.version 7.0
.target sm_75
.address_size 64
.extern .func (.param .u32 result) triple(.param .u32 value);
.visible .entry apply(.param .u64 cell) {
  .reg .b32 %r;
  .reg .b64 %rd;
  .param .u32 in;
  .param .u32 out;
  ld.param.u64 %rd, [cell];
  ld.u32 %r, [%rd];
  st.param.u32 [in], %r;
  call (out), triple, (in);
  ld.param.u32 %r, [out];
  st.u32 [%rd], %r;
  ret;
})";

constexpr const char* kCalleePtx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .func (.param .u32 result) triple(.param .u32 value) {
  .reg .b32 %r;
  ld.param.u32 %r, [value];
  mul.lo.u32 %r, %r, 3;
  st.param.u32 [result], %r;
  ret;
})";

int tripled_by(const void* image) {
  CUdeviceptr cell = to_device<int>({14});
  void* parameters[] = {&cell};
  OK(cuLaunchKernel(load_function(static_cast<const char*>(image), "apply"), 1, 1, 1, 1, 1, 1, 0, nullptr,
                    parameters, nullptr));
  return to_host<int>(cell, 1)[0];
}

}  // namespace

TEST_CASE_METHOD(InContext, "each load of a module has its own variables") {
  const TemporaryFile file(kAddPtx);
  CUmodule modules[2] = {};
  OK(cuModuleLoad(&modules[0], file.path()));
  OK(cuModuleLoadFatBinary(&modules[1], kAddPtx));
  FAILS(cuModuleLoad(&modules[0], "/no/such/file"), CUDA_ERROR_FILE_NOT_FOUND);
  unsigned count = 0;
  CUfunction functions[2] = {};
  OK(cuModuleGetFunctionCount(&count, modules[0]));
  REQUIRE(count == 2);
  OK(cuModuleEnumerateFunctions(functions, count, modules[0]));
  CUmoduleLoadingMode mode{};
  CUfunctionLoadingState state{};
  OK(cuModuleGetLoadingMode(&mode));
  OK(cuFuncIsLoaded(&state, functions[0]));
  CHECK((mode == CU_MODULE_LAZY_LOADING && state == CU_FUNCTION_LOADING_STATE_UNLOADED));
  OK(cuFuncLoad(functions[0]));
  OK(cuFuncIsLoaded(&state, functions[0]));
  CHECK(state == CU_FUNCTION_LOADING_STATE_LOADED);

  OK(launch_add(functions[0], to_device(std::vector<int>(3)), 1, 3));
  CUdeviceptr calls[2] = {};
  for (const int index : {0, 1}) OK(cuModuleGetGlobal(&calls[index], nullptr, modules[index], "calls"));
  CHECK(to_host<int>(calls[0], 1)[0] == 103);
  CHECK(to_host<int>(calls[1], 1)[0] == 100);
  FAILS(cuModuleGetGlobal(&calls[1], nullptr, modules[0], "missing"), CUDA_ERROR_NOT_FOUND);
  FAILS(cuMemFree(calls[0]), CUDA_ERROR_INVALID_VALUE);
  CUmodule owner = nullptr;
  OK(cuFuncGetModule(&owner, functions[0]));
  OK(cuModuleUnload(owner));
  FAILS(launch_add(functions[0], 0, 1, 1), CUDA_ERROR_INVALID_HANDLE);
  FAILS(cuMemGetAddressRange(nullptr, nullptr, calls[0]), CUDA_ERROR_NOT_FOUND);
}

TEST_CASE_METHOD(InContext, "malformed PTX is reported in the error log, with its place") {
  char log[200] = "unchanged";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUmodule module = nullptr;
  FAILS(cuModuleLoadDataEx(&module, ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { ret }", 2,
                           options, values),
        CUDA_ERROR_INVALID_PTX);
  CHECK(std::strstr(log, "4") != nullptr);
  CHECK(reinterpret_cast<size_t>(values[1]) == std::strlen(log));
  values[1] = reinterpret_cast<void*>(sizeof log);
  OK(cuModuleLoadDataEx(&module, kAddPtx, 2, options, values));
  CHECK(std::strlen(log) == 0);
  FAILS(cuModuleLoadData(&module, nullptr), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuModuleLoadData(&module, "\x50\xed\x55\xba\x07 is no fatbin version"), CUDA_ERROR_INVALID_IMAGE);
}

TEST_CASE_METHOD(InContext, "a library's kernel runs in any context") {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  OK(cuLibraryLoadData(&library, kAddPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernel(&kernel, library, "add"));
  const char* names[2] = {};
  size_t offsets[2] = {};
  CUlibrary owner = nullptr;
  CUfunction function = nullptr;
  OK(cuKernelGetLibrary(&owner, kernel));
  OK(cuKernelGetFunction(&function, kernel));
  OK(cuKernelGetName(&names[0], kernel));
  OK(cuFuncGetName(&names[1], function));
  OK(cuKernelGetParamInfo(kernel, 1, &offsets[0], nullptr));
  OK(cuFuncGetParamInfo(function, 1, &offsets[1], nullptr));
  CHECK((owner == library && std::string(names[0]) + names[1] == "addadd" && offsets[0] == 8 &&
         offsets[1] == 8));

  int value = 0;
  constexpr auto kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  OK(cuKernelSetAttribute(kLimit, 100, kernel, 0));
  OK(cuFuncGetAttribute(&value, kLimit, function));
  CHECK(value == 100);
  OK(cuFuncSetAttribute(function, kLimit, 200));
  OK(cuKernelGetAttribute(&value, kLimit, kernel, 0));
  CHECK(value == 100);
  FAILS(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS, 1), CUDA_ERROR_INVALID_VALUE);
  OK(cuKernelSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_L1, 0));
  FAILS(cuFuncSetCacheConfig(function, static_cast<CUfunc_cache>(9)), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuFuncSetSharedMemConfig(function, static_cast<CUsharedconfig>(9)), CUDA_ERROR_INVALID_VALUE);

  for (const CUdevice device : {0, 1}) {
    const InContext other(device);
    OK(launch_add(reinterpret_cast<CUfunction>(kernel), to_device<int>({0}), 1, 1));
    CUmodule module = nullptr;
    CUdeviceptr calls = 0;
    OK(cuLibraryGetModule(&module, library));
    OK(cuModuleGetGlobal(&calls, nullptr, module, "calls"));
    CHECK(to_host<int>(calls, 1)[0] == 101);
    FAILS(cuModuleUnload(module), CUDA_ERROR_NOT_PERMITTED);
  }
  OK(cuLibraryUnload(library));
  FAILS(cuKernelGetName(&names[0], kernel), CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(InContext, "the linker joins PTX into an image that can be stored") {
  CUlinkState link = nullptr;
  void* image = nullptr;
  size_t size = 0;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  FAILS(cuLinkComplete(link, &image, &size), CUDA_ERROR_INVALID_VALUE);
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, const_cast<char*>(kCallerPtx), std::strlen(kCallerPtx) + 1,
                   "caller", 0, nullptr, nullptr));
  const TemporaryFile file(kCalleePtx);
  OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, file.path(), 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &image, &size));
  const std::string stored(static_cast<char*>(image), size);
  OK(cuLinkDestroy(link));
  CHECK(tripled_by(stored.data()) == 42);
}

TEST_CASE_METHOD(InContext, "the device runtime's grid barrier works, whether or not its library is linked") {
  std::string ptx = R"(.version 7.0 .target sm_70 .address_size 64
      .extern .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope);
      .extern .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);
      .visible .entry meet(.param .u64 cells) {
        .reg .b32 %r; .reg .b64 %cells;
        .param .b64 handle; .param .b32 word, status;
        ld.param.u64 %cells, [cells];
        red.add.u32 [%cells], 1;
        st.param.b32 [word], 1;
        call (handle), cudaCGGetIntrinsicHandle, (word);
        st.param.b32 [word], 0;
        call (status), cudaCGSynchronize, (handle, word);
        ld.volatile.u32 %r, [%cells];
        red.min.u32 [%cells+4], %r;
        ret;
      })";
  CUlinkState link = nullptr;
  void* image = nullptr;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size(), "meet", 0, nullptr, nullptr));
  OK(cuLinkAddFile(link, CU_JIT_INPUT_LIBRARY, DEVICE_RUNTIME_LIBRARY, 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &image, nullptr));
  // A cubin from nvJitLink keeps only the program's own PTX.
  for (const char* code : {static_cast<char*>(image), ptx.data()}) {
    CUdeviceptr cells = to_device<int>({0, 1000});
    void* parameters[] = {&cells};
    OK(cuLaunchCooperativeKernel(load_function(code, "meet"), 4, 1, 1, 96, 1, 1, 0, nullptr, parameters));
    CHECK(to_host<int>(cells, 2)[1] == 4 * 96);
  }
}

TEST_CASE_METHOD(InContext, "a linked image of version 1 loads") {
  const auto bytes_of = [](auto value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof value);
  };
  std::string texts;
  for (const std::string ptx : {kCallerPtx, kCalleePtx}) texts += bytes_of(uint64_t{ptx.size()}) + ptx;
  const std::string image =
      "\x7fTRANSOM" + bytes_of(1U) + bytes_of(2U) + bytes_of(uint64_t{24 + texts.size()}) + texts;
  CHECK(tripled_by(image.data()) == 42);
}

TEST_CASE_METHOD(InContext, "every way of launching passes the parameters") {
  CUfunction add = load_function(kAddPtx, "add");
  struct {
    CUdeviceptr values;
    int amount;
  } packed{to_device(std::vector<int>(4)), 1};
  size_t size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  const CUlaunchConfig configuration{2, 1, 1, 2, 1, 1};
  OK(cuLaunchKernelEx(&configuration, add, nullptr, extra));
  packed.amount = 1 << 16, size = 10;  // Its upper half is left out, so this adds nothing.
  OK(cuLaunchKernelEx(&configuration, add, nullptr, extra));
  size = 8;
  FAILS(cuLaunchKernelEx(&configuration, add, nullptr, extra), CUDA_ERROR_INVALID_VALUE);

  OK(cuFuncSetBlockShape(add, 1, 1, 1));
  OK(cuFuncSetSharedSize(add, 16));
  OK(cuParamSetv(add, 0, &packed.values, 8));
  OK(cuParamSeti(add, 8, 10));
  OK(cuParamSetSize(add, 12));
  OK(cuLaunch(add));
  OK(cuLaunchGrid(add, 2, 1));
  OK(cuParamSetf(add, 8, std::bit_cast<float>(100)));
  OK(cuLaunchGridAsync(add, 3, 1, nullptr));
  FAILS(cuParamSeti(add, 40000, 1), CUDA_ERROR_INVALID_VALUE);
  CHECK(to_host<int>(packed.values, 4) == std::vector{121, 111, 101, 1});
}

TEST_CASE_METHOD(InContext, "the best block fills the GPU") {
  CUfunction add = load_function(kAddPtx, "add");
  int grid = 0;
  int threads = 0;
  int multiprocessors = 0;
  int resident_threads = 0;
  OK(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  OK(cuDeviceGetAttribute(&resident_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 0));
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, add, nullptr, 0, 0));
  CHECK((threads == 1024 && grid * threads == multiprocessors * resident_threads));
  OK(cuOccupancyMaxPotentialBlockSizeWithFlags(
      &grid, &threads, add, [](int size) { return size_t{size > 256 ? 1U << 20 : 0U}; }, 0, 0, 0));
  CHECK(threads == 256);
  int blocks = 0;
  int same = 0;
  size_t bytes = 0;
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, threads, 0));
  const CUlaunchConfig configuration{1, 1, 1, static_cast<unsigned>(threads), 1, 1};
  OK(cuOccupancyMaxPotentialClusterSize(&same, add, &configuration));
  CHECK(same == 1);
  OK(cuOccupancyMaxActiveClusters(&same, add, &configuration));
  CHECK(same == grid);
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&same, add, threads, 0, 0));
  CHECK((blocks * multiprocessors == grid && same == blocks));
  FAILS(cuOccupancyAvailableDynamicSMemPerBlock(&bytes, add, blocks + 1, threads), CUDA_ERROR_INVALID_VALUE);
}
