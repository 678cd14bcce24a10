#include <deque>

#include "fixtures.h"

TEST_CASE_METHOD(OnDevice, "streams report how they were made") {
  int least = 1;
  int greatest = 1;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  CHECK(greatest < least);
  cudaStream_t urgent = nullptr;
  OK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -100));
  int priority = 0;
  int device = -1;
  unsigned flags = 0;
  unsigned long long ids[2] = {};
  OK(cudaStreamGetPriority(urgent, &priority));
  OK(cudaStreamGetFlags(urgent, &flags));
  OK(cudaStreamGetDevice(urgent, &device));
  OK(cudaStreamGetId(urgent, &ids[0]));
  OK(cudaStreamGetId(stream, &ids[1]));
  CHECK(priority == greatest);
  CHECK(flags == cudaStreamNonBlocking);
  CHECK(device == 0);
  CHECK(ids[0] != ids[1]);

  cudaStreamAttrValue value{.syncPolicy = cudaSyncPolicyYield};
  OK(cudaStreamSetAttribute(urgent, cudaStreamAttributeSynchronizationPolicy, &value));
  OK(cudaStreamCopyAttributes(stream, urgent));
  value = {};
  OK(cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
  CHECK(value.syncPolicy == cudaSyncPolicyYield);
  FAILS(cudaStreamGetAttribute(stream, cudaLaunchAttributeCooperative, &value), cudaErrorInvalidValue);

  // Work outlives its stream's handle.
  int* cell = upload({0});
  {
    const Gate gate(urgent);
    OK(launch(kernels::add, 1, urgent, cell, 1));
    OK(cudaStreamDestroy(urgent));
  }
  OK(cudaDeviceSynchronize());
  CHECK(value_at(cell) == 1);
  FAILS(cudaStreamDestroy(urgent), cudaErrorInvalidResourceHandle);
  FAILS(cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(&value)), cudaErrorInvalidResourceHandle);
  FAILS(cudaStreamCreateWithFlags(&urgent, 8), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(OnDevice, "events complete with their stream, and time it") {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = new_event();
  OK(cudaEventCreate(&start));
  float milliseconds = 0;
  OK(cudaEventQuery(end));
  FAILS(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);
  OK(cudaEventRecord(start, stream));
  OK(cudaEventSynchronize(start));
  {
    const Gate gate(stream);
    OK(cudaEventRecordWithFlags(end, stream, cudaEventRecordDefault));
    cudaGetLastError();
    FAILS(cudaEventQuery(end), cudaErrorNotReady);
    FAILS(cudaStreamQuery(stream), cudaErrorNotReady);
    FAILS(cudaStreamQuery(nullptr), cudaErrorNotReady);
    OK(cudaGetLastError());
    FAILS(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  OK(cudaEventSynchronize(end));
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds >= 19);

  cudaEvent_t untimed = new_event(cudaEventDisableTiming);
  OK(cudaEventRecord(untimed, stream));
  FAILS(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
  OK(cudaEventDestroy(untimed));
  FAILS(cudaEventRecord(untimed, stream), cudaErrorInvalidResourceHandle);
  FAILS(cudaEventCreateWithFlags(&untimed, cudaEventInterprocess), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(OnDevice, "an event orders streams of two devices") {
  auto* cell = pinned(1);
  cudaEvent_t event = new_event();
  Gate gate(stream);
  OK(launch(kernels::append, 1, stream, cell, 1));
  OK(cudaEventRecord(event, stream));
  OK(cudaSetDevice(1));
  cudaStream_t other = new_stream();
  FAILS(cudaEventRecord(event, other), cudaErrorInvalidResourceHandle);
  OK(cudaStreamWaitEvent(other, event));
  OK(launch(kernels::append, 1, other, cell, 2));
  gate.open();
  OK(cudaStreamSynchronize(other));
  CHECK(*cell == 0x12);
}

TEST_CASE_METHOD(OnDevice, "callbacks run in order, and hear of errors") {
  std::vector<cudaError_t> statuses;
  const auto note = [](cudaStream_t, cudaError_t status, void* list) {
    static_cast<std::vector<cudaError_t>*>(list)->push_back(status);
  };
  FAILS(cudaStreamAddCallback(stream, note, &statuses, 1), cudaErrorInvalidValue);
  std::atomic<bool> is_last_called = false;
  Gate gate(stream);
  OK(cudaStreamAddCallback(stream, note, &statuses, 0));
  OK(launch(kernels::trap, 1, stream));
  OK(cudaStreamAddCallback(stream, note, &statuses, 0));
  OK(cudaStreamAddCallback(
      stream, [](cudaStream_t, cudaError_t, void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; },
      &is_last_called, 0));
  gate.open();
  while (!is_last_called) std::this_thread::yield();
  CHECK(statuses == std::vector{cudaSuccess, cudaErrorLaunchFailure});
}

TEST_CASE_METHOD(OnDevice, "a kernel that waits for another stream's does not block it") {
  int* flag = upload({0});
  cudaStream_t other = new_stream();
  OK(launch(kernels::add, 1, other, flag, 0));
  OK(cudaStreamSynchronize(other));
  OK(launch(kernels::spin, 1, stream, flag));
  OK(launch(kernels::add, 1, other, flag, 1));
  OK(cudaStreamSynchronize(stream));
  CHECK(value_at(flag) == 1);
}

TEST_CASE_METHOD(OnDevice, "thousands of held streams do not block a free one") {
  constexpr int kStreams = 2000;
  int* cells = upload(Ints(kStreams + 1));
  cudaEvent_t event = new_event(cudaEventDisableTiming);
  Gate gate(stream);
  OK(cudaEventRecord(event, stream));
  for (int index = 0; index < kStreams; ++index) {
    cudaStream_t held = new_stream();
    OK(cudaStreamWaitEvent(held, event));
    OK(launch(kernels::add, 1, held, cells + index, 1));
  }
  cudaStream_t free = new_stream();
  OK(launch(kernels::add, 1, free, cells + kStreams, 1));
  OK(cudaStreamSynchronize(free));
  gate.open();
  OK(cudaDeviceSynchronize());
  CHECK((download(cells, kStreams + 1) == Ints(kStreams + 1, 1)));
}

TEST_CASE_METHOD(OnDevice, "host functions may wait for one another") {
  std::deque<Gate> gates;
  for (int index = 0; index < 40; ++index) gates.emplace_back(new_stream());
  OK(cudaLaunchHostFunc(
      stream,
      [](void* list) {
        for (Gate& gate : *static_cast<std::deque<Gate>*>(list)) gate.open();
      },
      &gates));
  OK(cudaDeviceSynchronize());
  FAILS(cudaLaunchHostFunc(stream, nullptr, nullptr), cudaErrorInvalidValue);
}
