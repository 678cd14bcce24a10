#include <cstring>
#include <random>

#include "fixtures.h"

namespace {

cudaPointerAttributes attributes_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes;
}

int range_attribute(cudaMemRangeAttribute attribute, const void* start, size_t size) {
  int value = 99;
  OK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, size));
  return value;
}

}  // namespace

TEST_CASE_METHOD(OnDevice, "device memory is allocated, counted and freed") {
  size_t before = 0;
  size_t after = 0;
  size_t total = 0;
  void* memory = &total;
  OK(cudaMalloc(&memory, 0));
  CHECK(memory == nullptr);
  OK(cudaMemGetInfo(&before, &total));
  OK(cudaMalloc(&memory, 64 << 20));
  OK(cudaMemGetInfo(&after, &total));
  CHECK(before - after >= 64 << 20);
  CHECK(attributes_of(memory).type == cudaMemoryTypeDevice);
  FAILS(cudaFree(static_cast<char*>(memory) + 8), cudaErrorInvalidValue);
  FAILS(cudaFreeHost(memory), cudaErrorInvalidValue);
  OK(cudaFree(memory));
  FAILS(cudaFree(memory), cudaErrorInvalidValue);
  CHECK(attributes_of(memory).type == cudaMemoryTypeUnregistered);
  FAILS(cudaMalloc(&memory, total * 2), cudaErrorMemoryAllocation);
  FAILS(cudaMalloc(&memory, SIZE_MAX), cudaErrorMemoryAllocation);
  FAILS(cudaMalloc(nullptr, 4), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(OnDevice, "kernels use pinned and registered host memory") {
  void* host = nullptr;
  void* mapped = nullptr;
  unsigned flags = 0;
  OK(cudaHostAlloc(&host, 8, cudaHostAllocPortable | cudaHostAllocMapped));
  OK(cudaHostGetFlags(&flags, host));
  CHECK(flags == (cudaHostAllocPortable | cudaHostAllocMapped));
  CHECK(attributes_of(host).type == cudaMemoryTypeHost);
  *static_cast<int*>(host) = 5;
  OK(launch(kernels::add, 1, stream, host, 2));
  OK(cudaStreamSynchronize(stream));
  CHECK(*static_cast<int*>(host) == 7);
  OK(cudaFreeHost(host));

  Ints own = counting(3000);
  FAILS(cudaHostGetDevicePointer(&mapped, own.data(), 0), cudaErrorInvalidValue);
  FAILS(cudaHostUnregister(own.data()), cudaErrorHostMemoryNotRegistered);
  OK(cudaHostRegister(own.data(), 2000 * sizeof(int), cudaHostRegisterMapped));
  FAILS(cudaHostRegister(own.data() + 1, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
  OK(cudaHostGetDevicePointer(&mapped, own.data() + 1500, 0));
  OK(launch(kernels::add, 1, stream, mapped, 10));
  OK(cudaStreamSynchronize(stream));
  CHECK(own[1500] == 1511);
  CHECK(download(upload(own), own.size()) == own);
  OK(cudaHostUnregister(own.data()));
}

TEST_CASE_METHOD(OnDevice, "managed memory is shared, and remembers advice") {
  constexpr size_t kPage = 4096;
  char* managed = nullptr;
  FAILS(cudaMallocManaged(reinterpret_cast<void**>(&managed), 4, 0), cudaErrorInvalidValue);
  OK(cudaMallocManaged(reinterpret_cast<void**>(&managed), 4 * kPage));
  CHECK(attributes_of(managed).type == cudaMemoryTypeManaged);
  OK(cudaMemset(managed, 0, 4));
  OK(cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachSingle));
  FAILS(cudaStreamAttachMemAsync(stream, upload({0}), 0, cudaMemAttachSingle), cudaErrorInvalidValue);
  OK(launch(kernels::add, 1, stream, managed, 3));
  OK(cudaStreamSynchronize(stream));
  CHECK(managed[0] == 3);

  cudaMemLocation gpu{cudaMemLocationTypeDevice, 1};
  cudaMemLocation host{cudaMemLocationTypeHost};
  OK(cudaMemAdvise(managed, kPage, cudaMemAdviseSetReadMostly, host));
  OK(cudaMemAdvise(managed, 2 * kPage, cudaMemAdviseSetPreferredLocation, gpu));
  OK(cudaMemAdvise(managed, kPage, cudaMemAdviseSetAccessedBy, gpu));
  OK(cudaMemPrefetchAsync(managed, kPage, host, 0, stream));
  CHECK(range_attribute(cudaMemRangeAttributeReadMostly, managed, kPage) == 1);
  CHECK(range_attribute(cudaMemRangeAttributeReadMostly, managed, 2 * kPage) == 0);
  CHECK(range_attribute(cudaMemRangeAttributePreferredLocation, managed, 2 * kPage) == 1);
  CHECK(range_attribute(cudaMemRangeAttributePreferredLocation, managed, 3 * kPage) == cudaInvalidDeviceId);
  CHECK(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, managed, kPage) == cudaCpuDeviceId);
  Ints accessors(2);
  void* data = accessors.data();
  size_t size = 2 * sizeof(int);
  cudaMemRangeAttribute attribute = cudaMemRangeAttributeAccessedBy;
  OK(cudaMemRangeGetAttributes(&data, &size, &attribute, 1, managed, kPage));
  CHECK(accessors == Ints{1, cudaInvalidDeviceId});

  void* start = managed;
  size_t first = 0;
  size = kPage;
  OK(cudaMemPrefetchBatchAsync(&start, &size, 1, &gpu, &first, 1, 0, stream));
  CHECK(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, managed, kPage) == 1);
  OK(cudaMemDiscardAndPrefetchBatchAsync(&start, &size, 1, &host, &first, 1, 0, stream));
  CHECK(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, managed, kPage) == cudaCpuDeviceId);
  OK(cudaMemDiscardBatchAsync(&start, &size, 1, 0, stream));
  size = 5 * kPage;
  FAILS(cudaMemDiscardBatchAsync(&start, &size, 1, 0, stream), cudaErrorInvalidValue);
  FAILS(cudaMemPrefetchAsync(managed, 5 * kPage, gpu, 0, stream), cudaErrorInvalidValue);
  OK(cudaFree(managed));
}

TEST_CASE_METHOD(OnDevice, "a __managed__ variable is shared") {
  const int before = kernels::managed_counter();
  kernels::increment_managed_counter();
  OK(cudaDeviceSynchronize());
  CHECK(before == 40);
  CHECK(kernels::managed_counter() == 41);
}

TEST_CASE_METHOD(OnDevice, "symbols are found, read and written") {
  size_t size = 0;
  void* address = nullptr;
  OK(cudaGetSymbolSize(&size, kernels::table));
  OK(cudaGetSymbolAddress(&address, kernels::table));
  CHECK(size == 16);
  CHECK(download(address, 4) == Ints{1, 2, 3, 4});
  int* host = pinned(4);
  host[0] = 20;
  OK(cudaMemcpyToSymbolAsync(kernels::table, host, 4, 4, cudaMemcpyHostToDevice, stream));
  OK(cudaMemcpyFromSymbolAsync(host + 1, kernels::table, 8, 0, cudaMemcpyDeviceToHost, stream));
  OK(cudaMemcpyFromSymbol(host + 3, kernels::table, 4, 12));
  CHECK(Ints(host, host + 4) == Ints{20, 1, 20, 4});
  FAILS(cudaMemcpyToSymbol(kernels::table, host, 8, 12), cudaErrorInvalidValue);
  FAILS(cudaMemcpyToSymbol(kernels::table, host, 4, 0, cudaMemcpyDeviceToHost),
        cudaErrorInvalidMemcpyDirection);
  FAILS(cudaGetSymbolAddress(&address, &size), cudaErrorInvalidSymbol);
}

TEST_CASE_METHOD(OnDevice, "random boxes are copied and filled as the host would") {
  constexpr size_t kBytes = 1 << 18;
  std::mt19937 random(7);
  const auto below = [&](size_t limit) { return random() % limit; };
  // Pageable, pinned and two of device memory, each with its model on the host.
  std::vector<char> pageable(kBytes);
  char* const places[] = {pageable.data(), reinterpret_cast<char*>(pinned(kBytes / 4)),
                          reinterpret_cast<char*>(upload(Ints(kBytes / 4))),
                          reinterpret_cast<char*>(upload(Ints(kBytes / 4)))};
  std::vector<std::vector<char>> models(4, std::vector<char>(kBytes));
  for (size_t index = 0; index < kBytes; ++index)
    pageable[index] = models[0][index] = static_cast<char>(random());

  for (int round = 0; round < 300; ++round) {
    const size_t unit = size_t{1} << below(5);
    const cudaExtent extent{(1 + below(round % 4 == 0 ? 6000 / unit : 40)) * unit, 1 + below(4),
                            1 + below(3)};
    const auto box_in = [&](size_t place) {
      return cudaPitchedPtr{places[place] + below(8) * unit, extent.width + below(8) * unit, extent.width,
                            extent.height + below(2)};
    };
    const auto model_row = [&](size_t place, const cudaPitchedPtr& box, size_t row) {
      return models[place].data() + (static_cast<char*>(box.ptr) - places[place]) +
             (row / extent.height * box.ysize + row % extent.height) * box.pitch;
    };
    const size_t to = 1 + below(3);
    const size_t from = (to + 1 + below(3)) % 4;
    cudaMemcpy3DParms copy{
        .srcPtr = box_in(from), .dstPtr = box_in(to), .extent = extent, .kind = cudaMemcpyDefault};
    if (round % 5 == 0) {
      OK(round % 2 == 0 ? cudaMemset3D(copy.dstPtr, round, extent)
                        : cudaMemset3DAsync(copy.dstPtr, round, extent, stream));
      for (size_t row = 0; row < extent.height * extent.depth; ++row)
        std::memset(model_row(to, copy.dstPtr, row), round, extent.width);
    } else {
      OK(round % 2 == 0 ? cudaMemcpy3D(&copy) : cudaMemcpy3DAsync(&copy, stream));
      for (size_t row = 0; row < extent.height * extent.depth; ++row) {
        std::memcpy(model_row(to, copy.dstPtr, row), model_row(from, copy.srcPtr, row), extent.width);
      }
    }
    if (round % 20 != 19) continue;
    std::vector<char> actual(kBytes);
    OK(cudaMemcpy(actual.data(), places[to], kBytes, cudaMemcpyDefault));
    REQUIRE((actual == models[to]));
  }
}

TEST_CASE_METHOD(OnDevice, "pitched memory keeps its rows apart") {
  void* rows = nullptr;
  size_t pitch = 0;
  OK(cudaMallocPitch(&rows, &pitch, 12, 3));
  CHECK(pitch % 512 == 0);
  OK(cudaMemset2D(rows, pitch, 0, 12, 3));
  OK(cudaMemcpy2D(rows, pitch, Ints{1, 2, 3, 4}.data(), 8, 8, 2, cudaMemcpyHostToDevice));
  OK(cudaMemset2DAsync(static_cast<char*>(rows) + 8, pitch, 9, 1, 3, stream));
  OK(cudaMemsetAsync(rows, 0, 4, stream));
  Ints host(9);
  OK(cudaMemcpy2DAsync(host.data(), 12, rows, pitch, 12, 3, cudaMemcpyDeviceToHost, stream));
  OK(cudaStreamSynchronize(stream));
  CHECK(host == Ints{0, 2, 9, 3, 4, 9, 0, 0, 9});
  FAILS(cudaMemcpy2D(rows, 4, host.data(), 8, 8, 2, cudaMemcpyHostToDevice), cudaErrorInvalidPitchValue);
  FAILS(cudaMemset(rows, 0, 3 * pitch + 1), cudaErrorInvalidValue);
  FAILS(cudaMemcpy(host.data(), host.data() + 1, 4, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  FAILS(cudaMemcpy(nullptr, rows, 4, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);

  cudaPitchedPtr box{};
  OK(cudaMalloc3D(&box, {12, 3, 2}));
  OK(cudaMemset(box.ptr, 1, box.pitch * 6));
  CHECK(box.ysize == 3);
}

TEST_CASE_METHOD(OnDevice, "pageable copies larger than the staging buffers arrive whole") {
  Ints values = counting(3'000'001);
  int* device = upload(values);
  CHECK((download(device, values.size()) == values));
  // The source may be reused as soon as the call returns, even if the stream has not come to the copy.
  Gate gate(stream);
  int value = 77;
  OK(cudaMemcpyAsync(device, &value, sizeof value, cudaMemcpyHostToDevice, stream));
  value = 0;
  gate.open();
  CHECK(value_at(device) == 77);
}

TEST_CASE_METHOD(OnDevice, "batches of copies") {
  int* from = upload(counting(8));
  int* to = upload(Ints(8));
  void* targets[] = {to, to + 2};
  const void* sources[] = {from + 7, from};
  size_t sizes[] = {4, 8};
  cudaMemcpyAttributes attributes{.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
  size_t first = 0;
  FAILS(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, nullptr),
        cudaErrorInvalidValue);
  OK(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, stream));
  cudaMemcpy3DBatchOp box{.src = {cudaMemcpyOperandTypePointer, {{from, 16, 0}}},
                          .dst = {cudaMemcpyOperandTypePointer, {{to + 6, 0, 0}}},
                          .extent = {4, 2, 1},
                          .srcAccessOrder = cudaMemcpySrcAccessOrderAny};
  OK(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
  CHECK(download(to, 8) == Ints{8, 0, 1, 2, 0, 0, 1, 5});
}
