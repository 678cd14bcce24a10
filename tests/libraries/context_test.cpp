// Which context a library uses when the application has left it none. Needs two GPUs.
#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <catch2/catch_test_macros.hpp>

TEST_CASE("after a reset, a library starts on the thread's device", "[.two-gpus]") {
  for (const int chosen : {1, 0, 1}) {
    REQUIRE(cudaSetDevice(chosen) == cudaSuccess);
    REQUIRE(cudaDeviceReset() == cudaSuccess);
    cusparseHandle_t handle = nullptr;
    REQUIRE(cusparseCreate(&handle) == CUSPARSE_STATUS_SUCCESS);
    int device = -1;
    CHECK(cudaGetDevice(&device) == cudaSuccess);
    CHECK(device == chosen);
    CHECK(cusparseDestroy(handle) == CUSPARSE_STATUS_SUCCESS);
  }
}
