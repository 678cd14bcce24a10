// ROCr is loaded at run time, so that a program that never calls CUDA never loads it.
#pragma once
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

namespace transom::hsa {

// Takes the handle that dlopen returned.
void use_library(void* rocr);
void* find_symbol(const char* name);

// Throws the nearest CUDA error.
void check(hsa_status_t status, const char* function);
const char* describe_status(hsa_status_t status);

}  // namespace transom::hsa

// ROCr's function of that name, looked up once.
#define ROCR(function)                                                                   \
  ([] {                                                                                  \
    static const auto pointer =                                                          \
        reinterpret_cast<decltype(&(function))>(::transom::hsa::find_symbol(#function)); \
    return pointer;                                                                      \
  }())

#define ROCR_CHECKED(function, ...) ::transom::hsa::check(ROCR(function)(__VA_ARGS__), #function)
