#include <algorithm>

#include "fixtures.h"
#include "tests/driver/add_ptx.h"

namespace {

int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  OK(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

}  // namespace

TEST_CASE_METHOD(OnDevice, "launches beyond the limits are refused, and leave the device usable") {
  int* cell = upload({0});
  int amount = 1;
  void* parameters[] = {static_cast<void*>(&cell), &amount};
  FAILS(cudaLaunchKernel(kernels::add, 0, 1, parameters, 0, stream), cudaErrorInvalidValue);
  FAILS(cudaLaunchKernel(kernels::add, 1, 1025, parameters, 0, stream), cudaErrorInvalidValue);
  FAILS(cudaLaunchKernel(kernels::add, {1, 65536}, 1, parameters, 0, stream), cudaErrorInvalidValue);
  FAILS(cudaLaunchKernel(kernels::add, 1, 1, parameters, 49153, stream), cudaErrorInvalidValue);
  FAILS(cudaLaunchKernel(kernels::add, 1, 1, nullptr, 0, stream), cudaErrorInvalidValue);
  FAILS(launch(kernels::narrow, 65, stream), cudaErrorInvalidValue);
  CHECK(launch(&amount, 1, stream) != cudaSuccess);
  cudaLaunchAttribute attribute{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {2, 1, 1}}};
  cudaLaunchConfig_t configuration{2, 1, 0, stream, &attribute, 1};
  FAILS(cudaLaunchKernelExC(&configuration, kernels::add, parameters), cudaErrorInvalidClusterSize);
  attribute = {.id = cudaLaunchAttributePriority};
  configuration.gridDim = 1;
  OK(cudaLaunchKernelExC(&configuration, kernels::add, parameters));
  CHECK(value_at(cell) == 1);
}

TEST_CASE_METHOD(OnDevice, "functions describe themselves") {
  cudaFuncAttributes attributes{};
  OK(cudaFuncSetAttribute(kernels::narrow, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  FAILS(cudaFuncSetAttribute(kernels::narrow, cudaFuncAttributePreferredSharedMemoryCarveout, 101),
        cudaErrorInvalidValue);
  OK(cudaFuncSetCacheConfig(kernels::narrow, cudaFuncCachePreferShared));
  OK(cudaFuncSetSharedMemConfig(kernels::narrow, cudaSharedMemBankSizeFourByte));
  OK(cudaFuncGetAttributes(&attributes, kernels::narrow));
  CHECK(attributes.maxThreadsPerBlock == 64);
  CHECK(attributes.sharedSizeBytes == 256);
  CHECK(attributes.maxDynamicSharedSizeBytes == 49152 - 256);
  CHECK(attributes.preferredShmemCarveout == 50);
  CHECK(attributes.ptxVersion == 80);
  CHECK(attributes.numRegs > 0);

  const char* name = nullptr;
  size_t offset = 0;
  size_t size = 0;
  OK(cudaFuncGetName(&name, kernels::add));
  CHECK(std::string(name) == "_ZN6device3addEPii");
  OK(cudaFuncGetParamInfo(kernels::add, 1, &offset, &size));
  CHECK((offset == 8 && size == 4));
  FAILS(cudaFuncGetParamInfo(kernels::add, 2, &offset, &size), cudaErrorInvalidValue);

  cudaKernel_t kernel = nullptr;
  cudaFunction_t function = nullptr;
  OK(cudaGetKernel(&kernel, kernels::add));
  OK(cudaGetFuncBySymbol(&function, kernels::add));
  CHECK(function != nullptr);
  int* cell = upload({0});
  OK(launch(kernel, 1, stream, cell, 4));
  CHECK(value_at(cell) == 4);
}

TEST_CASE_METHOD(OnDevice, "occupancy follows threads and shared memory") {
  const int shared = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  // Two compute units on Radeon, where doubles are slow, and one on Instinct.
  const int lds = device_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) > 1 ? 128 << 10 : 64 << 10;
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernels::add, 1024, 0));
  CHECK(blocks == device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / 1024);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, kernels::add, 32, 32768, 0));
  const int reserved = device_attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  CHECK(blocks == std::min(shared / (32768 + reserved), lds / 32768));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernels::narrow, 128, 0));
  CHECK(blocks == 0);
  size_t available = 0;
  OK(cudaOccupancyAvailableDynamicSMemPerBlock(&available, kernels::add, 4, 32));
  CHECK(available == static_cast<size_t>(std::min(shared / 4 - reserved, lds / 4)));
  FAILS(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernels::add, 0, 0), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(OnDevice, "a cluster is one block") {
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {1, 1, 1}}};
  const cudaLaunchConfig_t configuration{8, 1024, 0, stream, &cluster, 1};
  int count = 0;
  OK(cudaOccupancyMaxActiveClusters(&count, kernels::add, &configuration));
  CHECK(count == device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / 1024 *
                     device_attribute(cudaDevAttrMultiProcessorCount));
  cluster.val.clusterDim.x = 2;
  FAILS(cudaOccupancyMaxActiveClusters(&count, kernels::add, &configuration), cudaErrorInvalidClusterSize);
  OK(cudaOccupancyMaxPotentialClusterSize(&count, kernels::add, &configuration));
  CHECK(count == 1);
  OK(cudaFuncSetAttribute(kernels::add, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  FAILS(cudaFuncSetAttribute(kernels::add, cudaFuncAttributeRequiredClusterWidth, 2), cudaErrorNotSupported);
}

TEST_CASE_METHOD(OnDevice, "shared memory beyond the GPU's still gives the right result") {
  const int limit = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  for (int count : {65536 / 4, 70720 / 4, limit / 4, 227 * 1024 / 4}) {
    Ints values = counting(3 * count);
    int* device = upload(values);
    void* parameters[] = {static_cast<void*>(&device), &count};
    OK(cudaFuncSetAttribute(kernels::reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, count * 4));
    int blocks = 0;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernels::reverse, 256, count * 4));
    CHECK(blocks == 1);
    OK(cudaLaunchKernel(kernels::reverse, 3, 256, parameters, count * 4, stream));
    for (auto block = values.begin(); block != values.end(); block += count)
      std::reverse(block, block + count);
    CHECK((download(device, values.size()) == values));
  }
  FAILS(cudaFuncSetAttribute(kernels::reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 * 1024 + 1),
        cudaErrorInvalidValue);
}

TEST_CASE_METHOD(OnDevice, "a cooperative grid that fills the GPU synchronises") {
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernels::rotate_grid, 128, 0));
  blocks *= device_attribute(cudaDevAttrMultiProcessorCount);
  Ints values = counting(blocks);
  int* devices[] = {upload(values), upload(values)};
  cudaStream_t streams[] = {stream, new_stream(cudaStreamDefault)};
  for (int round = 0; round < 4; ++round) {
    void* parameters[] = {static_cast<void*>(&devices[round % 2])};
    OK(cudaLaunchCooperativeKernel(kernels::rotate_grid, blocks, 128, parameters, 0, streams[round % 2]));
    FAILS(cudaLaunchCooperativeKernel(kernels::rotate_grid, blocks + 1, 128, parameters, 0, stream),
          cudaErrorCooperativeLaunchTooLarge);
  }
  std::ranges::rotate(values, values.begin() + 2);
  CHECK(download(devices[0], blocks) == values);
  CHECK(download(devices[1], blocks) == values);
}

TEST_CASE_METHOD(OnDevice, "libraries are loaded through the runtime") {
  cudaLibrary_t library = nullptr;
  FAILS(cudaLibraryLoadData(&library, "not PTX", nullptr, nullptr, 0, nullptr, nullptr, 0),
        cudaErrorInvalidPtx);
  FAILS(cudaLibraryLoadFromFile(&library, "/no/such/file", nullptr, nullptr, 0, nullptr, nullptr, 0),
        cudaErrorFileNotFound);
  OK(cudaLibraryLoadData(&library, kAddPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cudaLibraryUnload(library));
  const TemporaryFile file(kAddPtx);
  OK(cudaLibraryLoadFromFile(&library, file.path(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  unsigned count = 0;
  cudaKernel_t all[2] = {};
  cudaKernel_t add = nullptr;
  OK(cudaLibraryGetKernelCount(&count, library));
  OK(cudaLibraryEnumerateKernels(all, 2, library));
  OK(cudaLibraryGetKernel(&add, library, "add"));
  CHECK((count == 2 && all[0] == add));
  FAILS(cudaLibraryGetKernel(&add, library, "missing"), cudaErrorSymbolNotFound);

  OK(cudaKernelSetAttributeForDevice(all[0], cudaFuncAttributeMaxDynamicSharedMemorySize, 100, 0));
  cudaFuncAttributes attributes{};
  OK(cudaFuncGetAttributes(&attributes, all[0]));
  CHECK(attributes.maxDynamicSharedSizeBytes == 100);

  void* calls = nullptr;
  void* managed = nullptr;
  size_t size = 0;
  OK(cudaLibraryGetManaged(&managed, &size, library, "shared_with_host"));
  OK(launch(all[0], 1, stream, managed, 1));
  OK(cudaLibraryGetGlobal(&calls, &size, library, "calls"));
  CHECK(value_at(calls) == 101);
  CHECK(*static_cast<int*>(managed) == 8);
  OK(cudaLibraryUnload(library));
  FAILS(cudaLibraryGetKernelCount(&count, library), cudaErrorInvalidResourceHandle);
}
