// Each of two MPI ranks works on its own GPU, and then on what the other has sent it.
// nvcc: -lmpi
#include <mpi.h>

#include "../check.h"

__global__ void append(int* values, int digit) { values[threadIdx.x] = values[threadIdx.x] * 16 + digit; }

int main(int count, char** arguments) {
  constexpr int kValues = 64;
  int rank, ranks, devices;
  OK(MPI_Init(&count, &arguments));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  OK(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
  OK(cudaGetDeviceCount(&devices));
  EXPECT(ranks == 2 && devices == 2);
  OK(cudaSetDevice(rank));
  const int other = 1 - rank;

  int* mine = upload(numbers<int>(kValues, 100, rank));
  append<<<1, kValues>>>(mine, 1 + rank);
  std::vector<int> values = download(mine, kValues);
  OK(MPI_Sendrecv_replace(values.data(), kValues, MPI_INT, other, 0, other, 0, MPI_COMM_WORLD,
                          MPI_STATUS_IGNORE));
  int* theirs = upload(values);
  append<<<1, kValues>>>(theirs, 1 + rank);
  values = download(theirs, kValues);
  const std::vector<int> start = numbers<int>(kValues, 100, other);
  for (int i = 0; i < kValues; ++i) EXPECT(values[i] == (start[i] * 16 + 1 + other) * 16 + 1 + rank);
  OK(MPI_Finalize());
  return pass();
}
