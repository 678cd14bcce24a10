#include <cuda.h>
#include <cuda_profiler_api.h>

#include <cstring>

#include "fixtures.h"

TEST_CASE_METHOD(OnDevice, "devices are counted, chosen and described") {
  int count = 0;
  int device = -1;
  OK(cudaGetDeviceCount(&count));
  REQUIRE(count == 2);
  OK(cudaSetDevice(1));
  OK(cudaGetDevice(&device));
  CHECK(device == 1);
  FAILS(cudaSetDevice(2), cudaErrorInvalidDevice);
  std::thread([&] { cudaGetDevice(&device); }).join();
  CHECK(device == 0);
  std::thread([&] {
    int preferred = 1;
    cudaSetValidDevices(&preferred, 1);
    cudaFree(nullptr);
    cudaGetDevice(&device);
  }).join();
  CHECK(device == 1);

  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 1));
  FAILS(cudaGetDeviceProperties(&properties, 2), cudaErrorInvalidDevice);
  OK(cudaGetDeviceProperties(&properties, 1));
  CHECK(std::string(properties.name).find("emulated") != std::string::npos);
  CHECK(properties.major * 10 + properties.minor == 89);
  CHECK(properties.warpSize == 32);
  CHECK(properties.maxGridSize[1] == 65535);
  CHECK(properties.sharedMemPerBlockOptin == 99 << 10);
  CHECK(properties.memoryPoolsSupported == 1);
  int multiprocessors = 0;
  OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 1));
  CHECK(multiprocessors == properties.multiProcessorCount);
  FAILS(cudaDeviceGetAttribute(&multiprocessors, cudaDeviceAttr{}, 0), cudaErrorInvalidValue);
  OK(cudaChooseDevice(&device, &properties));
  CHECK(device >= 0);

  char bus_id[16];
  OK(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, 1));
  OK(cudaDeviceGetByPCIBusId(&device, bus_id));
  CHECK(device == 1);
  FAILS(cudaDeviceGetByPCIBusId(&device, "ffff:ff:1f.0"), cudaErrorInvalidDevice);
}

TEST_CASE_METHOD(OnDevice, "flags, limits and hints of a device are kept") {
  unsigned flags = 0;
  OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  OK(cudaGetDeviceFlags(&flags));
  CHECK((flags & cudaDeviceScheduleMask) == cudaDeviceScheduleBlockingSync);
  FAILS(cudaSetDeviceFlags(0x1000), cudaErrorInvalidValue);
  OK(cudaInitDevice(1, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
  OK(cudaSetDevice(1));
  OK(cudaGetDeviceFlags(&flags));
  CHECK((flags & cudaDeviceScheduleMask) == cudaDeviceScheduleYield);

  size_t limit = 0;
  for (const cudaLimit kind : {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize}) {
    OK(cudaDeviceSetLimit(kind, 8192));
    OK(cudaDeviceGetLimit(&limit, kind));
    CHECK(limit == 8192);
  }
  FAILS(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4), cudaErrorUnsupportedLimit);
  FAILS(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 30), cudaErrorInvalidValue);

  cudaFuncCache cache{};
  OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  OK(cudaDeviceGetCacheConfig(&cache));
  CHECK(cache == cudaFuncCachePreferL1);
  cudaSharedMemConfig banks{};
  OK(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
  OK(cudaDeviceGetSharedMemConfig(&banks));
  CHECK(banks == cudaSharedMemBankSizeFourByte);
  OK(cudaCtxResetPersistingL2Cache());
  OK(cudaProfilerStart());
  OK(cudaProfilerStop());
}

TEST_CASE_METHOD(OnDevice, "peers read each other's memory once access is enabled") {
  int* remote = upload({1, 2});
  OK(cudaSetDevice(1));
  int* local = upload({0, 0});
  int can_access = 0;
  OK(cudaDeviceCanAccessPeer(&can_access, 1, 0));
  int attribute = -1;
  OK(cudaDeviceGetP2PAttribute(&attribute, cudaDevP2PAttrAccessSupported, 1, 0));
  CHECK(attribute == can_access);
  FAILS(cudaDeviceGetP2PAttribute(&attribute, cudaDevP2PAttrAccessSupported, 1, 1), cudaErrorInvalidDevice);

  OK(cudaMemcpyPeer(local, 1, remote, 0, sizeof(int)));
  OK(cudaMemcpyPeerAsync(local + 1, 1, remote + 1, 0, sizeof(int), nullptr));
  CHECK(download(local, 2) == Ints{1, 2});
  cudaMemcpy3DPeerParms box{.srcPos = {4, 0, 0},
                            .srcPtr = {remote, 8, 8, 1},
                            .srcDevice = 0,
                            .dstPtr = {local, 8, 8, 1},
                            .dstDevice = 1,
                            .extent = {4, 1, 1}};
  OK(cudaMemcpy3DPeer(&box));
  std::swap(box.srcPos, box.dstPos);
  OK(cudaMemcpy3DPeerAsync(&box, nullptr));
  CHECK(download(local, 2) == Ints{2, 1});

  FAILS(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
  if (can_access == 0) {
    FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessUnsupported);
    return;
  }
  OK(cudaDeviceEnablePeerAccess(0, 0));
  FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
  OK(launch(kernels::add, 2, nullptr, remote, 10));
  CHECK(download(remote, 2) == Ints{11, 12});
  OK(cudaDeviceDisablePeerAccess(0));
}

TEST_CASE_METHOD(OnDevice, "no atomics are promised across links") {
  const cudaAtomicOperation operation = cudaAtomicOperationIntegerAdd;
  unsigned host = 1;
  unsigned peer = 1;
  OK(cudaDeviceGetHostAtomicCapabilities(&host, &operation, 1, 0));
  OK(cudaDeviceGetP2PAtomicCapabilities(&peer, &operation, 1, 0, 1));
  CHECK(host + peer == 0);
  FAILS(cudaDeviceGetHostAtomicCapabilities(&host, &operation, 0, 0), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(OnDevice, "a trap is sticky until the device is reset") {
  OK(cudaMemcpyToSymbol(kernels::table, Ints{9}.data(), sizeof(int)));
  OK(launch(kernels::trap, 1, stream));
  FAILS(cudaStreamSynchronize(stream), cudaErrorLaunchFailure);
  FAILS(cudaPeekAtLastError(), cudaErrorLaunchFailure);
  FAILS(cudaGetLastError(), cudaErrorLaunchFailure);
  void* memory = nullptr;
  FAILS(cudaMalloc(&memory, 4), cudaErrorLaunchFailure);
  FAILS(cudaDeviceSynchronize(), cudaErrorLaunchFailure);

  OK(cudaDeviceReset());
  FAILS(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle);
  int* sum = upload({0});
  OK(launch(kernels::sum_table, 1, nullptr, sum));
  CHECK(value_at(sum) == 10);
}

TEST_CASE("errors have names and descriptions") {
  CHECK(std::string(cudaGetErrorName(cudaErrorIllegalAddress)) == "cudaErrorIllegalAddress");
  CHECK(std::string(cudaGetErrorName(static_cast<cudaError_t>(1234))) == "unrecognized error code");
  CHECK(std::string(cudaGetErrorString(cudaSuccess)) == "no error");
  CHECK(std::string(cudaGetErrorString(cudaErrorMemoryAllocation)) == "out of memory");
  CHECK(std::string(cudaGetErrorString(cudaErrorInvalidConfiguration)) == "invalid configuration argument");
  CHECK(std::string(cudaGetErrorString(cudaErrorIllegalAddress)) ==
        "an illegal memory access was encountered");
}

TEST_CASE_METHOD(OnDevice, "versions and the driver's functions are reachable") {
  int runtime = 0;
  int driver = 0;
  OK(cudaRuntimeGetVersion(&runtime));
  OK(cudaDriverGetVersion(&driver));
  CHECK(runtime == CUDART_VERSION);
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found{};
  OK(cudaGetDriverEntryPoint("cuDriverGetVersion", &function, cudaEnableDefault, &found));
  int direct = 0;
  OK(reinterpret_cast<CUresult (*)(int*)>(function)(&direct));
  CHECK(direct == driver);
  OK(cudaGetDriverEntryPointByVersion("cuLibraryUnload", &function, 11000, cudaEnableDefault, &found));
  CHECK(found == cudaDriverEntryPointVersionNotSufficent);
  const void* table = nullptr;
  const cudaUUID_t unknown{};
  CHECK(cudaGetExportTable(&table, &unknown) != cudaSuccess);
  // The table through which NVIDIA's own runtime loads its modules.
  cudaUUID_t known{};
  std::memcpy(known.bytes, "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9",
              sizeof known.bytes);
  OK(cudaGetExportTable(&table, &known));
  CHECK(table != nullptr);
}

TEST_CASE_METHOD(OnDevice, "failed calls reach the error log") {
  cudaLogIterator start = 0;
  OK(cudaLogsCurrent(&start, 0));
  std::string heard;
  cudaLogsCallbackHandle subscription = nullptr;
  OK(cudaLogsRegisterCallback([](void* text, cudaLogLevel, char* message,
                                 size_t size) { static_cast<std::string*>(text)->append(message, size); },
                              &heard, &subscription));
  FAILS(cudaFree(&start), cudaErrorInvalidValue);
  OK(cudaLogsUnregisterCallback(subscription));
  CHECK(heard.find("is not the start of device memory") != std::string::npos);

  char buffer[1000];
  size_t size = sizeof buffer;
  cudaLogIterator position = start;
  OK(cudaLogsDumpToMemory(&position, buffer, &size, 0));
  CHECK(std::string(buffer, size) == heard);
  CHECK(position == start + 1);
  const TemporaryFile file;
  OK(cudaLogsDumpToFile(&start, file.path(), 0));
  CHECK(file.read() == heard);
  FAILS(cudaLogsUnregisterCallback(subscription), cudaErrorInvalidValue);
}
