#include <cstring>

#include "fixtures.h"

TEST_CASE_METHOD(InContext, "devices describe themselves") {
  int count = 0;
  OK(cuDeviceGetCount(&count));
  CHECK(count == 2);
  CUdevice second = 0;
  OK(cuDeviceGet(&second, 1));
  FAILS(cuDeviceGet(&second, 2), CUDA_ERROR_INVALID_DEVICE);
  char name[4];
  OK(cuDeviceGetName(name, sizeof name, second));
  CHECK(std::string(name) == "AMD");
  CUuuid uuids[2];
  OK(cuDeviceGetUuid(&uuids[0], 0));
  OK(cuDeviceGetUuid(&uuids[1], second));
  CHECK(std::memcmp(&uuids[0], &uuids[1], sizeof(CUuuid)) != 0);
  size_t total = 0;
  size_t total_in_context = 0;
  OK(cuDeviceTotalMem(&total, 0));
  OK(cuMemGetInfo(nullptr, &total_in_context));
  CHECK(total == total_in_context);
  int major = 0;
  int minor = 0;
  OK(cuDeviceComputeCapability(&major, &minor, 0));
  CHECK(major * 10 + minor == 89);
  CUdevprop properties;
  OK(cuDeviceGetProperties(&properties, 0));
  CHECK((properties.SIMDWidth == 32 && properties.maxThreadsDim[2] == 64));
  OK(cuDeviceGetExecAffinitySupport(&major, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0));
  CHECK(major == 0);
  CUexecAffinityParam affinity{};
  OK(cuCtxGetExecAffinity(&affinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT));
  OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  CHECK(static_cast<int>(affinity.param.smCount.val) == major);
}

TEST_CASE_METHOD(InContext, "a context has flags, an id and a use count") {
  unsigned value = 0;
  OK(cuCtxSetFlags(CU_CTX_SCHED_YIELD));
  OK(cuCtxGetFlags(&value));
  CHECK(value == CU_CTX_SCHED_YIELD);
  FAILS(cuCtxSetFlags(CU_CTX_SCHED_YIELD | CU_CTX_SCHED_SPIN), CUDA_ERROR_INVALID_VALUE);
  OK(cuCtxGetApiVersion(context, &value));
  CHECK(value == 3020);
  CUcontext attached = nullptr;
  OK(cuCtxAttach(&attached, 0));
  OK(cuCtxDetach(attached));
  OK(cuCtxSynchronize());
  OK(cuCtxDetach(attached));
  FAILS(cuCtxGetApiVersion(context, &value), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_CASE("bindings may call the _v2 functions of CUDA 13 with the older arguments") {
  const InContext second(1);
  CUevent event = nullptr;
  OK(cuEventCreate(&event, 0));
  OK(cuEventDestroy(event));
  for (void* stray : std::initializer_list<void*>{event, &event}) {
    CUdevice device = 0;
    OK(cuCtxGetDevice_v2(&device, static_cast<CUcontext>(stray)));
    CHECK(device == 1);
    OK(cuCtxSynchronize_v2(static_cast<CUcontext>(stray)));
  }
}

TEST_CASE_METHOD(InContext, "memory can be freed while no context is current") {
  const CUdeviceptr memory = to_device<int>({1});
  OK(cuCtxSetCurrent(nullptr));
  OK(cuMemFree(memory));
  OK(cuCtxSetCurrent(context));
  FAILS(cuMemFree(memory), CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE("a primary context keeps its handle through a reset, and loses all else") {
  OK(cuInit(0));
  CUcontext primary = nullptr;
  OK(cuDevicePrimaryCtxSetFlags(1, CU_CTX_SCHED_BLOCKING_SYNC));
  OK(cuDevicePrimaryCtxRetain(&primary, 1));
  OK(cuCtxPushCurrent(primary));
  unsigned flags = 0;
  OK(cuCtxGetFlags(&flags));
  CHECK(flags == CU_CTX_SCHED_BLOCKING_SYNC);
  const CUdeviceptr memory = to_device<int>({1});
  unsigned long long ids[2] = {};
  OK(cuCtxGetId(nullptr, &ids[0]));
  FAILS(cuCtxDestroy(primary), CUDA_ERROR_INVALID_CONTEXT);
  OK(cuDevicePrimaryCtxReset(1));
  FAILS(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  CUcontext again = nullptr;
  OK(cuDevicePrimaryCtxRetain(&again, 1));
  OK(cuCtxGetId(nullptr, &ids[1]));
  CHECK((again == primary && ids[0] != ids[1]));
  FAILS(cuMemFree(memory), CUDA_ERROR_INVALID_VALUE);
  OK(cuDevicePrimaryCtxRelease(1));
  OK(cuDevicePrimaryCtxRelease(1));
  FAILS(cuDevicePrimaryCtxRelease(1), CUDA_ERROR_INVALID_CONTEXT);
  OK(cuCtxPopCurrent(nullptr));
}

TEST_CASE_METHOD(InContext, "null, stale and foreign handles are refused") {
  CUstream stale = nullptr;
  CUfunction stale_function = nullptr;
  {
    const InContext other;
    OK(cuStreamCreate(&stale, 0));
    stale_function = load_function(kAddPtx, "nothing");
    OK(cuCtxPushCurrent(context));
    FAILS(cuLaunchKernel(stale_function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
          CUDA_ERROR_INVALID_HANDLE);
    OK(cuCtxPopCurrent(nullptr));
  }
  CUevent event = nullptr;
  OK(cuEventCreate(&event, 0));
  int on_stack = 0;
  for (void* bad : {static_cast<void*>(stale), static_cast<void*>(stale_function), static_cast<void*>(event),
                    static_cast<void*>(&on_stack)}) {
    FAILS(cuStreamSynchronize(static_cast<CUstream>(bad)), CUDA_ERROR_INVALID_HANDLE);
    FAILS(cuModuleUnload(static_cast<CUmodule>(bad)), CUDA_ERROR_INVALID_HANDLE);
    FAILS(cuFuncLoad(static_cast<CUfunction>(bad)), CUDA_ERROR_INVALID_HANDLE);
    FAILS(cuCtxSetCurrent(static_cast<CUcontext>(bad)), CUDA_ERROR_INVALID_CONTEXT);
    FAILS(cuGraphLaunch(static_cast<CUgraphExec>(bad), nullptr), CUDA_ERROR_INVALID_VALUE);
  }
  FAILS(cuEventSynchronize(nullptr), CUDA_ERROR_INVALID_HANDLE);
  FAILS(cuStreamDestroy(nullptr), CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(InContext, "a context survives another's illegal address, and a new one works") {
  for (int round = 0; round < 2; ++round) {
    const InContext doomed(1);
    OK(launch_add(load_function(kAddPtx, "add"), 0x1000, 1, 1));
    FAILS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    CUdeviceptr memory = 0;
    FAILS(cuMemAlloc(&memory, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
  }
  {
    // ROCr looks at all its queues, past ones too, when memory runs out.
    const InContext later(1);
    CUdeviceptr memory = 0;
    size_t total = 0;
    OK(cuMemGetInfo(nullptr, &total));
    OK(cuMemAlloc(&memory, total / 4 * 3));
    FAILS(cuMemAlloc(&memory, total / 2), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemsetD8(to_device<int>({5}), 0, 1));
    OK(cuCtxSynchronize());
  }
  CHECK(to_host<int>(to_device<int>({5}), 1)[0] == 5);
}

TEST_CASE_METHOD(InContext, "an event spans all of a context's streams") {
  void* word = nullptr;
  OK(cuMemAllocHost(&word, 8));
  auto* words = static_cast<volatile uint32_t*>(word);
  std::memset(word, 0, 8);
  CUstream held = nullptr;
  CUevent event = nullptr;
  OK(cuStreamCreate(&held, CU_STREAM_NON_BLOCKING));
  OK(cuEventCreate(&event, 0));
  OK(cuStreamWaitValue32(held, reinterpret_cast<CUdeviceptr>(word), 1, CU_STREAM_WAIT_VALUE_EQ));
  OK(cuCtxRecordEvent(context, event));
  FAILS(cuEventQuery(event), CUDA_ERROR_NOT_READY);

  const InContext waiting;
  OK(cuCtxWaitEvent(waiting.context, event));
  CUstream later = nullptr;
  OK(cuStreamCreate(&later, CU_STREAM_NON_BLOCKING));
  OK(cuStreamWriteValue32(later, reinterpret_cast<CUdeviceptr>(word) + 4, 7, 0));
  FAILS(cuStreamQuery(later), CUDA_ERROR_NOT_READY);
  CUcontext found = nullptr;
  OK(cuStreamGetCtx(held, &found));
  CHECK(found == context);
  words[0] = 1;
  OK(cuStreamSynchronize(later));
  CHECK(words[1] == 7);
}

TEST_CASE("a green context runs the primary context's kernels on its own multiprocessors") {
  OK(cuInit(0));
  CUdevResource whole;
  CUdevResource parts[2];
  OK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  unsigned count = 1;
  OK(cuDevSmResourceSplitByCount(&parts[0], &count, &whole, &parts[1], 0, 1));
  CHECK((count == 1 && parts[0].sm.smCount == 1 && parts[1].sm.smCount == whole.sm.smCount - 1));
  FAILS(cuDevSmResourceSplitByCount(nullptr, &count, &whole, nullptr, 0, 1000),
        CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
  CUdevResourceDesc descriptor = nullptr;
  parts[1] = whole;
  FAILS(cuDevResourceGenerateDesc(&descriptor, parts, 2), CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
  OK(cuDevResourceGenerateDesc(&descriptor, parts, 1));
  CUgreenCtx green = nullptr;
  FAILS(cuGreenCtxCreate(&green, descriptor, 0, 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuGreenCtxCreate(&green, descriptor, 0, CU_GREEN_CTX_DEFAULT_STREAM));

  CUcontext as_context = nullptr;
  OK(cuCtxFromGreenCtx(&as_context, green));
  OK(cuGreenCtxGetDevResource(green, &parts[0], CU_DEV_RESOURCE_TYPE_SM));
  OK(cuCtxGetDevResource(as_context, &parts[1], CU_DEV_RESOURCE_TYPE_SM));
  CHECK((parts[0].sm.smCount == 1 && parts[1].sm.smCount == 1));
  CUstream stream = nullptr;
  CUgreenCtx found = nullptr;
  CUcontext primary = nullptr;
  OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  OK(cuStreamGetGreenCtx(stream, &found));
  CHECK(found == green);
  OK(cuStreamGetCtx_v2(stream, &primary, &found));
  OK(cuCtxPushCurrent(primary));
  unsigned long long ids[2] = {};
  OK(cuGreenCtxGetId(green, &ids[0]));
  OK(cuCtxGetId(primary, &ids[1]));
  CHECK(ids[0] != ids[1]);

  CUfunction add = load_function(kAddPtx, "add");
  CUdeviceptr cell = to_device<int>({1});
  CUevent event = nullptr;
  OK(cuEventCreate(&event, 0));
  OK(cuEventRecord(event, nullptr));
  OK(cuGreenCtxWaitEvent(green, event));
  OK(launch_add(add, cell, 2, 1, stream));
  OK(cuGreenCtxRecordEvent(green, event));
  OK(cuEventSynchronize(event));
  CHECK(to_host<int>(cell, 1)[0] == 3);
  // One multiprocessor holds two such blocks.
  FAILS(cuLaunchCooperativeKernel(load_function(kAddPtx, "nothing"), 3, 1, 1, 1024, 1, 1, 0, stream, nullptr),
        CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  OK(cuCtxPopCurrent(nullptr));
  OK(cuGreenCtxDestroy(green));
  FAILS(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(InContext, "peer access is a link between two contexts") {
  const InContext other(1);
  FAILS(cuCtxEnablePeerAccess(other.context, 0), CUDA_ERROR_INVALID_DEVICE);
  FAILS(cuCtxDisablePeerAccess(context), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  int can_access = 0;
  OK(cuDeviceCanAccessPeer(&can_access, 1, 0));
  FAILS(cuCtxEnablePeerAccess(context, 0),
        can_access != 0 ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  FAILS(cuCtxDisablePeerAccess(context), can_access != 0 ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}
