#include <cuda.h>
#include <cupti_activity.h>

#include <string>

#include "fixtures.h"

namespace {

struct Records {
  std::vector<CUpti_ActivityKernel9> kernels;
  std::vector<CUpti_ActivityExternalCorrelation> links;
  int buffers = 0;
} records;

// Small, so that the records need several.
void give_buffer(uint8_t** buffer, size_t* size, size_t* most) {
  ++records.buffers;
  alignas(8) static uint8_t room[600];
  *buffer = room, *size = sizeof room, *most = 0;
}

void take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
      records.kernels.push_back(*reinterpret_cast<CUpti_ActivityKernel9*>(record));
    if (record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)
      records.links.push_back(*reinterpret_cast<CUpti_ActivityExternalCorrelation*>(record));
  }
}

TEST_CASE("Kernels are recorded while their kind is on, with their times and the caller's id") {
  OK(cudaFree(nullptr));
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n.entry idle() { ret; }"));
  OK(cuModuleGetFunction(&function, module, "idle"));
  const auto launch = [&](unsigned blocks) {
    OK(cuLaunchKernel(function, blocks, 2, 1, 32, 1, 1, 16, nullptr, nullptr, nullptr));
  };
  OK(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
  launch(9);
  uint64_t before = 0, after = 0, id = 0;
  OK(cuptiGetTimestamp(&before));
  OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION));
  launch(1);
  OK(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 77));
  launch(2);
  OK(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &id));
  launch(3);
  OK(cudaDeviceSynchronize());
  OK(cuptiGetTimestamp(&after));
  OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  launch(9);
  OK(cudaDeviceSynchronize());
  CHECK(records.buffers == 1);
  OK(cuptiActivityFlushAll(0));

  REQUIRE(records.kernels.size() == 3);
  for (int blocks = 1; const auto& kernel : records.kernels) {
    CHECK(kernel.name == std::string("idle"));
    CHECK(std::tuple(kernel.gridX, kernel.gridY, kernel.blockX, kernel.dynamicSharedMemory) ==
          std::tuple(blocks++, 2, 32, 16));
    CHECK((before <= kernel.start && kernel.start < kernel.end && kernel.end <= after));
  }
  REQUIRE(records.links.size() == 1);
  CHECK((id == 77 && records.links[0].externalId == 77));
  CHECK(records.links[0].correlationId == records.kernels[1].correlationId);
  CHECK(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &id) ==
        CUPTI_ERROR_QUEUE_EMPTY);
}

}  // namespace
