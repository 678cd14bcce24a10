// Checks sharing between processes, the rules of fork, and calls from static destructors.
#include <cuda.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "../check.h"

__global__ void append(int* cell, int digit) { *cell = *cell * 16 + digit; }

struct Shared {
  cudaIpcMemHandle_t memory;
  cudaIpcMemHandle_t old_memory;
  cudaIpcEventHandle_t event;
  cudaMemPoolPtrExportData pooled;
};

// Built before CUDA starts, so destroyed after it has shut down.
struct Latecomer {
  int* memory = nullptr;
  ~Latecomer() {
    const cudaError_t status = memory == nullptr ? cudaSuccess : cudaFree(memory);
    if (status != cudaSuccess && status != cudaErrorCudartUnloading) _exit(3);
  }
} latecomer;

// Moves `shared` and a file descriptor through a socket, one way or the other.
void exchange(int socket, Shared& shared, int& descriptor, bool sends) {
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  iovec data{&shared, sizeof shared};
  msghdr message{nullptr, 0, &data, 1, control, sizeof control};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof(int));
  EXPECT((sends ? sendmsg(socket, &message, 0) : recvmsg(socket, &message, MSG_WAITALL)) == sizeof shared);
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof(int));
}

constexpr size_t kPageBytes = 2 << 20;
constexpr size_t kLargeInts = 16 << 20;  // Enough for a chunk of their own.

int* map_page(CUmemGenericAllocationHandle page) {
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr address = 0;
  EXPECT(cuMemAddressReserve(&address, kPageBytes, 0, 0, 0) == CUDA_SUCCESS);
  EXPECT(cuMemMap(address, kPageBytes, 0, page, 0) == CUDA_SUCCESS);
  EXPECT(cuMemSetAccess(address, kPageBytes, &access, 1) == CUDA_SUCCESS);
  return reinterpret_cast<int*>(address);
}

// Version 1 stood for a whole allocation of ROCr's, and had the rest of the UUID where the chunk now is.
void turn_into_version_1(cudaIpcMemHandle_t& handle) {
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  handle.reserved[3] = 1;
  std::memcpy(handle.reserved + 16, &properties.uuid, sizeof properties.uuid);
}

void be_child(int socket) {
  Shared shared;
  int descriptor = -1;
  exchange(socket, shared, descriptor, false);
  int *cell, *again, *pooled;
  cudaEvent_t event;
  cudaMemPool_t pool;
  OK(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&cell), shared.memory, cudaIpcMemLazyEnablePeerAccess));
  OK(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&again), shared.memory, cudaIpcMemLazyEnablePeerAccess));
  EXPECT(again == cell);
  OK(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&again), shared.old_memory,
                          cudaIpcMemLazyEnablePeerAccess));
  append<<<1, 1>>>(again + kLargeInts - 1, 9);
  OK(cudaIpcOpenEventHandle(&event, shared.event));
  OK(cudaMemPoolImportFromShareableHandle(&pool, reinterpret_cast<void*>(intptr_t{descriptor}),
                                          cudaMemHandleTypePosixFileDescriptor, 0));
  OK(cudaMemPoolImportPointer(reinterpret_cast<void**>(&pooled), pool, &shared.pooled));
  OK(cudaStreamWaitEvent(nullptr, event));
  append<<<1, 1>>>(cell, 2);
  append<<<1, 1>>>(pooled, 7);
  CUmemGenericAllocationHandle page;
  exchange(socket, shared, descriptor, false);
  EXPECT(cuMemImportFromShareableHandle(&page, reinterpret_cast<void*>(intptr_t{descriptor}),
                                        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) == CUDA_SUCCESS);
  append<<<1, 1>>>(map_page(page), 5);
  OK(cudaFree(pooled));
  OK(cudaIpcCloseMemHandle(cell));
  OK(cudaIpcCloseMemHandle(cell));
  EXPECT(cudaIpcCloseMemHandle(cell) == cudaErrorInvalidValue);
  std::exit(0);
}

void expect_success(pid_t child) {
  int status = 1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

int main() {
  int sockets[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
  pid_t child = fork();
  close(sockets[child == 0 ? 0 : 1]);
  if (child == 0) be_child(sockets[1]);

  latecomer.memory = upload(std::vector<int>(1));
  int* cell = upload(std::vector<int>(1));
  int* pooled;
  cudaEvent_t event;
  cudaMemPool_t pool;
  const cudaMemPoolProps properties{
      cudaMemAllocationTypePinned, cudaMemHandleTypePosixFileDescriptor, {cudaMemLocationTypeDevice, 0}};
  OK(cudaMemPoolCreate(&pool, &properties));
  OK(cudaMallocFromPoolAsync(&pooled, sizeof(int), pool, nullptr));
  OK(cudaMemset(pooled, 0, sizeof(int)));
  OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  Shared shared;
  int descriptor = -1;
  OK(cudaIpcGetMemHandle(&shared.memory, cell));
  int* large = upload(std::vector<int>(kLargeInts));
  OK(cudaIpcGetMemHandle(&shared.old_memory, large));
  turn_into_version_1(shared.old_memory);
  OK(cudaIpcGetEventHandle(&shared.event, event));
  OK(cudaMemPoolExportToShareableHandle(&descriptor, pool, cudaMemHandleTypePosixFileDescriptor, 0));
  OK(cudaMemPoolExportPointer(&shared.pooled, pooled));
  EXPECT(cudaMemPoolExportPointer(&shared.pooled, cell) == cudaErrorInvalidValue);
  void* own;
  EXPECT(cudaIpcOpenMemHandle(&own, shared.memory, cudaIpcMemLazyEnablePeerAccess) ==
         cudaErrorDeviceUninitialized);
  cudaGetLastError();

  const CUmemAllocationProp shareable{CU_MEM_ALLOCATION_TYPE_PINNED,
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                      {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle page;
  int page_descriptor = -1;
  EXPECT(cuMemCreate(&page, kPageBytes, &shareable, 0) == CUDA_SUCCESS);
  EXPECT(cuMemExportToShareableHandle(&page_descriptor, page, shareable.requestedHandleTypes, 0) ==
         CUDA_SUCCESS);
  int* mapped = map_page(page);
  OK(cudaMemset(mapped, 0, sizeof(int)));
  append<<<1, 1>>>(mapped, 4);

  // The child has to wait for this slow work.
  OK(cudaLaunchHostFunc(nullptr, [](void*) { usleep(500000); }, nullptr));
  append<<<1, 1>>>(cell, 1);
  OK(cudaEventRecord(event));
  exchange(sockets[0], shared, descriptor, true);
  exchange(sockets[0], shared, page_descriptor, true);
  expect_success(child);
  EXPECT(download(mapped, 1)[0] == 0x45);
  EXPECT(download(cell, 1)[0] == 0x12);
  EXPECT(download(large + kLargeInts - 1, 1)[0] == 9);
  EXPECT(download(pooled, 1)[0] == 7);

  // A child of a process that has used CUDA cannot, and leaves its parent unharmed.
  child = fork();
  if (child == 0) {
    latecomer.memory = nullptr;
    std::exit(cudaMalloc(&own, 4) == cudaErrorInitializationError ? 0 : 1);
  }
  expect_success(child);
  append<<<1, 1>>>(cell, 3);
  EXPECT(download(cell, 1)[0] == 0x123);
  return pass();
}
