#include <dlfcn.h>

#include <cstring>

#include "fixtures.h"

namespace {

void* look_up(const char* name, int version, cuuint64_t flags, CUdriverProcAddressQueryResult expected) {
  void* address = &version;
  CUdriverProcAddressQueryResult status{};
  OK(cuGetProcAddress(name, &address, version, flags, &status));
  CHECK(status == expected);
  return address;
}

}  // namespace

TEST_CASE("cuGetProcAddress answers by version and default stream") {
  const auto finds = [](const char* name, int version, cuuint64_t flags, const char* symbol) {
    return look_up(name, version, flags, CU_GET_PROC_ADDRESS_SUCCESS) == dlsym(RTLD_DEFAULT, symbol);
  };
  CHECK(finds("cuCtxCreate", 3020, 0, "cuCtxCreate_v2"));
  CHECK(finds("cuCtxCreate", 12040, 0, "cuCtxCreate_v3"));
  CHECK(finds("cuCtxCreate", 13000, 0, "cuCtxCreate_v4"));
  CHECK(finds("cuMemcpyHtoD", 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, "cuMemcpyHtoD_v2"));
  CHECK(finds("cuMemcpyHtoD", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, "cuMemcpyHtoD_v2_ptds"));
  CHECK(finds("cuMemAlloc", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, "cuMemAlloc_v2"));
  CHECK(look_up("cuLibraryUnload", 11080, 0, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT) == nullptr);
  CHECK(look_up("cuNoSuchThing", 12000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND) == nullptr);
  void* address = nullptr;
  FAILS(cuGetProcAddress("cuInit", &address, 99000, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE("the driver names its errors, and refuses what it lacks") {
  const char* words = nullptr;
  OK(cuGetErrorName(CUDA_ERROR_INVALID_PTX, &words));
  CHECK(std::string(words) == "CUDA_ERROR_INVALID_PTX");
  OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &words));
  CHECK(std::string(words) == "out of memory");
  FAILS(cuGetErrorString(static_cast<CUresult>(998), &words), CUDA_ERROR_INVALID_VALUE);
  CHECK(words == nullptr);
  FAILS(cuInit(1), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMulticastCreate(nullptr, nullptr), CUDA_ERROR_NOT_SUPPORTED);
}

TEST_CASE("the private table that a static cudart 13.4 demands is there") {
  CUuuid id;
  std::memcpy(id.bytes, "\x21\x31\x8c\x60\x97\x14\x32\x48\x8c\xa6\x41\xff\x73\x24\xc8\xf2", sizeof id.bytes);
  const void* table = nullptr;
  OK(cuGetExportTable(&table, &id));
  CHECK(static_cast<CUresult (*const*)()>(table)[1]() == CUDA_ERROR_NOT_SUPPORTED);
}
